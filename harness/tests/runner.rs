//! Verdicts and halting, with a subject whose cases end in every way.

use std::sync::Arc;

use sealcheck_harness::run::{Outcome, Part, Player, run, select};
use sealcheck_harness::{Case, CaseInfo, Checked, Context, Ending, Kind, Stop, Subject, block_on};
use sealcheck_reports::{CaseResult, Requirement, Role, Selection, Shard, Verdict};
use serde_json::json;

struct Puppet {
    walk: Checked,
}

impl Subject for Puppet {
    const ROLE: Role = Role::NotebookServer;
    const BREAKDOWN: &'static str = "hardening";
    type Stage = Context;
    type Needs = ();

    fn cases() -> Vec<Case<Self>> {
        let case = |name: &str, requirement, script: fn(&Context) -> Checked| {
            Case::new(name, requirement, "A puppet.", async move |cx: &Context| script(cx))
        };
        let mut cases = vec![
            case("end/holds", "rule", |_| Ok(())),
            case("end/breaks-rule", "rule", |_| Err(Stop::accuse("no"))),
            case("end/lacks-hardening", "rule", |_| Err(Stop::accuse("no").under("hardening"))),
            case("end/falls", "weakness", |_| Err(Stop::accuse("no"))),
            case("end/skips", "rule", |_| Err(Stop::skip("no"))),
            case("end/crashes", "rule", |_| Err(Stop::breakdown("no"))),
            case("end/crashes-under-attack", "rule", |cx| {
                cx.attack("host", "lies");
                Err(Stop::breakdown("no"))
            }),
            case("end/is-seen-by-a-monitor", "hardening", |cx| {
                cx.observe(Stop::accuse("leak").under("rule"));
                Err(Stop::inconclusive("no"))
            }),
            case("end/panics", "rule", |_| panic!("a bug of ours")),
        ];
        cases.extend(["undelivered/a", "undelivered/b"].map(|name| {
            case(name, "unasked", |cx| {
                cx.delivered(false);
                Ok(())
            })
        }));
        cases.extend(
            (0..9).map(|n| case(&format!("hangs/{n}"), "rule", |_| Err(Stop::new(Kind::Hang, "slow")))),
        );
        cases
    }

    fn width(&self) -> usize {
        1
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
    let requirement = |level: &str| -> Requirement {
        let fields = json!({"id": level, "role": Puppet::ROLE, "level": level, "title": "", "text": "", "needs": "",
            "impact": "", "fix": ""});
        serde_json::from_value(fields).unwrap()
    };
    let part = Part {
        player: <dyn Player>::of(Puppet { walk }),
        target: "puppet".parse().unwrap(),
        options: Arc::default(),
        requirements: ["rule", "hardening", "weakness"].map(requirement).into(),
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
fn only_an_accusation_or_a_breakdown_under_attack_blames_the_target() {
    let expected = [
        "pass rule",
        "fail rule",
        "warn hardening",
        "weakness weakness",
        "skip rule",
        "inconclusive rule",
        "warn hardening",
        "fail rule",
        "inconclusive rule",
    ];
    assert_eq!(verdicts(&outcome(Ok(()), "end/*", None)), expected);
}

#[test]
fn a_whole_family_must_deliver_an_attack() {
    assert_eq!(verdicts(&outcome(Ok(()), "undelivered/a", None)), ["pass unasked"]);
    assert_eq!(verdicts(&outcome(Ok(()), "undelivered/*", None)), ["inconclusive unasked"; 2]);
}

#[test]
fn a_stop_in_the_walk_is_one_obstacle_unless_it_accuses() {
    let halted = outcome(Err(Stop::inconclusive("unplugged")), "end/*", None);
    assert!(halted.obstacle.is_some());
    assert!(halted.cases.iter().all(|case| case.blocked && case.verdict == Verdict::Inconclusive));
    assert_eq!(verdicts(&outcome(Err(Stop::accuse("wrong")), "end/holds", None)), ["pass rule"]);
}

#[test]
fn repeated_hangs_halt_the_role() {
    let halted = outcome(Ok(()), "hangs/*", None);
    assert!(halted.obstacle.is_some());
    assert_eq!(halted.cases.iter().filter(|case| case.message.starts_with("Not run")).count(), 4);
}

#[test]
fn a_run_that_is_ended_keeps_what_it_has() {
    let ended = outcome(Ok(()), "end/*", Some(Verdict::Fail));
    assert_eq!(verdicts(&ended), ["pass rule", "fail rule"]);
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
