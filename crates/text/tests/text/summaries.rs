//! Chains made without a language model, and the rule of time.

use candle_core::Device;
use cross_common::Silent;
use cross_graph::{Graph, GraphBuilder, Time};
use cross_text::{Budget, Cache, Control, Hub, Recipe, SetStatus, Spacing, Style, Summarizer, SummarySet, Writer};
use tempfile::TempDir;

use crate::schedule::random_graph;

static MIGRATIONS: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../migrations");

pub fn extractive() -> Recipe {
    let defaults: toml::Table = include_str!("../../../../configs/default.toml").parse().unwrap();
    Recipe::new(Writer::Extractive, Budget::All, &defaults["summaries"].clone().try_into().unwrap())
}

pub fn new_cache() -> (Cache, TempDir) {
    let folder = TempDir::new().unwrap();
    (Cache::open(&folder.path().join("cache.sqlite"), &MIGRATIONS).unwrap(), folder)
}

pub fn summarizer(cache: &Cache) -> Summarizer<'_> {
    Summarizer { cache, hub: Hub::new(true), device: Device::Cpu, offline: true, loaded: Default::default() }
}

/// (time, node's name, text) through `end`, sorted.
pub fn summaries(cache: &Cache, graph: &Graph, recipe: &Recipe, end: Time) -> Vec<(Time, String, String)> {
    let (chains, _) = summarizer(cache).write(graph, recipe, &Silent).unwrap();
    let visible = chains.iter().filter(|&(_, time, _)| time <= end);
    let mut all: Vec<_> =
        visible.map(|(node, time, text)| (time, graph.nodes().name(node).into(), text.into())).collect();
    all.sort();
    all
}

#[test]
fn in_the_latest_style_an_extract_is_the_latest_events_with_their_partners() {
    let mut builder = GraphBuilder::default();
    builder.node("b", "Bob Ross");
    builder.event("a", "b", 1.into(), "paint");
    for partner in ["b", "c", "d", "e"] {
        builder.event("a", partner, 2.into(), "lunch\n today?");
    }
    builder.event("c", "a", 2.into(), "");
    builder.event("c", "a", 3.into(), "too late");
    let mut recipe = extractive();
    recipe.style = Style::Latest;
    let all = summaries(&new_cache().0, &builder.build(), &recipe, Time::MAX);
    let of_a: Vec<&str> = all.iter().filter(|(_, node, _)| node == "a").map(|(.., text)| text.as_str()).collect();
    assert_eq!(of_a, ["Bob Ross: paint", "c; Bob Ross, c and 2 more: lunch today?; Bob Ross: paint"]);
}

#[test]
fn later_events_change_no_earlier_summary() {
    let (cache, _folder) = new_cache();
    let plain = extractive();
    for seed in 0..8 {
        let (graph, cut) = (random_graph(seed, 200), Time::from(8 * seed as i64 + 3));
        // Built anew, so that the nodes are numbered otherwise.
        let mut builder = GraphBuilder::default();
        for event in graph.through(cut).events() {
            let [source, destination] = [event.source, event.destination].map(|node| graph.nodes().name(node));
            builder.event(source, destination, event.time, graph.texts().get(event.text));
        }
        let past = builder.build();
        for recipe in [plain.clone(), plain.with_control(Control::Blank), plain.with_control(Control::Shuffled)] {
            let then = summaries(&cache, &past, &recipe, Time::MAX);
            assert!(!then.is_empty());
            assert_eq!(then, summaries(&cache, &graph, &recipe, cut));
        }
        let mut paper = plain.clone();
        paper.schedule.spacing = Spacing::Paper;
        assert_ne!(summaries(&cache, &past, &paper, cut), summaries(&cache, &graph, &paper, cut));
    }
}

#[test]
fn controls_keep_the_times_and_lose_the_meaning() {
    let (cache, _folder) = new_cache();
    let graph = random_graph(3, 300);
    let with = |control| summaries(&cache, &graph, &extractive().with_control(control), Time::MAX);
    let (plain, blank, shuffled) =
        (summaries(&cache, &graph, &extractive(), Time::MAX), with(Control::Blank), with(Control::Shuffled));
    assert_eq!((blank.len(), shuffled.len()), (plain.len(), plain.len()));
    for (((time, node, _), constant), borrowed) in plain.iter().zip(&blank).zip(&shuffled) {
        assert_eq!(constant, &(*time, node.clone(), blank[0].2.clone()));
        assert_eq!((&borrowed.0, &borrowed.1), (time, node));
        assert!(plain.iter().any(|(written, owner, text)| written <= time && owner != node && *text == borrowed.2));
    }
}

#[test]
fn sets_outlive_an_append_but_not_other_data() {
    let (cache, _folder) = new_cache();
    let graph = random_graph(1, 200);
    let set = SummarySet { recipe: extractive(), status: SetStatus::Finished };
    cache.record_set("Mail", "mail.csv", &graph.filter(|event| event.time < 30.into()), &set).unwrap();
    assert_eq!(cache.sets("mail", &graph).unwrap()[0].recipe, set.recipe);
    assert!(cache.sets("mail", &random_graph(2, 200)).unwrap().is_empty());
    assert!(cache.sets("other", &graph).unwrap().is_empty());
}

#[test]
fn newer_formats_are_refused() {
    let recipe = toml::to_string(&extractive()).unwrap();
    assert_eq!(toml::from_str::<Recipe>(&recipe).unwrap(), extractive());
    let error = toml::from_str::<Recipe>(&recipe.replace("format = 2", "format = 4")).unwrap_err();
    assert!(error.to_string().contains("a newer release"), "{error}");

    let (cache, folder) = new_cache();
    drop(cache);
    let error = Cache::open(&folder.path().join("cache.sqlite"), &include_dir::Dir::new("", &[])).err().unwrap();
    assert!(format!("{error:#}").contains("a newer release"), "{error:#}");
}
