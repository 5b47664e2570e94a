//! `sealcheck list`.

use anyhow::anyhow;
use sealcheck_harness::run::select;
use sealcheck_reports::{Role, Selection};
use sealcheck_scenarios::suite;

use super::print;

const EXAMPLES: &str = "\
Examples:
  sealcheck list
  sealcheck list --only 'notebook/client/*'
  sealcheck list --only 'HC-0?' --quick";

/// Show the cases, under their requirements
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Show only the cases whose id or requirement matches; may be repeated
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Show only the cases that `run --quick` keeps
    #[arg(long)]
    quick: bool,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let cases = Role::ALL.into_iter().flat_map(|role| suite(role).cases()).collect();
    let cases = select(cases, &Selection { only: args.only, quick: args.quick, shard: None })
        .map_err(|glob| anyhow!("`--only {glob}` matches no case and no requirement"))?;
    for requirement in Role::ALL.into_iter().flat_map(|role| suite(role).requirements()) {
        let family = cases.iter().filter(|case| case.requirement == requirement.id);
        let lines: String = family.map(|case| format!("  {}\n", case.id)).collect();
        if !lines.is_empty() {
            print(&format!(
                "{} ({}) {}\n{lines}",
                requirement.id,
                requirement.level.name(),
                requirement.title
            ));
        }
    }
    Ok(0)
}
