//! Annotations and the job summary, under GitHub Actions.

use std::env;
use std::fs::File;
use std::io::Write;

use sealcheck_reports::{Report, github, markdown};

use crate::commands::print;

pub fn publish(report: &Report) {
    if env::var_os("GITHUB_ACTIONS").is_none_or(|value| value != "true") {
        return;
    }
    print(&github::annotations(report));
    if let Some(path) = env::var_os("GITHUB_STEP_SUMMARY") {
        let file = File::options().create(true).append(true).open(path);
        // In a container the runner's file may be out of reach, which is no reason to change the verdict.
        if let Err(error) = file.and_then(|mut file| writeln!(file, "{}", markdown::summary(report))) {
            anstream::eprintln!("warning: cannot write the job summary: {error}");
        }
    }
}
