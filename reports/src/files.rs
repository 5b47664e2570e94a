//! The files of an output folder.

use std::path::{Path, PathBuf};

use crate::standalone::Script;
use crate::{Report, Requirement, html, junit, markdown};

pub const REPORT: &str = "report.json";
pub const PAGE: &str = "report.html";
const JUNIT: &str = "junit.xml";
const SUMMARY: &str = "summary.md";

/// The files that every run writes.
pub const ALWAYS: [&str; 4] = [REPORT, PAGE, JUNIT, SUMMARY];
/// The folder that holds the findings.
pub const FINDINGS: &str = "findings";

/// Opens every file whose format has comments.
pub const SIGNATURE: &str = "<!-- Written by sealcheck, whose next run replaces this file. -->";

/// Every file of a run, by its path in the folder.
pub fn render(report: &Report) -> Vec<(PathBuf, String)> {
    let mut files = vec![
        (REPORT.into(), report.to_json()),
        (PAGE.into(), html::render(report)),
        (JUNIT.into(), junit::render(report)),
        (SUMMARY.into(), markdown::summary(report)),
    ];
    for finding in report.findings() {
        let path = Path::new(FINDINGS).join(&finding.requirement.id);
        files.push((path.with_extension("json"), finding.to_json()));
        files.push((path.with_extension("md"), markdown::finding(&finding)));
        files.extend(
            Script::of(&finding.requirement).map(|script| (path.with_extension("py"), script.file())),
        );
    }
    files
}

/// Whether a run could write a file of this name into [`FINDINGS`].
pub fn is_finding_name(name: &str) -> bool {
    name.split_once('.')
        .is_some_and(|(id, extension)| Requirement::is_id(id) && ["json", "md", "py"].contains(&extension))
}
