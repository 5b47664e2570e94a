//! HS-25: keys and their history outlive the process.

use documented::docs_const;
use futures_util::future::join;
use rand::RngExt;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::handshake::call::{Action, CheckName};

use super::Cases;
use crate::handshake::server::requirements::{HS_04, HS_25};
use crate::handshake::server::stage::{DAY, Fate, Stage};

pub fn add(cases: &mut Cases) {
    cases.add("restart/twice", HS_25, TWICE_DOCS, twice).weight(1000);
    cases.add("restart/key-age", HS_25, KEY_AGE_DOCS, key_age).weight(500);
    cases
        .add("restart/while-publishing", HS_25, WHILE_PUBLISHING_DOCS, while_publishing)
        .weight(500)
        .unstable();
    cases.add("restart/long-history", HS_25, LONG_HISTORY_DOCS, long_history).weight(800).quick();
}

/// The server is killed just after it accepts a key, takes more keys, and is killed again. One history is long and
/// has a change back. Catches state that is kept in memory or written late, a history rebuilt from part of what was
/// stored, an id given out twice, and damage that takes a second restart to show.
#[docs_const]
async fn twice(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let first = alice.key();
    if stage.can_rotate() {
        stage.flood(&alice, 26, |_| stage.new_key()).await?;
        stage.publish(&alice, &first).await?.either_way()?;
    }
    for _ in 0..2 {
        stage.rotate_if_allowed(&bob).await?;
        stage.must_survive_a_restart(&[&alice, &bob]).await?;
        if stage.can_rotate() {
            let answer = stage.publish(&bob, &stage.new_key()).await?;
            answer.demanded("a new key from an agent that registered before the restart")?;
        }
    }
    Ok(())
}

/// The server is killed when one agent's key is 31 days old and another's is new. Catches times that are not stored,
/// so that every key comes back new or old.
#[docs_const]
async fn key_age(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    stage.advance_clock(31 * DAY)?;
    stage.rotate(&bob).await?;
    stage.advance_clock(DAY)?;
    let mut before = Vec::new();
    for owner in [&alice, &bob] {
        let is_old = stage.passes(&bob, owner, CheckName::KeyKept30Days).await?;
        before.push((owner, stage.state_of(&bob, owner).await?.times, is_old));
    }
    stage.must_survive_a_restart(&[&alice, &bob]).await?;
    for (owner, _, was_old) in &before {
        let is_old = stage.counts_as_old(owner, owner).await?;
        let changed =
            || Stop::accuse(format!("The 30-day check on {} changed its outcome at a restart.", owner.name));
        stage.cx.expect(is_old == Some(*was_old), changed).under(if is_old == Some(true) {
            HS_04
        } else {
            HS_25
        })?;
    }
    for (owner, earlier, _) in &before {
        let times = stage.state_of(owner, owner).await?.times;
        let has_moved =
            |(old, new): (&Option<u64>, &Option<u64>)| old.unwrap_or(0).abs_diff(new.unwrap_or(0)) > 1;
        stage.cx.expect(!earlier.iter().zip(&times).any(has_moved), || {
            let stop =
                Stop::accuse(format!("The times in the history of {} changed at a restart.", owner.name));
            stop.expected(format!("{earlier:?}")).received(format!("{times:?}"))
        })?;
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
    stage.cool_down(&alice)?;
    let request = stage.request(&alice, Action::Publish { key: in_flight.clone() });
    let kill = async {
        // Each turn of the event loop takes the request a step further: connected, sent, perhaps answered.
        for _ in 0..stage.cx.choices().random_range(2..12) {
            tokio::task::yield_now().await;
        }
        stage.server.kill(&stage.cx).await
    };
    let (response, killed) = join(stage.send_once(alice.name, request), kill).await;
    if stage.fate(&killed.and(response)?) == Fate::Accepted {
        alice.has_published(&in_flight);
    }
    stage.restart().await?;
    let after = stage.state_of(&alice, &alice).await?;
    let acknowledged = alice.keys();
    let is_whole = after
        .history
        .strip_prefix(&acknowledged[..])
        .is_some_and(|rest| rest.iter().all(|key| *key == in_flight));
    stage.cx.expect(is_whole && after.key.as_ref() == after.history.last(), || {
        Stop::accuse(
            "After a kill, the key and the history of alice are not what the server had acknowledged.",
        )
        .expected(format!("{} keys, up to {last} or {in_flight}", acknowledged.len()))
        .received(&after)
    })
}

/// A history of more than a hundred entries is carried across a restart, and then grows. Catches one that is read back
/// only in part or sorted as text, and a next number that is worked out as text.
#[docs_const]
async fn long_history(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let taken = stage.flood(&alice, 102, |_| stage.new_key()).await?;
    stage.cx.summarise(format!("{taken} changes came through."));
    stage.must_survive_a_restart(&[&alice, &bob]).await?;
    stage.flood(&alice, 2, |_| stage.new_key()).await?;
    stage.must_show_key(&bob, &alice).await?;
    stage.must_show_history(&bob, &alice).await
}
