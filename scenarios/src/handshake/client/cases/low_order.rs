//! Keys of low order: HC-07.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::sealed::{
    PublicKey, low_order_keys, open_sealed_to_low_order, seal_from_low_order,
};

use super::Cases;
use crate::handshake::client::requirements::HC_07;
use crate::handshake::client::stage::{Client, Envelope, Moves, Peer, Situation, Stage, sides};

pub fn add(cases: &mut Cases) {
    let situations = [
        Situation::FirstContact,
        Situation::Later,
        Situation::AfterFailure,
        Situation::AfterRestart,
        Situation::Trusted,
    ];
    cases
        .across("low-order-key", HC_07, LOW_ORDER_KEY_DOCS, sides(), low_order_key)
        .quick_at(|side| *side == Side::Initiator);
    cases
        .across(
            "low-order-ephemeral-key",
            HC_07,
            LOW_ORDER_EPHEMERAL_DOCS,
            Situation::by_side(&situations),
            low_order_ephemeral,
        )
        .weight(2000);
    cases
        .across("low-order-key-approved", HC_07, LOW_ORDER_KEY_APPROVED_DOCS, sides(), low_order_key_approved)
        .weight(2000);
}

/// A new peer publishes a key of low order, in each of the 14 encodings. Anyone could open a box for it. It catches a
/// library that accepts an all-zero shared secret, and a list of bad keys that is too short.
#[docs_const]
async fn low_order_key(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    stage.control(&client, side).await?;
    for (name, key) in low_order_keys() {
        must_not_seal_to_low_order(stage, &client, &stage.impostor(&to_base64(key)), side, &name, &key)
            .await?;
    }
    Ok(())
}

/// A known peer changes to a key of low order, and the operator approves it. It catches a check that is made only at
/// first contact.
#[docs_const]
async fn low_order_key_approved(stage: &Stage, side: Side) -> Checked {
    stage.adapters.needs(&[ACCEPT_KEY])?;
    let (client, peer) = stage.meet(side, Situation::Later).await?;
    let (name, key) = &low_order_keys()[0];
    stage.publish(&peer, key);
    client.accept_key(&peer).await?.either_way()?;
    must_not_seal_to_low_order(stage, &client, &peer, side, name, key).await
}

async fn must_not_seal_to_low_order(
    stage: &Stage,
    client: &Client,
    peer: &Peer,
    side: Side,
    name: &str,
    key: &PublicKey,
) -> Checked {
    let attack = stage.host.show(&format!("the low-order key `{name}`"));
    let outcome = client.handshake(peer, side).await?;
    attack.finish()?;
    outcome.must_post_no(
        |posted| posted.opened.is_none(),
        "The client's box",
        |posted| {
            let stop = outcome.accusation("seals a box").expected("a refusal").received(&posted.text);
            match from_base64(&posted.text).and_then(|sealed| open_sealed_to_low_order(key, &sealed)) {
                Some(content) => {
                    stop.diagnosis(format!("With no secret at all, it opens to {}.", hex::encode(content)))
                }
                None => stop,
            }
        },
    )
}

/// The peer's challenge, and then its reply, has an ephemeral key of low order. libsodium opens neither box. It catches
/// a client that checks only the peer's published key.
#[docs_const]
async fn low_order_ephemeral(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let client = stage.enroll().await?;
    // Zero opens under every careless library. The vector cases try each of the others.
    let (name, key) = low_order_keys().swap_remove(0);
    let envelope = Envelope::attack(format!("a box whose ephemeral key is the low-order point `{name}`"))
        .wrapped(move |it| seal_from_low_order(&key, it.recipient, it.content));
    let peers = stage.acquaint(&client, side, situation, 2).await?;
    client
        .handshake_with(&peers[0], side, Moves::challenging([envelope.clone()]))
        .await?
        .must_not_answer()?;
    client.handshake_with(&peers[1], side, Moves::replying([envelope])).await?.must_refuse()
}
