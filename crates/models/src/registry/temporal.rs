//! The temporal models' part of the registry.

use super::{Entry, Make};
use crate::{
    baselines::{Counts, EdgeBank, PopTrack, Recurrency, SgnnHn},
    temporal::{
        Cawn, Craft, DyGFormer, DyRep, FreeDyG, GraphMixer, Jodie, Lkd4DyTag, MessagePassing, Pint, Tcl, Tgat, Tgn,
        TpNet,
    },
};

/// The built-in temporal models.
pub static ENTRIES: &[Entry] = &[
    Entry {
        name: "edgebank",
        about: "a link recurs if it has occurred (Poursafaei et al., 2022)",
        keys: &["memory"],
        make: Make::Baseline(|_, config, _| Ok(Box::new(EdgeBank(config.memory)))),
    },
    Entry {
        name: "poptrack",
        about: "whatever has been popular lately (Daniluk and Dąbrowski, 2023)",
        keys: &["decay", "commit_every"],
        make: Make::Baseline(|scope, config, _| Ok(Box::new(PopTrack::new(scope, config)?))),
    },
    Entry {
        name: "recurrency",
        about: "a fact recurs the more, the later it has occurred (Gastinger et al., 2024)",
        keys: &[],
        make: Make::Baseline(|scope, _, facts| Ok(Box::new(Recurrency::new(scope, facts)?))),
    },
    Entry {
        name: "counts",
        about: "a linear score on smoothed, decayed counts (Qarkaxhija and Scholtes)",
        keys: &[],
        make: Make::Baseline(|scope, _, facts| Ok(Box::new(Counts::new(scope, facts)?))),
    },
    Entry {
        name: "evidence",
        about: "the default model's feature groups alone, as in the quick fit",
        keys: &["text"],
        make: Make::Evidence,
    },
    Entry {
        name: "tgat",
        about: "attention over past neighbours (Xu et al., 2020)",
        keys: &["width", "layers", "heads", "time_width", "neighbours", "noise"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Tgat::new(scope, config, facts)?))),
    },
    Entry {
        name: "tgn",
        about: "a recurrent memory under that attention (Rossi et al., 2020)",
        keys: &["width", "layers", "heads", "time_width", "neighbours", "commit_every", "noise"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Tgn::new(scope, config, facts)?))),
    },
    Entry {
        name: "dygformer",
        about: "one Transformer over both nodes' histories (Yu et al., 2023)",
        keys: &["width", "layers", "heads", "time_width", "neighbours", "channel_width", "patch", "noise"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(DyGFormer::new(scope, config, facts)?))),
    },
    Entry {
        name: "craft",
        about: "each candidate attends to the source's recent partners (Yi et al., 2025)",
        keys: &["width", "layers", "heads", "neighbours", "noise"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Craft::new(scope, config, facts)?))),
    },
    Entry {
        name: "tcl",
        about: "two Transformer streams that attend to each other (Wang et al., 2021)",
        keys: &["width", "layers", "heads", "time_width", "neighbours", "noise"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(Tcl::new(scope, config, facts)?))),
    },
    Entry {
        name: "graphmixer",
        about: "an MLP-Mixer over the latest events (Cong et al., 2023)",
        keys: &["width", "layers", "time_width", "neighbours", "noise"],
        make: Make::Backbone(|scope, config, facts| Ok(Box::new(GraphMixer::new(scope, config, facts)?))),
    },
    Entry {
        name: "jodie",
        about: "a recurrent state, projected forward in time (Kumar et al., 2019)",
        keys: &["text", "width", "time_width", "commit_every"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(Jodie::new(scope, config, facts)?))),
    },
    Entry {
        name: "dyrep",
        about: "a recurrent state, fed the partner's neighbourhood (Trivedi et al., 2019)",
        keys: &["text", "width", "layers", "heads", "time_width", "neighbours", "commit_every"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(DyRep::new(scope, config, facts)?))),
    },
    Entry {
        name: "cawn",
        about: "anonymous walks back in time from both nodes (Wang et al., 2021)",
        keys: &["text", "width", "layers", "heads", "time_width", "neighbours", "time_scale"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(Cawn::new(scope, config, facts)?))),
    },
    Entry {
        name: "pint",
        about: "memory, decayed sums and counts of temporal walks (Souza et al., 2022)",
        keys: &["text", "width", "layers", "time_width", "neighbours", "commit_every", "time_scale"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(Pint::new(scope, config, facts)?))),
    },
    Entry {
        name: "freedyg",
        about: "a mixer with a learned frequency filter (Tian et al., 2024)",
        keys: &["text", "width", "layers", "time_width", "neighbours"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(FreeDyG::new(scope, config, facts)?))),
    },
    Entry {
        name: "tpnet",
        about: "random projections of decayed walk counts (Lu et al., 2024)",
        keys: &["text", "width", "layers", "time_width", "neighbours", "commit_every", "time_scale"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(TpNet::new(scope, config, facts)?))),
    },
    Entry {
        name: "sgnn-hn",
        about: "the source's recent partners as a session (Pan et al., 2020)",
        keys: &["width", "layers", "neighbours"],
        make: Make::Baseline(|scope, config, facts| Ok(Box::new(SgnnHn::new(scope, config, facts)?))),
    },
    Entry {
        name: "lkd4dytag",
        about: "a small GNN whose teacher is the text encoder, not an LLM (after Roy et al., 2025)",
        keys: &["text", "width", "layers", "time_width", "neighbours", "distillation", "taught_events"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(Lkd4DyTag::new(scope, config, facts)?))),
    },
    Entry {
        name: "mp-global",
        about: "messages from neighbours as they were (Wałęga and Rawson, 2025)",
        keys: &["text", "width", "layers", "neighbours"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(MessagePassing::global(scope, config, facts)?))),
    },
    Entry {
        name: "mp-local",
        about: "messages from neighbours as they are (Wałęga and Rawson, 2025)",
        keys: &["text", "width", "layers", "neighbours"],
        make: Make::Encoder(|scope, config, facts| Ok(Box::new(MessagePassing::local(scope, config, facts)?))),
    },
    Entry {
        name: "llm-zero-shot",
        about: "a language model is asked about each pair",
        keys: &[],
        make: Make::Prompted { example: false },
    },
    Entry {
        name: "llm-one-shot",
        about: "the same, after one solved example",
        keys: &[],
        make: Make::Prompted { example: true },
    },
];
