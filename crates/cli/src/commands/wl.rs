//! `cross wl`

use std::path::Path;

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::parse_time;
use cross_graph::{
    Clock,
    expressiveness::{Family, Isomorphism, Refinement, Snapshots, Stamped},
};
use cross_report::{Table, count, printable};
use serde_json::json;

use crate::app::App;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cross wl 'a-b@1 b-c@2' 'a-b@1 c @2' --nodes a@2 a@2")]
pub struct Args {
    /// One or two: a dataset, or words such as a-b@1 (an edge), c (a node), @2 (a time point), b=red, b@1=red (colours)
    #[arg(required = true, num_args = 1..=2, value_name = "GRAPH")]
    graphs: Vec<String>,
    /// The two timestamped nodes to compare: the first in the first graph, and the second in the last
    #[arg(long, num_args = 2, value_name = "NODE@TIME", action = clap::ArgAction::Set)]
    nodes: Vec<String>,
    /// Print this knowledge graph for Graphviz instead, with each vertex's class
    #[arg(long, value_parser = ["global", "local"], conflicts_with_all = ["nodes", "json"])]
    dot: Option<String>,
}

const FAMILIES: [(&str, Family); 2] = [("global", Family::Global), ("local", Family::Local)];
const ISOMORPHISMS: [(&str, Isomorphism); 2] =
    [("pointwise", Isomorphism::Pointwise), ("timewise", Isomorphism::Timewise)];

fn open(graph: &str, app: &App) -> Result<(Snapshots, Clock)> {
    if graph.contains('@') && !Path::new(graph).exists() {
        return Ok((graph.parse().map_err(|error| invalid_argument!("{error}"))?, Clock::Steps));
    }
    let graph = app.dataset(Some(graph))?.graph;
    Ok((Snapshots::of(&graph), graph.clock().clone()))
}

fn find(node: &str, graph: &Snapshots, clock: &Clock) -> Result<Stamped> {
    let (name, time) =
        node.rsplit_once('@').ok_or_else(|| invalid_argument!("--nodes takes NODE@TIME, and {node:?} has no @"))?;
    let time = parse_time(time, clock).map_err(|error| invalid_argument!("--nodes: {error:#}"))?;
    graph
        .find(name, time)
        .ok_or_else(|| invalid_argument!("{node:?} is not one of the graph's nodes at one of its time points"))
}

pub fn run(args: Args, app: &App) -> Result<()> {
    ensure_argument!(app.sets.is_empty(), "--set does not apply here");
    let (graphs, clocks): (Vec<_>, Vec<_>) = args.graphs.iter().map(|graph| open(graph, app)).collect::<Result<_>>()?;
    if let Some((_, family)) = FAMILIES.iter().find(|(name, _)| args.dot.as_deref() == Some(name)) {
        return app.print(printable(&Refinement::of(&graphs, *family)?.dot()?));
    }
    let sides = [0, graphs.len() - 1];
    let nodes = args.nodes.iter().zip(sides).map(|(node, side)| find(node, &graphs[side], &clocks[side]));
    let nodes: Option<[Stamped; 2]> = nodes.collect::<Result<Vec<_>>>()?.try_into().ok();

    let (vertices, edges): (Vec<_>, Vec<_>) = graphs.iter().map(Snapshots::knowledge_size).unzip();
    let (vertices, edges) = (vertices.iter().sum(), edges.iter().sum());
    let mut json = json!({"vertices": vertices, "edges": edges});
    let mut table =
        Table::new(["family", "classes", "rounds", if nodes.is_some() { "tells the two apart" } else { "" }]);
    for (name, family) in FAMILIES {
        let refinement = Refinement::of(&graphs, family)?;
        json[name] = json!({"classes": refinement.classes, "rounds": refinement.depth()});
        let verdict = nodes.map(|[a, b]| refinement.separates((sides[0], a), (sides[1], b))).map(|depth| {
            json[name]["separates_at"] = json!(depth);
            depth.map_or("never".to_owned(), |depth| format!("from depth {depth}"))
        });
        table.row([name, &count(refinement.classes), &count(refinement.depth()), &verdict.unwrap_or_default()]);
    }

    let mut text =
        format!("Each knowledge graph has {} vertices and {} edges.\n\n{table}\n", count(vertices), count(edges));
    let questions = [(graphs.len() == 2).then_some(("graphs", None)), nodes.map(|_| ("nodes", nodes))];
    for (subject, nodes) in questions.into_iter().flatten() {
        for (name, kind) in ISOMORPHISMS {
            let holds = kind.holds(sides.map(|side| &graphs[side]), nodes);
            json["isomorphic"][subject][name] = json!(holds);
            let verdict =
                holds.map_or("too large to be tested for being", |holds| if holds { "indeed" } else { "not" });
            text += &format!("\nThe {subject} are {verdict} {name} isomorphic.").replace("indeed ", "");
        }
    }
    if app.json { app.print_json(&json) } else { app.print(text.trim_end()) }
}
