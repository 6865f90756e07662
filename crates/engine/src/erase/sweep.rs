//! Finds all that a workspace has made from the erased data, and then deletes it.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::{Dataset, Origin, readable_id};
use cross_eval::Protocol;
use cross_graph::Graph;
use cross_text::{Cache, CacheErasure, CachedSet, GivenSummary, Recipe, ReplyOrigin, SummarySettings};

use super::{
    Erased, Erasure,
    mentions::Mentions,
    replies::Origins,
    runs::{self, StoredRun},
    subject::Subject,
    vectors::ErasedVectors,
};
use crate::{
    config::ResourceKind,
    run::Forgotten,
    workspace::{CACHE, Workspace},
};

/// All that an erasure takes from the workspace, but for the dataset's own file.
pub(super) struct Sweep<'a> {
    workspace: &'a Workspace,
    subject: &'a Subject<'a>,
    erasure: Erasure,
    /// The runs that saw the subject.
    runs: Vec<&'a StoredRun>,
    rows: CacheErasure,
    /// The sets of summaries that were written elsewhere and lose some, each with those that stay.
    reduced_sets: Vec<(CachedSet, Recipe, Vec<GivenSummary>)>,
    /// The kept summaries whose origins have to be noted, for a later erasure to find them.
    unscheduled: Vec<ReplyOrigin>,
    erased: Erased,
}

/// A dataset other than the subject's, with the recipes that it has been summarised with.
struct Other {
    dataset: Dataset,
    recipes: Vec<Recipe>,
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

/// The dataset's graph, and that graph as training sees it under each protocol that hides nodes.
fn versions(dataset: &Dataset, protocols: &[Protocol]) -> Vec<Graph> {
    let graph = &dataset.graph;
    let mut hidings = Vec::new();
    for protocol in protocols.iter().filter(|protocol| protocol.hidden_nodes > 0.0) {
        if let Ok(split) = protocol.split(dataset) {
            push_new(&mut hidings, (split.training_end, protocol.hidden(graph, split)));
        }
    }
    let reduced = hidings.iter().map(|(end, hidden)| {
        graph.filter(|event| event.time > *end || !hidden[event.source as usize] && !hidden[event.destination as usize])
    });
    [graph.clone()].into_iter().chain(reduced).collect()
}

impl<'a> Sweep<'a> {
    /// Changes nothing.
    pub fn plan(
        workspace: &'a Workspace,
        subject: &'a Subject,
        runs: &'a [StoredRun],
        erasure: Erasure,
        progress: &dyn Progress,
    ) -> Result<Sweep<'a>> {
        progress.start("Tracing", 0);
        let seen: Vec<_> = runs.iter().filter(|run| run.saw(subject)).collect();
        let erased = Erased {
            dataset: subject.dataset.name.clone(),
            dry_run: erasure.dry_run,
            runs: seen.iter().map(|run| run.folder.clone()).collect(),
            runs_deleted: erasure.runs,
            ..Erased::default()
        };
        let rows = CacheErasure::default();
        let mut sweep = Sweep {
            workspace,
            subject,
            erasure,
            runs: seen,
            rows,
            reduced_sets: Vec::new(),
            unscheduled: Vec::new(),
            erased,
        };
        let cache = sweep.cache()?;
        let sets = cache.map_or(Ok(Vec::new()), Cache::all_sets)?;
        let (own, other_sets): (Vec<_>, Vec<_>) = sets.into_iter().partition(|set| sweep.owns(set));
        let others = sweep.others(&other_sets, runs)?;
        if let Some(cache) = cache {
            sweep.plan_rows(cache, &own, &others, runs)?;
            sweep.plan_landmarks(&other_sets, &others);
        }
        sweep.note_what_stays(&others);
        Ok(sweep)
    }

