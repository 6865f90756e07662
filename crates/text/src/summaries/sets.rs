//! The recipes that each dataset has been summarised with.

use anyhow::{Context, Result};
use cross_graph::{Graph, Time};

use super::Recipe;
use crate::Cache;

/// An event by its time and the names of its ends.
type Landmark = (Time, String, String);

/// A recipe that a dataset has been summarised with.
#[derive(Clone, Debug)]
pub struct SummarySet {
    /// How the summaries are made.
    pub recipe: Recipe,
    /// How they came to be made.
    pub status: SetStatus,
}

/// How a [`SummarySet`] came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetStatus {
    /// Summarising has not come to its end. The set only keeps its schedule for the next try.
    Begun = 0,
    /// Summarising made it, and later training starts from it.
    Finished = 1,
    /// Training made it for itself. It can be read, and decides nothing, so that no run depends on an earlier one.
    Trained = 2,
}

impl Cache {
    /// A finished set becomes the dataset's latest, and the dataset the one last summarised.
    pub fn record_set(&self, dataset: &str, reference: &str, graph: &Graph, set: &SummarySet) -> Result<()> {
        self.ensure_writable()?;
        let query = sqlx::query(match set.status {
            SetStatus::Finished => {
                "INSERT OR REPLACE INTO summary_sets (dataset, reference, landmark, recipe, finished) VALUES (?, ?, ?, ?, ?)"
            }
            _ => {
                "INSERT OR IGNORE INTO summary_sets (dataset, reference, landmark, recipe, finished) VALUES (?, ?, ?, ?, ?)"
            }
        });
        let query = query.bind(dataset).bind(reference).bind(serde_json::to_string(&landmark_of(graph))?);
        self.block_on(query.bind(serde_json::to_string(&set.recipe)?).bind(set.status as i32).execute(self.pool()))
            .context("cannot write to the cache")?;
        Ok(())
    }

    /// The dataset's sets, latest first. They outlive appends, but not the replacement of the data by other data.
    pub fn sets(&self, dataset: &str, graph: &Graph) -> Result<Vec<SummarySet>> {
        let query = "SELECT landmark, recipe, finished FROM summary_sets WHERE dataset = ? ORDER BY id DESC";
        let rows: Vec<(String, String, i32)> =
            self.block_on(sqlx::query_as(query).bind(dataset).fetch_all(self.pool()))?;
        let mut sets = Vec::new();
        for (landmark, recipe, status) in rows {
            if serde_json::from_str::<Option<Landmark>>(&landmark)?
                .is_some_and(|landmark| holds_landmark(graph, &landmark))
            {
                let recipe = serde_json::from_str(&recipe).with_context(|| format!("the summaries of {dataset}"))?;
                let all = [SetStatus::Begun, SetStatus::Finished, SetStatus::Trained];
                let status = all.into_iter().find(|&own| own as i32 == status).context("the cache is damaged")?;
                sets.push(SummarySet { recipe, status });
            }
        }
        Ok(sets)
    }

    /// The name and the reference of the dataset that last got a set of this status.
    pub fn last_summarised(&self, status: SetStatus) -> Result<Option<(String, String)>> {
        let query =
            sqlx::query_as("SELECT dataset, reference FROM summary_sets WHERE finished = ? ORDER BY id DESC LIMIT 1");
        Ok(self.block_on(query.bind(status as i32).fetch_optional(self.pool()))?)
    }
}

/// The event by which a set knows its data.
pub(crate) fn landmark_of(graph: &Graph) -> Option<Landmark> {
    let name = |node| graph.nodes().name(node).to_owned();
    let middle = graph.events().get(graph.events().len() / 2);
    middle.map(|event| (event.time, name(event.source), name(event.destination)))
}

pub(crate) fn holds_landmark(graph: &Graph, (time, source, destination): &Landmark) -> bool {
    let ends = (graph.nodes().find(source), graph.nodes().find(destination));
    let events = &graph.events()[graph.count_before(*time)..graph.count_through(*time)];
    events.iter().any(|event| (Some(event.source), Some(event.destination)) == ends)
}
