//! Everything that happens to a report once it exists: the baseline, the terminal, the files and the CI system.

pub mod copies;
mod folder;
mod github;
mod ours;

use std::path::{Path, PathBuf};

use anyhow::Result;
use sealcheck_reports::text::counted;
use sealcheck_reports::{Baseline, CaseResult, Report, files, terminal};

use self::folder::Folder;
pub use self::folder::withdraw_earlier;
use crate::gate::{self, Cleared, print};

/// Where the results go, and which failures are known.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// Write report.json, report.html, junit.xml, summary.md and findings/ into this folder
    #[arg(long, value_name = "DIR", help_heading = "Results")]
    out: Option<PathBuf>,
    /// Excuse the failures listed in this file, and fail if a listed case passes
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    baseline: Option<PathBuf>,
    /// Record this run's failures as known, keeping the reasons that the file has
    #[arg(long, value_name = "FILE", help_heading = "Results")]
    write_baseline: Option<PathBuf>,
}

/// Destinations that have been checked, so that a long run is not lost to a bad path.
pub struct Output {
    folder: Option<Folder>,
    baseline: Option<(PathBuf, Baseline)>,
    baseline_to_update: Option<(PathBuf, Baseline)>,
}

impl Output {
    pub fn prepare(args: &OutputArgs) -> Result<Self> {
        let baseline = |path: &PathBuf| anyhow::Ok((path.clone(), Baseline::load(path)?));
        Ok(Self {
            baseline: args.baseline.as_ref().map(baseline).transpose()?,
            folder: args.out.as_deref().map(Folder::prepare).transpose()?,
            baseline_to_update: args.write_baseline.as_deref().map(baseline_to_update).transpose()?,
        })
    }

    /// Whether the baseline would excuse a failure of `case`.
    pub fn excuses(&self, case: &CaseResult) -> bool {
        self.baseline.as_ref().is_some_and(|(_, baseline)| baseline.excuses(case))
    }

    /// Shows and saves a report, and gives the exit status.
    pub fn deliver(self, mut report: Report) -> Result<u8> {
        match self.baseline {
            Some((path, baseline)) => report.apply_baseline(path.display().to_string(), baseline.known),
            None => report.conclude(),
        }
        let report = Cleared::new(report);
        // The verdict is shown even when the disk turns out to be full.
        let saved = self.folder.map(|folder| folder.write(&report)).transpose();
        print(&terminal::render(&report));
        if let Some(folder) = saved? {
            print(&format!("The full report is {}\n", folder.join(files::PAGE).display()));
        }
        if let Some((path, earlier)) = self.baseline_to_update {
            let baseline = earlier.updated(&report);
            gate::write_back(&path, &baseline.to_toml())?;
            let entries = counted(baseline.known.len(), "known failure");
            print(&format!("Wrote {entries} to {}. Pass it to --baseline from now on.\n", path.display()));
        }
        github::publish(&report);
        Ok(report.result.exit_status())
    }
}

/// The baseline that `path` holds now. A file that is not a baseline is never replaced.
fn baseline_to_update(path: &Path) -> Result<(PathBuf, Baseline)> {
    let has_content = path.metadata().is_ok_and(|file| !file.is_file() || file.len() > 0);
    let earlier = if has_content { Baseline::load(path)? } else { Baseline::default() };
    gate::probe(path)?;
    Ok((path.to_owned(), earlier))
}
