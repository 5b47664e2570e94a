//! HS-25: keys and their history outlive the process.

use documented::docs_const;
use futures_util::future::join;
use rand::RngExt;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::{CheckName, Route};

use super::Case;
use super::stage::{Agent, DAY, KeyState, Stage};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("restart/twice", "HS-25", TWICE_DOCS, twice).weight(1000).quick(),
        Case::new("restart/key-age", "HS-25", KEY_AGE_DOCS, key_age).weight(500),
        Case::new("restart/while-publishing", "HS-25", WHILE_PUBLISHING_DOCS, while_publishing)
            .weight(500)
            .unstable(),
    ]
}

/// Restarts the server, and returns an agent that can read from it even if it has forgotten all the others.
async fn restart(stage: &Stage) -> Checked<Agent> {
    stage.restart().await?;
    witness(stage).await
}

async fn witness(stage: &Stage) -> Checked<Agent> {
    if stage.binding().has(Route::Register) {
        let witness = stage.newcomer("walter").await?;
        stage.rotate(&witness).await?;
        Ok(witness)
    } else {
        stage.agents().await.map(|[_, _, carol]| carol)
    }
}

async fn expect_kept(stage: &Stage, reader: &Agent, owner: &Agent, before: &KeyState) -> Checked {
    stage.expect_unchanged(reader, owner, before, "a kill and a restart").await
}

async fn rotate_after_restart(stage: &Stage, agent: &Agent) -> Checked {
    let answer = stage.publish(agent, &stage.new_key()).await?;
    answer.demanded("a new key from an agent that registered before the restart").map(drop)
}

/// The server is killed just after it accepts a key, takes more keys, and is killed again. One history is long and
/// has a change back. Catches state that is kept in memory or written late, a history rebuilt from part of what was
/// stored, an id given out twice, and damage that takes a second restart to show.
#[docs_const]
async fn twice(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let first = alice.key();
    for _ in 0..26 {
        stage.rotate(&alice).await?;
    }
    let _ = stage.publish(&alice, &first).await?;
    for _ in 0..2 {
        rotate_after_restart(stage, &bob).await?;
        let before =
            [(&alice, stage.state_of(&bob, &alice).await?), (&bob, stage.state_of(&alice, &bob).await?)];
        let witness = restart(stage).await?;
        for (owner, state) in &before {
            expect_kept(stage, &witness, owner, state).await?;
        }
        rotate_after_restart(stage, &alice).await?;
    }
    Ok(())
}

/// The server is killed when one agent's key is 31 days old and another's is new. Catches times that are not stored,
/// so that every key comes back new or old.
#[docs_const]
async fn key_age(stage: &Stage) -> Checked {
    let clock = stage.clock().await?;
    let [alice, bob] = stage.agents().await?;
    clock.advance(31 * DAY)?;
    stage.rotate(&bob).await?;
    let mut before = Vec::new();
    for owner in [&alice, &bob] {
        let is_old = stage.passes(&bob, owner, CheckName::KeyKept30Days).await?;
        before.push((owner, stage.state_of(&bob, owner).await?, is_old));
    }
    clock.advance(DAY)?;
    let witness = restart(stage).await?;
    for (owner, state, was_old) in before {
        expect_kept(stage, &witness, owner, &state).await?;
        let times = stage.state_of(&witness, owner).await?.times;
        let has_moved =
            |(old, new): (&Option<u64>, &Option<u64>)| old.unwrap_or(0).abs_diff(new.unwrap_or(0)) > 1;
        if state.times.iter().zip(&times).any(has_moved) {
            let stop =
                Stop::accuse(format!("The times in the history of {} changed at a restart.", owner.name));
            return Err(stop.expected(format!("{:?}", state.times)).received(format!("{times:?}")));
        }
        let trust = stage.fetch_trust(&witness, owner).await?.ok();
        if trust.and_then(|trust| Some(trust.check(CheckName::KeyKept30Days)?.passed)) != Some(was_old) {
            return Err(Stop::accuse(format!(
                "The 30-day check on {} changed its outcome at a restart.",
                owner.name
            )));
        }
    }
    Ok(())
}

/// The server is killed while an agent is publishing one key after another. The key in flight may be kept or lost.
/// Catches a reply that is sent before the write, and a key and a history that are written apart.
#[docs_const]
async fn while_publishing(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for _ in 0..3 {
        stage.rotate(&alice).await?;
    }
    if stage.state_of(&bob, &alice).await?.history != alice.keys() {
        return Err(Stop::skip("This needs a history that is right before the kill (HS-03)."));
    }
    let (last, in_flight) = (stage.rotate(&alice).await?, stage.new_key());
    let kill = async {
        // Each turn of the event loop takes the request a step further: connected, sent, perhaps answered.
        for _ in 0..stage.cx.choices().random_range(2..12) {
            tokio::task::yield_now().await;
        }
        stage.restart().await
    };
    join(stage.publish(&alice, &in_flight), kill).await.1?;
    let after = stage.state_of(&witness(stage).await?, &alice).await?;
    let acknowledged = alice.keys();
    let is_whole = after
        .history
        .strip_prefix(&acknowledged[..])
        .is_some_and(|rest| rest.iter().all(|key| *key == in_flight));
    if is_whole && after.key.as_ref() == after.history.last() {
        return Ok(());
    }
    let stop = Stop::accuse(
        "After a kill, the key and the history of alice are not what the server had acknowledged.",
    );
    Err(stop.expected(format!("{} keys, up to {last} or {in_flight}", acknowledged.len())).received(after))
}
