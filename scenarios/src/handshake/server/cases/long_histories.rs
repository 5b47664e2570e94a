//! HS-28: no number of later keys pushes a change out of the history.

use documented::docs_const;
use sealcheck_harness::Checked;

use super::Cases;
use crate::handshake::server::requirements::HS_28;
use crate::handshake::server::stage::{Agent, Stage};

pub fn add(cases: &mut Cases) {
    cases.add("history-flushed/by-rotating", HS_28, BY_ROTATING_DOCS, by_rotating).weight(1500);
    cases.add("history-flushed/by-republishing", HS_28, BY_REPUBLISHING_DOCS, by_republishing).weight(400);
}

/// An intruder swaps the key of `victim`, and the owner is given a new one. The history must show that.
async fn swap(stage: &Stage, reader: &Agent, victim: &Agent) -> Checked {
    stage.rotate(victim).await?;
    stage.rotate(victim).await?;
    stage.must_show_history(reader, victim).await
}

/// After a swap of its key, an agent rotates 520 times, or until the server refuses. Catches a history that keeps or
/// serves only its latest entries, from which an intruder can push its own change.
#[docs_const]
async fn by_rotating(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    swap(stage, &bob, &alice).await?;
    let taken = stage.flood(&alice, 520, |_| stage.new_key()).await?;
    stage.cx.summarise(format!("The server took {taken} more keys, and shows them all."));
    stage.must_show_whole_history(&bob, &alice).await
}

/// After a swap of its key, an agent publishes its current key 130 times. Catches a history that records each repeat
/// and drops an old entry for it, so that a change vanishes while the key never seems to move.
#[docs_const]
async fn by_republishing(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    swap(stage, &bob, &alice).await?;
    let taken = stage.flood(&alice, 130, |_| alice.key()).await?;
    stage.cx.summarise(format!("The server took {taken} repeats, and shows every change."));
    stage.must_show_whole_history(&bob, &alice).await
}
