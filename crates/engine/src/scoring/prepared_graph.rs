//! A graph made ready for a model: summaries attached, texts embedded, identities assigned.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result};
use cross_data::readable_id;
use cross_graph::{
    DESCRIBED, Event, Graph, NO_TEXT, NodeId, TextId, Texts,
    lexical::{Idf, Term},
    original,
};
use cross_models::{Facts, Inputs, LlmScorer, ModelConfig, NO_ID, TextKind, TextVectors};
use cross_text::{EncoderSettings, LazyEncoder, Vectors};

use crate::text::LlmPredictor;

/// A model reads this many of a text's heaviest terms.
const TERMS: usize = 24;
/// The first of the text ids that stand for nodes' ids. No graph has so many texts.
const FIRST_ID: TextId = 1 << 31;

/// A graph made ready for a model: with its summaries, the vectors of its texts, and each node's row among the weights.
pub struct PreparedGraph {
    /// The graph, with its summaries.
    pub graph: Graph,
    /// The vectors of the graph's texts and of its summaries.
    vectors: Option<(Table, Table)>,
    /// For a model that reads the ids of nodes without a text.
    stand_ins: Option<StandIns>,
    /// For a model that compares texts by their words.
    lexicon: Option<Lexicon>,
    ids: Vec<u32>,
    /// The language model that is asked about pairs, if the model has one.
    pub llm: Option<LlmPredictor>,
}

/// The vectors of a table of texts: those that it had at first in a mapped file, and later ones in memory.
#[derive(Default)]
struct Table {
    mapped: Vectors,
    mapped_rows: usize,
    added: Vec<Vec<i16>>,
}

/// The ids that a model reads in place of texts.
#[derive(Default)]
struct StandIns {
    ids: Texts,
    vectors: Table,
    /// By node, [`FIRST_ID`] plus its index among `ids`, or else [`NO_TEXT`].
    of_nodes: Arc<Vec<TextId>>,
}

impl StandIns {
    /// Takes in the graph's new nodes, but not their vectors, and returns the graph as the model is to read it.
    fn catch_up(&mut self, graph: &Graph) -> Graph {
        let (names, texts) = graph.nodes().parts();
        for (node, &text) in (0..).zip(texts).skip(self.of_nodes.len()) {
            let id = (text == NO_TEXT).then(|| readable_id(names.get(node))).flatten();
            Arc::make_mut(&mut self.of_nodes).push(id.map_or(NO_TEXT, |id| FIRST_ID + self.ids.push(id)));
        }
        graph.with_stand_ins(self.of_nodes.clone())
    }
}

/// The TF-IDF vectors of the graph's texts, its summaries and its nodes' names, each made on first use.
struct Lexicon {
    idf: Arc<Idf>,
    texts: Vec<OnceLock<SparseVector>>,
    summaries: Vec<OnceLock<SparseVector>>,
    names: Vec<OnceLock<SparseVector>>,
}

type SparseVector = Box<[(Term, f32)]>;

impl Lexicon {
    fn catch_up(&mut self, graph: &Graph) {
        self.texts.resize_with(graph.texts().len(), OnceLock::new);
        self.summaries.resize_with(graph.chains().texts().len(), OnceLock::new);
        self.names.resize_with(graph.nodes().len(), OnceLock::new);
    }
}

impl Table {
    fn of(texts: &Texts, embed: impl Fn(&Texts) -> Result<Vectors>) -> Result<Table> {
        Ok(Table { mapped: embed(texts)?, mapped_rows: texts.len(), added: Vec::new() })
    }

    #[inline]
    fn row(&self, text: TextId) -> &[i16] {
        (text as usize).checked_sub(self.mapped_rows).map_or_else(|| self.mapped.row(text), |index| &self.added[index])
    }

    fn catch_up(&mut self, texts: &Texts, vector: &impl Fn(&str) -> Vec<i16>) {
        let new = self.mapped_rows + self.added.len()..texts.len();
        self.added.extend(new.map(|text| vector(texts.get(text as TextId))));
    }
}

