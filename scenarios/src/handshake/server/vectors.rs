//! The published vectors, replayed against a server.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::Action;
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_vectors::handshake::{PublishedKey, Transcript, published_keys, transcripts};
use sealcheck_vectors::{Hex, Outcome, Recipe, lenient_base64};

use super::Case;
use super::stage::Stage;

pub fn cases() -> Vec<Case> {
    let keys = published_keys().into_iter().map(|recipe| {
        let label = recipe.label.clone();
        let about = format!("{PUBLISH_DOCS} {}", label.about);
        let script = async move |stage: &Stage| publish(stage, label.outcome, made_for(stage, &recipe)).await;
        Case::new(format!("vector/key/{}", label.id), label.requirement, &about, script)
    });
    let valid = transcripts(Dialect::V1).into_iter().filter(|recipe| recipe.label.outcome == Outcome::Accept);
    let handshakes = valid.map(|recipe| {
        let name = format!("vector/transcript/{}", recipe.label.id);
        Case::new(name, "HS-05", RELAY_DOCS, async move |stage: &Stage| {
            relay(stage, made_for(stage, &recipe)).await
        })
    });
    keys.chain(handshakes).collect()
}

/// A running server may have seen the published keys in an earlier run, and rightly refuse them.
fn made_for<Data>(stage: &Stage, recipe: &Recipe<(), Data>) -> Data {
    if stage.is_launched() { recipe.make(&()) } else { recipe.make_with(&(), &mut stage.cx.secrets()) }
}

/// An agent publishes a key from `handshake-published-keys.json`, and another fetches it. Catches a server that
/// changes a good key, or keeps a bad one.
#[docs_const]
async fn publish(stage: &Stage, outcome: Outcome, PublishedKey { text, key }: PublishedKey) -> Checked {
    let [alice, bob] = stage.agents().await?;
    if outcome == Outcome::Accept {
        stage.publish(&alice, &text).await?.demanded("a valid key")?;
        return stage.expect_key(&bob, &alice).await;
    }
    let before = stage.state_of(&bob, &alice).await?;
    stage.attack(alice.name, &format!("publishes {text:?} as a key"));
    let request = stage.request(&alice, Action::Publish { key: text.clone() });
    let answer = stage.attempt(alice.name, request).await?;
    if !answer.is_accepted() {
        return stage.expect_unchanged(&bob, &alice, &before, "the server refused a key").await;
    }
    let Some(Hex(key)) = key else { return answer.forbidden(&format!("{text:?} as a key")) };
    let served = stage.fetch_key(&bob, &alice).await?.given("to show a published key")?.key;
    if lenient_base64(&served).is_some_and(|served| served == key) {
        return Ok(());
    }
    Err(Stop::accuse("The server accepted an oddly spelled key, and serves other bytes for it.")
        .expected(format!("a refusal, or {}", to_base64(key)))
        .received(served))
}

/// Two agents publish the keys and post the envelopes of a handshake from `handshake-transcripts.json`. Catches a
/// server that loses or changes one of them.
#[docs_const]
async fn relay(stage: &Stage, transcript: Transcript) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.publish(&alice, &transcript.initiator.pair.public_key).await?.given("a new key")?;
    stage.publish(&bob, &transcript.responder.pair.public_key).await?.given("a new key")?;
    let room = stage.room(&alice, &[&bob]).await?;
    for turn in transcript.messages.chunk_by(|one, next| one.to == next.to) {
        let (from, to) = if turn[0].to == transcript.responder.id { (&alice, &bob) } else { (&bob, &alice) };
        let envelopes: Vec<_> = turn.iter().map(|message| message.envelope.clone()).collect();
        for envelope in &envelopes {
            stage.ask(from, room.post(to, envelope)).await?.demanded("a step of an honest handshake")?;
        }
        stage.expect_delivered(to, &room, &envelopes).await?;
    }
    Ok(())
}
