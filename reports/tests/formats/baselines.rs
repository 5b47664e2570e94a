use sealcheck_reports::Verdict::{Fail, Inconclusive, Pass, Skip, Warn};
use sealcheck_reports::{Baseline, CaseResult, Known, Report, RunResult, Shard, Verdict};

use crate::sample::{self, known};

fn stable(name: &str, requirement: &str, verdict: Verdict) -> CaseResult {
    sample::case(name, requirement, verdict, "")
}

fn racing(name: &str, requirement: &str, verdict: Verdict) -> CaseResult {
    CaseResult { unstable: true, ..stable(name, requirement, verdict) }
}

/// The result of `report` under a baseline that lists the case `a` for NC-04.
fn gated(mut report: Report) -> RunResult {
    report.apply_baseline("known.toml".into(), vec![known("a", "NC-04", "")]);
    report.result
}

fn result(cases: impl Into<Vec<CaseResult>>) -> RunResult {
    gated(sample::report(cases.into()))
}

#[test]
fn only_the_listed_case_and_requirement_are_excused() {
    assert_eq!(result([stable("a", "NC-04", Fail)]), RunResult::Pass);
    assert_eq!(result([stable("a", "NC-09", Fail)]), RunResult::Fail);
    assert_eq!(result([stable("a", "NC-04", Fail), stable("b", "NC-04", Fail)]), RunResult::Fail);
    assert_eq!(
        result([stable("a", "NC-04", Fail), stable("b", "NC-04", Inconclusive)]),
        RunResult::Inconclusive
    );
}

#[test]
fn a_listed_case_is_stale_once_it_passes_or_is_gone() {
    assert_eq!(result([stable("a", "NC-04", Pass)]), RunResult::Fail);
    assert_eq!(result([stable("b", "NC-04", Pass)]), RunResult::Fail);
    assert_eq!(result([stable("a", "NC-04", Skip), stable("b", "NC-04", Pass)]), RunResult::Pass);
}

#[test]
fn a_racing_case_is_excused_by_its_requirement_and_is_never_stale() {
    assert_eq!(result([stable("a", "NC-04", Fail), racing("b", "NC-04", Fail)]), RunResult::Pass);
    assert_eq!(result([stable("a", "NC-04", Fail), racing("b", "NC-09", Fail)]), RunResult::Fail);
    assert_eq!(result([racing("a", "NC-04", Pass)]), RunResult::Pass);
}

#[test]
fn a_case_that_was_left_out_is_not_stale() {
    let narrowings: [fn(&mut Report); 5] = [
        |report| report.selection.only = vec!["*/b".into()],
        |report| report.selection.quick = true,
        |report| report.selection.shard = Some(Shard { index: 1, count: 2 }),
        |report| report.complete = false,
        |report| report.targets.clear(),
    ];
    for narrow in narrowings {
        let mut report = sample::report(vec![stable("b", "NC-04", Pass)]);
        narrow(&mut report);
        assert_ne!(gated(report), RunResult::Fail);
    }
}

#[test]
fn a_missing_hardening_is_recorded_only_where_it_fails_the_run() {
    let mut report = sample::report(vec![stable("a", "NC-25", Warn)]);
    assert_eq!(Baseline::default().updated(&report).known, []);
    report.strict = true;
    report.apply_baseline("known.toml".into(), Baseline::default().updated(&report).known);
    assert_eq!(report.result, RunResult::Pass);
}

#[test]
fn writing_again_keeps_reasons_and_what_was_not_judged() {
    let entry = |name| -> Known { known(name, "NC-04", "Planned.") };
    let mut earlier = Baseline::default();
    earlier.known = ["failing", "fixed", "left-out", "undecided"].map(entry).into();
    let cases = [("failing", Fail), ("fixed", Pass), ("new", Fail), ("undecided", Inconclusive)];
    let mut report = sample::report(cases.map(|(name, verdict)| stable(name, "NC-04", verdict)).into());
    report.selection.quick = true;
    let expected = [entry("failing"), entry("left-out"), known("new", "NC-04", ""), entry("undecided")];
    assert_eq!(earlier.updated(&report).known, expected);
}
