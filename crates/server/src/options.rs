//! A server's options.

/// Where a server listens, and whom it answers.
#[derive(Clone)]
pub struct Options {
    /// The address or name to listen on.
    pub host: String,
    /// The port; 0 picks a free one.
    pub port: u16,
    /// What requests must carry as `Authorization: Bearer`. Without one, the server makes its own.
    pub token: Option<String>,
    /// Whether every user of this machine is answered, without a token. It is refused where other machines could ask.
    pub no_token: bool,
    /// Further names that requests may give as their `Host`, such as a proxy's.
    pub allowed_hosts: Vec<String>,
    /// The name or path of the history, in place of the run's own dataset.
    pub dataset: Option<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            host: "127.0.0.1".into(),
            port: 8700,
            token: None,
            no_token: false,
            allowed_hosts: Vec::new(),
            dataset: None,
        }
    }
}
