//! `sealcheck examples`.

use std::path::PathBuf;

use crate::gate::print;
use crate::output::copies;

macro_rules! embedded {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../../examples/", $path))),)*] };
}

/// Every file of `examples/`. A test fails if one is missing here.
const FILES: &[(&str, &str)] = embedded![
    "bindings/handshake.toml",
    "bindings/notebook.toml",
    "command-line/adapter.py",
    "command-line/notes.mjs",
    "javascript/adapter.mjs",
    "javascript/notebook.mjs",
    "owned/control",
    "proxy/behind-nginx",
    "python/adapter.py",
    "python/agent.py",
    "python/primitives.py",
    "scenarios/borrowed-key.rhai",
    "scenarios/fork-after-conflict.rhai",
    "scenarios/forked-chain.rhai",
    "scenarios/key-swap.rhai",
    "scenarios/nonce-reuse.rhai",
    "scenarios/outsider-posts.rhai",
    "scenarios/racing-appends.rhai",
    "scenarios/relay.rhai",
    "scenarios/reordered-notes.rhai",
    "scenarios/replayed-challenge.rhai",
];

/// Write out the example clients, adapters, bindings and scripts, to run and to copy from
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  sealcheck examples\n  sealcheck run --notebook-client 'node examples/javascript/adapter.mjs'"
)]
pub struct Args {
    /// The folder to write them into
    #[arg(long, value_name = "DIR", default_value = "examples")]
    out: PathBuf,
}

pub fn run(Args { out }: Args) -> anyhow::Result<u8> {
    copies::write(&out, FILES.iter().map(|&(path, text)| (path.into(), text.into())))?;
    FILES.iter().for_each(|(path, _)| print(&format!("{}\n", out.join(path).display())));
    Ok(0)
}
