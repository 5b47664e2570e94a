//! Verdicts and halting, with a subject whose cases end in every way.

use std::cell::Cell;
use std::sync::Arc;

use sealcheck_harness::run::{AnySuite, Outcome, RoleRun, run, select};
use sealcheck_harness::{
    Case, CaseInfo, Cases, Checked, Context, Edge, Ending, Kind, RequirementId, Stop, Suite, block_on,
    requirement_ids,
};
use sealcheck_reports::{CaseResult, Requirement, Role, Selection, Shard, Verdict};
use serde_json::json;

requirement_ids![XS_01, XS_02, XS_21];

struct Puppet {
    walk: Checked,
}

thread_local! {
    static RUNNING: Cell<usize> = const { Cell::new(0) };
}

/// Misses its deadline whenever another case is running.
async fn hangs_in_company(cx: &Context) -> Checked {
    RUNNING.set(RUNNING.get() + 1);
    let mut was_alone = true;
    for _ in 0..3 {
        tokio::task::yield_now().await;
        was_alone &= RUNNING.get() == 1;
    }
    RUNNING.set(RUNNING.get() - 1);
    cx.control_held();
    cx.begin_attack("host", "lies").deliver();
    if was_alone { cx.checked(Ok(())) } else { Err(Stop::new(Kind::Hang, "slow")) }
}

fn add(cases: &mut Cases<Puppet>) {
    let numbers = |count| (0..count).map(|number: u32| Edge::new(number.to_string(), number));
    cases.add("end/holds", XS_01, "A puppet.", async |cx| cx.checked(Ok(())));
    cases.add("end/breaks-rule", XS_01, "A puppet.", async |_| Err(Stop::accuse("no")));
    cases.add("end/panics", XS_01, "A puppet.", async |_| panic!("a bug of ours"));
    cases.add("end/hangs-under-attack", XS_01, "A puppet.", async |cx| {
        cx.begin_attack("host", "lies").deliver();
        Err(Stop::new(Kind::Hang, "slow"))
    });
    cases.across("undelivered", XS_02, "A puppet.", numbers(2), async |cx, _| {
        cx.control_held();
        cx.begin_attack("host", "lies").finish_unless_needless();
        cx.checked(Ok(()))
    });
    cases.across("hangs", XS_01, "A puppet.", numbers(9), async |_, _| Err(Stop::new(Kind::Hang, "slow")));
    cases.across("crowded", XS_01, "A puppet.", numbers(4), async |cx, _| hangs_in_company(cx).await);
    cases.across("disturbed", XS_01, "A puppet.", numbers(4), async |cx, times| {
        if cx.take() < times { Err(Stop::new(Kind::Disturbed, "late")) } else { cx.checked(Ok(())) }
    });
}

impl Suite for Puppet {
    const ROLE: Role = Role::NotebookServer;
    const REQUIREMENTS: &'static str = "";
    const BREAKDOWN: RequirementId = XS_21;
    type Stage = Context;
    type Needs = ();

    fn cases() -> Vec<Case<Self>> {
        Cases::of(&[add])
    }

    fn width(&self) -> usize {
        if self.walk.is_ok() { 4 } else { 1 }
    }

    async fn walk(&self, _: &Context) -> Checked {
        self.walk.clone()
    }

    async fn stage(&self, cx: &Context, (): &()) -> Checked<Context> {
        Ok(cx.clone())
    }
}

fn selected(selection: &Selection) -> Vec<CaseInfo> {
    select(Puppet::cases().into_iter().map(|case| case.info).collect(), selection).unwrap()
}

fn outcome(walk: Checked, only: &str, stop_at: Option<Verdict>) -> Outcome {
    let requirement = |(id, level): (&RequirementId, &str)| -> Requirement {
        let fields = json!({"id": id.as_str(), "role": Puppet::ROLE, "level": level, "title": "", "text": "", "needs": "",
            "impact": "", "fix": ""});
        serde_json::from_value(fields).unwrap()
    };
    let part = RoleRun {
        suite: <dyn AnySuite>::of(Puppet { walk }),
        target: "puppet".parse().unwrap(),
        options: Arc::default(),
        requirements: ALL.iter().zip(["rule", "rule", "hardening"]).map(requirement).collect(),
        cases: selected(&Selection { only: vec![format!("notebook/server/{only}")], ..Selection::default() }),
    };
    let ending = Ending::default();
    let on_result = |case: &mut CaseResult| {
        if Some(case.verdict) == stop_at {
            ending.announce();
        }
    };
    block_on(run(&part, &on_result, &ending))
}

fn verdicts(outcome: &Outcome) -> Vec<String> {
    outcome.cases.iter().map(|case| format!("{} {}", case.verdict, case.requirement)).collect()
}

#[test]
fn a_panic_of_ours_costs_one_case() {
    let expected = ["pass XS-01", "fail XS-01", "inconclusive XS-01", "warn XS-21"];
    assert_eq!(verdicts(&outcome(Ok(()), "end/*", None)), expected);
}

#[test]
fn a_missed_deadline_accuses_only_if_it_is_missed_again_alone() {
    assert_eq!(verdicts(&outcome(Ok(()), "crowded/*", None)), ["pass XS-01"; 4]);
    assert_eq!(verdicts(&outcome(Ok(()), "end/hangs-under-attack", None)), ["warn XS-21"]);
}

#[test]
fn a_disturbed_case_is_played_three_times_at_most() {
    let expected = ["pass XS-01", "pass XS-01", "pass XS-01", "inconclusive XS-01"];
    assert_eq!(verdicts(&outcome(Ok(()), "disturbed/*", None)), expected);
}

#[test]
fn a_whole_family_must_deliver_an_attack() {
    assert_eq!(verdicts(&outcome(Ok(()), "undelivered/0", None)), ["pass XS-02"]);
    assert_eq!(verdicts(&outcome(Ok(()), "undelivered/*", None)), ["inconclusive XS-02"; 2]);
}

#[test]
fn a_stop_in_the_walk_is_one_obstacle_unless_it_accuses() {
    let halted = outcome(Err(Stop::inconclusive("unplugged")), "end/*", None);
    assert!(halted.obstacle.is_some());
    assert!(halted.cases.iter().all(|case| case.blocked && case.verdict == Verdict::Inconclusive));
    assert_eq!(verdicts(&outcome(Err(Stop::accuse("wrong")), "end/holds", None)), ["pass XS-01"]);
}

#[test]
fn repeated_hangs_halt_the_role() {
    let halted = outcome(Ok(()), "hangs/*", None);
    assert!(halted.obstacle.is_some());
    assert_eq!(halted.cases.iter().filter(|case| case.message.starts_with("Not run")).count(), 4);
}

#[test]
fn a_run_that_is_ended_keeps_what_it_has() {
    let ended = outcome(Err(Stop::skip("one at a time")), "end/*", Some(Verdict::Fail));
    assert_eq!(verdicts(&ended), ["pass XS-01", "fail XS-01"]);
    assert!(!ended.complete);
}

#[test]
fn shards_share_out_every_case_once() {
    let ids = |shard| selected(&Selection { shard, ..Selection::default() }).into_iter().map(|case| case.id);
    let mut sharded: Vec<_> = (1..=3).flat_map(|index| ids(Some(Shard { index, count: 3 }))).collect();
    let mut whole: Vec<_> = ids(None).collect();
    sharded.sort();
    whole.sort();
    assert_eq!(sharded, whole);
}
