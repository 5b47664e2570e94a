//! What `verify` and `replay` say about a finding.

use super::page::{BOLD, PLAIN, Page, colour};
use super::problem;
use crate::text::{counted, wrap};
use crate::{Finding, Report, RunResult, Verdict, Verification};

const CLAIM_WIDTH: usize = 90;

/// What was recomputed, and what is only recorded.
pub fn verification(verification: &Verification) -> String {
    let finding = &verification.finding;
    let mut page = heading(finding);
    page.heading("Recomputed");
    let mut outcome = |claim: &str, outcome: Result<(), &str>| {
        let (label, verdict) =
            if outcome.is_ok() { ("holds", Verdict::Pass) } else { ("FALSE", Verdict::Fail) };
        let mut label = label;
        for line in wrap(claim, CLAIM_WIDTH) {
            page.line(&[
                (colour(verdict), &format!("  {:5}", std::mem::take(&mut label))),
                (PLAIN, &format!("  {line}")),
            ]);
        }
        outcome.err().into_iter().for_each(|reason| page.paragraph(9, BOLD, reason));
    };
    let digest =
        if verification.intact { Ok(()) } else { Err("The file was changed after sealcheck wrote it.") };
    outcome("The content matches its digest.", digest);
    for (evidence, &result) in finding.case.evidence.iter().zip(&verification.claims) {
        let aside = if evidence.shows_a_fault() { "" } else { " That is so in an honest run too." };
        outcome(&format!("{}{aside}", evidence.claim()), result);
    }

    page.heading("Only recorded");
    let steps = counted(finding.case.transcript.len(), "step");
    let recorded = format!(
        "The verdict, the target, the transcript ({steps}), whose keys these are, and that these bytes came from \
         that target. Nothing here can show who produced a transcript: the digest is no signature, and whoever \
         edits the file can compute it again. To see the problem for yourself, run `sealcheck replay`."
    );
    page.paragraph(2, PLAIN, &recorded);

    let proofs = finding.case.evidence.iter().filter(|evidence| evidence.shows_a_fault()).count();
    let (verdict, label, text) = match proofs {
        _ if !verification.holds() => (Verdict::Fail, "NOT VERIFIED", "Do not rely on this file.".to_owned()),
        0 => (
            Verdict::Pass,
            "INTACT",
            "Nothing that can be recomputed shows a fault, so it rests on its transcript.".to_owned(),
        ),
        _ => (
            Verdict::Pass,
            "VERIFIED",
            format!("Recomputed {} that no honest run could make.", counted(proofs, "claim")),
        ),
    };
    conclude(page, verdict, label, &text)
}

/// What became of `finding` in `report`, a new run of its cases.
pub fn replay(finding: &Finding, report: &Report) -> String {
    let mut page = heading(finding);
    page.labelled("Target", report.target(finding.requirement.role).map(|used| &used.target));
    page.labelled("Seed", [&report.seed]);
    if report.binding.sha256 != finding.binding.sha256 {
        let (now, then) = (&report.binding.name, &finding.binding.name);
        page.prose("Binding", &format!("{now}, which differs from the finding's ({then})"));
    }
    let result = finding.replayed_in(report);
    let is_relevant = |verdict: Verdict| result != RunResult::Fail || verdict.is_breach();
    for problem in report.problems().iter().filter(|problem| is_relevant(problem.case.verdict)).rev() {
        problem::in_full(&mut page, report, problem);
    }
    for obstacle in &report.obstacles {
        page.blank();
        problem::obstacle(&mut page, obstacle);
    }
    super::skipped(&mut page, report);

    let id = &finding.requirement.id;
    let cases = counted(finding.case_ids().count(), "case");
    let (label, text) = match result {
        RunResult::Fail => {
            let again = report.cases.iter().filter(|case| finding.is_shown_by(case)).count();
            ("REPRODUCED", format!("{id} shows in {again} of the finding's {cases}."))
        }
        RunResult::Pass if finding.case.unstable => {
            ("NOT REPRODUCED", format!("{id} did not show in {cases}. They depend on timing, so try again."))
        }
        RunResult::Pass => ("NOT REPRODUCED", format!("{id} does not show in the finding's {cases}.")),
        RunResult::Inconclusive => {
            ("INCONCLUSIVE", format!("The finding's {cases} could not all be judged."))
        }
    };
    conclude(page, result.verdict(), label, &text)
}

fn heading(finding: &Finding) -> Page {
    let mut page = Page::default();
    page.line(&[(BOLD, &finding.title())]);
    page
}

fn conclude(mut page: Page, verdict: Verdict, label: &str, text: &str) -> String {
    page.blank();
    page.line(&[(colour(verdict).bold(), label), (BOLD, &format!(" {text}"))]);
    page.finish()
}
