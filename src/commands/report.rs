//! `sealcheck report`.

use std::path::PathBuf;

use anyhow::Result;
use sealcheck_reports::{Report, Shard, files};

use super::print;
use crate::output::{Output, OutputArgs};

const EXAMPLES: &str = "\
The exit status is that of the run.

Examples:
  sealcheck report saved
  sealcheck report shard-1 shard-2 shard-3 --out merged --baseline known.toml
  sealcheck report saved/report.json --write-baseline known.toml";

/// Show a saved run again, or merge the shards of one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Each a report.json, or a folder that holds one
    #[arg(value_name = "REPORT", required_unless_present = "schema")]
    reports: Vec<PathBuf>,
    /// Print the JSON Schema of report.json
    #[arg(long, exclusive = true)]
    schema: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<u8> {
    if args.schema {
        print(&Report::schema());
        return Ok(0);
    }
    let load = |path: PathBuf| {
        let file = if path.is_dir() { path.join(files::REPORT) } else { path };
        anyhow::Ok((file.display().to_string(), Report::load(&file)?))
    };
    let reports = args.reports.into_iter().map(load).collect::<Result<Vec<_>>>()?;
    let shards: Vec<_> = reports.iter().filter_map(|(_, report)| report.selection.shard).collect();
    let report = Report::merge(reports)?;
    let status = Output::prepare(&args.output)?.deliver(report)?;
    if let [Shard { count, .. }, _, ..] = shards[..]
        && let Some(missing) = (1..=count).find(|index| shards.iter().all(|shard| shard.index != *index))
    {
        print(&format!("Shard {missing}/{count} is missing: only {} were given.\n", shards.len()));
    }
    Ok(status)
}
