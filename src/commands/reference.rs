//! `sealcheck reference`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_reference::{Launch, modes, play};
use sealcheck_reports::Role;

use super::{nearest, print, role_parser};
use crate::targets::read_binding;

const EXAMPLES: &str = r#"A server listens on 127.0.0.1, prints its base URL and runs until it is stopped. A client is an
adapter: it reads one JSON request per line, as docs/adapters.md describes.

Examples:
  sealcheck reference notebook-server --port 8000 --dir data
  sealcheck reference handshake-client --list
  echo '{"op": "hello"}' | sealcheck reference notebook-client
  sealcheck run --handshake-client 'sealcheck reference handshake-client --dialect bound'"#;

/// Play a sound server or client to develop against, or one with a planted defect
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_parser = role_parser())]
    role: Role,
    /// Make this mistake
    #[arg(long, value_name = "NAME")]
    defect: Option<String>,
    /// Take up this legal habit; may be repeated
    #[arg(long, value_name = "NAME")]
    variant: Vec<String>,
    /// Show the role's defects and variants
    #[arg(long)]
    list: bool,
    /// Speak this binding in place of the default one
    #[arg(long, value_name = "FILE")]
    binding: Option<PathBuf>,
    /// For a server, the port to listen on [default: $PORT, or any free one]
    #[arg(long)]
    port: Option<u16>,
    /// For a server, the folder for its data [default: $DATA_DIR, or a temporary one]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// For a server, a file with a number of seconds to add to the time
    #[arg(long, value_name = "FILE")]
    clock: Option<PathBuf>,
    /// For the handshake client, `bound` speaks the proposed repair, which is not version 1
    #[arg(long, value_parser = ["v1", "bound"], default_value = "v1")]
    dialect: String,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let (role, modes) = (args.role, modes(args.role));
    if args.list {
        for mode in &modes {
            let kind = mode.breaks.map_or("--variant", |_| "--defect");
            print(&format!(
                "{kind} {}  ({})\n    {}\n",
                mode.name,
                mode.breaks.unwrap_or("legal"),
                mode.about
            ));
        }
        return Ok(0);
    }
    for (kind, names) in [("defect", args.defect.as_slice()), ("variant", &args.variant)] {
        let known =
            modes.iter().filter(|mode| mode.breaks.is_some() == (kind == "defect")).map(|mode| mode.name);
        for name in names {
            ensure!(
                known.clone().any(|known| known == name),
                "the {role} has no {kind} `{name}`; the nearest is `{}`, and --list shows them all",
                nearest(name, known)
            );
        }
    }

    let binding = args.binding.as_deref().map(read_binding).transpose()?.unwrap_or_default().0;
    let port = args.port.or_else(|| std::env::var("PORT").ok()?.parse().ok()).unwrap_or(0);
    let dir =
        args.dir.or_else(|| std::env::var_os("DATA_DIR").map(PathBuf::from)).filter(|_| role.is_server());
    let scratch = (role.is_server() && dir.is_none()).then(tempfile::tempdir).transpose()?;
    let dir = dir.or(scratch.as_ref().map(|scratch| scratch.path().into())).unwrap_or_default();
    std::fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
    let dialect = if args.dialect == "bound" { Dialect::Bound } else { Dialect::V1 };
    let launch = Launch { binding, port, dir, clock: args.clock, dialect };
    let names: Vec<_> = args.defect.into_iter().chain(args.variant).collect();
    sealcheck_harness::block_on(async {
        // A client blocks on its input and has nothing to clean up, so a signal is left to kill it.
        if !role.is_server() {
            return play(role, launch, &names).await.map(|()| 0);
        }
        let stopped = sealcheck_harness::interruption();
        tokio::select! {
            played = play(role, launch, &names) => played.map(|()| 0),
            () = stopped => Ok(0),
        }
    })
}
