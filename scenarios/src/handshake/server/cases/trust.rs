//! HS-04: the four trust checks, of which two follow from the history.

use std::time::Instant;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::CheckName::{self, KeyKept30Days, KeyPublished};

use super::Cases;
use crate::handshake::server::requirements::HS_04;
use crate::handshake::server::stage::{Agent, DAY, HOUR, ROUNDING, Stage, forgetful, writes};

pub fn add(cases: &mut Cases) {
    cases.add("trust-checks", HS_04, TRUST_CHECKS_DOCS, trust_checks).needs(writes(1)).quick();
    cases.add("trust-without-a-key", HS_04, WITHOUT_A_KEY_DOCS, without_a_key).needs(writes(0)).quick();
    cases.add("thirty-days/edge", HS_04, EDGE_DOCS, edge);
    cases.add("thirty-days/rotations", HS_04, ROTATIONS_DOCS, rotations).quick();
    cases.add("thirty-days/change-back", HS_04, CHANGE_BACK_DOCS, change_back).quick();
    cases.add("thirty-days/republished", HS_04, REPUBLISHED_DOCS, republished);
    cases.add("thirty-days/late-first-key", HS_04, LATE_FIRST_KEY_DOCS, late_first_key);
    cases.add("thirty-days/each-agent", HS_04, EACH_AGENT_DOCS, each_agent);
    cases.add("thirty-days/long-history", HS_04, LONG_HISTORY_DOCS, long_history);
    cases.add("thirty-days/after-restart", HS_04, AFTER_RESTART_DOCS, after_restart).weight(500);
}

