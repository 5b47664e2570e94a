//! Annotations for GitHub Actions.

use std::fmt::Write;

use crate::overview::some_of;
use crate::text::{counted, log_line, shorten};
use crate::{Report, Verdict};

const MESSAGE_CHARACTERS: usize = 1000;

/// One workflow command for each problem that calls for action, most urgent first: GitHub shows only ten of a kind.
pub fn annotations(report: &Report) -> String {
    let mut commands = String::new();
    let mut annotate = |level: &str, title: &str, lines: &[&str]| {
        let title = escape(title).replace(':', "%3A").replace(',', "%2C");
        let lines: Vec<_> = lines.iter().filter(|line| !line.is_empty()).map(|line| escape(line)).collect();
        let _ = writeln!(commands, "::{level} title={title}::{}", lines.join("%0A"));
    };
    for obstacle in &report.obstacles {
        let advice = obstacle.advice.as_deref().unwrap_or_default();
        annotate(
            "error",
            &format!("The {} could not be judged", obstacle.role),
            &[&obstacle.message, advice],
        );
    }
    for problem in report.problems().iter().filter(|problem| !problem.excused) {
        let case = problem.case;
        let level = match case.verdict {
            Verdict::Weakness => continue,
            Verdict::Warn if !report.strict && !problem.cases().any(|case| case.unjudged) => "warning",
            _ => "error",
        };
        let title =
            format!("{} {}: {}", case.verdict, some_of(&problem.requirements(), "more"), problem.title());
        let seen = format!("Seen in {}. Run again: {}", counted(problem.cases().count(), "case"), case.rerun);
        annotate(level, &title, &[&case.message, case.diagnosis.as_deref().unwrap_or_default(), &seen]);
    }
    for (case, why) in report.staleness() {
        let message = format!("{case} {why}. Remove its entry.");
        annotate("error", "The baseline is out of date", &[&message]);
    }
    for caveat in report.caveats() {
        annotate(if report.complete { "notice" } else { "warning" }, "sealcheck", &[&caveat]);
    }
    // GitHub shows few notices, so these share one.
    let traits = report
        .targets
        .iter()
        .flat_map(|used| used.traits.iter().map(|found| format!("{}: {found}", used.role)));
    let reach = format!("Out of reach: {}.", report.out_of_reach());
    let scope: Vec<_> = report.unjudged_rules().into_iter().chain(traits).chain([reach]).collect();
    annotate("notice", &report.coverage(), &scope.iter().map(String::as_str).collect::<Vec<_>>());
    commands
}

fn escape(text: &str) -> String {
    log_line(&shorten(text, MESSAGE_CHARACTERS)).replace('%', "%25")
}
