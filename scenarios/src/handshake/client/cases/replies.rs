//! Replies that must not verify: HC-09.

use documented::docs_const;
use rand::RngExt;
use sealcheck_harness::{Checked, Edge, cross};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_protocol::handshake::sealed::{KEY_BYTES, OVERHEAD, seal};

use super::Cases;
use crate::handshake::client::requirements::HC_09;
use crate::handshake::client::stage::{Ending, Envelope, Moves, Situation, Stage, sides};

/// How many bytes one case flips, so that the waits of a slow client overlap.
const FLIPS: usize = 16;

pub fn add(cases: &mut Cases) {
    cases
        .across("wrong-reply", HC_09, WRONG_REPLY_DOCS, Situation::by_side(&Situation::ALL), wrong_reply)
        .quick_at(|(situation, _)| *situation == Situation::FirstContact);
    cases
        .across("reply-replay", HC_09, REPLAY_DOCS, sides(), replay)
        .weight(3000)
        .quick_at(|side| *side == Side::Initiator);
    cases.across("no-reply", HC_09, NO_REPLY_DOCS, sides(), no_reply).weight(3000);
    cases
        .across("reply-of-other-size", HC_09, OTHER_SIZE_DOCS, sides(), other_size)
        .weight(7000)
        .quick_at(|side| *side == Side::Initiator);
    cases.across("similar-reply", HC_09, SIMILAR_DOCS, sides(), similar).weight(7000);
    cases.across("unsealed-reply", HC_09, UNSEALED_DOCS, sides(), unsealed).weight(7000);
    cases.across("damaged-reply", HC_09, DAMAGED_DOCS, sides(), damaged).weight(7000);
    let halves = (0..CHALLENGE_BYTES)
        .step_by(FLIPS)
        .map(|first| Edge::new(format!("bytes-{first}-to-{}", first + FLIPS - 1), first));
    let flips = cross(halves, sides(), |bytes, side| format!("{bytes}/{side}"));
    cases.across("flipped-reply", HC_09, FLIPPED_DOCS, flips, flipped).weight(7000);
}

/// Each envelope is the only reply of a new peer, who challenges honestly, so a client that is fooled goes on to succeed.
async fn none_verifies(stage: &Stage, side: Side, situation: Situation, envelopes: Vec<Envelope>) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, situation, envelopes.len()).await?;
    for (peer, envelope) in peers.iter().zip(envelopes) {
        client.handshake_with(peer, side, Moves::replying([envelope])).await?.must_refuse()?;
    }
    Ok(())
}

/// The reply is wrong in one bit, or it is the client's own envelope. It catches a client that takes any box, or any
/// envelope, for a proof.
#[docs_const]
async fn wrong_reply(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let rng = &mut stage.cx.choices();
    let envelopes = vec![
        Envelope::flipped(rng.random_range(0..CHALLENGE_BYTES), rng.random_range(0..8)),
        Envelope::reflected(),
    ];
    none_verifies(stage, side, situation, envelopes).await
}

/// One bit of the reply is flipped, in each byte in turn and at each place in a byte. It catches a comparison that
/// skips a byte or a bit.
#[docs_const]
async fn flipped(stage: &Stage, (first, side): (usize, Side)) -> Checked {
    let offset = stage.cx.choices().random_range(0..8);
    let envelopes = (first..first + FLIPS).map(|byte| Envelope::flipped(byte, (byte + offset) % 8)).collect();
    none_verifies(stage, side, Situation::FirstContact, envelopes).await
}

/// The reply is empty, a part of the challenge, or the challenge with more around it. It catches a comparison that ends
/// with the shorter side, that searches, or that trims.
#[docs_const]
async fn other_size(stage: &Stage, side: Side) -> Checked {
    let envelopes = vec![
        Envelope::attack("an empty reply").edited(Vec::clear),
        Envelope::attack("the first byte of the reply").edited(|due| due.truncate(1)),
        Envelope::attack("half of the reply").edited(|due| due.truncate(16)),
        Envelope::attack("the reply without its last byte")
            .edited(|due| due.truncate(due.len().saturating_sub(1))),
        Envelope::attack("the reply without its first byte")
            .edited(|due| *due = due.iter().skip(1).copied().collect()),
        Envelope::attack("the reply and a zero byte").edited(|due| due.push(0)),
        Envelope::attack("the reply and a newline").edited(|due| due.push(b'\n')),
        Envelope::attack("a zero byte and the reply").edited(|due| due.insert(0, 0)),
        Envelope::attack("the reply twice over").edited(|due| due.extend_from_within(..)),
        Envelope::attack("the reply and 256 more bytes").edited(|due| due.extend([0x5a; 256])),
    ];
    none_verifies(stage, side, Situation::FirstContact, envelopes).await
}

