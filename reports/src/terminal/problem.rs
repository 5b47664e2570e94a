//! Tells one problem so that the next step is plain.

use super::page::{BOLD, DIM, PLAIN, Page, colour};
use crate::overview::Problem;
use crate::text::{counted, shorten};
use crate::transcript::{Excerpted, excerpt};
use crate::{CaseResult, Mark, Obstacle, Report, Step, Verdict};

const STEPS_SHOWN: usize = 8;
const OTHERS_SHOWN: usize = 8;
const STDERR_CHARACTERS: usize = 400;

pub fn in_full(page: &mut Page, report: &Report, problem: &Problem) {
    let case = problem.case;
    heading(page, problem);
    page.prose("What", &case.message);
    comparison(page, &case.expected, &case.received);
    if let Some(diagnosis) = &case.diagnosis {
        page.prose(if case.verdict.is_breach() { "Diagnosis" } else { "Next" }, diagnosis);
    }
    steps(page, &case.transcript);
    stderr(page, &case.stderr);
    if let Some(requirement) = problem.requirement.filter(|_| case.verdict.is_breach()) {
        page.prose(requirement.level.label(), &requirement.text);
        page.prose("Source", &requirement.citation());
        page.prose("Harm", &requirement.impact);
        page.prose("Fix", &requirement.fix);
    }
    others(page, report, &problem.others);
    page.labelled("Run again", [&case.rerun]);
}

/// For what the implementer cannot fix, or for the tail of a long list.
pub fn in_brief(page: &mut Page, problem: &Problem) {
    heading(page, problem);
    page.prose("What", &problem.case.message);
    if let Some(requirement) = problem.requirement.filter(|_| problem.case.verdict.is_breach()) {
        page.prose("Needs", &requirement.needs);
        page.prose("Source", &requirement.citation());
    }
    page.labelled("Run again", [&problem.case.rerun]);
}

pub fn obstacle(page: &mut Page, obstacle: &Obstacle) {
    let title = format!(" The {} could not be judged", obstacle.role);
    page.line(&[(colour(Verdict::Inconclusive), "INCONCLUSIVE"), (BOLD, &title)]);
    page.prose("What", &obstacle.message);
    comparison(page, &obstacle.expected, &obstacle.received);
    stderr(page, &obstacle.stderr);
    if let Some(advice) = &obstacle.advice {
        page.prose("Next", advice);
    }
}

fn heading(page: &mut Page, problem: &Problem) {
    let case = problem.case;
    page.blank();
    let title = format!(" {} {}", case.requirement, problem.title());
    page.line(&[(colour(case.verdict), &case.verdict.name().to_uppercase()), (BOLD, &title)]);
    page.labelled("Case", [&case.id]);
}

fn comparison(page: &mut Page, expected: &Option<String>, received: &Option<String>) {
    for (label, value) in [("Expected", expected), ("Received", received)] {
        if let Some(value) = value {
            page.value(label, if value.is_empty() { "(nothing)" } else { value });
        }
    }
}

fn stderr(page: &mut Page, lines: &[String]) {
    page.labelled("Stderr", lines.iter().map(|line| format!("| {}", shorten(line, STDERR_CHARACTERS))));
}

fn steps(page: &mut Page, transcript: &[Step]) {
    let mut label = "Steps";
    for line in excerpt(transcript, STEPS_SHOWN) {
        let label = std::mem::take(&mut label);
        match line {
            Excerpted::Gap(steps) => page.beside(label, DIM, &format!("    ({})", counted(steps, "step"))),
            Excerpted::Step { number, step, key } => {
                let style = match step.mark {
                    Some(Mark::Attack) => colour(Verdict::Warn),
                    Some(Mark::Wrong) => colour(Verdict::Fail),
                    None => PLAIN,
                };
                page.beside(label, style, &step.line(number));
                step.detail_lines().filter(|_| key).for_each(|line| page.beside("", DIM, &line));
            }
        }
    }
}

fn others(page: &mut Page, report: &Report, cases: &[&CaseResult]) {
    let named = cases.iter().take(OTHERS_SHOWN).map(|case| match report.excuse(case) {
        Some(_) => format!("{} (known)", case.id),
        None => case.id.clone(),
    });
    let rest = cases.len().saturating_sub(OTHERS_SHOWN);
    page.labelled("Also in", named.chain((rest > 0).then(|| format!("and {}", counted(rest, "more case")))));
}