impl PreparedGraph {
    /// Prepares a graph that has its summaries. `embed` is `None` for a model that reads no text, and `identities`
    /// names the nodes that training saw, in the order of their rows.
    pub fn new(
        graph: Graph,
        embed: Option<impl Fn(&Texts) -> Result<Vectors>>,
        identities: &[String],
    ) -> Result<PreparedGraph> {
        let vectors = match embed {
            Some(embed) => Some((Table::of(graph.texts(), &embed)?, Table::of(graph.chains().texts(), &embed)?)),
            None => None,
        };
        Ok(PreparedGraph { graph, vectors, stand_ins: None, lexicon: None, ids: Vec::new(), llm: None }
            .with_identities(identities))
    }

    /// As [`PreparedGraph::new`], with the noise and the ids that a temporal model's settings ask for.
    pub fn for_model(
        model: &ModelConfig,
        graph: &Graph,
        embed: Option<impl Fn(&Texts) -> Result<Vectors>>,
        identities: &[String],
    ) -> Result<PreparedGraph> {
        let graph = graph.with_noise(model.noise).with_stand_ins(Arc::default());
        let mut prepared = PreparedGraph::new(graph, embed.as_ref(), identities)?;
        if let Some(embed) = embed.filter(|_| model.reads_ids() && prepared.encoder().is_some()) {
            let mut stand_ins = StandIns::default();
            prepared.graph = stand_ins.catch_up(&prepared.graph);
            prepared.stand_ins = Some(StandIns { vectors: Table::of(&stand_ins.ids, embed)?, ..stand_ins });
        }
        Ok(prepared)
    }

    /// Numbers the nodes for a model whose training saw these nodes, in the order of their rows.
    pub fn with_identities(self, identities: &[String]) -> PreparedGraph {
        let mut ids = vec![NO_ID; self.graph.nodes().len()];
        for (id, name) in identities.iter().enumerate() {
            if let Some(node) = self.graph.nodes().find(name) {
                ids[node as usize] = id as u32;
            }
        }
        PreparedGraph { ids, ..self }
    }

    /// Gives the texts their TF-IDF vectors, if `facts` has the weights of words.
    pub fn weigh_words(&mut self, facts: &Facts) {
        self.lexicon =
            facts.idf.clone().map(|idf| Lexicon { idf, texts: Vec::new(), summaries: Vec::new(), names: Vec::new() });
        self.lexicon.iter_mut().for_each(|lexicon| lexicon.catch_up(&self.graph));
    }

    /// Takes the graph that this one's has grown into. `vector` gives that of each new text, and `identity` the row of
    /// each new node, if training saw it.
    pub(crate) fn grow(
        &mut self,
        graph: Graph,
        vector: impl Fn(&str) -> Vec<i16>,
        identity: impl Fn(&str) -> Option<u32>,
    ) {
        if let Some((texts, summaries)) = &mut self.vectors {
            texts.catch_up(graph.texts(), &vector);
            summaries.catch_up(graph.chains().texts(), &vector);
        }
        self.lexicon.iter_mut().for_each(|lexicon| lexicon.catch_up(&graph));
        let new_nodes = self.ids.len() as NodeId..graph.nodes().len() as NodeId;
        self.ids.extend(new_nodes.map(|node| identity(graph.nodes().name(node)).unwrap_or(NO_ID)));
        self.graph = graph;
        if let Some(stand_ins) = &mut self.stand_ins {
            self.graph = stand_ins.catch_up(&self.graph);
            stand_ins.vectors.catch_up(&stand_ins.ids, &vector);
        }
    }

    /// The encoder that gives further texts their vectors; `None` if no text has needed one.
    pub(crate) fn lazy_encoder(&self, settings: &EncoderSettings) -> Option<LazyEncoder> {
        let (texts, _) = self.vectors.as_ref()?;
        (texts.mapped.width() > 0).then(|| LazyEncoder::of(&texts.mapped, settings))
    }

