//! The scales of a dataset, measured once on the training period and stored with the weights.

use std::sync::Arc;

use cross_graph::{Event, NO_TEXT, Past, TextId, lexical::Idf};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::{RecordFacts, TextKind, TextVectors};

/// The number of latest events on which the scales are measured.
const SAMPLE: usize = 20_000;

/// The sizes, time scales and text statistics of a training period, which models use to scale their inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// The number of training events.
    pub events: usize,
    /// The number of rows in a table of learned identities.
    pub identities: usize,
    /// The time from the first event to the last, strays aside.
    pub span: f64,
    /// A short gap between successive timestamps, so that nothing depends on the unit of time.
    pub tick: f64,
    /// The spread of the time since a node was last a source, and of the time since it was last a destination.
    pub(crate) gaps: [Spread; 2],
    /// The centre of each [`TextKind`].
    centres: [Centre; 3],
    /// The weights of words, for a model that compares texts by them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idf: Option<Arc<Idf>>,
    /// The types and the columns.
    #[serde(default)]
    pub records: RecordFacts,
}

/// A mean and a standard deviation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub mean: f64,
    /// The standard deviation, which is above 0.
    pub deviation: f64,
}

impl Spread {
    pub fn of(values: impl Iterator<Item = f64> + Clone, min_deviation: f64) -> Spread {
        let count = values.clone().count().max(1) as f64;
        let mean = values.clone().sum::<f64>() / count;
        let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        Spread { mean, deviation: variance.sqrt().max(min_deviation) }
    }
}

/// The mean vector of the texts of one kind. They share much of it, so subtracting it leaves what tells them apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Centre {
    /// The mean, in the steps of the vectors.
    pub mean: Vec<i16>,
    /// The factor that brings the differences from the mean to unit variance.
    pub scale: f32,
}

/// The events on which the scales are measured.
fn sample<'a>(training: Past<'a>) -> &'a [Event] {
    let events = training.regular_events();
    &events[events.len().saturating_sub(SAMPLE)..]
}

impl Facts {
    /// Measures the training period. `identities` is the number of nodes that will get a learned identity.
    pub fn learn(training: Past, vectors: &dyn TextVectors, identities: usize) -> Facts {
        let events = training.regular_events();
        let sample = sample(training);
        let mut gaps: Vec<f64> =
            sample.windows(2).map(|two| two[1].time.since(two[0].time)).filter(|&gap| gap > 0.0).collect();
        gaps.sort_by(f64::total_cmp);
        let tick = gaps.get(gaps.len() / 4).copied().unwrap_or(1.0);
        let span = events.first().zip(events.last()).map_or(0.0, |(first, last)| last.time.since(first.time));
        let nodes = || sample.iter().flat_map(|event| [event.source, event.destination]);
        let summaries = nodes().filter_map(|node| training.chain(node).last()).map(|summary| summary.text);
        let centres = [
            Centre::of(vectors, TextKind::Node, nodes().map(|node| training.node_input(node))),
            Centre::of(vectors, TextKind::Event, sample.iter().map(|event| event.text)),
            Centre::of(vectors, TextKind::Summary, summaries),
        ];
        let gaps = [true, false].map(|outgoing| {
            let gaps = sample.iter().filter_map(|event| {
                let past = training.rewind(event.time);
                let latest = past.recent(if outgoing { event.source } else { event.destination }, 256);
                Some(past.age(*latest.iter().rfind(|link| link.outgoing() == outgoing)?)).filter(|&age| age <= span)
            });
            Spread::of(gaps.collect::<Vec<_>>().into_iter(), tick)
        });
        Facts {
            events: training.events().len(),
            identities,
            span: span.max(tick),
            tick,
            gaps,
            centres,
            idf: None,
            records: RecordFacts::learn(training, SAMPLE),
        }
    }

    /// Adds the weights of words, from the distinct texts of the latest events, of their ends and of their summaries.
    pub fn with_idf(self, training: Past) -> Facts {
        let sample = sample(training);
        let nodes: FxHashSet<_> = sample.iter().flat_map(|event| [event.source, event.destination]).collect();
        let summaries = nodes.iter().filter_map(|&node| training.chain(node).last());
        let texts: FxHashSet<&str> = (sample.iter().map(|event| training.text(event)))
            .chain(nodes.iter().map(|&node| match training.description(node).unwrap_or(training.node_text(node)) {
                "" => training.name(node),
                text => text,
            }))
            .chain(summaries.map(|&summary| training.summary_text(summary)))
            .collect();
        Facts { idf: Some(Arc::new(Idf::learn(texts))), ..self }
    }

    /// ln(1 + age), from 0 to about 1 over the training period.
    pub fn log_age(&self, age: f64) -> f32 {
        let in_ticks = |time: f64| (time / self.tick).ln_1p() as f32;
        in_ticks(age) / in_ticks(self.span)
    }

    /// The events over which the weight of a visit falls to 1/e, in the evidence and in short lists alike.
    pub fn visit_memory(&self) -> f32 {
        0.5 * self.events.max(1) as f32
    }

    /// The width of the text vectors; 0 for a graph without text.
    pub fn text_width(&self) -> usize {
        self.centres[0].mean.len()
    }

    /// The mean vector of the nodes' texts in training.
    pub fn mean_node_vector(&self) -> &[i16] {
        &self.centre(TextKind::Node).mean
    }

    /// Whether training met any text of this kind.
    pub(crate) fn has(&self, kind: TextKind) -> bool {
        self.centre(kind).mean.iter().any(|&value| value != 0)
    }

    /// The centre of the texts of one kind.
    pub fn centre(&self, kind: TextKind) -> &Centre {
        &self.centres[kind as usize]
    }
}

impl Centre {
    fn of(vectors: &dyn TextVectors, kind: TextKind, texts: impl Iterator<Item = TextId>) -> Centre {
        let mut sums = vec![0f64; vectors.width()];
        let mut squares = 0.0;
        let mut count = 0.0;
        let mut seen = FxHashSet::default();
        for text in texts.filter(|&text| vectors.width() > 0 && text != NO_TEXT && seen.insert(text)) {
            for (sum, &value) in sums.iter_mut().zip(vectors.vector(kind, text)) {
                *sum += f64::from(value);
                squares += f64::from(value).powi(2);
            }
            count += 1.0;
        }
        let mean: Vec<f64> = sums.iter().map(|sum| sum / f64::max(count, 1.0)).collect();
        let spread = squares / f64::max(count, 1.0) - mean.iter().map(|mean| mean * mean).sum::<f64>();
        // Texts that were all alike in training must not make a later, different one huge.
        let spread = spread.max((0.3 * f64::from(i16::MAX)).powi(2));
        Centre {
            scale: (mean.len() as f64 / spread).sqrt() as f32,
            mean: mean.iter().map(|&mean| mean.round() as i16).collect(),
        }
    }

    /// Writes `vector`, centred and scaled, to `out`.
    #[inline(always)]
    pub fn standardise(&self, vector: &[i16], out: &mut [f32]) {
        for (out, (&value, &mean)) in out.iter_mut().zip(vector.iter().zip(&self.mean)) {
            *out = self.scale * (i32::from(value) - i32::from(mean)) as f32;
        }
    }
}
