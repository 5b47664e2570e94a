//! What the templates are given.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::chains::Chains;
use super::diagram::Diagram;
use super::finding::Embedded;
use crate::overview::{self, Skipped, Standing, tally};
use crate::story::Story;
use crate::{CaseResult, Evidence, Finding, Known, Obstacle, Report, Requirement, Role, TargetUsed, Verdict};

const STEPS_OF_A_PROBLEM: usize = 18;
const STEPS_OF_A_CASE: usize = 10;
/// These keep the page quick to make and to open, however much went wrong. A case past them has its story as text,
/// and an undecided cause past them is only in the list of requirements.
const CASES_DRAWN: usize = 100;
const CAUSES_SHOWN: usize = 50;

#[derive(Serialize)]
pub struct Run<'a> {
    version: &'a str,
    seed: &'a str,
    binding: &'a str,
    seconds: String,
    result: Verdict,
    outcome: &'static str,
    headline: String,
    coverage: String,
    caveats: Vec<String>,
    tally: Vec<(Verdict, usize)>,
    /// The columns of the matrix, most urgent first.
    verdicts: Vec<Verdict>,
    unjudged: Vec<&'a str>,
    unjudged_rules: Option<String>,
    out_of_reach: String,
    untested_roles: Vec<Role>,
    skipped: Vec<Skipped<'a>>,
    obstacles: &'a [Obstacle],
    stale: Vec<(&'a str, &'static str)>,
    problems: Vec<Problem<'a>>,
    causes_left_out: usize,
    targets: Vec<Target<'a>>,
}

#[derive(Serialize)]
struct Problem<'a> {
    anchor: String,
    heading: String,
    /// Whether it is the implementer's to fix now.
    urgent: bool,
    /// Absent when the case was not judged, since nothing is then said against the requirement.
    requirement: Option<Cited<'a>>,
    /// Every requirement that the problem touches.
    requirements: Vec<&'a str>,
    finding: Option<Embedded>,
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
    has_problem: bool,
    counts: Vec<(Verdict, usize)>,
    cases: Vec<Case<'a>>,
    is_stopped: bool,
    /// The ids of its cases that ended in a breach of another requirement, and of those requirements.
    stopped: Vec<&'a str>,
    stopped_by: Vec<String>,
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
    id: &'a str,
    verdict: Verdict,
    message: &'a str,
    about: &'a str,
    rerun: &'a str,
    delivered: Option<bool>,
    unjudged: bool,
    expected: Option<&'a str>,
    received: Option<&'a str>,
    diagnosis: Option<&'a str>,
    stderr: &'a [String],
    excuse: Option<&'a Known>,
    diagram: Option<Diagram<'a>>,
    /// The story as plain text, where it is not drawn.
    steps: String,
    exhibits: Vec<Exhibit<'a>>,
}

#[derive(Serialize)]
struct Exhibit<'a> {
    claim: String,
    shows_a_fault: bool,
    values: Vec<(String, String)>,
    chains: Option<Chains<'a>>,
}

impl<'a> Run<'a> {
    pub fn of(report: &'a Report) -> Self {
        let findings = report.findings();
        let findings: HashMap<_, _> = findings.iter().map(|it| (it.case.id.as_str(), it)).collect();
        let problematic =
            report.cases.iter().filter(|case| case.verdict > Verdict::Skip && !case.transcript.is_empty());
        let drawn: HashSet<_> = problematic.take(CASES_DRAWN).map(|case| case.id.as_str()).collect();
        let target = |used: &'a TargetUsed| Target {
            used,
            rows: report
                .standings(used.role)
                .into_iter()
                .map(|standing| Row::of(report, standing, &drawn))
                .collect(),
        };
        let (mut problems, mut causes) = (report.problems(), 0);
        problems.retain(|problem| {
            causes += usize::from(!problem.case.verdict.is_breach());
            problem.case.verdict.is_breach() || causes <= CAUSES_SHOWN
        });
        let problem = |(index, problem): (usize, &overview::Problem<'a>)| {
            Problem::of(report, index, problem, findings.get(problem.case.id.as_str()).copied())
        };
        Self {
            version: &report.version,
            seed: &report.seed,
            binding: &report.binding.name,
            seconds: format!("{:.1}", report.milliseconds as f64 / 1000.0),
            result: report.result.verdict(),
            outcome: report.outcome(),
            headline: report.headline(),
            coverage: report.coverage(),
            caveats: report.caveats(),
            tally: tally(&report.cases),
            verdicts: Verdict::ALL.into_iter().rev().collect(),
            unjudged: report.unjudged(),
            unjudged_rules: report.unjudged_rules(),
            out_of_reach: report.out_of_reach(),
            untested_roles: Role::ALL.into_iter().filter(|&role| report.target(role).is_none()).collect(),
            skipped: report.skipped(),
            obstacles: &report.obstacles,
            stale: report.staleness().collect(),
            problems: problems.iter().enumerate().map(problem).collect(),
            causes_left_out: causes.saturating_sub(CAUSES_SHOWN),
            targets: report.targets.iter().map(target).collect(),
        }
    }
}

