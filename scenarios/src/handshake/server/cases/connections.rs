//! HS-26: a request that breaks off, stalls or trickles harms nobody else.

use documented::docs_const;
use sealcheck_harness::http::{Cut, Request, is_accepted};
use sealcheck_harness::{Checked, Edge, Under};
use sealcheck_protocol::handshake::call::Action;

use super::Cases;
use crate::handshake::server::requirements::{HS_05, HS_26};
use crate::handshake::server::stage::{Agent, Room, Stage};

pub fn add(cases: &mut Cases) {
    cases.across("broken-off", HS_26, BROKEN_OFF_DOCS, Cut::edges(), broken_off).weight(300);
    let places = || [Edge::new("in-head", Cut::InHead), Edge::new("in-body", Cut::InBody)];
    cases.across("stalled", HS_26, STALLED_DOCS, places(), stalled).weight(100);
    cases.across("trickled", HS_26, TRICKLED_DOCS, places(), trickled).weight(200);
}

/// An honest request of each published kind that has a body.
fn uploads(stage: &Stage, from: &Agent, to: &Agent, room: &Room) -> [Request; 2] {
    [Action::Publish { key: stage.new_key() }, room.post(to, &stage.new_envelope())]
        .map(|action| stage.request(from, action))
}

/// The server takes and delivers an honest post.
async fn must_still_work(stage: &Stage, from: &Agent, to: &Agent, room: &Room) -> Checked {
    let envelope = stage.post(from, to, room).await?;
    stage.receive(to, room, &envelope).await.map(drop)
}

/// A key and a post are each sent in part, and then the caller closes the connection, or resets it. Catches an error on
/// the socket that ends the process, a read that spins at the end of input, and a lock that is never let go.
#[docs_const]
async fn broken_off(stage: &Stage, cut: Cut) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let what = format!("a request that stopped {}", cut.words());
    for request in uploads(stage, &alice, &bob, &room) {
        let breaking = async {
            stage.send_part(alice.name, &request, cut).await?.reset().await;
            Ok(stage.send_part(alice.name, &request, cut).await?.break_off().await)
        };
        let status =
            stage.attack_with(alice.name, &format!("breaks a request off {}", cut.words()), breaking).await?;
        must_still_work(stage, &alice, &bob, &room).await?;
        is_accepted(status, &what)?;
    }
    stage.rotate_if_allowed(&alice).await
}

/// A key and a post are each sent in part and left waiting, while honest calls are made. Catches a server that serves
/// one connection at a time, or that takes a lock before it has read the body.
#[docs_const]
async fn stalled(stage: &Stage, cut: Cut) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let mut waiting = Vec::new();
    for request in uploads(stage, &alice, &bob, &room) {
        let about = format!("leaves a request waiting {}", cut.words());
        waiting
            .push(stage.attack_with(alice.name, &about, stage.send_part(alice.name, &request, cut)).await?);
    }
    must_still_work(stage, &bob, &alice, &room).await?;
    stage.rotate_if_allowed(&bob).await?;
    drop(waiting);
    must_still_work(stage, &alice, &bob, &room).await
}

/// A post arrives in small pieces. The server may refuse it, but must deliver it if it says yes. Catches a body that is
/// parsed as soon as its first piece has come.
#[docs_const]
async fn trickled(stage: &Stage, cut: Cut) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let envelope = stage.new_envelope();
    let request = stage.request(&alice, room.post(&bob, &envelope));
    let trickling = async { Ok(stage.send_part(alice.name, &request, cut).await?.trickle().await) };
    let status = stage.attack_with(alice.name, "sends a post in small pieces", trickling).await?;
    must_still_work(stage, &bob, &alice, &room).await?;
    if is_accepted(status, "a post that came in small pieces")? {
        stage.must_deliver(&bob, &room, &[envelope]).await.under(HS_05)?;
    }
    Ok(())
}
