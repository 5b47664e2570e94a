//! What the templates are given.

use serde::Serialize;

use super::chains::Chains;
use super::diagram::Diagram;
use crate::overview::{self, Skipped, Standing, tally};
use crate::{CaseResult, Evidence, Known, Obstacle, Report, Requirement, Role, TargetUsed, Verdict};

const STEPS_OF_A_PROBLEM: usize = 30;
const STEPS_OF_A_CASE: usize = 10;

#[derive(Serialize)]
pub struct Run<'a> {
    version: &'a str,
    seed: &'a str,
    binding: &'a str,
    seconds: String,
    result: Verdict,
    headline: String,
    coverage: String,
    caveats: Vec<String>,
    tally: Vec<(Verdict, usize)>,
    /// The columns of the matrix, most urgent first.
    verdicts: Vec<Verdict>,
    unjudged: Vec<&'a str>,
    untested_roles: Vec<Role>,
    skipped: Vec<Skipped<'a>>,
    obstacles: &'a [Obstacle],
    stale: Vec<(&'a str, &'static str)>,
    problems: Vec<Problem<'a>>,
    targets: Vec<Target<'a>>,
}

#[derive(Serialize)]
struct Problem<'a> {
    anchor: String,
    title: &'a str,
    /// Whether it is the implementer's to fix now.
    urgent: bool,
    /// Absent when the case was not judged, since nothing is then said against the requirement.
    requirement: Option<Cited<'a>>,
    case: Case<'a>,
    others: Vec<&'a str>,
}

#[derive(Serialize)]
struct Target<'a> {
    used: &'a TargetUsed,
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    requirement: Cited<'a>,
    verdict: Option<Verdict>,
    counts: Vec<(Verdict, usize)>,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct Cited<'a> {
    #[serde(flatten)]
    requirement: &'a Requirement,
    label: &'static str,
    citation: String,
}

#[derive(Serialize)]
struct Case<'a> {
    result: &'a CaseResult,
    excuse: Option<&'a Known>,
    diagram: Option<Diagram<'a>>,
    exhibits: Vec<Exhibit<'a>>,
}

#[derive(Serialize)]
struct Exhibit<'a> {
    claim: String,
    values: Vec<(String, String)>,
    chains: Option<Chains<'a>>,
}

impl<'a> Run<'a> {
    pub fn of(report: &'a Report) -> Self {
        let target = |used: &'a TargetUsed| Target {
            used,
            rows: report.standings(used.role).into_iter().map(|standing| Row::of(report, standing)).collect(),
        };
        let problems = report.problems().into_iter().enumerate();
        Self {
            version: &report.version,
            seed: &report.seed,
            binding: &report.binding.name,
            seconds: format!("{:.1}", report.milliseconds as f64 / 1000.0),
            result: report.result.verdict(),
            headline: report.headline(),
            coverage: report.coverage(),
            caveats: report.caveats(),
            tally: tally(&report.cases),
            verdicts: Verdict::ALL.into_iter().rev().collect(),
            unjudged: report.unjudged(),
            untested_roles: Role::ALL.into_iter().filter(|&role| report.target(role).is_none()).collect(),
            skipped: report.skipped(),
            obstacles: &report.obstacles,
            stale: report
                .stale()
                .iter()
                .map(|entry| (entry.case.as_str(), report.staleness(entry)))
                .collect(),
            problems: problems.map(|(index, problem)| Problem::of(report, index, &problem)).collect(),
            targets: report.targets.iter().map(target).collect(),
        }
    }
}

impl<'a> Problem<'a> {
    fn of(report: &'a Report, index: usize, problem: &overview::Problem<'a>) -> Self {
        let requirement = problem.requirement.filter(|_| problem.case.verdict.is_breach());
        Self {
            anchor: requirement
                .map_or(format!("problem-{}", index + 1), |broken| format!("problem-{}", broken.id)),
            title: problem.title(),
            urgent: !problem.excused && problem.case.verdict != Verdict::Weakness,
            requirement: requirement.map(Cited::of),
            case: Case {
                exhibits: problem.case.evidence.iter().map(Exhibit::of).collect(),
                ..Case::of(report, problem.case, STEPS_OF_A_PROBLEM)
            },
            others: problem.others.iter().map(|case| case.id.as_str()).collect(),
        }
    }
}

impl<'a> Row<'a> {
    fn of(report: &'a Report, Standing { requirement, mut cases, verdict }: Standing<'a>) -> Self {
        cases.sort_by_key(|case| (std::cmp::Reverse(case.verdict), &case.id));
        let count = |verdict| (verdict, cases.iter().filter(|case| case.verdict == verdict).count());
        Self {
            requirement: Cited::of(requirement),
            verdict,
            counts: Verdict::ALL.into_iter().rev().map(count).collect(),
            cases: cases.iter().map(|case| Case::of(report, case, STEPS_OF_A_CASE)).collect(),
        }
    }
}

impl<'a> Cited<'a> {
    fn of(requirement: &'a Requirement) -> Self {
        Self { requirement, label: requirement.level.label(), citation: requirement.citation() }
    }
}

impl<'a> Case<'a> {
    /// A case with only the evidence that is drawn. The rest is shown once, with its problem.
    fn of(report: &'a Report, result: &'a CaseResult, steps: usize) -> Self {
        Self {
            result,
            excuse: report.excuse(result),
            diagram: Diagram::of(&result.transcript, steps),
            exhibits: result
                .evidence
                .iter()
                .map(Exhibit::of)
                .filter(|exhibit| exhibit.chains.is_some())
                .collect(),
        }
    }
}

impl<'a> Exhibit<'a> {
    fn of(evidence: &'a Evidence) -> Self {
        let chains = match evidence {
            Evidence::Chains { chains, checkpoint } => Chains::of(chains, *checkpoint),
            _ => None,
        };
        Self { claim: evidence.claim(), values: evidence.values(), chains }
    }
}