impl<'a> Problem<'a> {
    fn of(
        report: &'a Report,
        index: usize,
        problem: &overview::Problem<'a>,
        finding: Option<&Finding>,
    ) -> Self {
        let case = problem.case;
        let requirement = problem.requirement.filter(|_| case.verdict.is_breach());
        Self {
            anchor: requirement
                .map_or(format!("problem-{}", index + 1), |broken| format!("problem-{}", broken.id)),
            heading: problem.heading(),
            urgent: !problem.excused && case.verdict != Verdict::Weakness,
            requirement: requirement.map(Cited::of),
            requirements: problem.requirements(),
            finding: finding.map(Embedded::of),
            case: Case {
                diagram: Diagram::of(Story::of(case, STEPS_OF_A_PROBLEM)),
                exhibits: case.evidence.iter().map(Exhibit::of).collect(),
                ..Case::bare(report, case)
            },
            others: problem.others.iter().map(|case| case.id.as_str()).collect(),
        }
    }
}

impl<'a> Row<'a> {
    fn of(report: &'a Report, mut standing: Standing<'a>, drawn: &HashSet<&str>) -> Self {
        standing.cases.sort_by_key(|case| (Reverse(case.verdict), &case.id));
        let cases = &standing.cases;
        let count = |verdict| (verdict, cases.iter().filter(|case| case.verdict == verdict).count());
        let case = |&case: &&'a CaseResult| match drawn.contains(case.id.as_str()) {
            true => Case::drawn(report, case),
            false => Case::told(report, case),
        };
        Self {
            requirement: Cited::of(standing.requirement),
            verdict: standing.verdict(),
            has_problem: cases.iter().any(|case| case.verdict.is_breach() && !case.blocked),
            counts: Verdict::ALL.into_iter().rev().map(count).collect(),
            cases: cases.iter().map(case).collect(),
            is_stopped: standing.is_stopped(),
            stopped: standing.stopped.iter().map(|case| case.id.as_str()).collect(),
            stopped_by: standing.stopped_by().into_iter().map(Into::into).collect(),
        }
    }
}

impl<'a> Cited<'a> {
    fn of(requirement: &'a Requirement) -> Self {
        Self { requirement, label: requirement.level.label(), citation: requirement.citation() }
    }
}

impl<'a> Case<'a> {
    fn bare(report: &'a Report, case: &'a CaseResult) -> Self {
        Self {
            id: &case.id,
            verdict: case.verdict,
            message: &case.message,
            about: &case.about,
            rerun: &case.rerun,
            delivered: case.delivered,
            unjudged: case.unjudged,
            expected: case.expected.as_deref(),
            received: case.received.as_deref(),
            diagnosis: case.diagnosis.as_deref(),
            stderr: &case.stderr,
            excuse: report.excuse(case),
            diagram: None,
            steps: String::new(),
            exhibits: Vec::new(),
        }
    }

    /// A case with only the evidence that is a drawing. The rest is shown once, with its problem.
    fn drawn(report: &'a Report, case: &'a CaseResult) -> Self {
        let drawings = case.evidence.iter().filter(|evidence| matches!(evidence, Evidence::Chains { .. }));
        Self {
            diagram: Diagram::of(Story::of(case, STEPS_OF_A_CASE)),
            exhibits: drawings.map(Exhibit::of).collect(),
            ..Self::bare(report, case)
        }
    }

    fn told(report: &'a Report, case: &'a CaseResult) -> Self {
        let story = Story::of(case, STEPS_OF_A_CASE);
        let lines =
            story.lines.iter().flat_map(|line| [line.heading()].into_iter().chain(line.detail_lines()));
        Self { steps: lines.collect::<Vec<_>>().join("\n"), ..Self::bare(report, case) }
    }
}

impl<'a> Exhibit<'a> {
    fn of(evidence: &'a Evidence) -> Self {
        let chains = match evidence {
            Evidence::Chains { chains, checkpoint } => Chains::of(chains, *checkpoint),
            _ => None,
        };
        Self {
            claim: evidence.claim(),
            shows_a_fault: evidence.shows_a_fault(),
            values: evidence.values(),
            chains,
        }
    }
}
