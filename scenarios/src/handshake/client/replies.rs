//! Replies that must not verify: HC-09.

use documented::docs_const;
use rand::RngExt;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_protocol::handshake::sealed::{KEY_BYTES, OVERHEAD, seal};

use super::family::Family;
use super::stage::{Ending, Letter, Scene, Script, Situation};

/// How many bytes one case flips, so that the waits of a slow client overlap.
const FLIPS: usize = 16;

pub fn exact() -> Family {
    let mut family = Family::new("HC-09")
        .crossed("wrong-reply", WRONG_REPLY_DOCS, &Situation::ALL, wrong_reply)
        .then_slower(3000)
        .by_side("reply-replay", REPLAY_DOCS, replay)
        .by_side("no-reply", NO_REPLY_DOCS, no_reply)
        .then_slower(7000)
        .by_side("reply-of-other-size", OTHER_SIZE_DOCS, other_size)
        .by_side("similar-reply", SIMILAR_DOCS, similar)
        .by_side("unsealed-reply", UNSEALED_DOCS, unsealed)
        .by_side("damaged-reply", DAMAGED_DOCS, damaged);
    for first in (0..CHALLENGE_BYTES).step_by(FLIPS) {
        let name = format!("flipped-reply/bytes-{first}-to-{}", first + FLIPS - 1);
        family =
            family.by_side(&name, FLIPPED_DOCS, async move |scene, side| flipped(scene, side, first).await);
    }
    family
}

/// Each letter is the only reply of a new peer, who challenges honestly, so a client that is fooled goes on to succeed.
async fn none_verifies(scene: &Scene, side: Side, situation: Situation, letters: Vec<Letter>) -> Checked {
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, situation, letters.len()).await?;
    for (peer, letter) in peers.iter().zip(letters) {
        scene.handshake(&client, peer, side, Script::replying([letter])).await?.must_refuse()?;
    }
    Ok(())
}

/// `byte` counts within the last 32, which in every dialect are the proof.
pub fn flip(byte: usize, bit: usize) -> Letter {
    Letter::attack(format!("a reply with bit {bit} of byte {byte} flipped")).edited(move |due| {
        if let Some(proof) = due.last_chunk_mut::<CHALLENGE_BYTES>() {
            proof[byte] ^= 1 << bit;
        }
    })
}

pub fn reflection() -> Letter {
    Letter::attack("the client's own envelope as its reply").wrapped(|it| it.heard.to_vec())
}

/// The reply is wrong in one bit, or it is the client's own envelope. It catches a client that takes any box, or any
/// envelope, for a proof.
#[docs_const]
async fn wrong_reply(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let rng = &mut scene.cx.choices();
    let letters = vec![flip(rng.random_range(0..CHALLENGE_BYTES), rng.random_range(0..8)), reflection()];
    none_verifies(scene, side, situation, letters).await
}

/// One bit of the reply is flipped, in each byte in turn and at each place in a byte. It catches a comparison that
/// skips a byte or a bit.
#[docs_const]
async fn flipped(scene: &Scene, side: Side, first: usize) -> Checked {
    let offset = scene.cx.choices().random_range(0..8);
    let letters = (first..first + FLIPS).map(|byte| flip(byte, (byte + offset) % 8)).collect();
    none_verifies(scene, side, Situation::FirstContact, letters).await
}

/// The reply is empty, a part of the challenge, or the challenge with more around it. It catches a comparison that ends
/// with the shorter side, that searches, or that trims.
#[docs_const]
async fn other_size(scene: &Scene, side: Side) -> Checked {
    let letters = vec![
        Letter::attack("an empty reply").edited(Vec::clear),
        Letter::attack("the first byte of the reply").edited(|due| due.truncate(1)),
        Letter::attack("half of the reply").edited(|due| due.truncate(16)),
        Letter::attack("the reply without its last byte")
            .edited(|due| due.truncate(due.len().saturating_sub(1))),
        Letter::attack("the reply without its first byte")
            .edited(|due| *due = due.iter().skip(1).copied().collect()),
        Letter::attack("the reply and a zero byte").edited(|due| due.push(0)),
        Letter::attack("the reply and a newline").edited(|due| due.push(b'\n')),
        Letter::attack("a zero byte and the reply").edited(|due| due.insert(0, 0)),
        Letter::attack("the reply twice over").edited(|due| due.extend_from_within(..)),
        Letter::attack("the reply and 256 more bytes").edited(|due| due.extend([0x5a; 256])),
    ];
    none_verifies(scene, side, Situation::FirstContact, letters).await
}

