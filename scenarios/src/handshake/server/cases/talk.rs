//! HS-06: a room carries more than the boxes of the handshake.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge};
use sealcheck_protocol::handshake::sealed::OVERHEAD;

use super::Cases;
use crate::handshake::server::requirements::HS_06;
use crate::handshake::server::stage::{Stage, writes};

pub fn add(cases: &mut Cases) {
    let moments = [
        Edge::new("at-once", 0),
        Edge::new("after-a-handshake", 4).opening("Four boxes of a handshake pass first."),
    ];
    cases
        .across("talk", HS_06, TALK_DOCS, moments, talk)
        .needs_at(|boxes| writes(boxes + 7))
        .quick_at(|boxes| *boxes > 0);
}

/// Two members send each other short messages, shorter and longer than a challenge and with each length of padding.
/// Catches a room that takes only boxes of the handshake's size, or only as many as a handshake has.
#[docs_const]
async fn talk(stage: &Stage, handshake_boxes: usize) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let turns = [(&alice, &bob), (&bob, &alice), (&bob, &alice), (&alice, &bob)];
    for (from, to) in turns.into_iter().take(handshake_boxes) {
        stage.post(from, to, &room).await?;
        stage.poll(to, &room).await?.given("to show a member its envelopes")?;
    }
    for (length, (from, to)) in [5, 1, 30, 33, 64, 140].into_iter().zip(turns.into_iter().cycle()) {
        let message = stage.envelope_of(OVERHEAD + length).replace(['+', '/'], "x");
        let what = format!("a sealed message of {length} bytes");
        stage.try_post(from, to, &room, &message).await?.demanded(&what)?;
        stage.must_deliver(to, &room, &[message]).await?;
    }
    Ok(())
}