    /// The cache, unless the workspace has none yet.
    fn cache(&self) -> Result<Option<&'a Cache>> {
        self.workspace.home.join(CACHE).exists().then(|| Ok(&**self.workspace.cache()?)).transpose()
    }

    fn owns(&self, set: &CachedSet) -> bool {
        let dataset = self.subject.dataset;
        set.reference == dataset.reference
            || set.dataset.eq_ignore_ascii_case(&dataset.name) && set.is_of(&dataset.graph)
    }

    /// The other datasets that were imported, summarised or trained on here, as far as they still open.
    fn others(&self, sets: &[CachedSet], runs: &[StoredRun]) -> Result<Vec<Other>> {
        let library = self.workspace.library();
        let imported = library.list()?.into_iter().filter(|entry| entry.origin == Origin::Workspace);
        let mut uses: Vec<_> = imported.map(|entry| (entry.name.clone(), entry.name, None)).collect();
        for set in sets {
            uses.push((set.reference.clone(), set.dataset.clone(), Some(recipe_of(set)?)));
        }
        let manifests = runs.iter().filter(|run| !run.is_of(self.subject.dataset)).map(|run| &run.manifest);
        uses.extend(manifests.map(|run| (run.reference.clone(), run.dataset.clone(), run.recipe.clone().map(plain))));

        let mut others: Vec<Other> = Vec::new();
        for (reference, name, recipe) in uses {
            let index_of = |others: &[Other], reference: &str| {
                others.iter().position(|other| other.dataset.reference == reference)
            };
            let index = index_of(&others, &reference).or_else(|| {
                let dataset = library.open(&reference).or_else(|_| library.open(&name)).ok()?;
                (dataset.reference != self.subject.dataset.reference).then_some(())?;
                index_of(&others, &dataset.reference).or_else(|| {
                    others.push(Other { dataset, recipes: Vec::new() });
                    Some(others.len() - 1)
                })
            });
            if let Some((index, recipe)) = index.zip(recipe) {
                push_new(&mut others[index].recipes, recipe);
            }
        }
        Ok(others)
    }

    /// The built-in protocols, and those of the runs.
    fn protocols(&self, runs: &[StoredRun]) -> Vec<Protocol> {
        let (presets, config) = (self.workspace.presets(), self.workspace.default_config());
        let names = self.workspace.resources.built_in(ResourceKind::Protocols);
        let built_in = names.filter_map(|(name, _)| presets.protocol_for(&config, Some(name), &[]).ok());
        built_in.chain(runs.iter().filter_map(|run| Some(run.config.as_ref()?.protocol.clone()))).collect()
    }

    fn plan_rows(&mut self, cache: &Cache, sets: &[CachedSet], others: &[Other], runs: &[StoredRun]) -> Result<()> {
        let subject = self.subject;
        let is_whole = subject.node.is_none();
        let protocols = self.protocols(runs);
        let graphs = versions(subject.dataset, &protocols);
        let mut recipes = Vec::new();
        for set in sets {
            push_new(&mut recipes, recipe_of(set)?);
        }
        self.runs
            .iter()
            .flat_map(|run| run.manifest.recipe.clone().map(plain))
            .for_each(|recipe| push_new(&mut recipes, recipe));

        let mut origins = Origins::new(cache.all_replies()?);
        let mut given_texts = Vec::new();
        for recipe in &recipes {
            let (read, rest): (Vec<_>, Vec<_>) =
                recipe.given_summaries(cache)?.into_iter().partition(|(time, name, _)| subject.may_be_in(name, *time));
            if read.is_empty() {
                graphs.iter().try_for_each(|graph| origins.trace(recipe, graph))?;
                origins.keep(recipe, subject.after)?;
                continue;
            }
            origins.involve(recipe, &subject.dataset.graph)?;
            given_texts.extend(read.into_iter().map(|(_, _, text)| text));
            for set in sets.iter().filter(|set| recipe_of(set).is_ok_and(|own| own == *recipe) && !rest.is_empty()) {
                self.reduced_sets.push((set.moved_to(subject.after), recipe.clone(), rest.clone()));
            }
        }
        for Other { dataset, recipes: theirs } in others.iter().filter(|other| !other.recipes.is_empty()) {
            for graph in versions(dataset, &protocols) {
                let note = if is_whole { Origins::keep } else { Origins::trace };
                theirs.iter().try_for_each(|recipe| note(&mut origins, recipe, &graph))?;
            }
            // A copy of the data under another name gives the very same prompts.
            theirs.iter().filter(|_| !is_whole).for_each(|recipe| push_new(&mut recipes, recipe.clone()));
        }
        for recipe in &recipes {
            graphs.iter().try_for_each(|graph| origins.compare(subject, recipe, graph))?;
        }
        origins.recall(subject, cache.all_origins()?);
        let replies = origins.sort(&Mentions::of(subject), self.erasure.untraced);

        let encoders = runs.iter().filter_map(|run| run.metadata.as_ref()?.encoder.clone());
        let mut vectors = ErasedVectors::new(cache, subject, encoders)?;
        vectors.add(replies.erased.iter().map(|reply| &reply.text).chain(&given_texts).map(String::as_str));
        for graph in graphs.iter().filter(|graph| graph.has_text()) {
            recipes.iter().try_for_each(|recipe| vectors.add_chains(cache, subject, recipe, graph))?;
            vectors.add_portraits(subject, graph);
        }
        vectors.keep(replies.kept.iter().map(|reply| reply.text.as_str()).chain(subject.after.texts().iter()));
        vectors.keep(others.iter().filter(|_| is_whole).flat_map(|other| other.dataset.graph.texts().iter()));

        for Other { dataset, recipes } in others.iter().filter(|other| is_whole && other.dataset.graph.has_text()) {
            vectors.keep(dataset.graph.nodes().parts().0.iter().filter_map(readable_id));
            let nodes = Vec::from_iter(0..dataset.graph.nodes().len() as u32);
            for recipe in recipes {
                vectors.keep(recipe.cached_chains(cache, &dataset.graph, &nodes)?.texts().iter());
            }
        }

        self.unscheduled = replies.unscheduled;
        self.erased.summaries = replies.erased.len();
        self.erased.vectors = vectors.keys.len();
        self.erased.untraced_kept = replies.untraced;
        self.rows.replies = replies.erased.iter().map(|reply| reply.key).collect();
        self.rows.vectors = vectors.keys.into_iter().collect();
        for set in sets {
            let recipe = recipe_of(set)?;
            let given = recipe.given_summaries(cache)?;
            let is_emptied =
                recipe.writer.is_given() && given.iter().all(|(time, name, _)| subject.may_be_in(name, *time));
            match set.is_of(&subject.dataset.graph) {
                true if !is_whole && !is_emptied => self.rows.changed_sets.push(set.moved_to(subject.after)),
                false if !is_whole && !self.is_named_by(set) => {}
                _ => self.rows.sets.push(set.id),
            }
        }
        Ok(())
    }

    fn is_named_by(&self, set: &CachedSet) -> bool {
        let names = |name| set.landmark.as_ref().is_some_and(|(_, from, to)| from == name || to == name);
        self.subject.name().is_some_and(names)
    }

    /// Drops the sets of copies of the data that are gone, if their landmark names the node.
    fn plan_landmarks(&mut self, sets: &[CachedSet], others: &[Other]) {
        let is_stale = |set: &&CachedSet| {
            self.is_named_by(set)
                && set.is_of(&self.subject.dataset.graph)
                && !others.iter().any(|other| set.is_of(&other.dataset.graph))
        };
        let stale: Vec<_> = sets.iter().filter(is_stale).map(|set| set.id).collect();
        self.rows.sets.extend(stale);
    }

    fn note_what_stays(&mut self, others: &[Other]) {
        let (subject, notes) = (self.subject, &mut self.erased.out_of_reach);
        if let Some(name) = subject.name() {
            let mentions = Mentions::of(subject);
            let found = subject.after.texts().iter().filter(|text| mentions.names(text)).count();
            let found = if found > 0 { format!(" Texts that name it: at least {found}.") } else { String::new() };
            notes.push(format!("Mentions and quotations in the texts of others, and so in their summaries.{found}"));
            // A number is some other node's id in most datasets, so it counts only with the same text.
            let is_same =
                |dataset: &Dataset, node| mentions.names(dataset.id(node)) || mentions.names(dataset.text(node));
            let has_node =
                |dataset: &Dataset| dataset.graph.nodes().find(name).is_some_and(|node| is_same(dataset, node));
            let sharing = others.iter().filter(|other| has_node(&other.dataset));
            let sharing: Vec<_> = sharing.map(|other| other.dataset.name.as_str()).collect();
            if !sharing.is_empty() {
                notes.push(format!("Other datasets that have the node too: {}.", sharing.join(", ")));
            }
        }
        if self.erased.untraced_kept > 0 {
            notes.push(format!(
                "{} cached replies of language models that cannot be traced to any dataset as it is now, such as answers \
                 about pairs. None quotes what is erased. --untraced deletes them too.",
                self.erased.untraced_kept
            ));
        }
        notes.push(
            "Copies elsewhere: the files that were imported, runs outside the workspace, exports, backups, and whatever \
             was sent to a server or is held by a running one."
                .to_owned(),
        );
    }

    /// The files that are made again when needed. Which data each holds is not recorded, so all of them go.
    fn derived_files(&self) -> Vec<PathBuf> {
        let home = &self.workspace.home;
        let files_in = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let copies = runs::folders(&home.join("grids")).into_iter().map(|folder| folder.join(CACHE));
        let all = files_in(home.join("snapshots")).chain(files_in(home.join("vectors"))).chain(copies);
        all.filter(|path| path.is_file()).collect()
    }

    /// Deletes what was found, unless this is a dry run.
    pub fn apply(mut self) -> Result<Erased> {
        let files = self.derived_files();
        self.erased.derived_files = files.len();
        if self.erasure.dry_run {
            return Ok(self.erased);
        }
        let locks = if self.erasure.runs { runs::lock(&self.runs)? } else { Vec::new() };
        if let Some(name) = self.subject.name() {
            Forgotten::record(&self.workspace.home, None, &self.rows.replies)?;
            let mut kept = self.runs.iter().filter(|_| !self.erasure.runs);
            kept.try_for_each(|run| Forgotten::record(&run.folder, Some(name), &[]))?;
        }
        if let Some(cache) = self.cache()? {
            for (set, recipe, summaries) in std::mem::take(&mut self.reduced_sets) {
                let settings =
                    SummarySettings { max_tokens: recipe.max_tokens, ..self.workspace.default_config().summaries };
                let writer = self.workspace.summarizer()?.adopt(summaries, &settings)?.writer;
                self.rows
                    .changed_sets
                    .push(CachedSet { recipe: serde_json::to_string(&recipe.with_writer(writer))?, ..set });
            }
            cache.record_origins(&self.erased.dataset, &self.unscheduled)?;
            cache.erase(&self.rows)?;
        }
        for file in files {
            fs::remove_file(&file).with_context(|| format!("cannot delete {}", file.display()))?;
        }
        self.erased.out_of_reach.extend(runs::delete(locks)?);
        Ok(self.erased)
    }
}

/// The recipe without its control, which only rearranges the replies.
fn plain(mut recipe: Recipe) -> Recipe {
    recipe.control = None;
    recipe
}

fn recipe_of(set: &CachedSet) -> Result<Recipe> {
    serde_json::from_str(&set.recipe)
        .map(plain)
        .with_context(|| format!("cannot read the summaries of {}", set.dataset))
}
