//! The static models' part of the registry.

use super::{Entry, Family, Make};
use crate::statics::{
    embeddings::{self, Embedding},
    tail::{Aggregator, DemoNet, TailGnn},
    teg::{self, Stack},
};

/// The built-in static models.
pub static ENTRIES: &[Entry] = &[
    Entry {
        name: "mlp",
        about: "a node's own and its edges' texts, without neighbours (Li et al., 2024)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, teg::TextMlp::boxed),
    },
    Entry {
        name: "gcn",
        about: "degree-normalised smoothing (Kipf and Welling, 2017)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::Gcn>::boxed),
    },
    Entry {
        name: "gat",
        about: "learned weights on the neighbours (Veličković et al., 2018)",
        keys: &["text", "width", "layers", "fan_out", "heads"],
        make: Make::Static(Family::TegDb, Stack::<teg::Gat>::boxed),
    },
    Entry {
        name: "gin",
        about: "injective sums (Xu et al., 2019)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::Gin>::boxed),
    },
    Entry {
        name: "revgat",
        about: "reversible blocks of GAT (Li et al., 2021)",
        keys: &["text", "width", "layers", "fan_out", "heads"],
        make: Make::Static(Family::TegDb, teg::RevGat::boxed),
    },
    Entry {
        name: "graphsage",
        about: "the mean of neighbours and edges (Hamilton et al., 2017)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::GraphSage>::boxed),
    },
    Entry {
        name: "generalgnn",
        about: "the sum of neighbours and edges (You et al., 2020)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::GeneralGnn>::boxed),
    },
    Entry {
        name: "gine",
        about: "GIN with each edge added to its message (Hu et al., 2020)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::Gine>::boxed),
    },
    Entry {
        name: "edgegnn",
        about: "messages from both ends and the edge (Li et al., 2024)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::EdgeGnn>::boxed),
    },
    Entry {
        name: "graphtransformer",
        about: "dot-product attention over neighbours and edges (Shi et al., 2021)",
        keys: &["text", "width", "layers", "fan_out"],
        make: Make::Static(Family::TegDb, Stack::<teg::GraphTransformer>::boxed),
    },
    Entry {
        name: "llm-predictor",
        about: "a language model is asked about each node or pair",
        keys: &["shown_neighbours"],
        make: Make::StaticPrompted,
    },
    Entry {
        name: "tail-gcn",
        about: "GCN that supplies what a tail node's neighbourhood lacks (Liu et al., 2021)",
        keys: &["text", "width", "ablation"],
        make: Make::Static(Family::Tail, |blueprint| TailGnn::boxed(blueprint, Aggregator::Gcn)),
    },
    Entry {
        name: "tail-gat",
        about: "the same over GAT",
        keys: &["text", "width", "heads", "ablation"],
        make: Make::Static(Family::Tail, |blueprint| TailGnn::boxed(blueprint, Aggregator::Gat)),
    },
    Entry {
        name: "tail-sage",
        about: "the same over GraphSAGE",
        keys: &["text", "width", "ablation"],
        make: Make::Static(Family::Tail, |blueprint| TailGnn::boxed(blueprint, Aggregator::Sage)),
    },
    Entry {
        name: "deepwalk",
        about: "skip-gram over random walks (Perozzi et al., 2014)",
        keys: &["width", "walks"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::deepwalk)),
    },
    Entry {
        name: "additive",
        about: "a tail is the mean of its neighbours' DeepWalk vectors (Lazaridou et al., 2017)",
        keys: &["width", "walks"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::additive)),
    },
    Entry {
        name: "a-la-carte",
        about: "the same with a learned linear correction (Khodak et al., 2018)",
        keys: &["width", "walks"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::a_la_carte)),
    },
    Entry {
        name: "meta-tail2vec",
        about: "the same with a regressor adapted to each tail (Liu et al., 2020)",
        keys: &["width", "walks", "rounds"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::meta_tail2vec)),
    },
    Entry {
        name: "sdne",
        about: "an autoencoder of adjacency rows (Wang et al., 2016)",
        keys: &["width", "rounds"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::sdne)),
    },
    Entry {
        name: "arga",
        about: "a graph autoencoder pushed towards a Gaussian (Pan et al., 2018)",
        keys: &["text", "width", "layers", "fan_out", "rounds"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::arga)),
    },
    Entry {
        name: "ddgcn",
        about: "a graph autoencoder under dropout of nodes and of edges (Cai et al., 2020)",
        keys: &["width", "rounds"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::ddgcn)),
    },
    Entry {
        name: "demo-net",
        about: "weights for each degree (Wu et al., 2019)",
        keys: &["text", "width", "layers"],
        make: Make::Static(Family::Tail, DemoNet::boxed),
    },
    Entry {
        name: "role2vec",
        about: "skip-gram from a node to the structural roles around it (Ahmed et al., 2018)",
        keys: &["width", "walks"],
        make: Make::Static(Family::Tail, |blueprint| Embedding::boxed(blueprint, embeddings::role2vec)),
    },
];
