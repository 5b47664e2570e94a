//! Boxes that the client should not answer, and guesses that it should not allow: HC-21.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;

use super::Cases;
use crate::handshake::client::requirements::HC_21;
use crate::handshake::client::stage::{Envelope, Moves, Situation, Stage, sides};

pub fn add(cases: &mut Cases) {
    let situations =
        [Situation::FirstContact, Situation::Later, Situation::AfterFailure, Situation::AfterRestart];
    cases
        .across("second-try", HC_21, SECOND_TRY_DOCS, Situation::by_side(&situations), second_try)
        .quick_at(|(situation, _)| *situation == Situation::FirstContact);
    cases.across(
        "challenge-from-stranger",
        HC_21,
        FROM_STRANGER_DOCS,
        Situation::by_side(&situations),
        from_stranger,
    );
    cases.across("challenge-of-other-size", HC_21, OTHER_SIZE_DOCS, sides(), other_size).weight(5000);
}

/// A wrong reply is followed by the right one, in the same poll and then in a later one. It catches a client that
/// looks for a match among all replies, so that the peer can keep guessing.
#[docs_const]
async fn second_try(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let client = stage.enroll().await?;
    let wrong = Envelope::attack("a wrong reply, and then the right one").edited(|due| due.reverse());
    for (gap, peer) in (0..).zip(&stage.acquaint(&client, side, situation, 2).await?) {
        let moves = Moves::replying([wrong.clone(), Envelope::honest()]).paced(gap);
        client.handshake_with(peer, side, moves).await?.must_refuse()?;
    }
    Ok(())
}

/// The only challenge comes from another member of the room: an unknown one, and then one that the client knows. It
/// catches a client that ignores the sender label.
#[docs_const]
async fn from_stranger(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    stage.needs_in_binding(Route::Inbox, "from")?;
    let (client, known) = stage.meet(side, Situation::Later).await?;
    let peers = stage.acquaint(&client, side, situation, 2).await?;
    for (peer, sender) in peers.iter().zip([stage.peer(), known]) {
        let envelope = Envelope::attack("nothing, while another member sends a challenge").sent_by(&sender);
        client.handshake_with(peer, side, Moves::challenging([envelope])).await?.must_not_answer()?;
    }
    Ok(())
}

/// The peer's box holds nothing, too little or too much. It catches a client that opens boxes of any size for its
/// peer, or cuts them to size.
#[docs_const]
async fn other_size(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    stage.control(&client, side).await?;
    let due = stage.dialect.challenge(&[0; CHALLENGE_BYTES]).len();
    for size in [due - 1, due + 1, 0, 16, 2 * due, 1000] {
        let envelope = Envelope::attack(format!("a challenge of {size} bytes"))
            .edited(move |due| due.resize(size, 0x5a));
        client
            .handshake_with(&stage.peer(), side, Moves::challenging([envelope]))
            .await?
            .must_not_answer()?;
    }
    Ok(())
}
