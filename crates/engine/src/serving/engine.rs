//! The one object that answers every question about a saved run.

use std::{collections::HashSet, path::Path, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use cross_common::{Progress, Silent, ensure_argument, invalid_argument, not_found};
use cross_data::{Dataset, End, Pair, find_node, format_time};
use cross_eval::{Task, sample};
use cross_graph::{EventType, NEWCOMER, NodeId, Random, Time, lexical};
use cross_ranker::{Calibration, Message, MessageIndex, Query, Ranker};
use cross_text::LoadedModel;

use super::{
    explanation::{Explanation, explain_at},
    history::TemporalHistory,
    indexes::Indexes,
    lookup::{Corpus, Hits, Lookup, Profiles, TextIndex, search, similar},
    on_the_spot::OnTheSpot,
    pairs::{PairPredictions, is_draft, predict_temporal_pairs, rate_pairs},
    ranking::{RankOptions, Ranking, rank_at},
    replay::Replay,
    snapshot::Snapshot,
    sources::rank_sources_at,
    staleness::staleness,
    statics::{StaticHistory, StaticView},
    surprises::{Period, SurpriseScorer, Surprises},
    vectors::{NodeVectors, node_states_at},
};
use crate::{run::Run, scoring::PreparedGraph, workspace::Workspace};

/// A run with a dataset as its history. It is opened once, answers from memory, and can be shared among threads.
///
/// After any sequence of [`Engine::observe`], its scores equal those of a fresh engine on the same events. The ids of
/// its nodes change only when a row replaces another by its key. It holds the workspace's cache, so it must not be opened or dropped inside an async runtime.
pub struct Engine {
    pub(super) workspace: Workspace,
    pub(super) run: Run,
    pub(super) dataset: Dataset,
    pub(super) history: History,
    pub(super) indexes: Indexes,
    /// The time that is asked about, if it is not just after the last event.
    pub(super) time: Option<Time>,
    pub(super) progress: Arc<dyn Progress + Send>,
    /// How its run was fitted, if that is no saved one.
    pub(super) on_the_spot: Option<OnTheSpot>,
    /// The local language model, once a summary has come due.
    pub(super) writer: LoadedModel,
    /// How many observations it has taken in.
    pub(super) version: u64,
}

pub(super) enum History {
    Temporal(TemporalHistory),
    Static(StaticHistory),
}

impl History {
    pub(super) fn new(
        workspace: &Workspace,
        run: &Run,
        dataset: &mut Dataset,
        progress: &dyn Progress,
    ) -> Result<History> {
        ensure!(!dataset.graph.events().is_empty(), "{} has no event", dataset.name);
        Ok(match run.is_static() {
            true => History::Static(StaticHistory::new(workspace, run, dataset, progress)?),
            false => History::Temporal(TemporalHistory::new(workspace, run, dataset, progress)?),
        })
    }
}

impl Engine {
    /// Opens the run in a folder, with the dataset of this name or path as its history, or else with its own.
    pub fn open(workspace: &Workspace, run: &Path, dataset: Option<&str>, progress: &dyn Progress) -> Result<Engine> {
        let run = Run::open(workspace, run)?;
        let dataset = run.dataset(workspace, dataset, progress)?;
        Engine::new(workspace, run, dataset, None, progress)
    }

    /// An engine with `dataset` as its history, which asks about `time`, or else about just after the last event.
    pub fn new(
        workspace: &Workspace,
        run: Run,
        mut dataset: Dataset,
        time: Option<Time>,
        progress: &dyn Progress,
    ) -> Result<Engine> {
        ensure_argument!(
            time.is_none() || !run.is_static(),
            "a static model has no time to ask about, so `at` does not apply"
        );
        run.ensure_keeps_time()?;
        dataset.stray_notes().iter().for_each(|note| progress.note(note));
        let workspace = workspace.refreshed().for_dataset(&dataset)?;
        let history = History::new(&workspace, &run, &mut dataset, progress)?;
        // A language model that is asked about pairs stores its answers at any time, so it goes on holding the dataset.
        let workspace = if run.config.model.is_prompted() { workspace } else { workspace.paused() };
        Ok(Engine::of(workspace, run, dataset, history, time))
    }

    pub(super) fn of(workspace: Workspace, run: Run, dataset: Dataset, history: History, time: Option<Time>) -> Engine {
        Engine {
            workspace,
            run,
            dataset,
            history,
            indexes: Indexes::default(),
            time,
            progress: Arc::new(Silent),
            on_the_spot: None,
            writer: LoadedModel::default(),
            version: 0,
        }
    }

    /// Builds what lists and drafts keep between queries, so that no quick question has to.
    pub fn warm_up(&self) {
        if self.run.config.model.is_prompted() {
            return;
        }
        // A run that ranks nothing says so to the question that asks it to.
        let source = self.dataset.graph.events().last().map(|event| event.source);
        if self.rank(source.as_slice(), &RankOptions::top(1)).is_ok() && self.run.takes_drafts() {
            self.messages();
        }
    }

    /// Fails if anything has been erased from the stored dataset since the engine read it.
    pub(super) fn ensure_unerased(&self) -> Result<()> {
        self.dataset.is_revised_since(self.dataset.revision).then(|| self.workspace.resumed()).transpose().map(drop)
    }

    /// Has the engine report how far its long answers are.
    pub fn reporting_to(self, progress: Arc<dyn Progress + Send>) -> Engine {
        Engine { progress, ..self }
    }

    /// The run that answers.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The history, with all that has been observed.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    /// The time that is asked about unless a question names another; `None` for a static run.
    pub fn time(&self) -> Option<Time> {
        let History::Temporal(history) = &self.history else { return None };
        Some(self.time.unwrap_or_else(|| history.latest_time(&self.run)))
    }

    /// The node that a user means by `id` at this end of an event.
    pub fn node(&self, id: &str, end: End) -> Result<NodeId> {
        find_node(&self.dataset.graph, id, end)
    }

    /// The node that a user means by `id`, at either end. Where two kinds share the id, it is the source, and
    /// `item:ID` is the destination.
    pub fn any_node(&self, id: &str) -> Result<NodeId> {
        super::node_option(&self.dataset, id, None)
    }

    /// The nodes that could be at this end of an event, in order of id, at a time or else at the engine's.
    pub fn eligible(&self, end: End, at: Option<Time>) -> Result<Vec<NodeId>> {
        Ok(match &self.history {
            History::Static(history) if at.is_none() => self.static_view(history).eligible(end),
            _ => self.snapshot(at)?.eligible(end),
        })
    }

    /// Each source's likeliest next destinations. A source may be the [`NEWCOMER`]. A draft may have none, and then gets
    /// one list.
    pub fn rank(&self, sources: &[NodeId], options: &RankOptions) -> Result<Ranking> {
        self.rank_for(End::Source, sources, options)
    }

    /// A list for each of some nodes at the `given` end, of the likeliest nodes at the other. The scores of a
    /// destination's sources compare with one another, which those of [`Engine::rank`] do not.
    pub fn rank_for(&self, given: End, nodes: &[NodeId], options: &RankOptions) -> Result<Ranking> {
        let named = nodes.iter().filter(|&&node| node != NEWCOMER);
        self.check_nodes(named.chain(&options.with).chain(options.candidates.iter().flatten()))?;
        if let Some(earlier) = self.fitted_before(options.at)? {
            return earlier.rank_for(given, nodes, options);
        }
        match &self.history {
            History::Static(history) if options.at.is_none() && given == End::Source => {
                self.static_view(history).rank(nodes, options)
            }
            _ => self.rank_in(&self.snapshot(options.at)?, given, nodes, options),
        }
    }

    pub(super) fn rank_in(
        &self,
        at: &Snapshot,
        given: End,
        nodes: &[NodeId],
        options: &RankOptions,
    ) -> Result<Ranking> {
        let ranker = self.ranker(at, given, options)?;
        match given {
            End::Source => rank_at(at, ranker, nodes, options),
            End::Destination => rank_sources_at(at, ranker, nodes, options),
        }
    }

    /// The probability of each type for the pair's next event, the likeliest first, at a time or else at the engine's.
    /// Either node may be the [`NEWCOMER`].
    pub fn types(&self, source: NodeId, destination: NodeId, at: Option<Time>) -> Result<Vec<(EventType, f32)>> {
        self.check_nodes([source, destination].iter().filter(|&&node| node != NEWCOMER))?;
        if let Some(earlier) = self.fitted_before(at)? {
            return earlier.types(source, destination, at);
        }
        let snapshot = self.snapshot(at)?;
        let past = snapshot.past();
        ensure_argument!(
            past.types().next().is_some(),
            "a `source` with a `destination` asks for their next event's type, and no earlier event of {} has one: \
             import it with `type`. For the pair's score, use `cross explain`",
            self.dataset.name
        );
        let query = Query { destination: Some(destination), ..Query::of(source, past) };
        let mut types = self.type_head()?.distribution(query, snapshot.ranker().context)?;
        let name = |own: EventType| past.schema().type_name(own);
        types.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| name(a.0).cmp(name(b.0))));
        Ok(types.into_iter().map(|(own, logarithm)| (own, logarithm.exp())).collect())
    }

    /// A view of an earlier time, for asking about that and later ones in order.
    pub fn replay(&self, time: Time) -> Result<Replay<'_>> {
        Ok(Replay::new(self, self.snapshot(Some(time))?))
    }

    /// A warning in words, if the run's weights are far older than the history before the engine's time, or if a
    /// forecast does not start where the data ends.
    pub fn staleness(&self) -> Option<String> {
        let time = self.time().filter(|_| self.on_the_spot.is_none())?;
        let trained_until = match self.run.forecaster() {
            Some(forecaster) => match forecaster.periods.warning(&self.dataset.graph, time) {
                Some(warning) => return Some(warning),
                None => forecaster.fitted_until(time),
            },
            None => Some(self.run.manifest.split.training_end).filter(|_| self.run.weights.count() > 0)?,
        };
        staleness(trained_until, self.dataset.graph.before(time))
    }

    /// The share of the exhaustive ranking's top that short lists find, over `count` of the nodes at the `given` end.
    pub fn recall(&self, given: End, nodes: &[NodeId], options: &RankOptions, count: usize) -> Result<f64> {
        let nodes = Vec::from_iter(sample(0..nodes.len(), count, &mut Random::new(0)).iter().map(|&at| nodes[at]));
        let links = |exhaustive| -> Result<HashSet<_>> {
            let ranking = self.rank_for(given, &nodes, &RankOptions { exhaustive, ..options.clone() })?;
            Ok(ranking.predictions.iter().map(|found| (found.source, found.destination)).collect())
        };
        let best = links(true)?;
        Ok(links(false)?.intersection(&best).count() as f64 / best.len().max(1) as f64)
    }

    /// A score, a class or a text for each pair at its own time, as the run's task has it. A static run reads no time,
    /// and only a run that takes drafts reads a pair's text.
    pub fn predict_pairs(&self, pairs: &[Pair]) -> Result<PairPredictions> {
        self.check_nodes(pairs.iter().flat_map(|pair| [&pair.source, &pair.destination]))?;
        let first = pairs.iter().map(|pair| pair.time).min();
        if let Some(earlier) = self.fitted_before(first)? {
            return earlier.predict_pairs(pairs);
        }
        match &self.history {
            History::Static(history) => {
                let ends: Vec<_> = pairs.iter().map(|pair| [pair.source, pair.destination]).collect();
                self.static_view(history).logits(&ends).map(PairPredictions::Logits)
            }
            History::Temporal(history) if pairs.iter().any(|pair| is_draft(&self.run, pair)) => {
                let rated = self.rate_pairs(history, pairs, None)?;
                Ok(PairPredictions::Logits(rated.into_iter().map(|(score, _)| score).collect()))
            }
            History::Temporal(history) => {
                let scorer = history.scorer(&self.run, first.unwrap_or(Time::MIN))?;
                predict_temporal_pairs(&self.run, scorer, pairs, &*self.progress)
            }
        }
    }

    /// The logit and the probability of each pair at its own time. For each source and time, some 40 further
    /// destinations are scored to compare with.
    pub fn pair_probabilities(&self, pairs: &[Pair]) -> Result<Vec<(f32, f32)>> {
        self.check_nodes(pairs.iter().flat_map(|pair| [&pair.source, &pair.destination]))?;
        if let Some(earlier) = self.fitted_before(pairs.iter().map(|pair| pair.time).min())? {
            return earlier.pair_probabilities(pairs);
        }
        let (history, calibration) = self.calibrated()?;
        self.rate_pairs(history, pairs, Some(calibration))
    }

    fn rate_pairs(
        &self,
        history: &TemporalHistory,
        pairs: &[Pair],
        calibration: Option<&Calibration>,
    ) -> Result<Vec<(f32, f32)>> {
        let first = pairs.iter().map(|pair| pair.time).min().unwrap_or(Time::MIN);
        let messages = pairs.iter().any(|pair| is_draft(&self.run, pair)).then(|| self.messages());
        let ranker = Ranker { calibration, ..self.run.ranker(&history.prepared, messages) };
        rate_pairs(&self.run, ranker, history.scorer(&self.run, first)?, pairs, &*self.progress)
    }

    /// The messages of a period that were least expected, each judged from the events before it.
    pub fn surprises(&self, period: &Period) -> Result<Surprises> {
        let graph = &self.dataset.graph;
        let unseen = self.run.manifest.split.validation_end.next();
        let has_unseen = !self.run.manifest.split.test(graph).is_empty();
        let latest = graph.time_quantile(self.run.config.protocol.validation_end).filter(|_| !has_unseen);
        let since = period.since.or(latest).unwrap_or(unseen);
        if let Some(earlier) = self.fitted_before(Some(since))? {
            return earlier.surprises(&Period { since: Some(since), ..period.clone() });
        }
        let (history, calibration) = self.calibrated()?;
        let start = graph.count_before(since);
        let present = Some(graph.regular().end).filter(|&end| start < end).unwrap_or(graph.events().len());
        let end = period.until.map_or(present, |until| graph.count_before(until));
        ensure_argument!(
            start < end,
            "{} has no event in the period from {}",
            self.dataset.name,
            format_time(since, graph.clock())
        );
        if since < unseen {
            self.progress
                .note("The run was fitted on some of the period's events, so those look less odd than they were.");
        }
        let ranker = self.run.ranker(&history.prepared, self.run.takes_drafts().then(|| self.messages()));
        let judge = SurpriseScorer { ranker, dataset: &self.dataset, calibration };
        let messages = Message::group(&graph.events()[start..end]).collect();
        judge.surprises(history.scorer(&self.run, since)?, messages, period.top, &*self.progress)
    }

    pub(super) fn messages(&self) -> &MessageIndex {
        self.indexes.messages.get_or_init(|| self.run.message_index(&self.dataset.graph))
    }

    /// The history, with the run's calibration. A run of 0.1.0 has none stored, and gets the one that training would
    /// have given it.
    fn calibrated(&self) -> Result<(&TemporalHistory, &Calibration)> {
        self.run.temporal_model()?;
        let (History::Temporal(history), true) = (&self.history, self.run.can_be_calibrated()) else {
            return Err(invalid_argument!(
                "probabilities need a temporal run of `task` link, whose model is no language model"
            ));
        };
        if let Some(calibration) = self.run.calibration.as_deref().or(self.indexes.calibration.get()) {
            return Ok((history, calibration));
        }
        let validation = self.run.manifest.split.validation(&self.dataset.graph);
        if validation.is_empty() {
            self.progress
                .note("The history has no event of the run's validation period, so probabilities are uncalibrated.");
        }
        let calibration = self.run.calibrate(&self.dataset, &history.prepared, validation, &*self.progress)?;
        Ok((history, self.indexes.calibration.get_or_init(|| calibration)))
    }

    /// For a static classifier: each node's likeliest class with its probability, and with several labels every other that
    /// is likelier than not.
    pub fn classify(&self, nodes: &[NodeId]) -> Result<Vec<Vec<(String, f32)>>> {
        self.check_nodes(nodes)?;
        match &self.history {
            History::Static(history) => self.static_view(history).classify(nodes),
            History::Temporal(_) => {
                Err(invalid_argument!("a temporal run classifies a node at an event: ask it about pairs"))
            }
        }
    }

    /// Why a link scores as it does, at a time or else at the engine's.
    pub fn explain(&self, source: NodeId, destination: NodeId, at: Option<Time>) -> Result<Explanation> {
        self.explain_for(End::Source, [source, destination], &RankOptions { at, ..RankOptions::top(1) })
    }

    /// Why a link, from its source to its destination, scores as it does in the list of its `given` end. Of the
    /// options it reads the time, the type, the text and the chosen destinations. Either node may be the [`NEWCOMER`].
    pub fn explain_for(&self, given: End, link: [NodeId; 2], options: &RankOptions) -> Result<Explanation> {
        self.check_nodes(link.iter().filter(|&&node| node != NEWCOMER).chain(&options.with))?;
        if let Some(earlier) = self.fitted_before(options.at)? {
            return earlier.explain_for(given, link, options);
        }
        explain_at(self, &self.snapshot(options.at)?, given, link, options)
    }

    /// The nodes that are about these words, by their exact spelling and, if the run's text encoder can be run here,
    /// by their meaning. The words are not stored.
    pub fn search(&self, words: &str, lookup: &Lookup) -> Result<Hits> {
        ensure_argument!(lexical::words(words).next().is_some(), "the search has no word to look for");
        let corpus = self.corpus(lookup.at)?;
        ensure_argument!(corpus.prepared.graph.has_text(), "{} has no text to search", self.dataset.name);
        let encoder = match &self.history {
            History::Temporal(history) => &history.encoder,
            History::Static(history) => &history.encoder,
        };
        let meaning = match encoder.as_ref().filter(|_| self.run.config.encoder.base_url.is_none()) {
            Some(encoder) => self.workspace.vector_store().and_then(|store| store.unstored(words, encoder)),
            None => Err(anyhow!("the run has no text encoder that runs on this machine")),
        };
        let meaning =
            meaning.inspect_err(|why| self.progress.note(&format!("Only exact words are found: {why:#}"))).ok();
        let index = self.indexes.texts.get_or_init(|| TextIndex::new(&corpus.prepared.graph));
        Ok(search(corpus, index, words, meaning.as_deref(), lookup))
    }

    /// The nodes most like this one in behaviour and text.
    pub fn similar(&self, node: NodeId, lookup: &Lookup) -> Result<Hits> {
        self.check_nodes(&[node])?;
        let corpus = self.corpus(lookup.at)?;
        match lookup.at.filter(|&at| Some(at) != self.time()) {
            Some(_) => similar(corpus, &Profiles::new(corpus), node, lookup),
            None => similar(corpus, self.indexes.profiles.get_or_init(|| Profiles::new(corpus)), node, lookup),
        }
    }

    /// A vector for each node that has a text or an event. For a temporal run they are unit vectors whose cosines are
    /// the scores of [`Engine::similar`]; for a static one they are [`Engine::node_states`].
    pub fn node_vectors(&self, at: Option<Time>) -> Result<NodeVectors> {
        if self.run.is_static() {
            return self.node_states(at);
        }
        let vectors = Profiles::new(self.corpus(at)?).vectors;
        ensure!(!vectors.nodes.is_empty(), "no node has a text or an event before that time");
        Ok(vectors)
    }

    /// The model's own state of each node that has a text or an event, at a time or else at the engine's.
    pub fn node_states(&self, at: Option<Time>) -> Result<NodeVectors> {
        match &self.history {
            History::Static(history) if at.is_none() => self.static_view(history).node_vectors().cloned(),
            _ => node_states_at(&self.snapshot(at)?),
        }
    }

    fn corpus(&self, at: Option<Time>) -> Result<Corpus<'_>> {
        let time = at.or(self.time());
        let prepared = self.prepared();
        ensure_argument!(at.is_none() || !self.run.is_static(), "a static model has no time to ask about");
        let past = time.map_or_else(|| prepared.graph.through(Time::MAX), |time| prepared.graph.before(time));
        Ok(Corpus { dataset: &self.dataset, prepared, past, is_timed: time.is_some() })
    }

    /// The history as the run reads it.
    pub fn prepared(&self) -> &PreparedGraph {
        match &self.history {
            History::Temporal(history) => &history.prepared,
            History::Static(history) => &history.static_graph.prepared,
        }
    }

    pub(super) fn check_nodes<'a>(&self, nodes: impl IntoIterator<Item = &'a NodeId>) -> Result<()> {
        let unknown = nodes.into_iter().find(|&&node| node as usize >= self.dataset.graph.nodes().len());
        unknown.map_or(Ok(()), |node| Err(not_found!("{} has no node of index {node}", self.dataset.name)))
    }

    fn static_view<'a>(&'a self, history: &'a StaticHistory) -> StaticView<'a> {
        StaticView { run: &self.run, dataset: &self.dataset, history, progress: &*self.progress }
    }

    fn snapshot(&self, at: Option<Time>) -> Result<Snapshot<'_>> {
        let (History::Temporal(history), Some(time)) = (&self.history, at.or(self.time())) else {
            return Err(invalid_argument!(
                "{} is a static model, and this is about times and past events",
                self.run.config.model.name
            ));
        };
        self.run.temporal_model()?;
        let task = self.run.config.task;
        ensure_argument!(
            matches!(task, Task::Link | Task::Node),
            "a run of `task={}` has not learned which links are likely: ask it with `cross predict RUN --pairs FILE`",
            task.name()
        );
        history.snapshot(&self.run, &self.dataset, time, &*self.progress)
    }
}
