//! The report for a terminal. It holds ANSI styles, so print it through `anstream`.
//!
//! A terminal is read from the bottom, so the most urgent problems come last.

mod comparison;
mod finding;
mod page;
mod problem;

pub use comparison::comparison;
pub use finding::{replay, verification};
use page::{BOLD, DIM, PLAIN, Page, colour};

use crate::overview::{Problem, Standing, tally_text};
use crate::text::counted;
use crate::{CaseResult, Level, Obstacle, Report, Requirement, Role, TargetUsed, Verdict};

/// Undecided cases past this many causes are told in brief.
const CAUSES_IN_FULL: usize = 3;

/// The whole report of a run.
pub fn render(report: &Report) -> String {
    let mut page = Page::default();
    let run = format!(" {}, seed {}, binding {}", report.version, report.seed, report.binding.name);
    page.line(&[(BOLD, "sealcheck"), (PLAIN, &run)]);
    for target in &report.targets {
        standings(&mut page, report, target);
    }
    skipped(&mut page, report);
    page.blank();
    page.paragraph(0, DIM, &format!("Out of reach: {}.", report.out_of_reach()));
    let (known, open): (Vec<_>, Vec<_>) = report.problems().into_iter().partition(|problem| problem.excused);
    weaknesses(&mut page, &open);
    excused(&mut page, report, &known);
    problems(&mut page, report, &open);
    for obstacle in &report.obstacles {
        page.blank();
        problem::obstacle(&mut page, obstacle);
    }
    stale(&mut page, report);
    conclusion(&mut page, report);
    page.finish()
}

/// One wiring mistake, with its cause and what to try.
pub fn obstacle(obstacle: &Obstacle) -> String {
    let mut page = Page::default();
    problem::obstacle(&mut page, obstacle);
    page.finish()
}

/// One case told in full with no styles, for formats that embed plain text.
pub(crate) fn plain_case(report: &Report, case: &CaseResult) -> String {
    let mut page = Page::unstyled();
    let obstacle = report.obstacles.iter().find(|obstacle| Role::of_case(&case.id) == Some(obstacle.role));
    match obstacle.filter(|_| case.blocked) {
        Some(obstacle) => problem::obstacle(&mut page, obstacle),
        None => problem::in_full(&mut page, report, &report.problem(vec![case])),
    }
    page.finish().trim_start().to_owned()
}

/// Everything that the suite says about a requirement.
pub fn explain(requirement: &Requirement) -> String {
    let mut page = Page::default();
    page.line(&[(BOLD, &format!("{} {}", requirement.id, requirement.title))]);
    page.blank();
    page.paragraph(2, PLAIN, &requirement.text);
    page.blank();
    page.prose("Role", requirement.role.name());
    let consequence = match requirement.level {
        Level::Rule => "rule: a breach is `fail`",
        Level::Hardening => "hardening: its absence is `warn`, which fails a run only with --strict",
        Level::Weakness => "weakness of the protocol: the attack works although every published rule is kept",
    };
    page.prose("Level", consequence);
    page.prose("Source", &requirement.citation());
    requirement.claim.iter().for_each(|claim| page.prose("It says", claim));
    page.prose("Needs", &requirement.needs);
    page.prose("Harm", &requirement.impact);
    requirement.defence.iter().for_each(|defence| page.prose("Defence", defence));
    page.prose("Fix", &requirement.fix);
    requirement.caveat.iter().for_each(|caveat| page.prose("Caveat", caveat));
    requirement.readings.iter().for_each(|reading| page.prose("Reading", reading));
    page.finish()
}

