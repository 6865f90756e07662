//! An engine that has observed events answers as a fresh one on the same events does.

use std::{collections::BTreeMap, sync::RwLock};

use anyhow::Result;
use cross::{
    Engine, Workspace,
    common::Silent,
    data::{End, HeavyTailed, Import, Kinds, Pair},
    engine::{Choice, Destination, ModelChoice, PairPredictions, RankOptions, Run},
    graph::Random,
    train::Experiment,
};

use crate::{every_model::choices, sandbox::Sandbox, small};

const HEADER: &str = "source,destination,time,text\n";

fn trained(workspace: &Workspace, choice: &Choice) -> Result<Run> {
    let dataset = workspace.dataset(Some("mail"))?;
    let experiment = Experiment::new(workspace, &dataset, workspace.choose(choice)?)?;
    Run::open(workspace, &experiment.run(&Destination::Workspace, &Silent)?.links()?.run)
}

/// By the ids of the source and the destination, since two engines number their nodes differently.
fn scores(engine: &Engine, sources: &[&str], search: &RankOptions) -> Result<BTreeMap<[String; 2], f32>> {
    let sources = sources.iter().map(|id| engine.node(id, End::Source)).collect::<Result<Vec<_>>>()?;
    let id = |node| engine.dataset().id(node).to_owned();
    let predictions = engine.rank(&sources, search)?.predictions;
    Ok(predictions.iter().map(|found| ([id(found.source.unwrap()), id(found.destination)], found.score)).collect())
}

#[track_caller]
pub fn assert_alike(observed: &Engine, fresh: &Engine, sources: &[&str], search: &RankOptions, about: &str) {
    let [ours, theirs] = [observed, fresh].map(|engine| scores(engine, sources, search).unwrap());
    assert!(!ours.is_empty() && ours.keys().eq(theirs.keys()), "{about}: {ours:?} and {theirs:?}");
    for ((pair, ours), theirs) in ours.iter().zip(theirs.values()) {
        assert!((ours - theirs).abs() < 1e-4 * ours.abs().max(1.0), "{about}: {pair:?} is {ours} and {theirs}");
    }
}

/// A few rows: later ones, at the last time, late, repeated, with new nodes and texts, or only a node's new text.
fn next_rows(sandbox: &Sandbox, random: &mut Random, last: &mut usize) -> Import {
    let kind = random.below(8);
    if kind == 0 {
        let nodes = format!("id,text\np{},moved to floor {}\n", 1 + random.below(17), random.below(3));
        return Import { nodes: vec![(sandbox.table("people.csv", nodes).files.remove(0), None)], ..Import::default() };
    }
    *last += usize::from(kind > 4);
    let time = if kind == 1 { *last - random.below(20) } else { *last };
    let row = |_| format!("p{},p{},{time},note {}\n", 1 + random.below(4), 1 + random.below(17), random.below(3));
    sandbox.table("more.csv", HEADER.to_owned() + &String::from_iter((0..1 + kind % 4).map(row)))
}

#[test]
fn after_any_observations_every_model_scores_as_a_fresh_engine_does() -> Result<()> {
    let sandbox = Sandbox::new();
    let workspace = cross::workspace(sandbox.path(".cross"));
    let library = workspace.library();
    let row = |[source, text, destination, time]: [usize; 4]| format!("p{source},p{destination},{time},topic {text}\n");
    let mail = sandbox.table("mail.csv", HEADER.to_owned() + &String::from_iter(small::events().into_iter().map(row)));
    library.import("mail", &mail, false)?;
    let static_model = Choice {
        model: ModelChoice::Plain("graphsage".into()),
        sets: vec!["train.epochs=1".into()],
        ..Choice::default()
    };
    for (seed, choice) in (0..).zip(choices().iter().chain([&static_model])) {
        let run = trained(&workspace, choice)?;
        library.import("grown", &mail, true)?;
        let mut engine = cross::Engine::new(&workspace, run.clone(), library.open("grown")?, None, &Silent)?;
        let mut random = Random::new(seed);
        let mut last = 59;
        for step in 0..10 {
            let rows = next_rows(&sandbox, &mut random, &mut last);
            let again = (step == 6).then(|| Import { keep_repeats: true, ..rows.clone() });
            for rows in [rows].into_iter().chain(again) {
                assert_eq!(engine.observe(&rows)?.added, library.append("grown", &rows)?.added);
            }
            // Some observations follow one another with no query between them.
            if random.below(3) > 0 || step == 9 {
                let fresh = cross::Engine::new(&workspace, run.clone(), library.open("grown")?, None, &Silent)?;
                let at = (step % 4 == 3 && !run.is_static()).then(|| (last as i64).into());
                let about = format!("{}, step {step}", run.config.model.label());
                assert_alike(&engine, &fresh, &["p1", "p3"], &RankOptions { at, ..RankOptions::top(20) }, &about);
            }
        }
    }
    Ok(())
}

