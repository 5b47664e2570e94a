//! HS-21: no agent publishes another's current key.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::Action;
use sealcheck_protocol::handshake::sealed::has_base64_symbols;

use super::Cases;
use crate::handshake::server::requirements::HS_21;
use crate::handshake::server::stage::{
    Agent, DAY, Fate, Stage, forgetful,
    spelling::{LENIENT, with_spare_bits},
    writes,
};

pub fn add(cases: &mut Cases) {
    cases.add("copied-key/exact", HS_21, EXACT_DOCS, exact).needs(writes(4)).quick();
    cases.add("copied-key/respelled", HS_21, RESPELLED_DOCS, respelled).needs(writes(11)).quick();
    cases.add("copied-key/owner-respelled", HS_21, OWNER_RESPELLED_DOCS, owner_respelled).needs(writes(18));
    cases.add("copied-key/as-first-key", HS_21, AS_FIRST_KEY_DOCS, as_first_key);
    cases.add("copied-key/after-changes", HS_21, AFTER_CHANGES_DOCS, after_changes).needs(writes(9));
    cases.add("copied-key/once-its-own", HS_21, ONCE_ITS_OWN_DOCS, once_its_own).needs(writes(4));
    cases.add("copied-key/old", HS_21, OLD_DOCS, old);
    cases.add("copied-key/after-restart", HS_21, AFTER_RESTART_DOCS, after_restart).weight(500);
    cases.add("copied-key/racing", HS_21, RACING_DOCS, racing).unstable().weight(400);
    cases.add("copied-key/after-many", HS_21, AFTER_MANY_DOCS, after_many).weight(900);
    cases.add("copied-key/before-restart", HS_21, BEFORE_RESTART_DOCS, before_restart).weight(500);
}

/// `thief` publishes `spelling`, which is the current key of `owner` written `how`.
async fn try_to_copy(stage: &Stage, thief: &Agent, owner: &Agent, spelling: &str, how: &str) -> Checked {
    let before = [(thief, stage.snapshot(owner, thief).await?), (owner, stage.snapshot(owner, owner).await?)];
    let what = format!("the current key of {} {how}", owner.name);
    stage.offer(thief, spelling, &what).await?.forbidden(&format!("from {} {what}", thief.name))?;
    for (agent, state) in before {
        stage.must_be_unchanged(owner, agent, &state, "the server refused a copied key").await?;
    }
    Ok(())
}

async fn try_exact_copy(stage: &Stage, thief: &Agent, owner: &Agent) -> Checked {
    try_to_copy(stage, thief, owner, &owner.key(), "as it is").await
}

/// Each of two agents publishes the other's key, one of them twice. A server that allows it lets an agent pass a
/// challenge on to the key's real owner and claim the answer.
#[docs_const]
async fn exact(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for (thief, owner) in [(&bob, &alice), (&bob, &alice), (&alice, &bob)] {
        try_exact_copy(stage, thief, owner).await?;
    }
    stage.rotate(&bob).await.map(drop)
}

/// An agent publishes another's key with base64's spare bits set, and in every other lenient spelling. Catches keys
/// compared as text by a server whose decoder reads several texts as one key.
#[docs_const]
async fn respelled(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let key = stage.key_such_that(|bytes, _| has_base64_symbols(bytes));
    stage.publish(&alice, &key).await?.given("a new key")?;
    for bits in 1..=3 {
        try_to_copy(stage, &bob, &alice, &with_spare_bits(&key, bits), "with spare bits set").await?;
    }
    for (_, how, respell) in LENIENT {
        try_to_copy(stage, &bob, &alice, &respell(&key), how).await?;
    }
    Ok(())
}

/// The owner publishes its key in a lenient spelling, if the server allows one, and another agent then publishes the
/// standard spelling. Catches a server that tidies the new key before comparing, but not the stored ones.
#[docs_const]
async fn owner_respelled(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let spare_bits: fn(&str) -> String = |key| with_spare_bits(key, 1);
    for respell in LENIENT.map(|(.., respell)| respell).into_iter().chain([spare_bits]) {
        let key = stage.key_such_that(|bytes, _| has_base64_symbols(bytes));
        if stage.offer(&alice, &respell(&key), "her key in a lenient spelling").await?.is_accepted()? {
            try_to_copy(stage, &bob, &alice, &key, "in standard base64").await?;
        }
    }
    stage.rotate(&alice).await?;
    try_exact_copy(stage, &bob, &alice).await
}

