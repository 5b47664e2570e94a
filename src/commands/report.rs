//! `sealcheck report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sealcheck_reports::{Report, Shard, files};

use super::print;
use crate::output::{Output, OutputArgs};

const EXAMPLES: &str = "\
The exit status is that of the run.

Examples:
  sealcheck report saved
  sealcheck report shard-1 shard-2 shard-3 --out merged --baseline known.toml
  sealcheck report server-run client-run --out merged
  sealcheck report saved/report.json --write-baseline known.toml";

/// Show a saved run again, or merge the shards of one, or the runs of different roles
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
    let paths: Vec<_> = args.reports.iter().map(|path| file_of(path)).collect();
    let reports = Report::load_all(&paths)?;
    let missing = missing_shard(&reports);
    let report = Report::merge(paths.iter().map(|path| path.display().to_string()).zip(reports).collect())?;
    let roles: Vec<_> = report.targets.iter().map(|used| used.role).collect();
    let status = Output::prepare(&args.output, &roles, &[])?.deliver(report)?;
    if let Some(Shard { index, count }) = missing {
        print(&format!("Shard {index}/{count} is missing, so the run is incomplete.\n"));
    }
    Ok(status)
}

/// The report.json that `path` is, or holds.
pub fn file_of(path: &Path) -> PathBuf {
    if path.is_dir() { path.join(files::REPORT) } else { path.to_owned() }
}

fn missing_shard(reports: &[Report]) -> Option<Shard> {
    let role = |report: &Report| report.targets.first().map(|used| used.role);
    reports.iter().find_map(|report| {
        let count = report.selection.shard?.count;
        let is_given =
            |shard| reports.iter().any(|it| it.selection.shard == Some(shard) && role(it) == role(report));
        (1..=count).map(|index| Shard { index, count }).find(|shard| !is_given(*shard))
    })
}
