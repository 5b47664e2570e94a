//! Sealed boxes, as libsodium makes and opens them: HC-06.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::{KeyPair, has_base64_symbols};

use super::Cases;
use crate::handshake::client::requirements::HC_06;
use crate::handshake::client::stage::{Envelope, Moves, Peer, Situation, Stage, best_of_two, sides};

/// The search for a box or a key of some shape gives up after this many, which no shape here comes near.
const TRIES: usize = 20_000;

pub fn add(cases: &mut Cases) {
    cases
        .across("sealed-box", HC_06, SEALED_BOX_DOCS, sides(), sealed_box)
        .quick_at(|side| *side == Side::Initiator);
    cases.across("any-box", HC_06, ANY_BOX_DOCS, sides(), any_box).weight(3000);
    cases
        .add("new-ephemeral-key-after-restart", HC_06, EPHEMERAL_AFTER_RESTART_DOCS, ephemeral_after_restart)
        .weight(3000);
}

/// Over three handshakes with two peers, libsodium must open each box of the client, found under the peer's id and
/// with an ephemeral key of its own. It catches a random nonce, a plain `crypto_box` and URL-safe base64.
#[docs_const]
async fn sealed_box(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = stage.meet(side, Situation::SecondPeer).await?;
    client.handshake(&peer, side).await?.given().map(drop)
}

/// Two new processes make the same handshake from the same state. It catches ephemeral keys from a generator that was
/// never seeded, or from a counter.
#[docs_const]
async fn ephemeral_after_restart(stage: &Stage) -> Checked {
    stage.honest_twice_from_one_state(Side::Initiator).await
}

type Shape = fn(&[u8]) -> bool;

const PLAIN: Shape = |bytes| !to_base64(bytes).contains(['+', '/']);

/// After a handshake whose keys and boxes are all letters and digits in base64, the client must complete ones with
/// `+` and `/` in the boxes or in the key, and with a zero or white space at either end. It catches the URL-safe
/// alphabet, and bytes that are trimmed or pass through a number.
#[docs_const]
async fn any_box(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    let attempt = async |key: Shape, sealed: Shape| {
        let peer = peer_with_key(stage, key);
        let envelopes = || [shaped(sealed)];
        client.handshake_with(&peer, side, Moves::replying(envelopes()).and_challenging(envelopes())).await
    };
    attempt(PLAIN, PLAIN).await?.given()?;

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

fn peer_with_key(stage: &Stage, shape: Shape) -> Peer {
    let rng = &mut stage.cx.secrets();
    let pair = (0..TRIES).map(|_| KeyPair::generate(rng)).find(|pair| shape(&pair.public));
    stage.peer_holding(pair.map_or_else(|| stage.new_key(), |pair| stage.keep_key(pair)))
}

fn shaped(shape: Shape) -> Envelope {
    Envelope::honest()
        .wrapped(move |it| (0..TRIES).map(|_| it.sealed()).find(|sealed| shape(sealed)).unwrap_or_default())
}
