//! From a protocol to its exams, and to what a model may see while it sits them.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_graph::{Event, Random};

use crate::{
    Breakdown, Exam, History, Horizon, Metrics, Outcome, Periods, Protocol, Sampler, Scene, Scored, Scorer,
    exam::Negatives,
    negatives::{Pool, past_pairs},
    protocol::sample,
};

/// About five minutes' candidates.
const LONG_TEST: usize = 25_000_000;

pub(crate) struct Examiner<'a> {
    pub protocol: &'a Protocol,
    pub periods: Periods,
    pub dataset: &'a Dataset,
    /// It tells which nodes training saw.
    pub scene: &'a Scene,
}

pub(crate) struct Tested {
    pub breakdown: Breakdown,
    pub outcomes: Vec<Outcome>,
    /// The negatives in words.
    pub negatives: String,
}

impl<'a> Examiner<'a> {
    fn is(&self, scored: Scored, event: &Event) -> bool {
        let known = self.scene.was_trained_on(event.source) && self.scene.was_trained_on(event.destination);
        scored == Scored::All || known == (scored == Scored::Known)
    }

    /// At most `most` of the period's events that are of the kind and `wanted`, spread over it.
    fn events(&self, test: bool, scored: Scored, most: Option<usize>, wanted: impl Fn(&Event) -> bool) -> Vec<usize> {
        let graph = &self.dataset.graph;
        let period = if test { self.periods.test(graph) } else { self.periods.validation(graph) };
        let is_asked = |&place: &usize| {
            let event = &graph.events()[place];
            self.is(scored, event) && wanted(event) && self.dataset.unscored.binary_search(&(place as u32)).is_err()
        };
        let all: Vec<usize> = period.filter(is_asked).collect();
        sample(0..all.len(), most.unwrap_or(usize::MAX), &mut Random::new(0))
            .into_iter()
            .map(|place| all[place])
            .collect()
    }

    pub fn test_events(&self, wanted: impl Fn(&Event) -> bool) -> Vec<usize> {
        self.events(true, self.protocol.events, self.protocol.test_queries, wanted)
    }

    /// A model is chosen on all events even where only those with a new node are tested.
    pub fn validation_events(&self, most: usize, wanted: impl Fn(&Event) -> bool) -> Vec<usize> {
        let scored = if self.protocol.events == Scored::Known { Scored::Known } else { Scored::All };
        self.events(false, scored, Some(most), wanted)
    }

    fn exam(&self, events: Vec<usize>, negatives: Negatives<'a>) -> Exam<'a> {
        Exam { graph: &self.dataset.graph, events, negatives, batch: self.protocol.batch }
    }

    /// The dataset's own if it has some for these events, and else drawn destinations.
    fn destinations(&self, events: &[usize], pool: impl FnOnce() -> Pool) -> Negatives<'a> {
        let (protocol, given) = (self.protocol, self.dataset.negatives.as_ref());
        match given.filter(|given| protocol.given_negatives && events.iter().any(|&event| !given.of(event).is_empty()))
        {
            Some(given) => Negatives::Given(given),
            None if protocol.sampler == Sampler::Random || protocol.draws_pairs() => {
                Negatives::Uniform(pool(), protocol.negatives)
            }
            None => Negatives::Historical(pool(), protocol.negatives, self.periods.training_end),
        }
    }

    pub fn validation(&self) -> Exam<'a> {
        let (graph, events) = (&self.dataset.graph, self.validation_events(self.protocol.validation_queries, |_| true));
        let negatives = self.destinations(&events, || Pool::of(graph, self.periods.validation(graph).end));
        self.exam(events, negatives)
    }

    fn test_exam(&self, scored: Scored) -> Exam<'a> {
        let (protocol, graph) = (self.protocol, &self.dataset.graph);
        let events = self.events(true, scored, protocol.test_queries, |_| true);
        // DyGLib takes the negatives of the events with a new node from those events alone.
        let own_events = (scored == Scored::New && protocol.batch > 0).then(|| {
            self.events(true, scored, None, |_| true).into_iter().map(|event| graph.events()[event]).collect::<Vec<_>>()
        });
        let stream = own_events.as_deref().unwrap_or(graph.events());
        let pool = || Pool::among(graph, stream);
        let negatives = if protocol.all_destinations {
            Negatives::All(pool())
        } else if protocol.draws_pairs() {
            let times: Vec<_> = events.iter().map(|&event| graph.events()[event].time).collect();
            let after = (protocol.sampler == Sampler::Inductive).then_some(self.periods.validation_end);
            Negatives::Pairs(past_pairs(stream, &times, protocol.batch, after))
        } else {
            self.destinations(&events, pool)
        };
        self.exam(events, negatives)
    }

    pub fn horizon(&self) -> Horizon {
        match self.protocol.history {
            History::Streamed => Horizon::Open,
            History::Frozen => Horizon::Frozen(self.periods.validation_end),
        }
    }

    pub fn test(&self, scorer: Scorer, stage: &str, progress: &dyn Progress) -> Result<Tested> {
        let (protocol, periods) = (self.protocol, self.periods);
        // DyGLib's EdgeBank knows the training events that training saw, and whole batches of the others.
        let lags = protocol.batch > 0 && scorer.model.counts_exactly();
        let reduced = lags.then(|| {
            self.scene.without_text(|event| event.time > periods.training_end || self.is(Scored::Known, event))
        });
        let horizon = if lags && protocol.history == History::Streamed {
            Horizon::Batched(protocol.batch, periods)
        } else {
            self.horizon()
        };
        let mut scorer =
            Scorer::new(scorer.model, reduced.as_ref().unwrap_or(self.scene), scorer.device).within(horizon);

        let exam = self.test_exam(protocol.events);
        if exam.candidates() > LONG_TEST {
            progress.note("This test is long. To rank a sample of its events, add --set protocol.test_queries=5000.");
        }
        let (mut breakdown, outcomes) = exam.take(&mut scorer, stage, progress)?;
        if protocol.batch > 0 && protocol.events == Scored::All {
            let of_new_nodes = self.test_exam(Scored::New).outcomes(&mut scorer, stage, progress)?;
            (breakdown.transductive, breakdown.inductive) =
                (Some(breakdown.all), Metrics::of(&of_new_nodes, protocol.batch));
        }
        let negatives = match exam.negatives {
            Negatives::All(_) => "all destinations".to_owned(),
            Negatives::Given(_) => format!("{} of the dataset's own", exam.negatives_each()),
            _ => format!("{} {}", protocol.negatives, protocol.sampler.name()),
        };
        Ok(Tested { breakdown, outcomes, negatives })
    }
}
