//! `sealcheck vectors`.

use std::path::PathBuf;

use anyhow::Context;

use super::print;
use crate::output::replace;

/// Export the test vectors and their JSON Schema, for use from any language
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sealcheck vectors --out tests/vectors")]
pub struct Args {
    /// The folder to write them into
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { out }: Args) -> anyhow::Result<u8> {
    std::fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;
    for (name, content) in sealcheck_vectors::files() {
        let path = out.join(name);
        replace::file(&path, content)?;
        print(&format!("{}\n", path.display()));
    }
    Ok(0)
}