#[test]
fn a_static_model_samples_the_same_neighbours_after_an_edge_renumbers_the_stored_nodes() -> Result<()> {
    let sandbox = Sandbox::new();
    let workspace = cross::workspace(sandbox.path(".cross"));
    let library = workspace.library();
    let mut random = Random::new(0);
    let edges = String::from_iter((0..300).map(|_| format!("p{},p{}\n", 1 + random.below(30), 31 + random.below(30))));
    let table = |name, rows: &str| {
        let mut table = sandbox.table(name, format!("source,destination\n{rows}"));
        table.mapping.kinds = Some(Kinds::One);
        table
    };
    for model in ["graphsage", "gcn", "edgegnn"] {
        library.import("mail", &table("edges.csv", &edges), true)?;
        let sets = vec!["train.epochs=1".into(), "model.fan_out=[2]".into()];
        let run = trained(&workspace, &Choice { model: ModelChoice::Plain(model.into()), sets, ..Choice::default() })?;
        let mut engine = Engine::open(&workspace, &run.folder, None, &Silent)?;
        let more = table("more.csv", "a newcomer,p60\np1,p29\n");
        engine.observe(&more)?;
        library.append("mail", &more)?;
        let fresh = Engine::open(&workspace, &run.folder, None, &Silent)?;
        assert_ne!(engine.any_node("p2")?, fresh.any_node("p2")?);
        assert_alike(&engine, &fresh, &["p2", "a newcomer"], &RankOptions::top(100), model);
    }
    Ok(())
}

#[test]
fn what_a_moment_remembers_changes_no_score() -> Result<()> {
    let sandbox = Sandbox::new();
    let workspace = cross::workspace(sandbox.path(".cross"));
    small::write(&sandbox, "written");
    workspace.library().import("mail", &Import::file(sandbox.path("written")), false)?;
    let backbones = ["dygformer", "tgn"].map(|name| ModelChoice::Backbone(name.into()));
    for model in backbones.into_iter().chain([ModelChoice::default()]) {
        let run = trained(&workspace, &Choice { model, sets: vec!["train.epochs=1".into()], ..Choice::default() })?;
        let engine = Engine::open(&workspace, &run.folder, None, &Silent)?;
        let time = engine.time().unwrap();
        for source in engine.eligible(End::Source, None)? {
            for found in engine.rank(&[source], &RankOptions::top(3))?.predictions {
                let alone = Pair {
                    source,
                    destination: found.destination,
                    time,
                    time_text: String::new(),
                    text: String::new(),
                };
                let PairPredictions::Logits(scores) = engine.predict_pairs(&[alone])? else { panic!("no logits") };
                assert_eq!(scores, [found.score], "{}", run.config.model.label());
            }
        }
    }
    Ok(())
}

