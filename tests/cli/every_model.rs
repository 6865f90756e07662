//! What must hold for every registered model, alone and under the co-encoder. These tests call the library.

use anyhow::Result;
use cross::{
    Engine, Workspace,
    data::{Dataset, End},
    engine::{Choice, Destination, ModelChoice, RankOptions, Run},
    graph::{Graph, NEWCOMER, Time},
    models::{Batch, Make, Query, registry},
    nn::{Adam, Device, Pass},
    text::Silent,
    train::{Experiment, Setup},
};

use crate::{sandbox::Sandbox, small};

/// Each registry entry, CROSS over each backbone, patched DyGFormer, and the default.
pub fn choices() -> Vec<Choice> {
    let choice = |model, extra: &[&str]| {
        let sets = ["train.epochs=1", "train.events_per_epoch=64", "train.batch=32", "protocol.negatives=10"];
        Choice { model, sets: sets.iter().chain(extra).map(|set| set.to_string()).collect(), ..Choice::default() }
    };
    let mut choices = vec![
        choice(ModelChoice::Configured, &[]),
        choice(ModelChoice::Backbone("dygformer".into()), &["model.patch=3"]),
        choice(ModelChoice::Plain("edgebank".into()), &["model.memory=interval"]),
    ];
    // The static and the prompted models have tests of their own.
    for entry in
        registry().into_iter().filter(|entry| entry.family().is_none() && !matches!(entry.make, Make::Prompted { .. }))
    {
        let sets = [
            ("commit_every", "model.commit_every=7"),
            ("layers", "model.layers=2"),
            ("neighbours", "model.neighbours=6"),
        ];
        let extra = &sets.iter().filter(|(key, _)| entry.keys.contains(key)).map(|&(_, set)| set).collect::<Vec<_>>();
        choices.push(choice(ModelChoice::Plain(entry.name.into()), extra));
        choices.extend(entry.is_backbone().then(|| choice(ModelChoice::Backbone(entry.name.into()), extra)));
    }
    choices
}

fn for_every_model(check: impl Fn(&Workspace, &Dataset, Experiment, &str) -> Result<()>) {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let workspace = cross::workspace(sandbox.path(".cross"));
    let dataset = workspace.dataset(sandbox.path("mail").to_str()).unwrap();
    for choice in choices() {
        let experiment = Experiment::new(&workspace, &dataset, workspace.choose(&choice).unwrap()).unwrap();
        let label = experiment.config.model.label();
        check(&workspace, &dataset, experiment, &label).expect(&label);
    }
}

#[test]
fn obeys_the_rule_of_time_and_scores_the_same_once_reloaded() {
    for_every_model(|workspace, dataset, experiment, label| {
        let trained = experiment.run(&Destination::Workspace, &Silent)?.links()?;
        let run = Run::open(workspace, &trained.run)?;
        assert_eq!(
            cross::train::evaluate(&run, workspace, dataset, &run.config.protocol, &Silent)?.links()?.outcomes,
            trained.outcomes,
            "{label}"
        );
        let audit = run.audit(workspace, dataset, 5, &Silent)?;
        assert!(audit.passed && audit.checks[1..].iter().all(|check| check.compared > 0), "{label}: {audit:?}");

        // Every model answers for a newcomer, and gets the heads of the further questions.
        let engine = Engine::new(workspace, run, dataset.clone(), None, &Silent)?;
        let chosen = RankOptions { with: vec![dataset.graph.events()[0].destination], ..RankOptions::top(3) };
        let top = RankOptions::top(3);
        for (given, options) in [(End::Source, &top), (End::Source, &chosen), (End::Destination, &top)] {
            assert_eq!(engine.rank_for(given, &[NEWCOMER], options)?.predictions.len(), 3, "{label}");
        }
        Ok(())
    });
}

#[test]
#[cfg_attr(not(any(feature = "cuda", feature = "metal")), ignore = "needs a GPU build")]
fn trains_on_a_gpu_and_scores_the_same_on_the_cpu() {
    for_every_model(|on_cpu, dataset, experiment, label| {
        let mut on_gpu = on_cpu.clone();
        on_gpu.device = cross::nn::gpu_or_cpu()?;
        let trained =
            Experiment::new(&on_gpu, dataset, experiment.config)?.run(&Destination::Workspace, &Silent)?.links()?;
        let scores = |workspace| -> Result<Vec<f32>> {
            let run = Run::open(workspace, &trained.run)?;
            let requests = Vec::from_iter(dataset.graph.events().iter().map(cross::eval::Request::of));
            Ok(run.scorer(&run.prepare(workspace, &dataset.graph, &Silent)?)?.score(&requests)?.concat())
        };
        assert!(scores(&on_gpu)?.iter().zip(scores(on_cpu)?).all(|(a, b)| (a - b).abs() < 1e-2), "{label}");
        Ok(())
    });
}

