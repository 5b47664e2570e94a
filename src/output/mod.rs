//! Everything that happens to a report once it exists: the baseline, the terminal, the files and the CI system.

pub mod copies;
mod folder;
mod github;
mod known;
mod ours;
mod required;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use sealcheck_reports::{Baseline, Report, Role, files, terminal};

use self::folder::Folder;
pub use self::folder::withdraw_earlier;
use self::known::BaselineFile;
use crate::gate::{Cleared, print};

/// Where the results go, which failures are known, and what must be judged.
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
    /// Exit with 2 unless each requirement and case whose id matches was judged; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Results")]
    require: Vec<String>,
}

/// Destinations that have been checked, so that a long run is not lost to a bad path.
pub struct Output {
    folder: Option<Folder>,
    baseline: Option<(PathBuf, Baseline)>,
    baseline_to_update: Option<BaselineFile>,
    required: BTreeSet<String>,
}

impl Output {
    pub fn prepare(
        args: &OutputArgs,
        roles: &[Role],
        scripts: &[sealcheck_scripting::Script],
    ) -> Result<Self> {
        let baseline = |path: &PathBuf| anyhow::Ok((path.clone(), Baseline::load(path)?));
        Ok(Self {
            required: required::ids(&args.require, roles, scripts)?,
            baseline: args.baseline.as_ref().map(baseline).transpose()?,
            folder: args.out.as_deref().map(Folder::prepare).transpose()?,
            baseline_to_update: args.write_baseline.as_deref().map(BaselineFile::prepare).transpose()?,
        })
    }

    /// The failures that are known.
    pub fn baseline(&self) -> Baseline {
        self.baseline.as_ref().map(|(_, baseline)| baseline.clone()).unwrap_or_default()
    }

    /// Shows and saves a report, and gives the exit status.
    pub fn deliver(self, mut report: Report) -> Result<u8> {
        report.required.extend(self.required);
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
        self.baseline_to_update.map(|file| file.update(&report)).transpose()?;
        github::publish(&report);
        Ok(report.result.exit_status())
    }
}
