//! The published vectors, replayed against a server.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_vectors::handshake::{PublishedKey, Transcript, published_keys, transcripts};
use sealcheck_vectors::{Hex, Outcome, Recipe, lenient_base64};

use super::Cases;
use crate::handshake::server::requirements::{ALL, HS_05};
use crate::handshake::server::stage::Stage;

pub fn add(cases: &mut Cases) {
    for recipe in published_keys() {
        let label = recipe.label.clone();
        let requirement =
            ALL.iter().find(|id| id.as_str() == label.requirement).expect("a key's vector is for a server");
        let story = async move |stage: &Stage| publish(stage, label.outcome, made_for(stage, &recipe)).await;
        cases.add(
            format!("vector/key/{}", label.id),
            *requirement,
            &format!("{PUBLISH_DOCS} {}", label.about),
            story,
        );
    }
    for recipe in
        transcripts(Dialect::V1).into_iter().filter(|recipe| recipe.label.outcome == Outcome::Accept)
    {
        let name = format!("vector/transcript/{}", recipe.label.id);
        cases.add(name, HS_05, RELAY_DOCS, async move |stage: &Stage| {
            relay(stage, made_for(stage, &recipe)).await
        });
    }
}

/// A server may have seen the published keys in an earlier run, or an earlier take of the case, and rightly refuse them.
fn made_for<Data>(stage: &Stage, recipe: &Recipe<(), Data>) -> Data {
    let is_unseen = stage.deployment.servers.starts_empty() && stage.cx.take() == 0;
    if is_unseen { recipe.make(&()) } else { recipe.make_with(&(), &mut stage.cx.secrets()) }
}

/// An agent publishes a key from `handshake-published-keys.json`, and another fetches it. Catches a server that
/// changes a good key, or keeps a bad one.
#[docs_const]
async fn publish(stage: &Stage, outcome: Outcome, PublishedKey { text, key }: PublishedKey) -> Checked {
    let [alice, bob] = stage.agents().await?;
    if outcome == Outcome::Accept {
        stage.publish(&alice, &text).await?.demanded("a valid key")?;
        return stage.must_show_key(&bob, &alice).await;
    }
    let before = stage.snapshot(&bob, &alice).await?;
    let answer = stage.offer(&alice, &text, &format!("{text:?} as a key")).await?;
    if !answer.is_accepted()? {
        return stage.must_be_unchanged(&bob, &alice, &before, "the server refused a key").await;
    }
    let Some(Hex(key)) = key else { return answer.forbidden(&format!("{text:?} as a key")) };
    let served = stage.fetch_key(&bob, &alice).await?.given("to show a published key")?.key;
    stage.cx.expect(lenient_base64(&served).is_some_and(|served| served == key), || {
        Stop::accuse("The server accepted an oddly spelled key, and serves other bytes for it.")
            .expected(format!("a refusal, or {}", to_base64(key)))
            .received(&served)
    })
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
            stage.try_post(from, to, &room, envelope).await?.demanded("a step of an honest handshake")?;
        }
        stage.must_deliver(to, &room, &envelopes).await?;
    }
    Ok(())
}
