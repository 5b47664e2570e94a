//! From how a case ended to its verdict.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sealcheck_reports::{CaseResult, Mark, Obstacle, Role, Step, Verdict};

use super::Part;
use crate::record::Record;
use crate::{CaseInfo, Context, Kind, Stop};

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

/// The most urgent of the case's own stop and its monitors' findings gives the verdict. The case's own wins a tie.
pub fn result(cx: &Context, part: &Part, case: &CaseInfo, own: Option<Stop>) -> CaseResult {
    let mut record = cx.swap_record(Record::default());
    let delivered = cx.was_delivered();
    let weighed = own
        .iter()
        .chain(&record.observed)
        .map(|stop| (weigh(part, case, stop, record.hostile), stop.clone()));
    let Some(((verdict, requirement), stop)) = weighed.min_by_key(|((verdict, _), _)| Reverse(*verdict))
    else {
        let usual = match delivered {
            Some(false) => "The target never asked for the tampered data, and its result was true.",
            Some(true) => "The attack was delivered, and did not work.",
            None => "The check held.",
        };
        let message = cx.presentable(&cx.take_summary().unwrap_or_else(|| usual.to_owned()));
        return CaseResult { delivered, ..plain(case, Verdict::Pass, message) };
    };

    let Obstacle { message, expected, received, advice, stderr, .. } =
        obstacle(cx, part.player.role(), &stop);
    let mut result = CaseResult { requirement, expected, received, stderr, ..plain(case, verdict, message) };
    result.diagnosis = advice;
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

fn weigh(part: &Part, case: &CaseInfo, stop: &Stop, hostile: bool) -> (Verdict, String) {
    let broken = match stop.kind {
        Kind::Accusation => stop.requirement.as_ref().unwrap_or(&case.requirement),
        Kind::Breakdown | Kind::Hang if hostile => part.player.breakdown(),
        Kind::Skip => return (Verdict::Skip, case.requirement.clone()),
        _ => return (Verdict::Inconclusive, case.requirement.clone()),
    };
    let requirement = part.requirements.iter().find(|requirement| requirement.id == broken);
    (
        requirement.map_or(Verdict::Inconclusive, |requirement| requirement.level.verdict_when_broken()),
        broken.into(),
    )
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
