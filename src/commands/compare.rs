//! `sealcheck compare`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sealcheck_reports::{Comparison, Report, files, markdown, terminal};

use super::print;

const EXAMPLES: &str = "\
Exits 1 if any case newly fails or is no longer judged, 0 if none does, and 2 if a report cannot be read.

Examples:
  sealcheck compare main-report branch-report
  sealcheck compare old/report.json new/report.json --markdown > comment.md";

/// Show what changed between two saved runs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The earlier report.json, or a folder that holds it
    old: PathBuf,
    /// The later one
    new: PathBuf,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
}

pub fn run(args: Args) -> Result<u8> {
    let load =
        |path: &Path| Report::load(&if path.is_dir() { path.join(files::REPORT) } else { path.into() });
    let (old, new) = (load(&args.old)?, load(&args.new)?);
    let comparison = Comparison::of(&old, &new);
    print(&if args.markdown { markdown::comparison(&comparison) } else { terminal::comparison(&comparison) });
    Ok(u8::from(comparison.is_worse()))
}
