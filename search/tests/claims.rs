//! What the search finds in version 1, in the repair, and in the repair with parts taken out.

use std::time::Duration;

use sealcheck_search::{
    Attacker, Bounds, Claim, Dialect, Hardening, Limits, Outcome, Part, Results, Setting, search,
};

fn setting(dialect: Dialect, hardenings: &[Hardening]) -> Setting {
    Setting { dialect, hardenings: hardenings.iter().copied().collect(), bounds: Bounds::default() }
}

fn searched(setting: &Setting, attackers: &[Attacker]) -> Results {
    search(setting, attackers, Limits::default(), &|_, _| {})
}

fn fallen(results: &Results) -> Vec<Claim> {
    let falls = results.cells.iter().filter(|cell| matches!(cell.outcome, Outcome::Falls { .. }));
    falls.map(|cell| cell.claim).collect()
}

#[test]
fn version_1_falls_to_the_known_attacks() {
    let results = searched(&setting(Dialect::V1, &[]), &Attacker::ALL);
    assert!(results.is_complete());
    insta::assert_snapshot!(results.text());
}

#[test]
fn with_every_hardening_only_the_host_breaks_version_1() {
    let hardened = setting(Dialect::V1, &Hardening::ALL);
    let by_others = searched(&hardened, &[Attacker::Watcher, Attacker::Agent]);
    assert!(by_others.is_complete() && !by_others.has_a_fall());
    assert_eq!(
        fallen(&searched(&hardened, &[Attacker::Host])),
        [Claim::HoldsTheKey, Claim::AnsweredByThePeer, Claim::OpenedForNobodyElse]
    );
}

#[test]
fn the_reflection_needs_both_of_its_hardenings_to_be_missing() {
    let falls_alone = |hardenings| {
        let bounds = Bounds { handshakes: 1, ..Bounds::default() };
        searched(&Setting { bounds, ..setting(Dialect::V1, hardenings) }, &[Attacker::Agent]).has_a_fall()
    };
    assert!(falls_alone(&[]));
    assert!(!falls_alone(&[Hardening::KeysAreUnique]));
    assert!(!falls_alone(&[Hardening::OwnKeyIsRefused]));
}

#[test]
fn the_repair_holds_with_no_hardening() {
    let results = searched(&setting(Dialect::Bound(Part::ALL.into()), &[]), &Attacker::ALL);
    assert!(results.is_complete() && !results.has_a_fall(), "{}", results.text());
}

#[test]
fn the_repair_falls_without_either_id() {
    use Part::{ChallengerId, ChallengerKey, ProverId, ProverKey, Room};
    let table: [(&[Part], &[Claim]); 6] = [
        (&[ProverId], &[Claim::HoldsTheKey]),
        (&[ChallengerId], &[Claim::AnsweredByThePeer]),
        (&[Room], &[]),
        (&[ChallengerKey], &[]),
        (&[ProverKey], &[]),
        (&[Room, ChallengerKey, ProverKey], &[]),
    ];
    for (left_out, claims) in table {
        let parts = Part::ALL.into_iter().filter(|part| !left_out.contains(part)).collect();
        let results = searched(&setting(Dialect::Bound(parts), &[]), &[Attacker::Host]);
        assert!(results.is_complete());
        assert_eq!(fallen(&results), claims, "without {left_out:?}");
    }
}

#[test]
fn nothing_holds_where_no_honest_handshake_fits() {
    let bounds = Bounds { handshakes: 1, ..Bounds::default() };
    let results = searched(&Setting { bounds, ..setting(Dialect::V1, &[]) }, &[Attacker::Watcher]);
    assert!(results.cells.iter().all(|cell| cell.outcome == Outcome::Vacuous) && !results.is_complete());
}

#[test]
fn nothing_holds_past_a_limit() {
    let large = Setting { bounds: Bounds::LARGEST, ..setting(Dialect::Bound(Part::ALL.into()), &[]) };
    let by_states = Limits { states: 10_000, ..Limits::default() };
    let by_time = Limits { time: Duration::from_millis(20), ..Limits::default() };
    for limits in [by_states, by_time] {
        let results = search(&large, &[Attacker::Host], limits, &|_, _| {});
        assert!(results.cells.iter().all(|cell| matches!(cell.outcome, Outcome::CutShort { .. })));
        assert!(!results.is_complete());
    }
}
