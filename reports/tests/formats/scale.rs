//! Rendering takes time in proportion to the report.

use std::time::{Duration, Instant};

use sealcheck_reports::{
    CaseResult, Comparison, Known, Mark, Report, Verdict, files, github, markdown, terminal,
};

use crate::sample;

/// `failures` failing cases over many requirements, and a tenth as many that are undecided, each for its own cause.
fn report(failures: usize) -> Report {
    let mut report = sample::failing();
    let id = |number: usize| format!("N{}-{:02}", char::from(b'A' + (number / 100) as u8), number % 100);
    let requirements = failures / 100;
    report.requirements = vec![report.requirements[0].clone(); requirements];
    report.requirements.iter_mut().enumerate().for_each(|(number, requirement)| requirement.id = id(number));
    let case = |number: usize| {
        let verdict = if number < failures { Verdict::Fail } else { Verdict::Inconclusive };
        CaseResult {
            family: id(number / 3 % requirements),
            transcript: vec![sample::step("client", "suite", "ok", None, Some(Mark::Wrong))],
            ..sample::case(
                &number.to_string(),
                &id(number % requirements),
                verdict,
                &format!("Cause {number}."),
            )
        }
    };
    report.cases = (0..failures + failures / 10).map(case).collect();
    report
}

/// In every format, with a baseline that excuses a third of the failures and has as many stale entries.
fn time_to_render(failures: usize) -> Duration {
    let (mut report, earlier) = (report(failures), sample::passing());
    let entries = report.cases.iter().step_by(3).flat_map(|case| {
        [case.id.clone(), format!("{}/gone", case.id)].map(|id| Known {
            case: id,
            requirement: case.requirement.clone(),
            reason: String::new(),
        })
    });
    let (entries, started) = (entries.collect(), Instant::now());
    report.apply_baseline("known.toml".into(), entries);
    let report = &report;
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
fn twenty_thousand_failures_take_about_ten_times_as_long_as_two_thousand() {
    assert!((0..3).any(|_| {
        let (small, large) = (time_to_render(2000), time_to_render(20_000));
        println!("{small:?} and {large:?}");
        large < 15 * small
    }));
}
