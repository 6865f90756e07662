//! TEG-DB's language model as the predictor.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_eval::LabelSet;
use cross_graph::{NodeId, StaticGraph};
use cross_text::{Mark, excerpt, mark};
use serde_json::{Value, json};

use super::static_graph::surroundings;
use crate::{
    config::Config,
    text::{LlmPredictor, QUESTIONS_AT_ONCE},
};

/// The whole numbers of an answer.
fn codes(answer: &str) -> impl Iterator<Item = usize> {
    answer.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}

/// A language model that is asked about a static graph.
pub(super) struct StaticPrompts<'a> {
    pub llm: &'a LlmPredictor,
    pub dataset: &'a Dataset,
    pub config: &'a Config,
}

impl StaticPrompts<'_> {
    /// A node's text, and some of the edges that carry messages. No label is shown. The marks of the nodes that it
    /// shows are added to `marks`.
    fn shown(&self, links: &StaticGraph, node: NodeId, marks: &mut Vec<Mark>) -> Value {
        let (graph, config) = (&self.dataset.graph, self.config);
        let cut = |text| excerpt(text, config.summaries.text_tokens);
        let around = surroundings(graph, links, node, config.model.shown_neighbours);
        marks.extend(around.iter().map(|edge| edge.1).chain([node]).map(|node| mark(graph.nodes().name(node))));
        let around = around.into_iter().map(|(texts, _)| texts);
        let own = Some(self.dataset.text(node)).filter(|text| !text.is_empty()).unwrap_or(self.dataset.id(node));
        json!({"text": cut(own), "edges": around.map(|[text, partner]| json!({"text": cut(text), "partner": cut(partner)})).collect::<Vec<_>>()})
    }

    /// `read` gives `None` for an answer that it cannot make out, and those are counted.
    fn ask<Q, A>(
        &self,
        about: &[Q],
        show: impl Fn(&Q, &mut Vec<Mark>) -> Value,
        read: impl Fn(&str) -> Option<A>,
        progress: &dyn Progress,
    ) -> Result<Vec<Option<A>>> {
        let (questions, mut answers) = (self.llm, Vec::new());
        let question = |about| {
            let mut marks = Vec::new();
            (show(about, &mut marks), marks)
        };
        progress.start("Asking", about.len() as u64);
        for about in about.chunks(QUESTIONS_AT_ONCE) {
            answers.extend(questions.parsed(&questions.runner.ask(about.iter().map(question))?, &read));
            progress.advance(about.len() as u64);
        }
        Ok(answers)
    }

    pub(super) fn ask_about_pairs(
        &self,
        links: &StaticGraph,
        pairs: &[[NodeId; 2]],
        progress: &dyn Progress,
    ) -> Result<Vec<f32>> {
        let show = |&[source, destination]: &[NodeId; 2], marks: &mut _| {
            let [source, destination] = [source, destination].map(|node| self.shown(links, node, marks));
            json!({"source": source, "destination": destination})
        };
        let answers = self.ask(pairs, show, |answer| [-1.0, 1.0].get(codes(answer).next()?).copied(), progress)?;
        Ok(answers.into_iter().map(|answer| answer.unwrap_or(f32::NAN)).collect())
    }

    /// An answer that names no class chooses none.
    pub(super) fn ask_about_nodes(
        &self,
        links: &StaticGraph,
        known: &LabelSet,
        nodes: &[NodeId],
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f32>>> {
        let (classes, names) =
            (known.names.len(), known.names.iter().map(|name| excerpt(name, 16)).collect::<Vec<_>>());
        let show = |&node: &NodeId, marks: &mut _| json!({"node": self.shown(links, node, marks), "classes": names, "several": known.several});
        let read = |answer: &str| {
            let chosen: Vec<_> =
                codes(answer).take(if known.several { classes } else { 1 }).filter(|&code| code < classes).collect();
            (!chosen.is_empty())
                .then(|| (0..classes).map(|class| if chosen.contains(&class) { 1.0 } else { -1.0 }).collect())
        };
        Ok(self
            .ask(nodes, show, read, progress)?
            .into_iter()
            .map(|scores| scores.unwrap_or(vec![f32::NEG_INFINITY; classes]))
            .collect())
    }
}
