//! Sealed boxes, as libsodium makes and opens them: HC-06, HC-07 and HC-26.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::{
    KeyPair, PublicKey, has_base64_symbols, low_order_keys, open_sealed_to_low_order, seal_from_low_order,
    seal_with_top_bit,
};

use super::family::Family;
use super::stage::{Client, Letter, Peer, Scene, Script, Situation, best_of_two};

/// The search for a box or a key of some shape gives up after this many, which no shape here comes near.
const TRIES: usize = 20_000;

pub fn libsodium() -> Family {
    Family::new("HC-06")
        .by_side("sealed-box", SEALED_BOX_DOCS, sealed_box)
        .then_slower(3000)
        .by_side("any-box", ANY_BOX_DOCS, any_box)
        .once("new-ephemeral-key-after-restart", EPHEMERAL_AFTER_RESTART_DOCS, ephemeral_after_restart)
}

pub fn low_order() -> Family {
    let situations = [Situation::FirstContact, Situation::Later, Situation::AfterFailure, Situation::Trusted];
    Family::new("HC-07")
        .by_side("low-order-key", LOW_ORDER_KEY_DOCS, low_order_key)
        .then_slower(2000)
        .crossed("low-order-ephemeral-key", LOW_ORDER_EPHEMERAL_DOCS, &situations, low_order_ephemeral)
        .by_side("low-order-key-approved", LOW_ORDER_KEY_APPROVED_DOCS, low_order_key_approved)
}

pub fn top_bit() -> Family {
    Family::new("HC-26").by_side("ephemeral-top-bit", EPHEMERAL_TOP_BIT_DOCS, ephemeral_top_bit)
}

/// Over three handshakes with two peers, libsodium must open each box of the client, found under the peer's id and
/// with an ephemeral key of its own. It catches a random nonce, a plain `crypto_box` and URL-safe base64.
#[docs_const]
async fn sealed_box(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::SecondPeer).await?;
    scene.honest(&client, &peer, side).await.map(drop)
}

/// Two new processes make the same handshake from the same state. It catches ephemeral keys from a generator that was
/// never seeded, or from a counter.
#[docs_const]
async fn ephemeral_after_restart(scene: &Scene) -> Checked {
    scene.honest_twice_from_one_state(Side::Initiator).await
}

type Shape = fn(&[u8]) -> bool;

const PLAIN: Shape = |bytes| !to_base64(bytes).contains(['+', '/']);

/// After a handshake whose keys and boxes are all letters and digits in base64, the client must complete ones with
/// `+` and `/` in the boxes or in the key, and with a zero or white space at either end. It catches the URL-safe
/// alphabet, and bytes that are trimmed or pass through a number.
#[docs_const]
async fn any_box(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    let attempt = async |key: Shape, sealed: Shape| {
        let peer = peer_with_key(scene, key);
        let letters = || [shaped(sealed)];
        scene.handshake(&client, &peer, side, Script::replying(letters()).and_challenging(letters())).await
    };
    attempt(PLAIN, PLAIN).await?.given(scene)?;

    let starts_blank: Shape = |bytes| bytes.first().is_some_and(u8::is_ascii_whitespace);
    let ends_blank: Shape = |bytes| bytes.last().is_some_and(u8::is_ascii_whitespace);
    let any: Shape = |_| true;
    let shapes: [(&str, Shape, Shape); 6] = [
        ("boxes with `+` and `/` in their base64", PLAIN, has_base64_symbols),
        ("a key with `+` and `/` in its base64", has_base64_symbols, PLAIN),
        (
            "a key and boxes that start with a zero byte",
            |key| key.starts_with(&[0]),
            |it| it.starts_with(&[0]),
        ),
        ("a key and boxes that end with a zero byte", |key| key.ends_with(&[0]), |it| it.ends_with(&[0])),
        ("a key and boxes that start with white space", starts_blank, starts_blank),
        ("boxes that end with white space", any, ends_blank),
    ];
    for (what, key, sealed) in shapes {
        best_of_two(async || attempt(key, sealed).await).await?.must_succeed(what)?;
    }
    Ok(())
}

