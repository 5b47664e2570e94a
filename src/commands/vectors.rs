//! `sealcheck vectors`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::print;
use crate::gate;
use crate::targets::read_text;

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
        ensure!(
            is_replaceable(&out.join(name), content),
            "sealcheck did not write {}, or not all of it, so it will not replace it; move it, or choose another folder",
            out.join(name).display()
        );
    }
    for (name, content) in sealcheck_vectors::files() {
        let path = out.join(name);
        gate::write_fixed(&path, content)?;
        print(&format!("{}\n", path.display()));
    }
    Ok(0)
}

/// Whether `path` is absent, or holds some version of `ours`: the schema, or vectors of its kind with none added.
fn is_replaceable(path: &Path, ours: &str) -> bool {
    let Ok(existing) = path.symlink_metadata() else { return true };
    let json = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok();
    let theirs = existing.is_file().then(|| json(&read_text(path).ok()?)).flatten();
    let (Some(theirs), Some(ours)) = (theirs, json(ours)) else { return false };
    match (theirs["vectors"].as_array(), ours["vectors"].as_array()) {
        (Some(vectors), Some(own)) => {
            let is_own = |vector: &Value| own.iter().any(|own| own["id"] == vector["id"]);
            theirs["kind"] == ours["kind"] && vectors.iter().all(is_own)
        }
        (None, None) => theirs["title"] == ours["title"],
        _ => false,
    }
}
