//! Sorts a run's cases into what every format tells: standings and problems.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::text::counted;
use crate::{CaseResult, Evidence, Report, Requirement, Role, RunResult, Step, Verdict};

/// How many ids a line names before it counts the rest.
const IDS_NAMED: usize = 3;

/// How one requirement fared.
pub(crate) struct Standing<'a> {
    pub requirement: &'a Requirement,
    /// The cases whose verdict is about it.
    pub cases: Vec<&'a CaseResult>,
    /// The cases that were written for it and ended in a breach of another, which says nothing about this one.
    pub stopped: Vec<&'a CaseResult>,
}

impl Standing<'_> {
    pub fn is_judged(&self) -> bool {
        self.cases.iter().any(|case| case.verdict.is_judged())
    }

    /// The most urgent verdict, where a pass outranks a skip. Absent when no case has a verdict about it.
    pub fn verdict(&self) -> Option<Verdict> {
        self.cases.iter().map(|case| case.verdict).max_by_key(|&verdict| (verdict != Verdict::Skip, verdict))
    }

    /// Whether the verdict alone would look better than what is known.
    pub fn is_stopped(&self) -> bool {
        !self.stopped.is_empty() && self.verdict().is_none_or(|verdict| verdict <= Verdict::Skip)
    }

    /// The requirements whose breach stopped cases of this one.
    pub fn stopped_by(&self) -> Vec<&str> {
        requirements_of(self.stopped.iter().copied())
    }

    /// `3 pass, 9 stopped at NC-05`.
    pub fn tally_text(&self) -> String {
        let stopped = format!("{} stopped at {}", self.stopped.len(), some_of(&self.stopped_by(), "more"));
        match (tally_text(self.cases.iter().copied()), self.stopped.is_empty()) {
            (own, true) => own,
            (own, false) if own.is_empty() => stopped,
            (own, false) => format!("{own}, {stopped}"),
        }
    }
}

fn requirements_of<'a>(cases: impl Iterator<Item = &'a CaseResult>) -> Vec<&'a str> {
    cases.map(|case| case.requirement.as_str()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// `NC-01, NC-02, NC-03 and 4 more`, where `more` is the last word.
pub(crate) fn some_of(ids: &[&str], more: &str) -> String {
    match ids.split_at_checked(IDS_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} {more}", named.join(", "), rest.len()),
        _ => ids.join(", "),
    }
}

/// Cases that tell one story: breaches of one requirement, or cases left undecided by one cause.
pub(crate) struct Problem<'a> {
    pub requirement: Option<&'a Requirement>,
    /// The case that tells it best.
    pub case: &'a CaseResult,
    pub others: Vec<&'a CaseResult>,
    /// Whether the baseline excuses every one of the cases.
    pub excused: bool,
}

impl<'a> Problem<'a> {
    pub fn title(&self) -> &'a str {
        match self.requirement {
            Some(requirement) if self.case.verdict.is_breach() => &requirement.title,
            _ => "Could not be judged",
        }
    }

    /// The ids of the requirements that it touches: one for a breach, and any number for an undecided cause.
    pub fn requirements(&self) -> Vec<&'a str> {
        requirements_of(self.cases())
    }

    /// The requirements and the title, for a heading.
    pub fn heading(&self) -> String {
        match self.requirements()[..] {
            [only] => format!("{only} {}", self.title()),
            ref several => format!("{} could not be judged", some_of(several, "more")),
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = &'a CaseResult> {
        [self.case].into_iter().chain(self.others.iter().copied())
    }
}

/// Cases that were skipped for one reason.
#[derive(Serialize)]
pub(crate) struct Skipped<'a> {
    pub reason: &'a str,
    pub requirements: Vec<&'a str>,
    pub cases: usize,
}

