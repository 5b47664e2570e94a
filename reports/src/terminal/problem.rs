//! Tells one problem so that the next step is plain.

use super::page::{BOLD, DIM, PLAIN, Page, colour};
use crate::overview::Problem;
use crate::story::Story;
use crate::text::{counted, shorten};
use crate::{CaseResult, Mark, Obstacle, Report, Verdict};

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
    steps(page, case);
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

/// For the tail of a long list.
pub fn in_brief(page: &mut Page, problem: &Problem) {
    heading(page, problem);
    page.prose("What", &problem.case.message);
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
    let title = format!(" {}", problem.heading());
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

fn steps(page: &mut Page, case: &CaseResult) {
    let story = Story::of(case, STEPS_SHOWN);
    let mut label = "Steps";
    for line in &story.lines {
        let style = match line.mark {
            Some(Mark::Attack) => colour(Verdict::Warn),
            Some(Mark::Wrong) => colour(Verdict::Fail),
            None => PLAIN,
        };
        page.beside(std::mem::take(&mut label), style, &line.heading());
        line.detail_lines().iter().filter(|_| line.key).for_each(|detail| page.beside("", DIM, detail));
    }
    story.share().iter().for_each(|share| page.beside("", DIM, &format!("    ({share})")));
}

fn others(page: &mut Page, report: &Report, cases: &[&CaseResult]) {
    let named = cases.iter().take(OTHERS_SHOWN).map(|case| match report.excuse(case) {
        Some(_) => format!("{} (known)", case.id),
        None => case.id.clone(),
    });
    let rest = cases.len().saturating_sub(OTHERS_SHOWN);
    page.labelled("Also in", named.chain((rest > 0).then(|| format!("and {}", counted(rest, "more case")))));
}