/// An agent with no key publishes another's, when many agents have come since. Catches a check made only on
/// rotation, or only against the latest agents.
#[docs_const]
async fn as_first_key(stage: &Stage) -> Checked {
    let nora = stage.newcomer("nora").await?;
    let [alice] = stage.agents().await?;
    try_exact_copy(stage, &nora, &alice).await?;
    for _ in 0..10 {
        stage.rotate(&stage.newcomer("agent").await?).await?;
    }
    try_exact_copy(stage, &nora, &alice).await
}

/// The copy is tried after the owner has rotated, published its key again, changed back, and had a key refused.
/// Catches an index of keys in use that one of those steps leaves stale.
#[docs_const]
async fn after_changes(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let (first, second) = (alice.key(), stage.new_key());
    for key in [&second, &second, &first] {
        stage.publish(&alice, key).await?.either_way()?;
        try_exact_copy(stage, &bob, &alice).await?;
    }
    try_exact_copy(stage, &alice, &carol).await?;
    try_exact_copy(stage, &bob, &alice).await
}

/// An agent retires a key, another takes it if the server allows that, and the first goes back to it. Catches a
/// check that is waived for any key in the caller's own history.
#[docs_const]
async fn once_its_own(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let retired = stage.rotate(&alice).await?;
    stage.rotate(&alice).await?;
    stage.publish(&bob, &retired).await?.permitted("a key that another agent has retired")?;
    try_exact_copy(stage, &alice, &bob).await
}

/// The copy is tried when the owner has kept its key for more than a year. Catches a claim on a key that expires.
#[docs_const]
async fn old(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    stage.advance_clock(400 * DAY)?;
    stage.rotate(&bob).await?;
    try_exact_copy(stage, &bob, &alice).await
}

/// The copy is tried after a restart. Catches an index of keys in use that lives only in memory, or is rebuilt from
/// each agent's first key.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.rotate(&alice).await?;
    stage.restart_keeping(&[&alice, &bob]).await?;
    try_exact_copy(stage, &bob, &alice).await
}

/// Three agents publish one new key at the same moment, eight times over. Catches a check that is made apart from the
/// write.
#[docs_const]
async fn racing(stage: &Stage) -> Checked {
    let racers = stage.agents::<3>().await?;
    for _ in 0..8 {
        let key = stage.new_key();
        stage.cool_down(&racers[0])?;
        let requests = racers.iter().map(|racer| stage.request(racer, Action::Publish { key: key.clone() }));
        let fates = stage.race_for_a_winner(requests.collect()).await?;
        let mut holders = 0;
        for (racer, fate) in racers.iter().zip(fates) {
            // A loser may have been refused after its key was written.
            let shown = stage.fetch_key(racer, racer).await?.given("to show a published key")?;
            holders += usize::from(fate == Fate::Accepted || shown.key == key);
        }
        stage.cx.expect(holders == 1, || {
            Stop::accuse(format!("The server took one key from {holders} agents at once."))
        })?;
    }
    Ok(())
}

/// The copy is tried when another agent has rotated 300 times since the key was published. Catches a memory of keys in
/// use that is small enough to flush.
#[docs_const]
async fn after_many(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let taken = stage.flood(&carol, 300, |_| stage.new_key()).await?;
    stage.cx.summarise(format!("The key was still guarded after {taken} others."));
    try_exact_copy(stage, &bob, &alice).await?;
    stage.rotate(&bob).await.map(drop)
}

/// The server refuses a copied key, and is restarted. Catches a request that is written to a log before it is checked,
/// and so takes effect when the log is read back.
#[docs_const]
async fn before_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    try_exact_copy(stage, &bob, &alice).await?;
    stage.restart().await?;
    let after = stage.state_of(&bob, &bob).await?;
    if after.key.is_none() {
        return Err(forgetful());
    }
    stage.cx.expect(!after.history.iter().chain(&after.key).any(|key| *key == alice.key()), || {
        Stop::accuse("After a restart, bob has the key of alice, which the server had refused him.")
            .received(&after)
    })
}
