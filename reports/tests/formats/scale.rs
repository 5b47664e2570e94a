//! Rendering takes time in proportion to the report.

use std::time::{Duration, Instant};

use sealcheck_reports::{CaseResult, Comparison, Report, Verdict, files, github, markdown, terminal};

use crate::sample;

/// Half of the cases fail, spread over many requirements. Each of the rest is undecided for a cause of its own.
fn report(cases: usize) -> Report {
    let mut report = sample::failing();
    let (requirement, failure) = (report.requirements[0].clone(), report.cases[0].clone());
    let id = |number: usize| format!("N{}-{:02}", char::from(b'A' + (number / 100) as u8), number % 100);
    let requirements = cases / 20;
    report.requirements = vec![requirement; requirements];
    report.requirements.iter_mut().enumerate().for_each(|(number, requirement)| requirement.id = id(number));
    let case = |number: usize| CaseResult {
        id: format!("{}/{number}", failure.id),
        verdict: [Verdict::Fail, Verdict::Inconclusive][number % 2],
        requirement: id(number / 2 % requirements),
        family: id(number / 3 % requirements),
        message: format!("Cause {number}."),
        ..failure.clone()
    };
    report.cases = (0..cases).map(case).collect();
    report
}

fn time_to_render(report: &Report) -> Duration {
    let (started, earlier) = (Instant::now(), sample::passing());
    let comparison = Comparison::of(&earlier, report);
    let printed = [
        terminal::render(report),
        github::annotations(report),
        terminal::comparison(&comparison),
        markdown::comparison(&comparison),
    ];
    assert!(
        files::render(report).into_iter().map(|(_, file)| file).chain(printed).all(|text| !text.is_empty())
    );
    started.elapsed()
}

/// Quadratic work would take 100 times as long. A busy machine can spoil one measurement, but hardly three.
#[test]
fn ten_times_the_cases_take_about_ten_times_as_long() {
    let (small, large) = (report(600), report(6000));
    assert!((0..3).any(|_| time_to_render(&large) < 20 * time_to_render(&small)));
}
