//! HS-04: the four trust checks, of which two follow from the history.

use std::time::Instant;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::CheckName::{self, KeyKept30Days, KeyPublished};
use sealcheck_protocol::handshake::call::KEY_KEPT_SECONDS;

use super::stage::{Agent, Clock, DAY, Stage};
use super::{Case, writes};

/// A server may round each of two times to a whole second.
pub const ROUNDING: u64 = 2;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("trust-checks", "HS-04", TRUST_CHECKS_DOCS, trust_checks).needs(writes(1)).quick(),
        Case::new("trust-without-a-key", "HS-04", WITHOUT_A_KEY_DOCS, without_a_key).needs(writes(0)).quick(),
        Case::new("thirty-days/edge", "HS-04", EDGE_DOCS, edge).quick(),
        Case::new("thirty-days/rotations", "HS-04", ROTATIONS_DOCS, rotations).quick(),
        Case::new("thirty-days/change-back", "HS-04", CHANGE_BACK_DOCS, change_back),
        Case::new("thirty-days/republished", "HS-04", REPUBLISHED_DOCS, republished),
        Case::new("thirty-days/late-first-key", "HS-04", LATE_FIRST_KEY_DOCS, late_first_key),
        Case::new("thirty-days/each-agent", "HS-04", EACH_AGENT_DOCS, each_agent),
        Case::new("thirty-days/long-history", "HS-04", LONG_HISTORY_DOCS, long_history),
    ]
}

async fn expect_four_facts(stage: &Stage, reader: &Agent, owner: &Agent) -> Checked {
    let trust = stage.fetch_trust(reader, owner).await?.demanded("to show the trust checks on an agent")?;
    if let Some(id) = trust.agent_id.as_ref().filter(|id| **id != owner.id()) {
        return Err(Stop::accuse("The trust reply names another agent.").expected(owner.id()).received(id));
    }
    for name in CheckName::ALL {
        let missing = || Stop::accuse(format!("The trust reply has no `{}` check.", name.name()));
        if trust.check(name).ok_or_else(missing)?.fact.as_ref().is_none_or(|fact| fact.trim().is_empty()) {
            return Err(Stop::accuse(format!("The `{}` check comes with no fact.", name.name())));
        }
    }
    Ok(())
}

/// Publishes a key and follows it to the edge of its 30 days and over it.
async fn follow_new_key(
    stage: &Stage,
    clock: &Clock<'_>,
    reader: &Agent,
    owner: &Agent,
    key: &str,
) -> Checked {
    let started = Instant::now();
    let is_retired = owner.keys().iter().any(|earlier| earlier == key);
    let answer = stage.publish(owner, key).await?;
    if is_retired {
        answer.permitted("a key that the agent has retired")
    } else {
        answer.given("a new key")
    }?;
    let mut age = 0;
    for (short_by, when) in [
        (KEY_KEPT_SECONDS, "just after its key changed"),
        (DAY, "29 days after its key changed"),
        (3600, "an hour before its key is 30 days old"),
        (20, "20 seconds before its key is 30 days old"),
    ] {
        clock.advance(KEY_KEPT_SECONDS - short_by - age)?;
        age = KEY_KEPT_SECONDS - short_by;
        let verdict = stage.expect_check(reader, owner, KeyKept30Days, false, when).await;
        // Real time passes too, and on a slow machine it may have carried the key over the edge.
        if started.elapsed().as_secs() + ROUNDING < short_by {
            verdict?;
        }
    }
    clock.advance(KEY_KEPT_SECONDS + ROUNDING - age)?;
    stage.expect_check(reader, owner, KeyKept30Days, true, "once its key is 30 days old").await
}

/// A peer reads the checks on an agent before and after a rotation. Catches a missing check or fact, and a new key
/// that counts as kept.
#[docs_const]
async fn trust_checks(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    expect_four_facts(stage, &bob, &alice).await?;
    stage.expect_check(&bob, &alice, KeyPublished, true, "though it has a key").await?;
    stage.rotate(&alice).await?;
    expect_four_facts(stage, &bob, &alice).await?;
    stage.expect_check(&bob, &alice, KeyPublished, true, "after a rotation").await?;
    stage.expect_check(&bob, &alice, KeyKept30Days, false, "just after its key changed").await
}