fn standings(page: &mut Page, report: &Report, target: &TargetUsed) {
    page.blank();
    let name = target.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    page.line(&[(BOLD, target.role.name()), (PLAIN, &format!("  {}{name}", target.target))]);
    target.traits.iter().for_each(|found| page.paragraph(2, DIM, found));

    let ran =
        |standing: &Standing| !standing.stopped.is_empty() || standing.cases.iter().any(|case| !case.blocked);
    let (shown, absent): (Vec<_>, Vec<_>) = report.standings(target.role).into_iter().partition(ran);
    let title_width =
        shown.iter().map(|row| row.requirement.title.chars().count()).max().unwrap_or(0).min(70);
    let label = |standing: &Standing| match standing.verdict() {
        Some(verdict) if !standing.is_stopped() => (colour(verdict), verdict.name()),
        _ => (colour(Verdict::Inconclusive), "stopped"),
    };
    let label_width = shown.iter().map(|standing| label(standing).1.len()).max().unwrap_or(0);
    for standing in &shown {
        let ((style, label), Requirement { id, title, .. }) = (label(standing), standing.requirement);
        page.line(&[
            (style, &format!("  {label:<label_width$}")),
            (PLAIN, &format!("  {id}  {title:<title_width$}  ")),
            (DIM, &standing.tally_text()),
        ]);
    }

    let blocked =
        report.cases.iter().filter(|case| case.blocked && Role::of_case(&case.id) == Some(target.role));
    match (blocked.count(), absent.len()) {
        (0, 0) => {}
        (0, _) if report.selection.is_partial() => {
            page.paragraph(2, DIM, &format!("Not run: {}", counted(absent.len(), "other requirement")));
        }
        (0, _) => {
            let ids: Vec<_> = absent.iter().map(|standing| standing.requirement.id.as_str()).collect();
            page.paragraph(2, DIM, &format!("Not judged: {}", ids.join(", ")));
        }
        (cases, _) => {
            let text = format!("{} could not run; the cause is below.", counted(cases, "case"));
            page.paragraph(2, colour(Verdict::Inconclusive), &text);
        }
    }
}

fn skipped(page: &mut Page, report: &Report) {
    let groups = report.skipped();
    if !groups.is_empty() {
        page.heading("Skipped, so not judged");
    }
    for group in groups {
        page.paragraph(
            2,
            DIM,
            &format!("{} of {}", counted(group.cases, "case"), group.requirements.join(", ")),
        );
        page.paragraph(4, PLAIN, group.reason);
    }
}

fn excused(page: &mut Page, report: &Report, problems: &[Problem]) {
    if !problems.is_empty() {
        page.heading("Known failures, excused by the baseline");
    }
    for problem in problems {
        let cases = counted(problem.cases().count(), "case");
        page.paragraph(2, PLAIN, &format!("{} ({cases})", problem.heading()));
        let mut reasons = problem.cases().filter_map(|case| report.excuse(case)).map(|entry| &entry.reason);
        if let Some(reason) = reasons.find(|reason| !reason.is_empty()) {
            page.paragraph(4, DIM, reason);
        }
    }
}

fn weaknesses(page: &mut Page, problems: &[Problem]) {
    let mut weaknesses =
        problems.iter().filter(|problem| problem.case.verdict == Verdict::Weakness).peekable();
    if weaknesses.peek().is_some() {
        page.heading(
            "Weaknesses of the protocols, and no fault of the implementation (`sealcheck explain ID`)",
        );
    }
    for problem in weaknesses {
        let id = format!("  {}", problem.case.requirement);
        page.line(&[(colour(Verdict::Weakness), &id), (PLAIN, &format!("  {}", problem.title()))]);
    }
}

fn problems(page: &mut Page, report: &Report, problems: &[Problem]) {
    for verdict in [Verdict::Warn, Verdict::Inconclusive, Verdict::Fail] {
        for (index, problem) in problems.iter().filter(|problem| problem.case.verdict == verdict).enumerate()
        {
            match verdict {
                Verdict::Inconclusive if index >= CAUSES_IN_FULL => problem::in_brief(page, problem),
                _ => problem::in_full(page, report, problem),
            }
        }
    }
}

fn stale(page: &mut Page, report: &Report) {
    let Some(baseline) = report.baseline.as_ref().filter(|baseline| !baseline.stale.is_empty()) else {
        return;
    };
    page.blank();
    page.line(&[
        (colour(Verdict::Fail), "STALE"),
        (BOLD, &format!(" The baseline {} is out of date", baseline.name)),
    ]);
    page.labelled("Entries", report.staleness().map(|(case, why)| format!("{case} {why}")));
    page.prose("Next", "Remove these entries, or run again with --write-baseline, which keeps your reasons.");
}

fn conclusion(page: &mut Page, report: &Report) {
    page.blank();
    for caveat in report.caveats() {
        page.paragraph(0, BOLD, &caveat);
    }
    let counts =
        if report.cases.is_empty() { String::new() } else { format!(": {}", tally_text(&report.cases)) };
    let seconds = report.milliseconds as f64 / 1000.0;
    page.line(&[(PLAIN, &format!("{}{counts} ({seconds:.1} s, seed {})", report.coverage(), report.seed))]);
    let headline = format!(" {} {}", report.headline(), report.unjudged_rules().unwrap_or_default());
    page.line(&[
        (colour(report.result.verdict()).bold(), &report.outcome().to_uppercase()),
        (BOLD, headline.trim_end()),
    ]);
}
