//! Picks the cache's rows that an erasure takes, by their recorded origins.

use anyhow::Result;
use cross_data::readable_id;
use cross_text::{
    ANYONE, Cache, CacheErasure, CachedSet, GivenSummary, Mark, Recipe, RowKey, RowOrigin, Writer, mark, reply_keys,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Subject, mentions::Mentions, records::Records};
use crate::workspace::Workspace;

/// What an erasure does to the cache.
#[derive(Default)]
pub(super) struct Rows {
    erasure: CacheErasure,
    /// The sets of summaries that were written elsewhere and lose some, each with those that stay.
    reduced: Vec<(Vec<CachedSet>, Recipe, Vec<GivenSummary>)>,
    /// The numbers of the subject's replies and vectors.
    pub replies: usize,
    pub vectors: usize,
    /// The numbers of the rows without an origin that go, and that stay.
    pub untraced_erased: usize,
    pub untraced_kept: usize,
}

/// What the data that is left still leads to.
#[derive(Default)]
struct Remains {
    /// The prompts, with the nodes that each may show now.
    prompts: FxHashMap<RowKey, Vec<Mark>>,
    texts: FxHashSet<Mark>,
}

impl Remains {
    fn of(subject: &Subject, recipes: &[Recipe], cache: &Cache) -> Result<Remains> {
        let graph = subject.after;
        let texts = graph.texts().iter().chain(graph.nodes().parts().0.iter().filter_map(readable_id));
        let mut remains = Remains { texts: texts.map(mark).collect(), ..Remains::default() };
        for recipe in recipes.iter().filter(|recipe| !recipe.writer.is_given()) {
            let traced = recipe.traced(cache, graph)?;
            remains.prompts.extend(traced.prompts);
            remains.texts.extend(traced.chains.texts().iter().map(mark));
        }
        Ok(remains)
    }
}

fn row_keys(origin: &RowOrigin) -> Vec<RowKey> {
    if origin.is_vector { vec![origin.key] } else { reply_keys(origin.key).to_vec() }
}

impl Rows {
    /// A reply goes if it may show the subject, unless the data that is left gives the very same prompt. A vector goes
    /// unless its text is left. Either stays if another dataset uses it.
    pub fn plan(subject: &Subject, records: &Records, erases_untraced: bool) -> Result<Rows> {
        let mut rows = Rows::default();
        let Some(cache) = records.cache else { return Ok(rows) };
        let datasets = Vec::from_iter(subject.origins.iter().map(|origin| mark(origin)));
        let (own, others): (Vec<_>, Vec<_>) = records.origins.iter().partition(|row| datasets.contains(&row.dataset));
        let node = subject.node.map(mark);
        let is_shown =
            |row: &RowOrigin| node.is_none_or(|node| row.marks.iter().any(|&own| own == node || own == ANYONE));
        let mut tainted = FxHashSet::from_iter(own.iter().filter(|row| is_shown(row)).map(|row| row.key));

        let recipes = records.recipes_of(&subject.origins);
        let mut remains = Remains::of(subject, &recipes, cache)?;
        for recipe in recipes.iter().filter(|_| node.is_some()) {
            let (lost, rest): (Vec<_>, Vec<_>) =
                recipe.given_summaries(cache)?.into_iter().partition(|(key, _)| tainted.contains(key));
            remains.texts.extend(rest.iter().map(|(_, (.., text))| mark(text)));
            if !lost.is_empty() {
                tainted.extend(recipe.given_pages());
                let sets = records.sets_of(&subject.origins).filter(|set| set.recipe.writer == recipe.writer);
                let sets = sets.map(|set| set.row.moved_to(subject.after)).collect();
                rows.reduced.push((sets, recipe.clone(), rest.into_iter().map(|(_, summary)| summary).collect()));
            }
        }

        let goes = |row: &&RowOrigin| match row.is_vector {
            true => !row.marks.iter().all(|text| remains.texts.contains(text)),
            false => tainted.contains(&row.key),
        };
        let (dropped, kept): (Vec<_>, Vec<_>) = own.into_iter().partition(goes);
        let renew = |row: &&RowOrigin| Some(RowOrigin { marks: remains.prompts.get(&row.key)?.clone(), ..**row });
        rows.erasure.new_origins = dropped.iter().filter_map(renew).collect();
        let kept = kept.into_iter().chain(others).chain(&rows.erasure.new_origins);
        let kept: FxHashSet<_> = kept.flat_map(row_keys).collect();
        let erased: FxHashSet<_> = dropped.iter().flat_map(|row| row_keys(row)).collect();
        rows.erasure.origins = dropped.into_iter().cloned().collect();

        // A row without an origin could be anyone's, so it stays only if it may have been paid for and shows nothing.
        let (mentions, extractive) = (Mentions::of(subject), Writer::Extractive.identity());
        for reply in cache.all_replies()?.into_iter().filter(|reply| !kept.contains(&reply.key)) {
            if erased.contains(&reply.key) {
                rows.replies += 1;
            } else if erases_untraced || reply.writer == extractive || mentions.shows(&reply.text) {
                rows.untraced_erased += 1;
            } else {
                rows.untraced_kept += 1;
                continue;
            }
            rows.erasure.replies.push(reply.key);
        }
        rows.erasure.vectors = cache.all_vector_keys()?.into_iter().filter(|key| !kept.contains(key)).collect();
        rows.vectors = rows.erasure.vectors.iter().filter(|&key| erased.contains(key)).count();
        rows.untraced_erased += rows.erasure.vectors.len() - rows.vectors;
        rows.plan_sets(subject, records);
        Ok(rows)
    }

    /// A set knows its data by one event, which must not be the subject's.
    fn plan_sets(&mut self, subject: &Subject, records: &Records) {
        for set in records.sets_of(&subject.origins).map(|set| &set.row) {
            match subject.node {
                Some(node) if !set.names(node) => {}
                Some(_) if set.is_of(&subject.dataset.graph) => {
                    self.erasure.changed_sets.push(set.moved_to(subject.after))
                }
                _ => self.erasure.sets.push(set.id),
            }
        }
    }

    /// Changes the cache, if the workspace has one.
    pub fn apply(mut self, workspace: &Workspace, subject: &Subject) -> Result<()> {
        let Some(cache) = workspace.existing_cache()? else { return Ok(()) };
        let recording = cache.for_dataset(&subject.origins[0]);
        for (sets, recipe, summaries) in self.reduced {
            if summaries.is_empty() {
                self.erasure.sets.extend(sets.iter().map(|set| set.id));
                continue;
            }
            let mut settings = workspace.default_config().summaries;
            settings.max_tokens = recipe.max_tokens;
            let reduced = recipe.with_writer(workspace.summarizer()?.adopt(summaries, &settings)?.writer);
            reduced.traced(&recording, subject.after)?;
            let recipe = serde_json::to_string(&reduced)?;
            self.erasure.changed_sets.extend(sets.into_iter().map(|set| CachedSet { recipe: recipe.clone(), ..set }));
        }
        cache.erase(&self.erasure)
    }
}
