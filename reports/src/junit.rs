//! `junit.xml`. Only a `pass` is shown as a success, and only what fails the run as a failure.

use std::time::Duration;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::files::SIGNATURE;
use crate::terminal::plain_case;
use crate::text::one_line;
use crate::{CaseResult, Report, Role, RunResult, TargetUsed, Verdict};

pub fn render(report: &Report) -> String {
    let mut junit = quick_junit::Report::new("sealcheck");
    junit.set_time(Duration::from_millis(report.milliseconds));
    let caveats: Vec<_> = report.caveats().into_iter().chain(report.unjudged_rules()).collect();
    junit.add_test_suites(report.targets.iter().map(|target| suite(report, target, &caveats)));
    junit.add_test_suites(whole_run(report));
    let xml = junit.to_string().expect("writing XML to memory cannot fail");
    xml.replacen("?>", &format!("?>\n{SIGNATURE}"), 1)
}

fn suite(report: &Report, target: &TargetUsed, caveats: &[String]) -> TestSuite {
    let mut suite = TestSuite::new(target.role.name());
    let settings = [("target", &target.target), ("seed", &report.seed), ("binding", &report.binding.name)];
    for (name, value) in settings {
        suite.add_property((name, one_line(value).as_str()));
    }
    for found in &target.traits {
        suite.add_property(("trait", one_line(found).as_str()));
    }
    for caveat in caveats {
        suite.add_property(("caveat", one_line(caveat).as_str()));
    }
    suite.add_property(("out of reach", report.out_of_reach().as_str()));
    let cases = report.cases.iter().filter(|case| Role::of_case(&case.id) == Some(target.role));
    suite.add_test_cases(cases.map(|case| {
        let mut test = TestCase::new(one_line(&case.id), status(report, case));
        // The family, unlike the requirement, is the same in every run, so CI systems can follow a case.
        test.set_classname(format!("{}.{}", target.role, one_line(&case.family)));
        test.set_time(Duration::from_millis(case.milliseconds));
        test
    }));
    suite
}

fn status(report: &Report, case: &CaseResult) -> TestCaseStatus {
    let (mut status, kind) = match case.verdict {
        Verdict::Pass => return TestCaseStatus::success(),
        verdict if report.is_failure(verdict) && report.excuse(case).is_none() => {
            (TestCaseStatus::non_success(NonSuccessKind::Failure), verdict.name())
        }
        _ if case.is_undecided() => {
            (TestCaseStatus::non_success(NonSuccessKind::Error), Verdict::Inconclusive.name())
        }
        _ if report.excuse(case).is_some() => (TestCaseStatus::skipped(), "known"),
        verdict => (TestCaseStatus::skipped(), verdict.name()),
    };
    status.set_type(kind).set_message(one_line(&format!("{kind} {}: {}", case.requirement, case.message)));
    if case.verdict != Verdict::Skip {
        status.set_description(plain_case(report, case));
    }
    status
}

/// What decides the result though no case shows it. Without this, a red run could look green.
fn whole_run(report: &Report) -> Option<TestSuite> {
    let mut suite = TestSuite::new("run");
    let mut add = |name: &str, kind, message: &str| {
        let mut status = TestCaseStatus::non_success(kind);
        status.set_message(one_line(message));
        let mut test = TestCase::new(one_line(name), status);
        test.set_classname("run");
        suite.add_test_case(test);
    };
    for (case, why) in report.staleness() {
        let message = format!("{case} {why}; remove it from the baseline");
        add(&format!("stale baseline entry {case}"), NonSuccessKind::Failure, &message);
    }
    let unexplained =
        report.result == RunResult::Inconclusive && !report.cases.iter().any(CaseResult::is_undecided);
    if unexplained || !report.complete {
        add("reached a verdict on every case", NonSuccessKind::Error, &report.headline());
    }
    (suite.tests > 0).then_some(suite)
}
