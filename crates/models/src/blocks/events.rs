//! What a network reads of an event: its text and its age.

use cross_graph::TextId;
use cross_nn::{Joined, Pass, Result, Scope, layers::TimeEncoder};

use super::{TextMap, encode_ages};
use crate::{Facts, Inputs, ModelConfig, TextKind};

/// The encoders of an event's text and of its age.
pub struct EventReader {
    /// The map of the events' text vectors.
    pub texts: TextMap,
    /// The time encoding φ.
    pub time: TimeEncoder,
}

impl EventReader {
    /// Makes a reader whose time encoding is learned.
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<EventReader> {
        let fixed = EventReader::with_fixed_time(scope, config, facts)?;
        Ok(EventReader { time: TimeEncoder::new(&scope.at("time"), config.time_width)?, ..fixed })
    }

    /// Makes a reader whose time encoding is fixed, as GraphMixer's is.
    pub fn with_fixed_time(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<EventReader> {
        let texts = TextMap::new(&scope.at("events"), facts, config.width)?;
        Ok(EventReader { texts, time: TimeEncoder::fixed(config.time_width) })
    }

    /// Adds [e ‖ φ(age)] on the right of `left`: `width + time_width` columns.
    pub fn join(&self, left: Joined, pass: &Pass, inputs: Inputs, texts: &[TextId], ages: &[f64]) -> Result<Joined> {
        let (texts, text_rows) = self.texts.forward(pass, inputs, TextKind::Event, texts.iter().copied())?;
        let (ages, age_rows) = encode_ages(&self.time, pass, ages.iter().copied())?;
        left.with_rows(&texts, text_rows)?.with_rows(&ages, age_rows)
    }
}
