//! A new feature group: how often the source has gone to the candidate in the same hour of the day. Registering it is
//! enough to train with it, to audit it, and to see it in explanations.
//!
//! `cargo run --release --example feature_group`

use cross::{
    common::Silent,
    data::{End, Import},
    engine::{Destination, Engine},
    graph::{Link, NodeId, Past, Time},
    models::amount,
    ranker::{FeatureGroup, Features, Kind, Role, Rows, register_group},
    train::Experiment,
};

const REASON: &str = "earlier links at this hour";

static SAME_HOUR: FeatureGroup = FeatureGroup {
    name: "same-hour",
    role: Role::Evidence,
    shared: 0,
    kinds: &[Kind {
        name: REASON,
        columns: 1,
        support: |pair| pair.count(SameHour { past: pair.past, source: pair.source }.links(pair.destination), "link"),
    }],
    rule: &[],
    prepare: |query, _| Some(Box::new(SameHour { past: query.past, source: query.source? })),
};

struct SameHour<'a> {
    /// A `Past` ends at its query's time, so nothing here can read the future.
    past: Past<'a>,
    source: NodeId,
}

impl<'a> SameHour<'a> {
    fn links(&self, candidate: NodeId) -> impl Iterator<Item = &'a Link> + Clone + use<'a> {
        let (past, hour) = (self.past, |time: Time| (time.since(0.into()) / 3600.0).rem_euclid(24.0).floor());
        let links = past.between(self.source, candidate).iter();
        links.filter(move |&&link| link.outgoing() && hour(past.event(link).time) == hour(past.now()))
    }
}

impl Features for SameHour<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            row.write([amount(self.links(candidate).count() as f32)]);
        }
    }
}

fn main() -> anyhow::Result<()> {
    register_group(&SAME_HOUR)?;
    let home = tempfile::tempdir()?;
    let workspace = cross::workspace(home.path());

    // In this generated log, the hour alone says whom a clerk calls.
    let row = |step: usize| {
        let (clerk, desk, month, day) = (step % 4, step * step / 7 % 8, 1 + step / 100, 1 + step / 4 % 25);
        format!("clerk{clerk},desk{desk},2024-{month:02}-{day:02}T{:02}:00:00Z\n", 9 + desk)
    };
    let file = home.path().join("calls.csv");
    std::fs::write(&file, format!("from,to,time\n{}", String::from_iter((0..800).map(row))))?;
    let calls = workspace.library().import("calls", &Import::file(&file), false)?;

    let config = workspace.config(&["quick".into()], &["model.features=['activity', 'same-hour']".into()])?;
    let results = Experiment::new(&workspace, &calls, config)?.run(&Destination::Workspace, &Silent)?.links()?;
    let engine = Engine::open(&workspace, &results.run, None, &Silent)?;
    anyhow::ensure!(engine.run().audit(&workspace, &calls, 4, &Silent)?.passed, "the group reads the future");

    let at = cross::data::parse_time("2024-09-01T09:30:00Z", calls.graph.clock())?;
    let why = engine.explain(engine.node("clerk0", End::Source)?, engine.node("desk0", End::Destination)?, Some(at))?;
    let top = &why.reasons[0];
    println!("Test MRR {:.3}. The top reason for desk0 at 09:30: {}, {}", results.test.all.mrr, top.name, top.detail);
    anyhow::ensure!(results.test.all.mrr > 0.95 && top.name == REASON, "the group was not learned from");
    Ok(())
}
