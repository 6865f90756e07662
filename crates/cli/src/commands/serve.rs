//! `cross serve`

use std::path::PathBuf;

use anyhow::Result;
use cross_engine::{Run, ServerPermit};
use cross_server::{Options, Server};

use crate::{
    app::App,
    run_args::{RUN_OR_DATA, refuse_sets},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = RUN_OR_DATA)]
    run: PathBuf,
    /// The history to read, and to store new events in [default: the run's own dataset]
    #[arg(long)]
    dataset: Option<String>,
    /// The port; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = Options::default().port)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "H", default_value_t = Options::default().host)]
    host: String,
    /// What requests must carry as `Authorization: Bearer`; other users can see an option, so prefer the variable
    /// [default: a random one, in the link that is printed]
    #[arg(long, env = "CROSS_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Ask for no token, so that every user of this machine can read the data and add to it
    #[arg(long)]
    no_token: bool,
    /// A name under which the server is reached, such as a proxy's; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// The address of a server that made the run's summaries or text vectors, to have it make those of new events; may be repeated
    #[arg(long, value_name = "URL")]
    base_url: Vec<String>,
}

/// Clearing a huge page stalls a request, and the allocator's many half-used ones take a third of the memory.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn disable_huge_pages() {
    let [on, unused]: [libc::c_ulong; 2] = [1, 0];
    // SAFETY: the call takes no pointer. If it fails, the server is only slower.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, on, unused, unused, unused) };
}

pub fn run(args: Args, app: &App) -> Result<()> {
    refuse_sets(app)?;
    #[cfg(target_os = "linux")]
    disable_huge_pages();
    let mut workspace = app.workspace.clone();
    if !args.base_url.is_empty() {
        workspace.permit = ServerPermit::for_run(&Run::open(&workspace, &args.run)?, &args.base_url)?;
    }
    let Args { run, dataset, port, host, token, no_token, allow_host, .. } = args;
    let options = Options { host, port, token, no_token, allowed_hosts: allow_host, dataset };
    let server = Server::open(&workspace, &run, options, app.progress.clone())?;
    if app.json {
        app.print(serde_json::json!({ "url": server.url(), "link": server.link(), "token": server.made_token() }))?;
    } else {
        app.print(server.url())?;
        if server.made_token().is_some() {
            // A script that wanted only the first line may have closed the pipe, and still wants the server.
            app.print(server.link()).ok();
        }
    }
    app.note(match server.made_token() {
        Some(_) => "Open the link in a browser. Its token lasts until Ctrl-C stops the server.",
        None => "Open that address in a browser. Ctrl-C stops the server.",
    });
    server.run()
}
