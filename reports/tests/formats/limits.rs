//! Every format says what the run found out about its targets, and what it does not show.

use sealcheck_reports::{CaseResult, Report, Role, Verdict, github, terminal};

use crate::sample::{self, file, without_colour};

#[track_caller]
fn assert_every_format_says(report: &Report, words: &str) {
    let files = ["report.html", "junit.xml", "summary.md"].map(|name| (name, file(report, name)));
    let shown = without_colour(&terminal::render(report)).split_whitespace().collect::<Vec<_>>().join(" ");
    for (name, text) in
        files.into_iter().chain([("terminal", shown), ("GitHub", github::annotations(report))])
    {
        assert!(text.contains(words), "{name} does not say {words:?}:\n{text}");
    }
}

#[test]
fn what_the_first_look_found_out() {
    let (mut report, found) = (sample::failing(), "It takes only https URLs.");
    report.targets[0].traits.push(found.into());
    assert_every_format_says(&report, found);
    assert!(file(&report, "findings/NC-04.md").contains(found));
}

#[test]
fn what_is_out_of_reach() {
    let mut report = sample::passing();
    assert_every_format_says(&report, "which only a power cut shows");
    assert!(!file(&report, "summary.md").contains("randomness"));
    report.targets[0].role = Role::NotebookServer;
    assert_every_format_says(&report, "own randomness");
}

#[test]
fn a_warning_whose_case_went_no_further() {
    let warning = sample::case("a", "NC-25", Verdict::Warn, "It crashed.");
    let report = sample::report(vec![CaseResult { unjudged: true, family: "NC-09".into(), ..warning }]);
    assert_every_format_says(&report, "1 case gave a warning and could not be judged past it");
    assert!(file(&report, "junit.xml").contains(r#"<error message="inconclusive NC-25: It crashed.""#));
    assert!(file(&report, "report.html").contains("rest not judged"));
}

#[test]
fn the_last_line_names_the_rules_that_went_unjudged() {
    let last_line =
        |report: &Report| without_colour(&terminal::render(report)).lines().last().unwrap().to_owned();
    assert_eq!(last_line(&sample::passing()), "PASS No rule that was judged is broken.");
    for (verdict, outcome) in [
        (Verdict::Pass, "PARTIAL PASS No rule that was judged is broken."),
        (Verdict::Fail, "FAIL 1 rule broken."),
    ] {
        let report = sample::report(vec![sample::case("a", "NC-04", verdict, "")]);
        assert_eq!(last_line(&report), format!("{outcome} Rules not judged: NC-09."));
        assert_every_format_says(&report, "Rules not judged: NC-09.");
    }
}
