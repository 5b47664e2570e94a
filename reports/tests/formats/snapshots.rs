use insta::assert_snapshot;
use sealcheck_reports::{Baseline, CaseResult, Report, Shard, Verdict, github, terminal};

use crate::sample::{self, file, known, without_colour};

fn shown(report: &Report) -> String {
    without_colour(&terminal::render(report))
}

fn with_baseline() -> Report {
    let mut report = sample::failing();
    let entries = vec![
        known("nonce-reuse/conflict", "NC-04", "Fixed upstream."),
        known("nonce-reuse/restart", "NC-04", ""),
    ];
    report.apply_baseline("known.toml".into(), entries);
    report
}

#[test]
fn terminal() {
    assert_snapshot!("passing", shown(&sample::passing()));
    assert_snapshot!("failing", shown(&sample::failing()));
    assert_snapshot!("miswired", shown(&sample::miswired()));
    assert_snapshot!("baselined", shown(&with_baseline()));
    assert_snapshot!("explained", without_colour(&terminal::explain(&sample::passing().requirements[0])));
}

#[test]
fn a_partial_run_of_a_dialect_claims_little() {
    let mut report = sample::passing();
    report.cases.truncate(1);
    report.complete = false;
    report.selection.shard = Some(Shard { index: 1, count: 3 });
    report.targets[0].dialect = Some("bound".into());
    report.conclude();
    assert_snapshot!("partial", shown(&report));
    for name in ["report.html", "junit.xml", "summary.md"] {
        let content = file(&report, name);
        for caveat in ["is incomplete", "is partial", "no version 1 conformance"] {
            assert!(content.contains(caveat), "{name} does not say {caveat:?}");
        }
    }
}

#[test]
fn files() {
    let report = sample::failing();
    for name in ["report.json", "summary.md", "findings/NC-04.json", "findings/NC-04.md", "findings/NW-01.md"]
    {
        assert_snapshot!(name.replace('/', "-"), file(&report, name));
    }
    assert_snapshot!("junit.xml", file(&with_baseline(), "junit.xml"));
    assert_snapshot!("baseline.toml", Baseline::default().updated(&report).to_toml());
    assert_snapshot!("annotations", github::annotations(&with_baseline()));
}

#[test]
fn page() {
    let mut report = sample::failing();
    report.cases.retain(|case| case.id.ends_with("conflict") || case.id.ends_with("shorter"));
    report.requirements.truncate(2);
    let page = file(&report, "report.html");
    let body = page.split_once("<body>").and_then(|(_, rest)| rest.split_once("<script>")).unwrap().0;
    assert_snapshot!("report.html", body);
}

#[test]
fn there_is_one_finding_for_each_requirement_that_did_not_hold() {
    let findings = sample::failing().findings();
    let ids: Vec<_> = findings.iter().map(|finding| finding.requirement.id.as_str()).collect();
    assert_eq!(ids, ["NC-04", "NC-09", "NC-25", "NW-01"]);
}

#[test]
fn a_requirement_whose_cases_stopped_at_another_is_neither_green_nor_unrun() {
    let stopped = |name, family: &str| CaseResult {
        family: family.into(),
        ..sample::case(name, "NC-04", Verdict::Fail, "")
    };
    let passed = sample::case("c", "NC-09", Verdict::Pass, "");
    let report = sample::report(vec![stopped("a", "NC-09"), stopped("b", "NC-25"), passed]);
    let shown = shown(&report);
    for (id, tally) in [("NC-09", "1 pass, 1 stopped at NC-04"), ("NC-25", "1 stopped at NC-04")] {
        let row = format!("  stopped  {id}");
        assert!(shown.lines().any(|line| line.starts_with(&row) && line.ends_with(tally)), "{shown}");
        assert!(file(&report, "summary.md").contains(&format!("- {id}: {tally}\n")));
    }
}

#[test]
fn one_cause_names_every_requirement_that_it_stopped() {
    let undecided = |id| sample::case(id, id, Verdict::Inconclusive, "No notebook could be made.");
    let report = sample::report(["NC-04", "NC-09", "NC-25", "NC-27"].map(undecided).into());
    for output in [shown(&report), file(&report, "summary.md"), file(&report, "report.html")] {
        assert!(output.contains("NC-04, NC-09, NC-25 and 1 more could not be judged"), "{output}");
    }
}
