//! The one place where what happened in a case becomes its verdict.

use std::cmp::Reverse;

use sealcheck_reports::{Level, Verdict};

use crate::attack::never_arrived;
use crate::tally::Tally;
use crate::{Kind, RequirementId, Stop};

/// Everything that a verdict rests on.
pub(super) struct Facts<'a> {
    /// The requirement that the case was written for.
    pub family: &'a str,
    /// The role's hardening against crashes, hangs and server errors.
    pub breakdown: RequirementId,
    /// How the case ended, if it stopped early, and then what was observed on the way.
    pub stops: Vec<Stop>,
    pub tally: &'a Tally,
}

pub(super) struct Decision {
    pub verdict: Verdict,
    pub requirement: String,
    /// What gave the verdict. A pass has none.
    pub stop: Option<Stop>,
    /// Beside a warning, what kept the rest of the case from being judged.
    pub unjudged: Option<Stop>,
}

/// Something shown to be wrong outranks what could not be judged. The case's own stop wins a tie.
const URGENCY: [Verdict; 5] =
    [Verdict::Skip, Verdict::Weakness, Verdict::Inconclusive, Verdict::Warn, Verdict::Fail];

pub(super) fn decide(facts: &Facts, level_of: impl Fn(&str) -> Option<Level>) -> Decision {
    let weigh = |stop: &Stop| {
        let broken = match stop.kind {
            Kind::Accusation => stop.requirement.as_deref().unwrap_or(facts.family),
            Kind::Breakdown | Kind::Hang if stop.is_after_attack => facts.breakdown.as_str(),
            Kind::Skip => return (Verdict::Skip, facts.family.to_owned()),
            _ => return (Verdict::Inconclusive, facts.family.to_owned()),
        };
        (level_of(broken).map_or(Verdict::Inconclusive, Level::verdict_when_broken), broken.to_owned())
    };
    let untested = facts.stops.is_empty().then(|| untested(facts)).flatten();
    let mut weighed: Vec<_> = facts.stops.iter().chain(&untested).map(|stop| (weigh(stop), stop)).collect();
    weighed.sort_by_key(|((verdict, _), _)| Reverse(URGENCY.iter().position(|urgent| urgent == verdict)));

    let Some(((verdict, requirement), stop)) = weighed.first().cloned() else {
        let requirement = facts.family.to_owned();
        return Decision { verdict: Verdict::Pass, requirement, stop: None, unjudged: None };
    };
    let unjudged =
        weighed.iter().find(|((other, _), _)| verdict == Verdict::Warn && *other == Verdict::Inconclusive);
    Decision {
        verdict,
        requirement,
        stop: Some(stop.clone()),
        unjudged: unjudged.map(|(_, stop)| (*stop).clone()),
    }
}