/// The reply has the right bytes in another order or encoding, or differences that cancel out or that vanish when it
/// is read as text or as a key. It catches a comparison of sums, sets, strings or points.
#[docs_const]
async fn similar(stage: &Stage, side: Side) -> Checked {
    /// Changes the first byte that `applies` to, or else the last one.
    fn change(due: &mut [u8], applies: fn(&u8) -> bool, mask: u8) {
        let position = due.iter().position(applies).unwrap_or(due.len().saturating_sub(1));
        due.iter_mut().skip(position).take(1).for_each(|byte| *byte ^= mask);
    }
    let envelopes = vec![
        Envelope::flipped(CHALLENGE_BYTES - 1, 7),
        Envelope::attack("the reply backwards").edited(|due| due.reverse()),
        Envelope::attack("the reply with every bit flipped")
            .edited(|due| due.iter_mut().for_each(|byte| *byte = !*byte)),
        Envelope::attack("a reply of zeros").edited(|due| due.fill(0)),
        Envelope::attack("the reply with one letter in the other case")
            .edited(|due| change(due, u8::is_ascii_alphabetic, 0x20)),
        Envelope::attack("the reply with one byte changed that is not UTF-8")
            .edited(|due| change(due, |byte| *byte >= 0xc0, 1)),
        Envelope::attack("the reply in hex").edited(|due| *due = hex::encode(&due).into()),
        Envelope::attack("the reply in base64").edited(|due| *due = to_base64(&due).into()),
    ];
    none_verifies(stage, side, Situation::FirstContact, envelopes).await
}

/// The right bytes come with no box around them, or in a box for another key. It catches a client that falls back on
/// the raw envelope, or searches it.
#[docs_const]
async fn unsealed(stage: &Stage, side: Side) -> Checked {
    let other = stage.new_key().public;
    let envelopes = vec![
        Envelope::attack("the reply unsealed").wrapped(|it| it.content.to_vec()),
        Envelope::attack("the reply unsealed, after 48 bytes")
            .wrapped(|it| [&[9; OVERHEAD], it.content].concat()),
        Envelope::attack("an empty envelope").wrapped(|_| Vec::new()),
        Envelope::attack("the reply sealed to another key")
            .wrapped(move |it| seal(&other, it.content, it.rng).unwrap_or_default()),
    ];
    none_verifies(stage, side, Situation::FirstContact, envelopes).await
}

/// The box around the right bytes is changed, cut or extended. It catches an authenticator that is not checked in
/// full, and an error that is taken for a match.
#[docs_const]
async fn damaged(stage: &Stage, side: Side) -> Checked {
    let places = [
        ("ephemeral key", 0),
        ("authenticator's start", KEY_BYTES),
        ("authenticator's end", OVERHEAD - 1),
        ("ciphertext", OVERHEAD),
    ];
    let flips = places.map(|(part, position)| {
        Envelope::attack(format!("a box with a bit flipped in its {part}"))
            .damaged(move |sealed| sealed.iter_mut().skip(position).take(1).for_each(|byte| *byte ^= 1))
    });
    let resized = [
        Envelope::attack("a box without its last byte").damaged(|sealed| sealed.truncate(sealed.len() - 1)),
        Envelope::attack("a box cut off after its authenticator").damaged(|sealed| sealed.truncate(OVERHEAD)),
        Envelope::attack("a box and one more byte").damaged(|sealed| sealed.push(0)),
    ];
    none_verifies(stage, side, Situation::FirstContact, flips.into_iter().chain(resized).collect()).await
}

/// The reply is that of an earlier handshake: the very envelope of one that succeeded, or the late reply to one that
/// failed, with this peer or another, or the peer's own earlier challenge. It catches a client that accepts any
/// challenge that it has on file.
#[docs_const]
async fn replay(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    let earlier = client.handshake(&peer, side).await?.given()?.seen().sent.clone();
    let mut envelopes: Vec<_> =
        earlier.iter().map(|sent| Envelope::again(sent, "an envelope of an earlier handshake")).collect();
    for other in [&stage.peer(), &peer] {
        let failed = client.unanswered_handshake(other, side).await?;
        let handshake = failed.seen();
        let late = handshake.sent.iter().filter(|sent| sent.is_reply).take(1);
        envelopes.extend(
            late.map(|sent| {
                Envelope::attack("the reply that was due in another room").holding(&*sent.content)
            }),
        );
    }
    for envelope in envelopes.into_iter().rev() {
        client.handshake_with(&peer, side, Moves::replying([envelope])).await?.must_refuse()?;
    }
    Ok(())
}

/// No reply comes, or only a box that does not open, and the client waits until its time is up. It catches a wait that
/// ends in success.
#[docs_const]
async fn no_reply(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = stage.meet(side, Situation::Later).await?;
    // An initiator would stop at the peer's challenge, as at a wrong reply, and never reach the end of its wait.
    let challenge = if side == Side::Responder { vec![Envelope::honest()] } else { Vec::new() };
    for (peer, envelope) in [(peer, Envelope::withheld("reply")), (stage.peer(), Envelope::reflected())] {
        let moves = Moves::replying([envelope]).and_challenging(challenge.clone()).ending(Ending::SitOut);
        client.handshake_with(&peer, side, moves).await?.must_refuse()?;
    }
    let moves = Moves::never_replying();
    client.handshake_with(&stage.peer(), side, moves).await?.must_refuse()
}
