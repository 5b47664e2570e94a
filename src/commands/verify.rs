//! `sealcheck verify`.

use std::path::PathBuf;

use anyhow::Result;
use sealcheck_reports::{Finding, terminal};
use sealcheck_scenarios::verify::recompute;

use super::print;

const EXAMPLES: &str = "\
Exits 0 if the finding holds, 1 if it was altered or a claim is false, and 2 if the file cannot be read.

Example:
  sealcheck verify report/findings/NC-04.json";

/// Recompute the evidence of a finding, with no target
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file from the findings folder of a run
    #[arg(value_name = "FINDING.json")]
    finding: PathBuf,
}

pub fn run(args: Args) -> Result<u8> {
    let verification = Finding::load(&args.finding)?.verify(recompute);
    print(&terminal::verification(&verification));
    Ok(u8::from(!verification.holds()))
}
