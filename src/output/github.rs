//! Annotations and the job summary, under GitHub Actions.

use std::env;

use sealcheck_reports::{github, markdown};

use crate::gate::{Cleared, print, warn};

pub fn publish(report: &Cleared) {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return;
    }
    print(&github::annotations(report));
    if let Some(path) = env::var_os("GITHUB_STEP_SUMMARY") {
        // In a container the runner's file may be out of reach, which is no reason to change the verdict.
        if let Err(error) = report.append(path.as_ref(), markdown::summary) {
            warn(&format!("warning: cannot write the job summary: {error}\n"));
        }
    }
}
