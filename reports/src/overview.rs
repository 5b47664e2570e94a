//! Sorts a run's cases into what every format tells: standings, problems, and the limits of the verdict.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::text::counted;
use crate::{CaseResult, Evidence, Report, Requirement, Role, RunResult, Step, Verdict};

/// How one requirement fared.
pub(crate) struct Standing<'a> {
    pub requirement: &'a Requirement,
    pub cases: Vec<&'a CaseResult>,
    /// The most urgent verdict, where a pass outranks a skip. Absent when no case ran.
    pub verdict: Option<Verdict>,
}

impl Standing<'_> {
    pub fn is_judged(&self) -> bool {
        self.cases.iter().any(|case| case.verdict.is_judged())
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
        let standing = |requirement: &'a Requirement| {
            let cases: Vec<_> = self.cases.iter().filter(|case| case.requirement == requirement.id).collect();
            let verdicts = cases.iter().map(|case| case.verdict);
            let verdict = verdicts.max_by_key(|&verdict| (verdict != Verdict::Skip, verdict));
            Standing { requirement, cases, verdict }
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
        cases.sort_by_key(|case| {
            let forgery = case.evidence.iter().any(|evidence| matches!(evidence, Evidence::Forgery { .. }));
            (
                (self.excuse(case).is_some(), !forgery, case.unstable),
                (case.diagnosis.is_none(), case.evidence.is_empty(), case.family != case.requirement),
                (
                    case.transcript.is_empty(),
                    case.transcript.iter().map(Step::bytes).sum::<usize>(),
                    &case.id,
                ),
            )
        });
        let case = cases.remove(0);
        cases.sort_by_key(|case| (self.excuse(case).is_some(), &case.id));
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
        let clauses = [
            (open(Verdict::Fail), "rule", "broken"),
            (open(Verdict::Warn), "hardening", "missing"),
            (self.stale().len(), "known failure", "to remove from the baseline"),
            (self.count(Verdict::Inconclusive), "case", "could not be judged"),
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

    /// The ids of the requirements that no case judged.
    pub(crate) fn unjudged(&self) -> Vec<&str> {
        let standings = Role::ALL.into_iter().flat_map(|role| self.standings(role));
        standings
            .filter(|standing| !standing.is_judged())
            .map(|standing| standing.requirement.id.as_str())
            .collect()
    }

    /// How much was judged.
    pub(crate) fn coverage(&self) -> String {
        let judged = self.requirements.len() - self.unjudged().len();
        let requirements = counted(self.requirements.len(), "requirement");
        format!("Judged {judged} of {requirements} in {}", counted(self.cases.len(), "case"))
    }

    /// What keeps the result from being a claim of conformance.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if !self.complete {
            caveats.push("This run is incomplete: some of the selected cases did not run.".to_owned());
        }
        if self.selection.is_partial() {
            let mut flags: Vec<_> = self.selection.only.iter().map(|glob| format!("--only {glob}")).collect();
            if flags.len() > 4 {
                flags = vec![format!("--only, {} times", flags.len())];
            }
            flags.extend(self.selection.quick.then(|| "--quick".to_owned()));
            flags
                .extend(self.selection.shard.map(|shard| format!("--shard {}/{}", shard.index, shard.count)));
            caveats
                .push(format!("This run is partial ({}), so it does not show conformance.", flags.join(" ")));
        }
        for target in &self.targets {
            caveats.extend(target.dialect.as_ref().map(|dialect| {
                let role = target.role;
                format!("The {role} speaks the dialect \"{dialect}\". This report claims no version 1 conformance for it.")
            }));
        }
        caveats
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
