//! Summaries of whole spans: what they hold, and where their topics turn.

use cross_graph::{Graph, GraphBuilder, Random, Time, lexical::words};
use cross_text::{Prompt, Recipe, RemoteSettings, Writer, turns};

use crate::{
    schedule::random_graph,
    summaries::{extractive, new_cache, summaries, summarizer},
};

/// `ann` writes one message at each time, to a partner and with a text.
fn messages(count: i64, message: impl Fn(i64) -> (&'static str, String)) -> Graph {
    let mut builder = GraphBuilder::default();
    for time in 1..=count {
        let (partner, text) = message(time);
        builder.event("ann", partner, time.into(), &text);
    }
    builder.build()
}

fn chain_of_ann(graph: &Graph, recipe: &Recipe) -> Vec<String> {
    let all = summaries(&new_cache().0, graph, recipe, Time::MAX);
    all.into_iter().filter(|(_, node, _)| node == "ann").map(|(.., text)| text).collect()
}

#[test]
fn an_extract_sets_what_is_new_apart_from_what_lasts() {
    let graph = messages(4, |time| match time {
        1..=3 => ("bob", format!("Re: Gas prices\nThe pipeline, part {time}")),
        _ => ("cy", "Tennis. Bring a racket".to_owned()),
    });
    assert_eq!(
        chain_of_ann(&graph, &extractive()),
        [
            r#"Topics: "Gas prices", pipeline, part. Partners: bob."#,
            r#"Lasting topics: "Gas prices", pipeline, part. Known partners: bob."#,
            r#"New topics: "Tennis", racket, Bring. Lasting topics: "Gas prices", pipeline, part. New partners: cy. Known partners: bob."#,
        ]
    );
}

#[test]
fn an_extract_and_a_prompt_reach_back_over_the_whole_span() {
    let graph = messages(128, |time| match time {
        40..=44 => ("dee", "The wedding in Lisbon".to_owned()),
        70..=74 => ("cy", "The merger with Dynegy".to_owned()),
        _ => ("bob", format!("ERCOT Daily Data for {time}")),
    });
    let last = chain_of_ann(&graph, &extractive()).pop().unwrap();
    assert!(last.starts_with(r#"New topics: "The merger with Dynegy". Lasting topics: "ERCOT Daily"#), "{last}");
    assert!(last.matches("ERCOT").count() == 1 && !last.contains("Lisbon"), "{last}");

    let defaults: toml::Table = include_str!("../../../../configs/default.toml").parse().unwrap();
    let settings: RemoteSettings = defaults["llm"].clone().try_into().unwrap();
    let prompt = Prompt { name: "mail".into(), source: include_str!("../../../../prompts/mail.jinja").into() };
    let recipe = extractive().with_writer(Writer::remote(settings, Default::default(), prompt));
    let prompt = recipe.prompt_at(&graph, 128.into(), 0).unwrap();
    let (previous, events) = prompt.split_once("Earlier:").unwrap();
    assert!(previous.contains("Previous summary:") && previous.contains("Lisbon"), "{prompt}");
    assert!(events.contains("Dynegy") && events.contains("Data for 128") && !events.contains("Lisbon"), "{prompt}");
}

#[test]
fn an_extract_has_whole_words_of_its_nodes_events_and_keeps_to_its_length() {
    let mut random = Random::new(5);
    let mut text = |max_words: usize| {
        let word =
            |random: &mut Random| String::from_iter((0..1 + random.below(14)).map(|_| *random.pick(&['x', 'é', 'z'])));
        Vec::from_iter((0..random.below(max_words)).map(|_| word(&mut random))).join(" ")
    };
    let mut builder = GraphBuilder::default();
    (0..40).for_each(|node| _ = builder.node(&format!("n{node}"), &text(20)));
    for time in 0..600 {
        builder.event(&format!("n{}", time % 3), &format!("n{}", time * time % 41), (time / 2).into(), &text(90));
    }
    let graph = builder.build();
    for (time, name, summary) in summaries(&new_cache().0, &graph, &extractive(), Time::MAX) {
        let past = graph.through(time);
        let links = past.history(graph.nodes().find(&name).unwrap()).iter();
        let texts =
            links.flat_map(|&link| [past.event_text(link), past.node_text(link.partner()), past.name(link.partner())]);
        let known: Vec<&str> =
            texts.chain(["New Lasting Known Topics Partners topics partners"]).flat_map(words).collect();
        assert!(words(&summary).all(|word| known.contains(&word)), "{summary}");
        assert!(summary.ends_with('.') && summary.len() <= 4 * 96, "{summary}");
    }
}

#[test]
fn every_node_with_an_event_has_a_chain_that_its_own_events_decide() {
    let (cache, _folder) = new_cache();
    let graph = random_graph(4, 900);
    let mut recipe = extractive();
    (recipe.schedule.first, recipe.schedule.fill) = (50, Some(50));
    let (chains, report) = summarizer(&cache).write(&graph, &recipe, &cross_text::Silent).unwrap();
    assert_eq!(report.coverage.node_share, 1.0);
    for node in 0..12 {
        let all = graph.through(Time::MAX);
        let own = graph.excerpt(&[node], &Vec::from_iter(all.history(node).iter().map(|link| link.event() as usize)));
        let alone = summarizer(&cache).chains_of(&own, &recipe, &[0]).unwrap().0;
        let whole = chains.iter().filter(|entry| entry.0 == node).map(|(_, time, text)| (time, text));
        assert!(alone.iter().map(|(_, time, text)| (time, text)).eq(whole));
    }
}

#[test]
fn a_turn_is_marked_once_where_the_topics_change_and_nowhere_else() {
    let turned = |change: i64| {
        let graph = messages(400, |time| {
            let words = if time <= change { ["gas", "pipeline", "tariff"] } else { ["tennis", "racket", "court"] };
            ("bob", format!("{} and {}", words[time as usize % 3], words[0]))
        });
        let chains = summarizer(&new_cache().0).write(&graph, &extractive(), &cross_text::Silent).unwrap().0;
        let marked = chains.of(0).iter().zip(turns(&graph, 0, chains.of(0)));
        Vec::from_iter(marked.filter_map(|(summary, turn)| Some((summary.time, turn?))))
    };
    assert_eq!(turned(400), []);
    for (change, time) in [(128, 192), (160, 256)] {
        let [(found, turn)] = &turned(change)[..] else { panic!("{:?}", turned(change)) };
        assert_eq!((*found, &*turn.from[0], &*turn.to[0]), (time.into(), "gas", "tennis"));
    }
}
