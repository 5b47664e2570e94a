//! The judge's decision about a case, as a report tells it.

use std::collections::BTreeSet;

use sealcheck_reports::{CaseResult, Mark, Obstacle, Requirement, Role, Step, Verdict, abridge};

use super::judge::{Decision, Facts, decide};
use crate::record::Record;
use crate::{CaseInfo, Context, RequirementId, Stop};

/// What the cases of one role are judged by.
pub struct Rules<'a> {
    pub role: Role,
    /// The hardening against crashes, hangs and server errors.
    pub breakdown: RequirementId,
    pub requirements: &'a [Requirement],
}

fn plain(case: &CaseInfo, verdict: Verdict, message: String) -> CaseResult {
    serde_json::from_value(serde_json::json!({
        "id": case.id,
        "verdict": verdict,
        "requirement": case.requirement,
        "family": case.requirement,
        "message": message,
        "about": case.about,
        "rerun": "",
        "unstable": case.unstable,
        "milliseconds": 0,
    }))
    .expect("every other field of a result is optional")
}

pub fn blocked(case: &CaseInfo, obstacle: &Obstacle) -> CaseResult {
    CaseResult {
        blocked: true,
        ..plain(case, Verdict::Inconclusive, format!("Not run. {}", obstacle.message))
    }
}

pub fn obstacle(cx: &Context, role: Role, stop: &Stop) -> Obstacle {
    let show = |text: &Option<String>| text.as_deref().map(|text| cx.presentable(text));
    Obstacle {
        role,
        message: cx.presentable(&stop.message),
        expected: show(&stop.expected),
        received: show(&stop.received),
        advice: show(&stop.diagnosis),
        stderr: stop.stderr.iter().map(|line| cx.presentable(line)).collect(),
    }
}

/// `own` is how the case ended, if it stopped early.
pub fn result(cx: &Context, rules: &Rules, case: &CaseInfo, own: Option<Stop>) -> CaseResult {
    let (stops, tally) = (cx.stops_with(own), cx.tally().clone());
    let facts = Facts { family: &case.requirement, breakdown: rules.breakdown, stops, tally: &tally };
    let level_of = |id: &str| rules.requirements.iter().find(|it| it.id == id).map(|it| it.level);
    let Decision { verdict, requirement, stop, unjudged } = decide(&facts, level_of);

    let mut record = cx.swap_record(Record::default());
    let delivered = (tally.attacks > 0).then_some(tally.delivered > 0);
    let Some(stop) = stop else {
        let usual = match (tally.delivered, tally.attacks) {
            (_, 0) => "The check held.".to_owned(),
            (0, _) => "The target never asked for the tampered data, and its result was true.".to_owned(),
            (some, all) if some < all => format!(
                "{some} of {all} attacks were delivered, and did not work. The target never asked for the rest."
            ),
            _ => "The attack was delivered, and did not work.".to_owned(),
        };
        let message = cx.presentable(&cx.take_summary().unwrap_or(usual));
        let transcript = abridge(&record.take_transcript());
        return CaseResult { delivered, transcript, ..plain(case, verdict, message) };
    };

    let Obstacle { message, expected, received, advice, stderr, .. } = obstacle(cx, rules.role, &stop);
    let mut result = CaseResult { requirement, expected, received, stderr, ..plain(case, verdict, message) };
    result.diagnosis = advice;
    if let Some(unjudged) = unjudged {
        result.unjudged = true;
        result.message += &cx.presentable(&format!(" The rest of the case was not judged. {unjudged}"));
    }
    if verdict != Verdict::Skip {
        result.delivered = delivered;
        result.transcript = record.take_transcript();
        result.evidence = record.evidence;
    }
    if verdict.is_judged() && result.transcript.iter().all(|step| step.mark != Some(Mark::Wrong)) {
        mark_wrong_step(&mut result.transcript, result.received.as_deref().unwrap_or_default());
    }
    result
}

/// Marks the last step whose body the verdict quotes or, failing that, the last one.
fn mark_wrong_step(transcript: &mut [Step], received: &str) {
    let is_quoted = |step: &Step| step.detail.as_ref().is_some_and(|body| received.ends_with(body));
    let unmarked = transcript.iter_mut().filter(|step| step.mark.is_none());
    if let Some(step) = unmarked.max_by_key(|step| is_quoted(step)) {
        step.mark = Some(Mark::Wrong);
    }
}

/// An attack that the target never asked for passes, but a whole family of them has tested nothing.
pub fn require_a_delivery(all_cases: &[&CaseInfo], results: &mut [CaseResult]) {
    let families: BTreeSet<&str> = all_cases.iter().map(|case| case.requirement.as_str()).collect();
    for family in families {
        let members: Vec<_> = results.iter_mut().filter(|result| result.family == family).collect();
        let is_whole = members.len() == all_cases.iter().filter(|case| case.requirement == family).count();
        if !is_whole || members.iter().any(|result| result.delivered == Some(true)) {
            continue;
        }
        for result in members {
            if result.verdict == Verdict::Pass && result.delivered == Some(false) {
                result.verdict = Verdict::Inconclusive;
                result.message = format!("The target asked for the tampered data in no case of {family}.");
            }
        }
    }
}