impl Report {
    pub(crate) fn standings<'a>(&'a self, role: Role) -> Vec<Standing<'a>> {
        let mut by_requirement: HashMap<&str, (Vec<_>, Vec<_>)> = HashMap::new();
        for case in &self.cases {
            by_requirement.entry(&case.requirement).or_default().0.push(case);
            if case.family != case.requirement {
                by_requirement.entry(&case.family).or_default().1.push(case);
            }
        }
        let standing = |requirement: &'a Requirement| {
            let (cases, stopped) = by_requirement.remove(requirement.id.as_str()).unwrap_or_default();
            Standing { requirement, cases, stopped }
        };
        self.requirements.iter().filter(|requirement| requirement.role == role).map(standing).collect()
    }

    /// Every problem but the obstacles, most urgent first.
    pub(crate) fn problems(&self) -> Vec<Problem<'_>> {
        let mut groups: BTreeMap<_, Vec<&CaseResult>> = BTreeMap::new();
        for case in self.cases.iter().filter(|case| !case.blocked) {
            let story = match case.verdict {
                Verdict::Pass | Verdict::Skip => continue,
                Verdict::Inconclusive => &case.message,
                _ => &case.requirement,
            };
            groups.entry((Reverse(case.verdict), Role::of_case(&case.id), story)).or_default().push(case);
        }
        let mut problems: Vec<_> = groups.into_values().map(|cases| self.problem(cases)).collect();
        problems.sort_by_key(|problem| problem.excused);
        problems
    }

    /// The best case is a new failure, repeatable, with the strongest evidence and the shortest transcript.
    pub(crate) fn problem<'a>(&'a self, mut cases: Vec<&'a CaseResult>) -> Problem<'a> {
        cases.sort_by_cached_key(|case| {
            let forgery = case.evidence.iter().any(|evidence| matches!(evidence, Evidence::Forgery { .. }));
            (
                (self.excuse(case).is_some(), !forgery, case.unstable),
                (
                    case.diagnosis.is_none(),
                    !case.evidence.iter().any(Evidence::shows_a_fault),
                    case.family != case.requirement,
                ),
                (
                    case.transcript.is_empty(),
                    case.transcript.iter().map(Step::bytes).sum::<usize>(),
                    &case.id,
                ),
            )
        });
        let case = cases.remove(0);
        cases.sort_by_cached_key(|case| (self.excuse(case).is_some(), &case.id));
        let excused = self.excuse(case).is_some();
        Problem { requirement: self.requirement(&case.requirement), case, others: cases, excused }
    }

    pub(crate) fn skipped(&self) -> Vec<Skipped<'_>> {
        let mut groups: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for case in self.cases.iter().filter(|case| case.verdict == Verdict::Skip && !case.blocked) {
            groups.entry(&case.message).or_default().push(&case.requirement);
        }
        let skipped = groups.into_iter().map(|(reason, mut requirements)| {
            let cases = requirements.len();
            requirements.sort_unstable();
            requirements.dedup();
            Skipped { reason, requirements, cases }
        });
        let mut skipped: Vec<_> = skipped.collect();
        skipped.sort_by(|a, b| a.requirements.cmp(&b.requirements));
        skipped
    }

    /// One sentence that says why the run has its result.
    pub(crate) fn headline(&self) -> String {
        let problems = self.problems();
        let open = |verdict| {
            problems.iter().filter(|problem| problem.case.verdict == verdict && !problem.excused).count()
        };
        let excused = self.baseline.as_ref().map_or(0, |baseline| baseline.excused.len());
        let undecided = self.cases.iter().filter(|case| case.is_undecided());
        let clauses = [
            (open(Verdict::Fail), "rule", "broken"),
            (open(Verdict::Warn), "hardening", "missing"),
            (self.stale().len(), "known failure", "to remove from the baseline"),
            (undecided.count(), "case", "could not be judged"),
            (self.unmet().len(), "required check", "not judged"),
            (excused, "known failure", "excused"),
        ];
        let mut clauses: Vec<_> = clauses
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, state)| format!("{} {state}", counted(count, noun)))
            .collect();
        if !self.cases.iter().any(|case| case.verdict.is_judged()) {
            clauses = vec!["Nothing was judged".to_owned()];
        } else if self.result == RunResult::Pass && self.count(Verdict::Fail) == 0 {
            clauses.insert(0, "No rule that was judged is broken".to_owned());
        }
        if !self.complete {
            clauses
                .push(if clauses.is_empty() { "The run ended early" } else { "the run ended early" }.into());
        }
        if clauses.is_empty() {
            clauses.push("A target could not be judged".to_owned());
        }
        clauses.join("; ") + "."
    }
}

/// How many of `cases` have each verdict that occurs, most urgent first.
pub(crate) fn tally<'a>(cases: impl IntoIterator<Item = &'a CaseResult>) -> Vec<(Verdict, usize)> {
    let mut counts = BTreeMap::new();
    for case in cases {
        *counts.entry(case.verdict).or_default() += 1;
    }
    counts.into_iter().rev().collect()
}

/// `2 fail, 40 pass`.
pub(crate) fn tally_text<'a>(cases: impl IntoIterator<Item = &'a CaseResult>) -> String {
    let counts: Vec<_> = tally(cases).iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    counts.join(", ")
}