#[test]
fn a_node_without_a_text_scores_as_if_its_id_were_its_text() -> Result<()> {
    let sandbox = Sandbox::new();
    let workspace = cross::workspace(sandbox.path(".cross"));
    let library = workspace.library();
    let id = |person: usize| format!("{} clerk {person}", ["gas", "audit"][person % 2]);
    let row = |[from, text, to, time]: [usize; 4]| format!("{},{},{time},topic {text}\n", id(from), id(to));
    let rows = HEADER.to_owned() + &String::from_iter(small::events().into_iter().map(row));
    let bare = sandbox.table("mail.csv", rows);
    let people = String::from_iter((1..=14).map(|person| format!("{0},{0}\n", id(person))));
    let people = sandbox.table("people.csv", format!("id,text\n{people}")).files.remove(0);
    let described = Import { nodes: vec![(people, None)], ..bare.clone() };
    let more = sandbox.table("more.csv", format!("{HEADER}gas clerk 2,gas newcomer,70,topic 1\n"));
    let (sources, search) = (["gas clerk 2", "audit clerk 3"], RankOptions::top(20));

    for model in [ModelChoice::default(), ModelChoice::Backbone("craft".into())] {
        let engine = |import, reads_ids: bool| {
            library.import("mail", import, true)?;
            // Near negatives are found by the words of texts alone, and so would differ.
            let sets =
                format!("train.epochs=1 model.text=raw train.near_negatives=false model.ids_as_text={reads_ids}");
            let sets = sets.split(' ').map(String::from).collect();
            let run = trained(&workspace, &Choice { model: model.clone(), sets, ..Choice::default() })?;
            Engine::open(&workspace, &run.folder, None, &Silent)
        };
        let (oracle, without, mut ours) = (engine(&described, false)?, engine(&bare, false)?, engine(&bare, true)?);
        assert_alike(&ours, &oracle, &sources, &search, "ids and texts");
        assert_ne!(scores(&ours, &sources, &search)?, scores(&without, &sources, &search)?);

        ours.observe(&more)?;
        library.append("mail", &more)?;
        let fresh = Engine::open(&workspace, &ours.run().folder, None, &Silent)?;
        assert_alike(&ours, &fresh, &sources, &search, "with a newcomer");
    }
    Ok(())
}

#[test]
fn short_lists_follow_observed_events_and_find_the_exhaustive_top() -> Result<()> {
    [0, 40].into_iter().try_for_each(check_short_lists)
}

/// On a generated graph with this many distinct texts.
fn check_short_lists(texts: usize) -> Result<()> {
    let sandbox = Sandbox::new();
    let workspace = cross::workspace(sandbox.path(".cross"));
    let library = workspace.library();
    HeavyTailed { nodes: 1500, events: 12_000, texts, seed: 1 }.write_dtgb(&sandbox.path("generated"))?;
    library.import("mail", &Import::file(sandbox.path("generated")), false)?;
    let sets =
        vec!["train.epochs=1".into(), "protocol.test_queries=50".into(), "protocol.validation_queries=50".into()];
    let run = trained(&workspace, &Choice { sets, ..Choice::default() })?;
    let engine = RwLock::new(Engine::open(&workspace, &run.folder, None, &Silent)?);

    let sources = engine.read().unwrap().eligible(End::Source, None)?;
    let listed = engine.read().unwrap().rank(&sources[..3], &RankOptions::top(10))?;
    assert!(listed.shortlisted);
    // What the making of a short list leaves for the model changes no score.
    for found in listed.predictions {
        let alone = RankOptions { candidates: Some(vec![found.destination]), ..RankOptions::top(1) };
        assert_eq!(engine.read().unwrap().rank(found.source.as_slice(), &alone)?.predictions[0].score, found.score);
    }
    for new_only in [false, true] {
        assert!(
            engine.read().unwrap().recall(
                End::Source,
                &sources,
                &RankOptions { new_only, ..RankOptions::top(10) },
                40
            )? > 0.95
        );
    }

    engine.read().unwrap().rank(&sources[..60], &RankOptions::top(10))?;
    let last = library.open("mail")?.graph.events().last().unwrap().time;
    let burst = String::from_iter(
        (1..60).map(|source| format!("{source},newcomer {},{},\n", source % 5, last.shifted(f64::from(source / 2)))),
    );
    let rows = sandbox.table("burst.csv", HEADER.to_owned() + &burst);
    // Another thread is answered while the rows are prepared.
    let observation = std::thread::scope(|scope| {
        let asking = scope.spawn(|| engine.read().unwrap().rank(&sources[..5], &RankOptions::top(3)));
        let observation = engine.read().unwrap().prepare(&rows);
        assert_eq!(asking.join().unwrap().unwrap().predictions.len(), 15);
        observation
    })?;
    let mut engine = engine.into_inner().unwrap();
    let stale = engine.prepare(&rows)?;
    engine.commit(observation)?;
    assert!(engine.commit(stale).is_err());
    library.append("mail", &rows)?;
    let fresh = Engine::open(&workspace, &run.folder, None, &Silent)?;
    assert_alike(&engine, &fresh, &["3", "70", "900"], &RankOptions::top(3), "after a burst");
    let asked =
        Vec::from_iter(sources.iter().take(60).map(|&source| engine.dataset().id(source)).chain(["newcomer 1"]));
    assert_alike(&engine, &fresh, &asked, &RankOptions::top(10), "after a burst");
    Ok(())
}