/// An agent with a key and one without read each other's checks. Catches checks that always pass, an age counted
/// from zero, and checks on the caller in place of the agent asked for.
#[docs_const]
async fn without_a_key(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.keyless_agent().await?;
    stage.expect_check(&nora, &alice, KeyPublished, true, "though it has a key").await?;
    stage.fetch_trust(&alice, &nora).await?.permitted("to show trust checks on an agent with no key")?;
    expect_four_facts(stage, &alice, &nora).await?;
    stage.expect_check(&alice, &nora, KeyPublished, false, "though it has no key").await?;
    stage.expect_check(&alice, &nora, KeyKept30Days, false, "though it has no key").await
}

/// An agent's first key is followed up to 30 days of 86,400 seconds, past them, and on for more than a year. Catches
/// rounding, calendar days or months, a wrong unit and an age that wraps.
#[docs_const]
async fn edge(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    follow_new_key(stage, &clock, &alice, &nora, &stage.new_key()).await?;
    expect_four_facts(stage, &alice, &nora).await?;
    for days in [1, 30, 310] {
        clock.advance(days * DAY)?;
        stage.expect_check(&alice, &nora, KeyKept30Days, true, "long after its key came of age").await?;
    }
    stage.expect_check(&alice, &nora, KeyPublished, true, "though it has a key").await
}

/// An agent whose key has come of age rotates, three times over, each at another time of day. Catches an age counted
/// from the first or the previous key, a pass that is remembered, and a rotation that is never forgiven.
#[docs_const]
async fn rotations(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice, bob] = stage.agents().await?;
    clock.advance(31 * DAY)?;
    for _ in 0..3 {
        clock.advance(DAY / 3)?;
        follow_new_key(stage, &clock, &bob, &alice, &stage.new_key()).await?;
    }
    Ok(())
}

/// An agent with an old key changes it and changes it back at once. Catches an age counted from the first time that
/// the current key was seen.
#[docs_const]
async fn change_back(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice, bob] = stage.agents().await?;
    let old = alice.key();
    clock.advance(31 * DAY)?;
    stage.rotate(&alice).await?;
    follow_new_key(stage, &clock, &bob, &alice, &old).await
}

/// An agent publishes its old key again. If the history shows no trace of that, the 30 days must not start again.
/// Catches a time of last update that is kept apart from the history.
#[docs_const]
async fn republished(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice, bob] = stage.agents().await?;
    let before = stage.state_of(&bob, &alice).await?;
    clock.advance(31 * DAY)?;
    let _ = stage.publish(&alice, &alice.key()).await?;
    let shows_its_time =
        before.times.len() == before.history.len() && before.times.iter().all(Option::is_some);
    if shows_its_time && stage.state_of(&bob, &alice).await? == before {
        let when = "though its history shows one key for 31 days";
        stage.expect_check(&bob, &alice, KeyKept30Days, true, when).await?;
    }
    clock.advance(KEY_KEPT_SECONDS + ROUNDING)?;
    stage.expect_check(&bob, &alice, KeyKept30Days, true, "30 days after it published its key again").await
}

/// An agent registers, waits 31 days and only then publishes a key. Catches an age counted from registration, and
/// checks that are remembered from before the key.
#[docs_const]
async fn late_first_key(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    clock.advance(31 * DAY)?;
    if stage.fetch_trust(&alice, &nora).await?.is_accepted() {
        stage.expect_check(&alice, &nora, KeyKept30Days, false, "though it has no key").await?;
    }
    stage.rotate(&nora).await?;
    stage.expect_check(&alice, &nora, KeyPublished, true, "just after it published a key").await?;
    stage.expect_check(&alice, &nora, KeyKept30Days, false, "just after it published its first key").await
}

/// Of two agents with old keys, one rotates. Catches one time of change shared by all agents, and the caller's age in
/// place of the agent's.
#[docs_const]
async fn each_agent(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice, bob] = stage.agents().await?;
    clock.advance(31 * DAY)?;
    stage.rotate(&bob).await?;
    stage.expect_check(&bob, &alice, KeyKept30Days, true, "after another agent rotated").await?;
    stage.expect_check(&alice, &bob, KeyKept30Days, false, "just after its key changed").await
}

/// An agent with thirty old entries rotates. Catches an age taken from the end of the history's first page.
#[docs_const]
async fn long_history(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice, bob] = stage.agents().await?;
    for _ in 0..30 {
        stage.rotate(&alice).await?;
    }
    clock.advance(31 * DAY)?;
    follow_new_key(stage, &clock, &bob, &alice, &stage.new_key()).await
}
