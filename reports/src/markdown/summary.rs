//! `summary.md`, which is also the job summary under GitHub Actions.

use super::{Document, code, prose};
use crate::overview::{Problem, Standing, tally_text};
use crate::text::{counted, one_line};
use crate::{Report, Role, Verdict};

/// Keeps the summary far below the megabyte that GitHub accepts.
const ITEMS_SHOWN: usize = 30;

/// The result, the problems and what was not judged.
pub fn summary(report: &Report) -> String {
    let mut document = Document::new();
    document.push(format!("# sealcheck: {}", report.outcome()));
    let unjudged = prose(&report.unjudged_rules().unwrap_or_default());
    document.push(format!("**{}** {}. {unjudged}", report.headline(), report.coverage()).trim_end());
    document.list(report.caveats().iter().map(|caveat| code(caveat)));
    targets(&mut document, report);
    obstacles(&mut document, report);
    if !report.stale().is_empty() {
        document.push("## Entries to remove from the baseline");
        document.list(capped(report.staleness().map(|(case, why)| format!("{} {why}", code(case)))));
    }

    let (known, open): (Vec<_>, Vec<_>) = report.problems().into_iter().partition(|problem| problem.excused);
    let (weaknesses, open): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|problem| problem.case.verdict == Verdict::Weakness);
    let (first, rest) = open.split_at(open.len().min(ITEMS_SHOWN));
    first.iter().for_each(|problem| in_full(&mut document, problem));
    in_brief(&mut document, "More problems", rest);
    in_brief(&mut document, "Known failures, excused by the baseline", &known);
    in_brief(
        &mut document,
        "Weaknesses of the protocols, which are no fault of the implementation",
        &weaknesses,
    );
    not_judged(&mut document, report);

    let [version, seed, binding] =
        [&report.version, &report.seed, &report.binding.name].map(|text| code(text));
    document.push(format!("sealcheck {version}, seed {seed}, binding {binding}."));
    document.finish()
}

fn targets(document: &mut Document, report: &Report) {
    let mut rows = vec!["| Role | Target | Cases |".to_owned(), "|---|---|---|".to_owned()];
    for target in &report.targets {
        let cases = report.cases.iter().filter(|case| Role::of_case(&case.id) == Some(target.role));
        let command = code(&target.target).replace('|', "\\|");
        rows.push(format!("| {} | {command} | {} |", target.role, tally_text(cases)));
    }
    document.push(rows.join("\n"));
    for target in &report.targets {
        document.list(capped(target.traits.iter().map(|found| format!("{}: {}", target.role, code(found)))));
    }
}

fn obstacles(document: &mut Document, report: &Report) {
    for obstacle in &report.obstacles {
        document.push(format!("## The {} could not be judged", obstacle.role));
        let optional =
            [("expected", &obstacle.expected), ("received", &obstacle.received), ("next", &obstacle.advice)];
        let optional = optional.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        let stderr = obstacle.stderr.iter().map(|line| ("stderr", line.as_str()));
        document.values([("what", obstacle.message.as_str())].into_iter().chain(optional).chain(stderr));
    }
}

fn in_full(document: &mut Document, problem: &Problem) {
    let case = problem.case;
    document.push(format!("## {}: {}", case.verdict, title(problem)));
    document.outcome(case);
    if let Some(requirement) = problem.requirement.filter(|_| case.verdict.is_breach()) {
        document.push(format!("{} ({})", prose(&requirement.text), prose(&requirement.citation())));
        document.push(format!("**Fix.** {}", prose(&requirement.fix)));
    }
    document.fenced("sh", &one_line(&case.rerun));
}

fn in_brief(document: &mut Document, heading: &str, problems: &[Problem]) {
    if !problems.is_empty() {
        document.push(format!("## {heading}"));
        document.list(capped(problems.iter().map(title)));
    }
}

fn title(problem: &Problem) -> String {
    let cases = counted(problem.cases().count(), "case");
    prose(&format!("{} ({cases})", problem.heading()))
}

fn not_judged(document: &mut Document, report: &Report) {
    let unjudged = report.unjudged();
    let skipped = report.skipped();
    let standings = Role::ALL.into_iter().flat_map(|role| report.standings(role));
    let stopped: Vec<_> = standings.filter(Standing::is_stopped).collect();
    document.push("## Not judged");
    document.push(format!("Out of reach: {}.", report.out_of_reach()));
    if !unjudged.is_empty() {
        document.push(prose(&format!("No case judged {}.", unjudged.join(", "))));
    }
    document.list(capped(
        stopped
            .iter()
            .map(|standing| prose(&format!("{}: {}", standing.requirement.id, standing.tally_text()))),
    ));
    document.list(capped(skipped.iter().map(|group| {
        let requirements = prose(&group.requirements.join(", "));
        format!("Skipped {} of {requirements}: {}", counted(group.cases, "case"), code(group.reason))
    })));
}

fn capped(items: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let rest = items.len().saturating_sub(ITEMS_SHOWN);
    items.take(ITEMS_SHOWN).chain((rest > 0).then(|| format!("and {rest} more, in report.html")))
}