/// Why a case that ran to its end has tested nothing all the same.
fn untested(facts: &Facts) -> Option<Stop> {
    let tally = facts.tally;
    if let Some(missed) = &tally.missed {
        return Some(never_arrived(missed));
    }
    if tally.attacks > 0 && !tally.control_held {
        return Some(Stop::inconclusive("The target accepted no honest step, so its refusals show nothing."));
    }
    let was_monitored = tally.monitored.iter().any(|requirement| requirement.as_str() == facts.family);
    let survived = facts.family == facts.breakdown.as_str() && tally.delivered > 0;
    (!tally.has_expected && !was_monitored && !survived)
        .then(|| Stop::inconclusive("The case came to its end with nothing to check."))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Checked, Context};

    crate::requirement_ids![XS_01, XS_02, XS_20, XS_21, XW_01];

    fn level_of(id: &str) -> Option<Level> {
        let levels = [Level::Rule, Level::Rule, Level::Hardening, Level::Hardening, Level::Weakness];
        ALL.iter().zip(levels).find(|(known, _)| known.as_str() == id).map(|(_, level)| level)
    }

    fn judged(family: RequirementId, story: fn(&Context) -> Checked) -> String {
        let cx = Context::new(&Arc::default(), "case", false);
        let stops = cx.stops_with(story(&cx).err());
        let facts = Facts { family: family.as_str(), breakdown: XS_21, stops, tally: &cx.tally() };
        let Decision { verdict, requirement, unjudged, .. } = decide(&facts, level_of);
        format!("{verdict} {requirement}{}", if unjudged.is_some() { ", unjudged" } else { "" })
    }

    fn holds(cx: &Context) -> Checked {
        cx.expect(true, || Stop::accuse("no"))
    }

    fn attacked(cx: &Context) -> &Context {
        cx.control_held();
        cx.begin_attack("host", "lies").deliver();
        cx
    }

    fn then(_: &Context, kind: Kind) -> Checked {
        Err(Stop::new(kind, "no"))
    }

    fn seen(cx: &Context, requirement: RequirementId) -> &Context {
        cx.monitor(requirement, Err(Stop::accuse("seen")));
        cx
    }

    #[test]
    #[rustfmt::skip]
    fn the_policy() {
        type Row = (RequirementId, fn(&Context) -> Checked, &'static str);
        let table: &[Row] = &[
            // An accusation takes the level of its requirement.
            (XS_01, |cx| then(cx, Kind::Accusation), "fail XS-01"),
            (XS_20, |cx| then(cx, Kind::Accusation), "warn XS-20"),
            (XW_01, |cx| then(cx, Kind::Accusation), "weakness XW-01"),
            (XS_01, |_| Err(Stop::accuse("no").under(XS_20)), "warn XS-20"),
            // What cannot apply is skipped, and what was prevented is inconclusive, under attack too.
            (XS_01, |cx| then(cx, Kind::Skip), "skip XS-01"),
            (XS_01, |cx| then(attacked(cx), Kind::Throttled), "inconclusive XS-01"),
            (XS_01, |cx| then(attacked(cx), Kind::Disturbed), "inconclusive XS-01"),
            (XS_01, |cx| then(attacked(cx), Kind::Wiring), "inconclusive XS-01"),
            // A breakdown is a missing hardening after hostile input, and unjudged otherwise.
            (XS_01, |cx| then(attacked(cx), Kind::Breakdown), "warn XS-21"),
            (XS_01, |cx| then(attacked(cx), Kind::Hang), "warn XS-21"),
            (XS_01, |cx| then(cx, Kind::Breakdown), "inconclusive XS-01"),
            (XS_01, |cx| { cx.begin_event("host", "conflicts").deliver(); then(cx, Kind::Breakdown) }, "inconclusive XS-01"),
            (XS_01, |cx| { let _unsent = cx.begin_attack("host", "lies"); then(cx, Kind::Hang) }, "inconclusive XS-01"),
            (XS_01, |cx| { attacked(cx).observe(Stop::breakdown("500")); holds(cx) }, "warn XS-21"),
            (XS_01, |cx| { cx.observe(Stop::breakdown("500")); holds(attacked(cx)) }, "inconclusive XS-01"),
            // The most urgent stop decides, and a warning and an unjudged rule do not hide each other.
            (XS_20, |cx| then(seen(cx, XS_02), Kind::Inconclusive), "fail XS-02"),
            (XS_01, |cx| then(seen(cx, XS_20), Kind::Inconclusive), "warn XS-20, unjudged"),
            (XS_01, |cx| then(seen(cx, XS_20), Kind::Skip), "warn XS-20"),
            (XS_01, |cx| then(seen(cx, XS_02), Kind::Accusation), "fail XS-01"),
            // A pass needs an expectation, which comes after the attack.
            (XS_01, holds, "pass XS-01"),
            (XS_01, |cx| holds(attacked(cx)), "pass XS-01"),
            (XS_01, |_| Ok(()), "inconclusive XS-01"),
            (XS_01, |cx| holds(cx).inspect(|()| { attacked(cx); }), "inconclusive XS-01"),
            (XS_01, |cx| { cx.monitor(XS_01, Ok(())); Ok(()) }, "pass XS-01"),
            (XS_01, |cx| { cx.monitor(XS_02, Ok(())); Ok(()) }, "inconclusive XS-01"),
            (XS_21, |cx| { attacked(cx); Ok(()) }, "pass XS-21"),
            (XS_21, |cx| { cx.control_held(); Ok(()) }, "inconclusive XS-21"),
            // It needs a control, and every attack and event to have arrived or to be needless.
            (XS_01, |cx| { cx.begin_attack("host", "lies").deliver(); holds(cx) }, "inconclusive XS-01"),
            (XS_01, |cx| { drop(attacked(cx).begin_attack("host", "lies again")); holds(cx) }, "inconclusive XS-01"),
            (XS_01, |cx| { let _ = attacked(cx).begin_attack("host", "lies again").finish(); holds(cx) }, "inconclusive XS-01"),
            (XS_01, |cx| { drop(cx.begin_event("host", "conflicts")); holds(cx) }, "inconclusive XS-01"),
            (XS_01, |cx| { attacked(cx).begin_attack("host", "lies again").finish_unless_needless(); holds(cx) }, "pass XS-01"),
        ];
        for (row, (family, story, verdict)) in table.iter().enumerate() {
            assert_eq!(judged(*family, *story), *verdict, "row {row}");
        }
    }
}
