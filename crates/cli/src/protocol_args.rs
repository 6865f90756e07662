//! The options that say how a run is measured.

#[derive(clap::Args)]
pub struct ProtocolArgs {
    /// How to split and rank: default, cross, dyglib, dtgb, dtgb-retrieval, tgb, tgb-all, tgb-seq, tkg, leave-one-out, time-to-split, teg-db, tail or a file
    #[arg(long)]
    pub protocol: Option<String>,
    /// Which negatives to draw, in place of the protocol's
    #[arg(long, value_parser = ["random", "historical", "inductive"])]
    sampler: Option<String>,
    /// Whether test events join the history [default: streamed]
    #[arg(long, value_parser = ["streamed", "frozen", "own"])]
    history: Option<String>,
}

impl ProtocolArgs {
    /// The options given, as `KEY=VALUE`.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let keys = [("sampler", &self.sampler), ("history", &self.history)];
        keys.into_iter().filter_map(|(key, value)| Some(format!("protocol.{key}={}", value.as_ref()?)))
    }
}
