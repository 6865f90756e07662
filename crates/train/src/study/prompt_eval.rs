//! Judging prompts and writers without training: does a summary pick out its own node's later events?

use anyhow::{Result, ensure};
use cross_common::{Progress, ensure_argument};
use cross_data::Dataset;
use cross_engine::{Config, Summaries, Workspace, default_training};
use cross_eval::{Difference, rank};
use cross_graph::{Link, NO_TEXT, NodeId, TextId, TextInterner, Time};
use cross_nn::simd::{add_scaled, dot};
use cross_text::{Recipe, Usage, Vectors};
use serde::Serialize;

/// The later events that a summary should foretell.
const LATER: usize = 16;

/// Compares prompts and writers without training, on the busiest nodes of the training period.
pub struct PromptEval<'a> {
    workspace: &'a Workspace,
    dataset: &'a Dataset,
    /// Each of those nodes, with the time halfway through its events at which it is summarised.
    pub moments: Vec<(Time, NodeId)>,
    later: Vec<&'a [Link]>,
}

/// How one recipe fared.
#[derive(Clone, Debug, Serialize)]
pub struct PromptScore {
    /// Its writer's label.
    pub llm: String,
    /// Its prompt's name, if it has one.
    pub prompt: Option<String>,
    /// The MRR of a node's own later events among all the nodes'.
    pub score: Difference,
    /// Its gain over the first recipe, on the same nodes.
    pub gain: Difference,
    /// What its summaries took.
    pub cost: Usage,
}

/// Less their mean, at unit length. Without that, what all texts of a kind share would decide the cosines.
fn centred(mut rows: Vec<Vec<f32>>) -> Vec<Vec<f32>> {
    let (mut mean, share) = (vec![0.0; rows[0].len()], 1.0 / rows.len() as f32);
    rows.iter().for_each(|row| add_scaled(&mut mean, share, row));
    for row in &mut rows {
        add_scaled(row, -1.0, &mean);
        let length = dot(row, row).sqrt();
        row.iter_mut().for_each(|value| *value = if length > 1e-4 { *value / length } else { 0.0 });
    }
    rows
}

fn mean(vectors: &Vectors, texts: &[TextId]) -> Vec<f32> {
    let mut mean = vec![0.0; vectors.width()];
    for row in texts.iter().map(|&text| vectors.row(text)) {
        mean.iter_mut()
            .zip(row)
            .for_each(|(mean, &value)| *mean += f32::from(value) / Vectors::SCALE / texts.len() as f32);
    }
    mean
}

impl<'a> PromptEval<'a> {
    /// Picks at most this many nodes of the dataset. If they are `to_describe`, only those with a text will do.
    pub fn new(
        workspace: &'a Workspace,
        dataset: &'a Dataset,
        nodes: usize,
        to_describe: bool,
    ) -> Result<PromptEval<'a>> {
        let (graph, training) = (&dataset.graph, dataset.graph.through(default_training(dataset).end));
        ensure_argument!(graph.has_text(), "{} has no text to summarise", dataset.name);
        let mut busiest = Vec::from_iter(0..graph.nodes().len() as NodeId);
        busiest.sort_by_cached_key(|&node| (usize::MAX - training.history(node).len(), graph.nodes().name(node)));
        let halve = |node| {
            let history = training.history(node);
            let time = training.event(history[history.len().checked_sub(1)? / 2]).time;
            let later = &history[graph.through(time).history(node).len()..];
            let suits = !to_describe || !graph.through(time).node_text(node).trim().is_empty();
            (suits && !later.is_empty()).then(|| ((time, node), &later[..later.len().min(LATER)]))
        };
        let (moments, later): (Vec<_>, _) = busiest.into_iter().filter_map(halve).take(nodes).unzip();
        let text = if to_describe { "a text, and " } else { "" };
        ensure!(
            !moments.is_empty(),
            "no node of {} has {text}events at two times of the training period",
            dataset.name
        );
        Ok(PromptEval { workspace, dataset, moments, later })
    }

    /// A summary for each moment, and what they took. They are cached like any others, and a refused one is empty.
    pub fn write(&self, recipe: &Recipe, progress: &dyn Progress) -> Result<(Vec<String>, Usage)> {
        let (chains, report) = Summaries::of(self.workspace, self.dataset).write_at(recipe, &self.moments, progress)?;
        report.ensure_complete()?;
        let summary = |&(_, node): &(Time, NodeId)| {
            chains.of(node).first().map_or("", |entry| chains.texts().get(entry.text)).to_owned()
        };
        Ok((self.moments.iter().map(summary).collect(), report.total))
    }

    /// The score of guessing.
    pub fn chance(&self) -> f64 {
        (1..=self.moments.len()).map(|rank| 1.0 / (rank * self.moments.len()) as f64).sum()
    }

    /// Scores each recipe by how well its summaries pick out their own nodes' later events. Those count as the mean
    /// vector of their texts and their partners'.
    pub fn compare(&self, recipes: &[Recipe], config: &Config, progress: &dyn Progress) -> Result<Vec<PromptScore>> {
        ensure_argument!(self.moments.len() > 1, "a comparison needs at least two nodes");
        let (past, mut texts) = (self.dataset.graph.through(Time::MAX), TextInterner::default());
        let mut of_events = |links: &[Link]| {
            let both = links.iter().flat_map(|&link| [past.event_text(link), past.node_text(link.partner())]);
            both.map(|text| texts.intern(text)).filter(|&text| text != NO_TEXT).collect::<Vec<_>>()
        };
        let later: Vec<_> = self.later.iter().map(|links| of_events(links)).collect();
        let written = recipes.iter().map(|recipe| self.write(recipe, progress)).collect::<Result<Vec<_>>>()?;
        let ids: Vec<Vec<_>> =
            written.iter().map(|(own, _)| own.iter().map(|text| texts.intern(text)).collect()).collect();
        let vectors = self.workspace.for_dataset(self.dataset)?.vectors_under(&texts.finish(), config, progress)?;
        let targets = centred(later.iter().map(|texts| mean(&vectors, texts)).collect());
        let scores = |ids: &Vec<TextId>| {
            let summaries = centred(ids.iter().map(|&id| mean(&vectors, &[id])).collect());
            let score = |(index, summary): (usize, &Vec<f32>)| {
                let mut others: Vec<_> = targets.iter().map(|target| dot(summary, target)).collect();
                rank(others.swap_remove(index), &others).recip()
            };
            summaries.iter().enumerate().map(score).collect::<Vec<_>>()
        };
        let scores: Vec<_> = ids.iter().map(scores).collect();
        let score = |index: usize| PromptScore {
            llm: recipes[index].label(),
            prompt: recipes[index].writer.prompt().map(|prompt| prompt.name.clone()),
            score: Difference::of(scores[index].iter().copied()),
            gain: Difference::of(scores[index].iter().zip(&scores[0]).map(|(own, first)| own - first)),
            cost: written[index].1,
        };
        Ok((0..recipes.len()).map(score).collect())
    }
}
