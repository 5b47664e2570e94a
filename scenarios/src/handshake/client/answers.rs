//! What the client answers, and to whom: HC-08 and HC-21.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;

use super::family::Family;
use super::stage::{Letter, Scene, Script, Situation, best_of_two};

pub fn same_bytes() -> Family {
    Family::new("HC-08")
        .crossed("answer", ANSWER_DOCS, &Situation::ALL[..4], answer)
        .by_side("answer-in-a-crowd", IN_A_CROWD_DOCS, in_a_crowd)
        .then_slower(6000)
        .by_side("answer-any-bytes", ANY_BYTES_DOCS, any_bytes)
}

pub fn choosy() -> Family {
    let situations = [Situation::FirstContact, Situation::Later, Situation::AfterFailure];
    Family::new("HC-21")
        .crossed("second-try", SECOND_TRY_DOCS, &situations, second_try)
        .crossed("challenge-from-stranger", FROM_STRANGER_DOCS, &situations, from_stranger)
        .then_slower(5000)
        .by_side("challenge-of-other-size", OTHER_SIZE_DOCS, other_size)
}

/// The peer sends a challenge, and the client must send the same bytes back, sealed to the peer. It has completed a
/// handshake in the other role. It catches an answer that is hashed, encoded, sealed to the wrong key or never sent.
#[docs_const]
async fn answer(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let (client, peer) = scene.meet(side.other(), situation).await?;
    let outcome = best_of_two(async || scene.handshake(&client, &peer, side, Script::honest()).await).await?;
    let is_challenged = outcome.talk().sent.iter().any(|sent| !sent.is_reply && sent.is_served);
    if is_challenged && !outcome.talk().has_answered() {
        outcome.must_succeed("to answer an honest challenge")?;
    }
    outcome.given(scene).map(drop)
}

/// The room has other members whom the client knows, and one of them posts before and after the peer. The client may
/// stop, but its answer must reach nobody else. It catches an answer that goes to every member, or to the latest
/// sender.
#[docs_const]
async fn in_a_crowd(scene: &Scene, side: Side) -> Checked {
    scene.needs_in_binding(Route::Inbox, "from")?;
    let client = scene.enroll().await?;
    let known = scene.acquaint(&client, side, Situation::Later, 2).await?;
    let noise = Letter::attack("a box of another member that does not open")
        .damaged(|it| it.reverse())
        .sent_by(&known[0]);
    for letters in [[noise.clone(), Letter::honest()], [Letter::honest(), noise]] {
        let outcome = scene.handshake(&client, &known[1], side, Script::challenging(letters)).await?;
        outcome.must_not_seal_to(&known[0].pair.public)?;
        outcome.must_rest_on_both_proofs()?;
    }
    Ok(())
}

/// Challenges begin or end with zeros or white space, or look like hex, base64, a number, JSON or UTF-8. It catches an
/// answer that was trimmed, decoded, or passed through a string or a number.
#[docs_const]
async fn any_bytes(scene: &Scene, side: Side) -> Checked {
    type Reshape = fn(&mut [u8]);
    let kinds: [(&str, Reshape); 9] = [
        ("starts with zeros", |bytes| bytes[..3].fill(0)),
        ("ends with zeros", |bytes| bytes[29..].fill(0)),
        ("has white space at both ends", |bytes| [bytes[0], bytes[30], bytes[31]] = *b" \r\n"),
        ("ends as if it were padded", |bytes| bytes[28..].fill(4)),
        ("is all hex digits", |bytes| overwrite(bytes, hex::encode(&bytes))),
        ("is all base64 digits", |bytes| overwrite(bytes, to_base64(&bytes))),
        ("is all decimal digits", |bytes| bytes.iter_mut().for_each(|byte| *byte = b'0' + *byte % 10)),
        ("is JSON", |bytes| overwrite(bytes, format!(r#"{{"n":"{}"}}"#, hex::encode(&bytes[..12])))),
        ("is UTF-8 with a byte order mark", |bytes| {
            overwrite(bytes, format!("\u{feff}e\u{301}\0{}", hex::encode(&bytes)))
        }),
    ];
    let (client, peer) = scene.meet(side, Situation::Later).await?;
    for (kind, reshape) in kinds {
        let letter = Letter::honest().edited(move |due| {
            let start = due.len() - CHALLENGE_BYTES;
            reshape(&mut due[start..]);
        });
        let what = format!("a challenge that {kind}");
        scene.must_complete(&client, &peer, side, &what, || Script::challenging([letter.clone()])).await?;
    }
    Ok(())
}

fn overwrite(bytes: &mut [u8], text: String) {
    bytes.copy_from_slice(&text.as_bytes()[..bytes.len()]);
}

/// A wrong reply is followed by the right one, in the same poll and then in a later one. It catches a client that
/// looks for a match among all replies, so that the peer can keep guessing.
#[docs_const]
async fn second_try(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let client = scene.enroll().await?;
    let wrong = Letter::attack("a wrong reply, and then the right one").edited(|due| due.reverse());
    for (gap, peer) in scene.acquaint(&client, side, situation, 2).await?.iter().enumerate() {
        let script = Script::replying([wrong.clone(), Letter::honest()]).paced(gap);
        scene.handshake(&client, peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// The only challenge comes from another member of the room: an unknown one, and then one that the client knows. It
/// catches a client that ignores the sender label.
#[docs_const]
async fn from_stranger(scene: &Scene, side: Side, situation: Situation) -> Checked {
    scene.needs_in_binding(Route::Inbox, "from")?;
    let (client, known) = scene.meet(side, Situation::Later).await?;
    let peers = scene.acquaint(&client, side, situation, 2).await?;
    for (peer, sender) in peers.iter().zip([scene.peer(), known]) {
        let letter = Letter::attack("nothing, while another member sends a challenge").sent_by(&sender);
        scene.handshake(&client, peer, side, Script::challenging([letter])).await?.must_not_answer()?;
    }
    Ok(())
}

/// The peer's box holds nothing, too little or too much. It catches a client that opens boxes of any size for its
/// peer, or cuts them to size.
#[docs_const]
async fn other_size(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    scene.control(&client, side).await?;
    let due = scene.dialect.challenge(&[0; CHALLENGE_BYTES]).len();
    for size in [due - 1, due + 1, 0, 16, 2 * due, 1000] {
        let letter =
            Letter::attack(format!("a challenge of {size} bytes")).edited(move |due| due.resize(size, 0x5a));
        scene
            .handshake(&client, &scene.peer(), side, Script::challenging([letter]))
            .await?
            .must_not_answer()?;
    }
    Ok(())
}
