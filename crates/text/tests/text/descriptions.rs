//! Which nodes are described, and from when. Blank descriptions show that without a language model.

use cross_graph::{Graph, GraphBuilder, NEWCOMER, NodeId, Random, Time, twin};
use cross_text::{Budget, Control, Prompt, Recipe, Training, Writer};

use crate::summaries::{extractive, new_cache, summarizer};

const THINGS: &str = include_str!("../../../../prompts/things.jinja");

fn recipe(source: &str) -> Recipe {
    let defaults: toml::Table = include_str!("../../../../configs/default.toml").parse().unwrap();
    let prompt = Prompt { name: "things".into(), source: source.into() };
    let writer = Writer::remote(defaults["llm"].clone().try_into().unwrap(), Default::default(), prompt);
    let mut recipe = extractive().with_writer(writer).with_control(Control::Blank);
    if let Writer::Remote { settings, .. } = &mut recipe.writer {
        (settings.base_url, settings.model) = (Some("http://localhost/v1".into()), Some("never called".into()));
    }
    recipe
}

fn described(graph: &Graph, recipe: &Recipe) -> Graph {
    graph.with_chains(summarizer(&new_cache().0).read(graph, recipe).unwrap().0)
}

fn fitted(graph: &Graph, calls: usize) -> Recipe {
    let mut recipe = recipe(THINGS);
    recipe.budget = Budget::Calls(calls);
    summarizer(&new_cache().0).fit(&mut recipe, graph, Training { end: 140.into(), share: 0.7 }).unwrap();
    recipe
}

/// 200 events with 60 items, the first of which are the busiest. Some are born late, renamed, or have a long text.
fn shop(seed: u64) -> Graph {
    let (mut builder, mut random) = (GraphBuilder::default(), Random::new(seed));
    let mut title = |item: usize| format!("thing {item}{}", "!".repeat(random.below(90)));
    (0..60).for_each(|item| _ = builder.node(&format!("i{item}"), &title(item)));
    let renamed = Vec::from_iter((0..60).map(title));
    for time in 1..=200 {
        let item = random.below(50).min(random.below(50));
        builder.event(&format!("u{}", random.below(9)), &format!("i{item}"), time.into(), "");
    }
    let mut graph = builder.build();
    for (item, title) in renamed.iter().enumerate() {
        let (node, text) = (graph.nodes().find(&format!("i{item}")).unwrap(), graph.intern_text(title));
        let time = Time::from(random.below(200) as i64);
        match item {
            50.. => graph.nodes_mut().set_birth(node, time),
            _ if item % 4 == 0 => graph.nodes_mut().set_text_from(node, time, text),
            _ => {}
        }
    }
    graph
}

fn nodes(graph: &Graph) -> std::ops::Range<NodeId> {
    0..graph.nodes().len() as NodeId
}

#[test]
fn a_node_and_its_twin_have_the_description_of_the_short_text_that_it_has_now() {
    for seed in 0..4 {
        let graph = described(&shop(seed), &fitted(&shop(seed), 1000));
        for past in (-1..=201).map(|time| graph.before(time.into())) {
            for node in nodes(&graph) {
                let own = past.node_text(node);
                let expected = (1..=80).contains(&own.len()).then(|| format!("{own}: No summary."));
                assert_eq!([past.description(node), past.description(twin(node))], [expected.as_deref(); 2]);
                assert_eq!(past.node_input(twin(node)) != past.node_text_id(node), expected.is_some());
            }
            assert_eq!(past.description(NEWCOMER), None);
        }
    }
}

#[test]
fn nothing_later_decides_which_nodes_are_described() {
    for seed in 0..4 {
        let (graph, recipe) = (shop(seed), fitted(&shop(seed), 45));
        assert!(recipe.reach.is_some());
        let whole = described(&graph, &recipe);
        for time in (0..=200).step_by(25).map(Time::from) {
            let cut = described(&graph.known_at(time), &recipe);
            for node in nodes(&graph) {
                let found = whole.before(time).description(node);
                assert_eq!(found, cut.before(time).description(node));
                assert!(
                    found.is_none_or(|text| text == format!("{}: No summary.", graph.before(time).node_text(node)))
                );
            }
        }
        let mut training = graph.filter(|event| event.time <= 140.into());
        *training.nodes_mut() = graph.nodes().known_at(140.into());
        assert_eq!(fitted(&training, 45), recipe);
    }
}

#[test]
fn a_budget_goes_to_the_rarest_nodes_and_then_to_the_shortest_texts() {
    for (seed, calls) in [(0, 10), (1, 25), (2, 45)] {
        let (graph, recipe) = (shop(seed), fitted(&shop(seed), calls));
        let graph = described(&graph, &recipe);
        let past = graph.before(recipe.reach.unwrap().from);
        let short = nodes(&graph).filter(|&node| (1..=80).contains(&past.node_text(node).len()));
        let (chosen, others): (Vec<_>, Vec<_>) = short.partition(|&node| past.description(node).is_some());
        let need = |&node: &NodeId| (past.history(node).len(), past.node_text(node).len());
        assert!(!chosen.is_empty() && chosen.iter().map(need).max() <= others.iter().map(need).min());
        assert!((calls / 3..=calls).contains(&recipe.prompts(&graph).unwrap().len()));
        assert_eq!(toml::from_str::<Recipe>(&toml::to_string(&recipe).unwrap()).unwrap(), recipe);
    }
}

#[test]
fn a_describing_prompt_has_no_events_to_read() {
    let graph = shop(0);
    for variable in ["events", "previous", "now"] {
        let error = recipe(&format!("{{# no events #}}{{{{ {variable} }}}}")).prompts(&graph).unwrap_err();
        assert!(error.to_string().contains("only node, name, features and details"), "{error}");
    }
}
