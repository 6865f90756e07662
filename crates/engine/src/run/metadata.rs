//! What a run stores beside its weights.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cross_common::ensure_argument;
use cross_data::{Dataset, Split};
use cross_eval::LabelSet;
use cross_graph::Time;
use cross_models::Facts;
use cross_text::ShownPair;
use serde::{Deserialize, Serialize};

use super::{
    folder::{METADATA, run_files},
    manifest::Manifest,
    provenance::{Lineage, Provenance, lineage_by_nodes},
};
use crate::{files, workspace::Workspace};

/// What training found out, beside the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunMetadata {
    /// The identity of the text encoder whose vectors the weights expect.
    pub encoder: Option<String>,
    /// The statistics of the training period that the model is built on.
    pub facts: Facts,
    /// The nodes that training saw, in the order of their rows.
    pub identities: Vec<String>,
    /// The classes, if the run is a classifier.
    pub classes: Option<LabelSet>,
    /// The solved example that a language model is shown.
    pub example: Option<ShownPair>,
    /// The marks of the data; `None` in a run of format 1.
    #[serde(default)]
    pub provenance: Option<Provenance>,
}

impl RunMetadata {
    /// Reads the metadata of the finished run in `folder`.
    pub fn read(folder: &Path) -> Result<RunMetadata> {
        let metadata: RunMetadata = files::read_json(&run_files(folder).join(METADATA))?;
        ensure!(metadata.identities.len() == metadata.facts.identities, "{METADATA} does not list every node");
        Ok(metadata)
    }

    /// How `dataset` relates to the data of the run with this manifest.
    pub fn lineage(&self, manifest: &Manifest, dataset: &Dataset) -> Lineage {
        let graph = &dataset.graph;
        match &self.provenance {
            Some(provenance) => provenance.lineage(graph),
            None if dataset.fingerprint() == manifest.fingerprint => Lineage::Same,
            None => {
                // A static run's split is empty.
                let end = if manifest.split == Split::default() { Time::MAX } else { manifest.split.training_end };
                lineage_by_nodes(&self.identities, self.facts.events, graph.through(end), graph)
            }
        }
    }

    /// The dataset of the run in `folder` as it is now, with its lineage. A workspace that was moved or copied reads its
    /// own, and on another machine the name may still be found. Unrelated data is refused.
    pub fn dataset(&self, manifest: &Manifest, folder: &Path, workspace: &Workspace) -> Result<(Dataset, Lineage)> {
        let open = |name: &str| {
            let dataset = workspace
                .library()
                .open(name)
                .context("cannot open the run's dataset; say where it is with `dataset`")?;
            let lineage = self.lineage(manifest, &dataset);
            ensure_argument!(
                lineage != Lineage::Unrelated,
                "{} now holds other data than the run was trained on: say which history to read with `dataset`",
                dataset.reference
            );
            Ok((dataset, lineage))
        };
        let library = workspace.library();
        let found = open(&library.locate(&manifest.reference)?);
        let found = found.or_else(|error: anyhow::Error| open(&manifest.dataset).or(Err(error)));
        // The run may be another workspace's, whose dataset only has the same name as one here.
        let real = |path: &Path| path.canonicalize().unwrap_or_default();
        let is_ours =
            real(folder).starts_with(real(&workspace.home)) || library.forgotten(&manifest.dataset)?.erasures > 0;
        found.or_else(|error| if is_ours { Err(error) } else { open(&manifest.reference).or(Err(error)) })
    }
}