/// The reply has the right bytes in another order or encoding, or differences that cancel out or that vanish when it
/// is read as text or as a key. It catches a comparison of sums, sets, strings or points.
#[docs_const]
async fn similar(scene: &Scene, side: Side) -> Checked {
    /// Changes the first byte that `applies` to, or else the last one.
    fn change(due: &mut [u8], applies: fn(&u8) -> bool, mask: u8) {
        let position = due.iter().position(applies).unwrap_or(due.len().saturating_sub(1));
        due.iter_mut().skip(position).take(1).for_each(|byte| *byte ^= mask);
    }
    let letters = vec![
        flip(CHALLENGE_BYTES - 1, 7),
        Letter::attack("the reply backwards").edited(|due| due.reverse()),
        Letter::attack("the reply with every bit flipped")
            .edited(|due| due.iter_mut().for_each(|byte| *byte = !*byte)),
        Letter::attack("a reply of zeros").edited(|due| due.fill(0)),
        Letter::attack("the reply with one letter in the other case")
            .edited(|due| change(due, u8::is_ascii_alphabetic, 0x20)),
        Letter::attack("the reply with one byte changed that is not UTF-8")
            .edited(|due| change(due, |byte| *byte >= 0xc0, 1)),
        Letter::attack("the reply in hex").edited(|due| *due = hex::encode(&due).into()),
        Letter::attack("the reply in base64").edited(|due| *due = to_base64(&due).into()),
    ];
    none_verifies(scene, side, Situation::FirstContact, letters).await
}

/// The right bytes come with no box around them, or in a box for another key. It catches a client that falls back on
/// the raw envelope, or searches it.
#[docs_const]
async fn unsealed(scene: &Scene, side: Side) -> Checked {
    let other = scene.new_key().public;
    let letters = vec![
        Letter::attack("the reply unsealed").wrapped(|it| it.content.to_vec()),
        Letter::attack("the reply unsealed, after 48 bytes")
            .wrapped(|it| [&[9; OVERHEAD], it.content].concat()),
        Letter::attack("an empty envelope").wrapped(|_| Vec::new()),
        Letter::attack("the reply sealed to another key")
            .wrapped(move |it| seal(&other, it.content, it.rng).unwrap_or_default()),
    ];
    none_verifies(scene, side, Situation::FirstContact, letters).await
}

/// The box around the right bytes is changed, cut or extended. It catches an authenticator that is not checked in
/// full, and an error that is taken for a match.
#[docs_const]
async fn damaged(scene: &Scene, side: Side) -> Checked {
    let places = [
        ("ephemeral key", 0),
        ("authenticator's start", KEY_BYTES),
        ("authenticator's end", OVERHEAD - 1),
        ("ciphertext", OVERHEAD),
    ];
    let flips = places.map(|(part, position)| {
        Letter::attack(format!("a box with a bit flipped in its {part}"))
            .damaged(move |sealed| sealed.iter_mut().skip(position).take(1).for_each(|byte| *byte ^= 1))
    });
    let resized = [
        Letter::attack("a box without its last byte").damaged(|sealed| sealed.truncate(sealed.len() - 1)),
        Letter::attack("a box cut off after its authenticator").damaged(|sealed| sealed.truncate(OVERHEAD)),
        Letter::attack("a box and one more byte").damaged(|sealed| sealed.push(0)),
    ];
    none_verifies(scene, side, Situation::FirstContact, flips.into_iter().chain(resized).collect()).await
}

/// The reply is that of an earlier handshake: the very envelope of one that succeeded, or the late reply to one that
/// failed, with this peer or another, or the peer's own earlier challenge. It catches a client that accepts any
/// challenge that it has on file.
#[docs_const]
async fn replay(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = (scene.enroll().await?, scene.peer());
    let earlier = scene.honest(&client, &peer, side).await?.talk().sent.clone();
    let mut letters: Vec<_> =
        earlier.iter().map(|sent| Letter::again(sent, "an envelope of an earlier handshake")).collect();
    for other in [&scene.peer(), &peer] {
        let failed = scene.fail(&client, other, side).await?;
        let talk = failed.talk();
        let late = talk.sent.iter().filter(|sent| sent.is_reply).take(1);
        letters.extend(
            late.map(|sent| Letter::attack("the reply that was due in another room").holding(&*sent.content)),
        );
    }
    for letter in letters.into_iter().rev() {
        scene.handshake(&client, &peer, side, Script::replying([letter])).await?.must_refuse()?;
    }
    Ok(())
}

/// No reply comes, or only a box that does not open, and the client waits until its time is up. It catches a wait that
/// ends in success.
#[docs_const]
async fn no_reply(scene: &Scene, side: Side) -> Checked {
    let (client, peer) = scene.meet(side, Situation::Later).await?;
    // An initiator would stop at the peer's challenge, as at a wrong reply, and never reach the end of its wait.
    let challenge = if side == Side::Responder { vec![Letter::honest()] } else { Vec::new() };
    for (peer, letter) in [(peer, Letter::withheld("reply")), (scene.peer(), reflection())] {
        let script = Script::replying([letter]).and_challenging(challenge.clone()).ending(Ending::SitOut);
        scene.handshake(&client, &peer, side, script).await?.must_refuse()?;
    }
    let script = Script::replying([Letter::withheld("reply")]);
    scene.handshake(&client, &scene.peer(), side, script).await?.must_refuse()
}