#[test]
fn explains_its_own_score_by_past_events() {
    for_every_model(|workspace, dataset, experiment, label| {
        let run = Run::open(workspace, &experiment.run(&Destination::Workspace, &Silent)?.links()?.run)?;
        let engine = cross::Engine::new(workspace, run.clone(), dataset.clone(), Some(Time::from(50)), &Silent)?;
        let best = engine.rank(&[2], &RankOptions::top(1))?.predictions[0];
        let why = engine.explain(2, best.destination, None)?;
        assert_eq!((why.score, why.rank), (best.score, Some(1)), "{label}");
        let effects: f32 = why.reasons.iter().map(|reason| reason.effect).sum();
        assert!((why.typical_score + effects - why.score).abs() < 0.01, "{label}");
        assert!(why.timeline.iter().all(|entry| entry.time.parse::<u32>().unwrap() < 50), "{label}");
        let attention: f32 = why.timeline.iter().filter_map(|entry| entry.attention).sum();
        let attends = ["craft", "dygformer", "tgat", "tgn"].contains(&&*experiment.config.model.name);
        // Attention is shown only where the encoder had a notable part in the score.
        let of_evidence =
            why.reasons.iter().filter(|reason| !["the encoder", "the model as a whole"].contains(&reason.name));
        let moved: f32 = why.reasons.iter().map(|reason| reason.effect.abs()).sum();
        let is_notable = of_evidence.map(|reason| reason.effect.abs()).sum::<f32>() <= 0.85 * moved;
        assert!(attention <= 1.001 && (attention > 0.1) == (attends && is_notable), "{label}: {attention}");
        let shows_others = why.timeline.iter().any(|entry| entry.side == "destination" && entry.link.is_some());
        let history = dataset.graph.before(Time::from(50)).history(best.destination);
        assert_eq!(shows_others, history.iter().any(|link| link.partner() != 2), "{label}");
        Ok(())
    });
}

#[test]
fn learns_nothing_from_the_test_period() {
    for_every_model(|workspace, dataset, experiment, label| {
        let test = experiment.config.protocol.split(dataset)?.test(&dataset.graph);
        let mut events = dataset.graph.events().to_vec();
        events[test]
            .iter_mut()
            .for_each(|event| (event.source, event.destination, event.text) = (event.destination, 0, 1));
        let (nodes, texts) = (dataset.graph.nodes().clone(), dataset.graph.texts().clone());
        let changed = Dataset { graph: Graph::new(nodes, texts, events, Default::default()), ..dataset.clone() };
        let [ours, theirs] = [dataset, &changed].map(|dataset| -> Result<_> {
            let experiment = Experiment::new(workspace, dataset, experiment.config.clone())?;
            let setup = experiment.setup(&Silent)?;
            experiment.fit(&setup, None, &Silent)?;
            Ok(setup.weights.named().iter().map(|(_, weight)| weight.to_vec()).collect::<Result<Vec<_>, _>>()?)
        });
        assert!(ours? == theirs?, "{label}");
        Ok(())
    });
}

/// Scores and each weight's gradient for a few late queries, with dropout, at one stage.
fn step(setup: &Setup, pass: Pass, stage: usize) -> Result<(Vec<f32>, Vec<Vec<f32>>)> {
    let (graph, inputs) = (&setup.prepared.graph, setup.prepared.inputs());
    let mut state = setup.model.stateful().map(|stateful| stateful.start());
    if let Some((stateful, state)) = setup.model.stateful().zip(state.as_mut()) {
        let early = graph.before(Time::from(20));
        stateful.commit(state, &Pass::inference(&Device::Cpu), inputs, early, 0)?;
        stateful.commit(
            state,
            &Pass::inference(&Device::Cpu),
            inputs,
            graph.before(Time::from(40)),
            early.events().len(),
        )?;
    }
    let query = |source: u32| Query {
        relation: Default::default(),
        past: graph.before(Time::from(41 + i64::from(source))),
        source,
        candidates: (3..12).collect(),
    };
    let queries: Vec<_> = (0..6).map(query).collect();
    let logits = setup.model.score(&Batch { state: state.as_ref(), stage, ..Batch::new(pass, &queries, inputs) })?;
    let gradients = logits.backward(&(0..logits.rows()).map(|row| (row as f32).cos()).collect::<Vec<_>>())?;
    Ok((logits.to_vec()?, setup.weights.named().iter().map(|(_, weight)| gradients.whole(weight)).collect()))
}

#[test]
fn gives_every_weight_the_gradient_that_candle_gives() {
    for_every_model(|_, _, experiment, label| {
        let (setup, pass) = (experiment.setup(&Silent)?, || Pass::training(&Device::Cpu, 0.1, 3));
        let mut reached = vec![false; setup.weights.named().len()];
        for stage in 0..setup.model.stages().len() {
            // A correction that starts at zero passes no gradient back until it has moved.
            for epoch in 1..=2 {
                setup.runner(&experiment.config).epoch(&mut Adam::new(&setup.weights, 0.0)?, stage, epoch, &Silent)?;
            }
            let (fused, composed) = (step(&setup, pass(), stage)?, step(&setup, pass().composed(), stage)?);
            for (fused, composed) in fused.1.iter().zip(&composed.1).chain([(&fused.0, &composed.0)]) {
                let size = composed.iter().fold(0.1f32, |size, value| size.max(value.abs()));
                assert!(fused.iter().zip(composed).all(|(a, b)| (a - b).abs() < 2e-3 * size), "{label}");
            }
            reached
                .iter_mut()
                .zip(fused.1)
                .for_each(|(reached, gradient)| *reached |= gradient.iter().any(|value| value.abs() > 1e-7));
        }
        for ((name, _), reached) in setup.weights.named().iter().zip(reached) {
            // The projection learns from the teacher alone, which has its own test.
            let is_exempt = name.contains(".untrained.") || name.starts_with("lkd4dytag.projection");
            assert!(reached != is_exempt, "{label}: {name} gets a gradient: {reached}");
        }
        Ok(())
    });
}
