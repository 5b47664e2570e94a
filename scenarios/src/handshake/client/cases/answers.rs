//! What the client answers, and to whom: HC-08.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;

use super::Cases;
use crate::handshake::client::requirements::HC_08;
use crate::handshake::client::stage::{Envelope, Moves, Situation, Stage, best_of_two, sides};

pub fn add(cases: &mut Cases) {
    cases
        .across("answer", HC_08, ANSWER_DOCS, Situation::by_side(&Situation::ALL[..5]), answer)
        .quick_at(|(situation, _)| *situation == Situation::FirstContact);
    cases.across("answer-in-a-crowd", HC_08, IN_A_CROWD_DOCS, sides(), in_a_crowd);
    cases
        .across("answer-any-bytes", HC_08, ANY_BYTES_DOCS, sides(), any_bytes)
        .weight(6000)
        .quick_at(|side| *side == Side::Initiator);
}

/// The peer sends a challenge, and the client must send the same bytes back, sealed to the peer. It has completed a
/// handshake in the other role. It catches an answer that is hashed, encoded, sealed to the wrong key or never sent.
#[docs_const]
async fn answer(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let (client, peer) = stage.meet(side.other(), situation).await?;
    let outcome = best_of_two(async || client.handshake(&peer, side).await).await?;
    let is_challenged = outcome.seen().sent.iter().any(|sent| !sent.is_reply && sent.is_served);
    let is_refused_for_other_cause =
        !outcome.succeeded() && (!is_challenged || outcome.seen().has_answered());
    if is_refused_for_other_cause {
        outcome.given().map(drop)
    } else {
        outcome.must_succeed("to answer an honest challenge")
    }
}

/// The room has other members whom the client knows, and one of them posts before and after the peer. The client may
/// stop, but its answer must reach nobody else. It catches an answer that goes to every member, or to the latest
/// sender.
#[docs_const]
async fn in_a_crowd(stage: &Stage, side: Side) -> Checked {
    stage.needs_in_binding(Route::Inbox, "from")?;
    let client = stage.enroll().await?;
    let known = stage.acquaint(&client, side, Situation::Later, 2).await?;
    let noise = Envelope::attack("a box of another member that does not open")
        .damaged(|it| it.reverse())
        .sent_by(&known[0]);
    for envelopes in [[noise.clone(), Envelope::honest()], [Envelope::honest(), noise]] {
        let outcome = client.handshake_with(&known[1], side, Moves::challenging(envelopes)).await?;
        outcome.must_not_seal_to(&known[0].pair.public)?;
        outcome.must_rest_on_both_proofs()?;
    }
    Ok(())
}

/// Challenges begin or end with zeros or white space, or look like hex, base64, a number, JSON or UTF-8. It catches an
/// answer that was trimmed, decoded, or passed through a string or a number.
#[docs_const]
async fn any_bytes(stage: &Stage, side: Side) -> Checked {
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
    let (client, peer) = stage.meet(side, Situation::Later).await?;
    for (kind, reshape) in kinds {
        let envelope = Envelope::honest().edited(move |due| {
            let start = due.len() - CHALLENGE_BYTES;
            reshape(&mut due[start..]);
        });
        let what = format!("a challenge that {kind}");
        stage.must_complete(&client, &peer, side, &what, || Moves::challenging([envelope.clone()])).await?;
    }
    Ok(())
}

fn overwrite(bytes: &mut [u8], text: String) {
    bytes.copy_from_slice(&text.as_bytes()[..bytes.len()]);
}