async fn must_show_four_facts(stage: &Stage, reader: &Agent, owner: &Agent) -> Checked {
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
async fn follow_new_key(stage: &Stage, reader: &Agent, owner: &Agent, key: &str) -> Checked {
    let started = Instant::now();
    let is_retired = owner.keys().iter().any(|earlier| earlier == key);
    let answer = stage.publish(owner, key).await?;
    if is_retired {
        answer.permitted("a key that the agent has retired")
    } else {
        answer.given("a new key")
    }?;
    let (mut age, last) = (0, stage.too_young());
    // One digit of days, compared as text, is more than thirty.
    for older in
        [0, 4 * DAY, 29 * DAY, 30 * DAY - HOUR].into_iter().filter(|older| *older < last).chain([last])
    {
        stage.advance_clock(older - age)?;
        age = older;
        let when = format!("{} after its key changed", in_words(age));
        let verdict = stage.must_show_check(reader, owner, KeyKept30Days, false, &when).await;
        // Real time passes too, and on a slow machine it may have carried the key over the edge.
        if age + started.elapsed().as_secs() + ROUNDING < last + 20 {
            verdict?;
        }
    }
    stage.advance_clock(stage.old_enough() - age)?;
    stage.must_show_check(reader, owner, KeyKept30Days, true, "once its key is 30 days old").await
}

fn in_words(age: u64) -> String {
    match (age / DAY, age % DAY) {
        (0, 0) => "just".into(),
        (days, 0) => format!("{days} days"),
        (days, seconds) => format!("{} seconds short of {} days", DAY - seconds, days + 1),
    }
}

/// A peer reads the checks on an agent before and after a rotation. Catches a missing check or fact, and a new key
/// that counts as kept.
#[docs_const]
async fn trust_checks(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    must_show_four_facts(stage, &bob, &alice).await?;
    stage.must_show_check(&bob, &alice, KeyPublished, true, "though it has a key").await?;
    stage.rotate(&alice).await?;
    must_show_four_facts(stage, &bob, &alice).await?;
    stage.must_show_check(&bob, &alice, KeyPublished, true, "after a rotation").await?;
    stage.must_show_check(&bob, &alice, KeyKept30Days, false, "just after its key changed").await
}

/// An agent with a key and one without read each other's checks. Catches checks that always pass, an age counted
/// from zero, and checks on the caller in place of the agent asked for.
#[docs_const]
async fn without_a_key(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.keyless_agent().await?;
    stage.must_show_check(&nora, &alice, KeyPublished, true, "though it has a key").await?;
    stage.fetch_trust(&alice, &nora).await?.permitted("to show trust checks on an agent with no key")?;
    must_show_four_facts(stage, &alice, &nora).await?;
    stage.must_show_check(&alice, &nora, KeyPublished, false, "though it has no key").await?;
    stage.must_show_check(&alice, &nora, KeyKept30Days, false, "though it has no key").await
}

/// An agent's first key is followed up to 30 days of 86,400 seconds, past them, and on for more than a year. Catches
/// rounding, calendar days or months, a wrong unit and an age that wraps.
#[docs_const]
async fn edge(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    follow_new_key(stage, &alice, &nora, &stage.new_key()).await?;
    must_show_four_facts(stage, &alice, &nora).await?;
    for days in [1, 30, 310] {
        stage.advance_clock(days * DAY)?;
        stage.must_show_check(&alice, &nora, KeyKept30Days, true, "long after its key came of age").await?;
    }
    stage.must_show_check(&alice, &nora, KeyPublished, true, "though it has a key").await
}

/// An agent whose key has come of age rotates, three times over, each at another time of day. Catches an age counted
/// from the first or the previous key, a pass that is remembered, and a rotation that is never forgiven.
#[docs_const]
async fn rotations(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    stage.advance_clock(31 * DAY)?;
    for _ in 0..3 {
        stage.advance_clock(DAY / 3)?;
        follow_new_key(stage, &bob, &alice, &stage.new_key()).await?;
    }
    Ok(())
}

/// An agent with an old key changes it and changes it back at once. Catches an age counted from the first time that
/// the current key was seen.
#[docs_const]
async fn change_back(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    let old = alice.key();
    stage.advance_clock(31 * DAY)?;
    stage.rotate(&alice).await?;
    follow_new_key(stage, &bob, &alice, &old).await
}

/// An agent publishes its old key again. If the history shows no trace of that, the 30 days must not start again.
/// Catches a time of last update that is kept apart from the history.
#[docs_const]
async fn republished(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    let before = stage.snapshot(&bob, &alice).await?;
    stage.advance_clock(31 * DAY)?;
    stage.publish(&alice, &alice.key()).await?.either_way()?;
    let shows_its_time =
        before.times.len() == before.history.len() && before.times.iter().all(Option::is_some);
    if shows_its_time && stage.state_of(&bob, &alice).await? == before {
        let when = "though its history shows one key for 31 days";
        stage.must_show_check(&bob, &alice, KeyKept30Days, true, when).await?;
    }
    stage.advance_clock(stage.old_enough())?;
    stage.must_show_check(&bob, &alice, KeyKept30Days, true, "30 days after it published its key again").await
}

/// An agent registers, waits 31 days and only then publishes a key. Catches an age counted from registration, and
/// checks that are remembered from before the key.
#[docs_const]
async fn late_first_key(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    stage.advance_clock(31 * DAY)?;
    if stage.fetch_trust(&alice, &nora).await?.is_accepted()? {
        stage.must_show_check(&alice, &nora, KeyKept30Days, false, "though it has no key").await?;
    }
    stage.rotate(&nora).await?;
    stage.must_show_check(&alice, &nora, KeyPublished, true, "just after it published a key").await?;
    stage.must_show_check(&alice, &nora, KeyKept30Days, false, "just after it published its first key").await
}

/// Of two agents with old keys, one rotates. Catches one time of change shared by all agents, and the caller's age in
/// place of the agent's.
#[docs_const]
async fn each_agent(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    stage.advance_clock(31 * DAY)?;
    stage.rotate(&bob).await?;
    stage.must_show_check(&bob, &alice, KeyKept30Days, true, "after another agent rotated").await?;
    stage.must_show_check(&alice, &bob, KeyKept30Days, false, "just after its key changed").await
}

/// An agent with thirty old entries rotates. Catches an age taken from the end of the history's first page.
#[docs_const]
async fn long_history(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    for _ in 0..30 {
        stage.rotate(&alice).await?;
    }
    stage.advance_clock(31 * DAY)?;
    follow_new_key(stage, &bob, &alice, &stage.new_key()).await
}

/// The server is restarted nearly 30 days after an agent went back to an old key, and then an agent with an old key
/// rotates. Catches an age that grows when it is read back, as one does that is counted from the first entry or from a
/// time without its zone, and a pass that is stored for good.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    let old = alice.key();
    stage.advance_clock(31 * DAY)?;
    stage.rotate(&alice).await?;
    stage.publish(&alice, &old).await?.either_way()?;
    stage.advance_clock(stage.too_young() - HOUR / 4)?;
    if stage.loss_at_a_restart(&[&alice, &bob]).await?.is_some() {
        return Err(forgetful());
    }
    let when = "after a restart, though its key changed less than 30 days ago";
    stage.must_show_check(&bob, &alice, KeyKept30Days, false, when).await?;
    stage.must_show_check(&bob, &alice, KeyPublished, true, "after a restart").await?;
    follow_new_key(stage, &alice, &bob, &stage.new_key()).await
}