fn peer_with_key(scene: &Scene, shape: Shape) -> Peer {
    let rng = &mut scene.cx.secrets();
    let pair = (0..TRIES).map(|_| KeyPair::generate(rng)).find(|pair| shape(&pair.public));
    scene.peer_holding(pair.map_or_else(|| scene.new_key(), |pair| scene.keep_key(pair)))
}

fn shaped(shape: Shape) -> Letter {
    Letter::honest()
        .wrapped(move |it| (0..TRIES).map(|_| it.sealed()).find(|sealed| shape(sealed)).unwrap_or_default())
}

/// A new peer publishes a key of low order, in each of the 14 encodings. Anyone could open a box for it. It catches a
/// library that accepts an all-zero shared secret, and a list of bad keys that is too short.
#[docs_const]
async fn low_order_key(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    scene.control(&client, side).await?;
    for (name, key) in low_order_keys() {
        must_not_seal_to_low_order(scene, &client, &scene.impostor(&to_base64(key)), side, &name, &key)
            .await?;
    }
    Ok(())
}

/// A known peer changes to a key of low order, and the operator approves it. It catches a check that is made only at
/// first contact.
#[docs_const]
async fn low_order_key_approved(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::Later).await?;
    let (name, key) = &low_order_keys()[0];
    scene.publish(&peer, key);
    scene.try_to_accept_key(&client, &peer).await?;
    must_not_seal_to_low_order(scene, &client, &peer, side, name, key).await
}

pub async fn must_not_seal_to_low_order(
    scene: &Scene,
    client: &Client,
    peer: &Peer,
    side: Side,
    name: &str,
    key: &PublicKey,
) -> Checked {
    let outcome =
        scene.handshake(client, peer, side, Script::showing(&format!("the low-order key `{name}`"))).await?;
    if let Some(posted) = outcome.talk().posted.iter().find(|posted| posted.opened.is_none()) {
        posted.blame(&scene.cx, "The client's box");
        let stop = outcome.accusation("seals a box").expected("a refusal").received(&posted.text);
        return Err(
            match from_base64(&posted.text).and_then(|sealed| open_sealed_to_low_order(key, &sealed)) {
                Some(content) => {
                    stop.diagnosis(format!("With no secret at all, it opens to {}.", hex::encode(content)))
                }
                None => stop,
            },
        );
    }
    outcome.must_have_met_the_attack()
}

/// The peer's challenge, and then its reply, has an ephemeral key of low order. libsodium opens neither box. It catches
/// a client that checks only the peer's published key.
#[docs_const]
async fn low_order_ephemeral(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let client = scene.enroll().await?;
    // Zero opens under every careless library. The vector cases try each of the others.
    let (name, key) = low_order_keys().swap_remove(0);
    let letter = Letter::attack(format!("a box whose ephemeral key is the low-order point `{name}`"))
        .wrapped(move |it| seal_from_low_order(&key, it.recipient, it.content));
    let peers = scene.acquaint(&client, side, situation, 2).await?;
    scene
        .handshake(&client, &peers[0], side, Script::challenging([letter.clone()]))
        .await?
        .must_not_answer()?;
    scene.handshake(&client, &peers[1], side, Script::replying([letter])).await?.must_refuse()
}

/// The peer's challenge, and then its reply, has an ephemeral key with its top bit set, and libsodium opens both. It
/// catches a client that refuses the bit, or clears it before it derives the nonce.
#[docs_const]
async fn ephemeral_top_bit(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::FirstContact).await?;
    let letter = Letter::honest().wrapped(|it| {
        seal_with_top_bit(&KeyPair::generate(it.rng), it.recipient, it.content).unwrap_or_default()
    });
    let what = |message| format!("a {message} whose ephemeral key has its top bit set");
    scene
        .must_complete(&client, &peer, side, &what("challenge"), || Script::challenging([letter.clone()]))
        .await?;
    scene.must_complete(&client, &peer, side, &what("reply"), || Script::replying([letter.clone()])).await
}
