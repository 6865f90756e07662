//! Training, testing and asking the models of graphs without time.
//!
//! A [`split`] says which edges or nodes are held out, and a [`Field`] is the graph as a model may then see it.

mod course;
mod exam;
mod field;
mod predictor;
mod prompted;
mod split;

use std::path::Path;

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::Dataset;
use cross_graph::{NodeId, Texts, Time};
use cross_models::{Facts, statics::StaticNetwork};
use cross_nn::Weights;

use self::{
    course::StaticCourse,
    exam::Sitting,
    field::Field,
    split::{Labelled, Role},
};
use crate::{
    Experiment, Learned, Manifest, Measured, Periods, Protocol, Results, Run, Task, Workspace, fit::Fit, run::Network,
};

pub use self::predictor::StaticPredictor;

impl Experiment<'_> {
    fn field(&self, identities: &[String], progress: &dyn Progress) -> Result<Field> {
        let embed = |texts: &Texts| self.workspace.vectors(texts, &self.config.encoder, progress);
        Field::new(self.dataset, &self.config, self.config.model.reads_text().then_some(embed), identities)
    }

    /// Makes the summaries and text vectors that the run will read.
    pub(crate) fn fill_cache(&self, progress: &dyn Progress) -> Result<()> {
        if self.config.model.family().is_some() {
            self.field(&[], progress).map(drop)
        } else {
            self.setup(progress).map(drop)
        }
    }

    pub(crate) fn fit_static(
        &self,
        manifest: Manifest,
        folder: &Path,
        checkpoint: &Path,
        progress: &dyn Progress,
    ) -> Result<(Run, Measured)> {
        let Experiment { workspace, dataset, config, .. } = self;
        let known = (config.task == Task::Node).then(|| Labelled::known(dataset, &config.protocol)).transpose()?;
        let identities: Vec<String> = dataset.graph.nodes().parts().0.iter().map(str::to_owned).collect();
        let mut field = self.field(&identities, progress)?;
        field.scene.questions =
            self.questions.as_ref().map(|recipe| workspace.questions(recipe, None, true)).transpose()?;
        let messages = field.scene.graph.filter(|event| field.roles.of(event) == Role::Message);
        anyhow::ensure!(!messages.events().is_empty(), "{} has too few edges to split", dataset.name);
        let facts = Facts::learn(messages.through(Time::MAX), &field.scene, identities.len());
        let learned = Learned { encoder: field.scene.encoder(), facts, identities, classes: known, example: None };

        let weights = Weights::new(config.train.seed, &workspace.device);
        let network = Network::new(config, &learned, &weights)?;
        let run = Run { folder: folder.to_owned(), manifest, config: config.clone(), learned, weights, network };
        let sitting = Sitting { run: &run, dataset, field: &field, protocol: &config.protocol };
        let mut epochs = Vec::new();
        if let Some(network) = run.static_network() {
            let course = &StaticCourse::new(&sitting, network, progress)?;
            epochs = Fit { course, settings: &config.train, weights: &run.weights, checkpoint: Some(checkpoint) }
                .run(progress)?;
        }
        let measured = sitting.test(epochs, progress)?;
        run.save(workspace, &field.scene)?;
        Ok((run, measured))
    }
}

impl Run {
    /// `None` for a language model.
    fn static_network(&self) -> Option<&StaticNetwork> {
        if let Network::Static(network) = &self.network { network.as_ref() } else { None }
    }

    fn field(&self, workspace: &Workspace, dataset: &Dataset, progress: &dyn Progress) -> Result<Field> {
        let embed = self.embedder(workspace, progress);
        let mut field = Field::new(dataset, &self.config, embed, &self.learned.identities)?;
        self.complete(workspace, &mut field.scene)?;
        Ok(field)
    }

    /// The split stays the run's own, since any other would test on what it was trained on.
    pub(crate) fn measure_static(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        protocol: &Protocol,
        progress: &dyn Progress,
    ) -> Result<Measured> {
        let split = |protocol: &Protocol| {
            (protocol.split, protocol.training_end, protocol.validation_end, protocol.supervision)
        };
        cross_common::ensure_argument!(
            split(protocol) == split(&self.config.protocol),
            "a static run keeps its split: train again for another"
        );
        let field = &self.field(workspace, dataset, progress).context("cannot prepare the graph")?;
        Sitting { run: self, dataset, field, protocol }.test(Vec::new(), progress)
    }
}

impl Sitting<'_> {
    fn results<T>(&self, test: T) -> Results<T> {
        self.run.results(self.protocol, Periods::default(), self.dataset, &self.field.scene, test)
    }
}

/// The distinct nodes, and the place among them of each one given.
fn distinct(given: impl Iterator<Item = NodeId> + Clone) -> (Vec<NodeId>, Vec<u32>) {
    let mut nodes: Vec<_> = given.clone().collect();
    nodes.sort_unstable();
    nodes.dedup();
    let places = given.map(|node| nodes.partition_point(|&other| other < node) as u32).collect();
    (nodes, places)
}
