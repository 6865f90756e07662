//! A graph as a run's history: with its summaries, and with the vectors that the weights expect.

use anyhow::{Context, Result, ensure};
use cross_common::Progress;
use cross_data::Dataset;
use cross_graph::{Graph, Texts};
use cross_models::TextVectors;
use cross_text::Vectors;

use super::{
    PreparedStaticGraph, Run,
    folder::{VECTORS, damaged, restore_replies, run_files},
};
use crate::{
    scoring::PreparedGraph,
    text::{LlmPredictor, with_summaries},
    workspace::Workspace,
};

impl Run {
    /// Prepares `graph` as the run's history, with summaries on the run's own schedule. It calls no server without a
    /// permit. What it stores counts as made from the dataset that the workspace is [for](Workspace::for_dataset), or
    /// else from the run's own.
    pub fn prepare(&self, workspace: &Workspace, graph: &Graph, progress: &dyn Progress) -> Result<PreparedGraph> {
        let origin = match &workspace.in_use {
            Some(in_use) => in_use.origin.clone(),
            None => workspace.library().stored_origin(&self.manifest.reference)?,
        };
        let workspace = &workspace.for_graph(origin, graph)?;
        let recipe = self.manifest.recipe.as_ref();
        recipe.map(|recipe| restore_replies(workspace, &self.folder, recipe, graph)).transpose()?;
        let may_pay = recipe.is_some_and(|recipe| self.permit.allows(recipe));
        self.prepare_summarised(workspace, with_summaries(workspace, graph, recipe, may_pay, progress)?, progress)
    }

    /// Prepares a graph that has its summaries.
    pub(super) fn prepare_summarised(
        &self,
        workspace: &Workspace,
        graph: Graph,
        progress: &dyn Progress,
    ) -> Result<PreparedGraph> {
        let embed = self.embedder(workspace, progress);
        let mut prepared = PreparedGraph::for_model(&self.config.model, &graph, embed, &self.metadata.identities)?;
        self.complete(workspace, &mut prepared)?;
        Ok(prepared)
    }

    /// What gives texts the vectors that the weights expect; `None` if they expect none.
    fn embedder(&self, workspace: &Workspace, progress: &dyn Progress) -> Option<impl Fn(&Texts) -> Result<Vectors>> {
        let (settings, width) = (&self.config.encoder, self.metadata.facts.text_width());
        (width > 0).then_some(move |texts: &Texts| match &self.metadata.encoder {
            Some(encoder) => Vectors::saved(&run_files(&self.folder).join(VECTORS), texts, settings, encoder, width)
                .with_context(|| damaged(&self.folder))?
                .map_or_else(
                    || self.vector_store(workspace)?.more_vectors(texts, settings, (encoder, width), progress),
                    Ok,
                ),
            None => Ok(Vectors::default()),
        })
    }

    /// Gives a prepared graph the run's language model, and refuses one whose vectors are of another kind than the run's.
    fn complete(&self, workspace: &Workspace, prepared: &mut PreparedGraph) -> Result<()> {
        prepared.weigh_words(&self.metadata.facts);
        let ask = |recipe| LlmPredictor::new(workspace, recipe, self.metadata.example.clone(), false);
        prepared.llm = self.manifest.questions.as_ref().map(ask).transpose()?;
        ensure!(
            prepared.encoder().is_none_or(|found| Some(found) == self.metadata.encoder),
            "{} is no longer the text encoder that the run was trained with: restore it, or train again",
            self.config.encoder.model
        );
        let (width, has_features) = (self.metadata.facts.text_width(), prepared.graph.features().width() > 0);
        ensure!(
            width == 0
                || has_features == self.metadata.encoder.is_none() && (!has_features || prepared.width() == width),
            "the run was trained on other kinds of features or text than this dataset has"
        );
        Ok(())
    }

    /// The dataset as the run's static model may see it.
    pub fn prepare_static(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        progress: &dyn Progress,
    ) -> Result<PreparedStaticGraph> {
        let workspace = &workspace.for_dataset(dataset)?;
        let embed = self.embedder(workspace, progress);
        let mut graph = PreparedStaticGraph::new(dataset, &self.config, embed, &self.metadata.identities)?;
        self.complete(workspace, &mut graph.prepared)?;
        Ok(graph)
    }
}