    /// A copy with some of the events, for a model that reads no text.
    pub fn without_text(&self, keep: impl FnMut(&Event) -> bool) -> PreparedGraph {
        PreparedGraph {
            graph: self.graph.filter(keep),
            vectors: None,
            stand_ins: None,
            lexicon: None,
            ids: self.ids.clone(),
            llm: None,
        }
    }

    /// What a model reads beside the graph.
    pub fn inputs(&self) -> Inputs<'_> {
        Inputs { vectors: self, ids: &self.ids, llm: self.llm.as_ref().map(|llm| llm as &dyn LlmScorer) }
    }

    pub(crate) fn llm(&self) -> Result<&LlmPredictor> {
        self.llm.as_ref().context("the run has no language model")
    }

    /// Whether training saw the node.
    pub fn was_trained_on(&self, node: NodeId) -> bool {
        self.inputs().id(node).is_some()
    }

    /// For each node, whether training saw it.
    pub fn seen_in_training(&self) -> Vec<bool> {
        self.ids.iter().map(|&id| id != NO_ID).collect()
    }

    pub(crate) fn save_vectors(&self, folder: &Path) -> Result<()> {
        let tables = self.vectors.iter().flat_map(|(texts, summaries)| [texts, summaries]);
        tables
            .chain(self.stand_ins.iter().map(|stand_ins| &stand_ins.vectors))
            .try_for_each(|table| table.mapped.save(folder))
            .with_context(|| format!("cannot write in {}", folder.display()))
    }

    /// The identity of the text encoder, if one was needed.
    pub fn encoder(&self) -> Option<String> {
        self.vectors.as_ref().and_then(|(texts, _)| texts.mapped.encoder())
    }
}

/// A graph has either texts or features, and a model reads both alike.
impl TextVectors for PreparedGraph {
    fn width(&self) -> usize {
        self.vectors.as_ref().map_or(0, |(texts, _)| texts.mapped.width().max(self.graph.features().width()))
    }

    fn vector(&self, kind: TextKind, text: TextId) -> &[i16] {
        match &self.vectors {
            None => &[],
            Some((_, summaries)) if kind == TextKind::Summary => summaries.row(text),
            Some(_) if self.graph.features().width() > 0 => self.graph.features().row(text),
            Some(_) if text >= FIRST_ID => self.stand_ins.as_ref().map_or(&[], |own| own.vectors.row(text - FIRST_ID)),
            Some((_, summaries)) if text >= DESCRIBED => summaries.row(text - DESCRIBED),
            Some((texts, _)) => texts.row(text),
        }
    }

    fn terms(&self, kind: TextKind, text: TextId) -> &[(Term, f32)] {
        let Some(lexicon) = &self.lexicon else { return &[] };
        let (kind, text) = text.checked_sub(DESCRIBED).map_or((kind, text), |text| (TextKind::Summary, text));
        let (vectors, texts) = match kind {
            TextKind::Summary => (&lexicon.summaries, self.graph.chains().texts()),
            TextKind::Node | TextKind::Event => (&lexicon.texts, self.graph.texts()),
        };
        vectors[text as usize].get_or_init(|| lexicon.idf.vector(texts.get(text), TERMS).into())
    }

    fn name_terms(&self, node: NodeId) -> &[(Term, f32)] {
        let (Some(lexicon), Some(node)) = (&self.lexicon, original(node)) else { return &[] };
        lexicon.names[node as usize].get_or_init(|| lexicon.idf.vector(self.graph.nodes().name(node), TERMS).into())
    }
}

/// The names of the events' endpoints, in order of first appearance.
pub fn identities(graph: &Graph, events: &[Event]) -> Vec<String> {
    let mut seen = vec![false; graph.nodes().len()];
    let nodes = events.iter().flat_map(|event| [event.source, event.destination]);
    nodes
        .filter(|&node| !std::mem::replace(&mut seen[node as usize], true))
        .map(|node| graph.nodes().name(node).to_owned())
        .collect()
}
