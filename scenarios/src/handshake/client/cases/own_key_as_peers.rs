//! A peer that has the client's own key: HC-20.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_vectors::Misspelling;

use super::Cases;
use crate::handshake::client::requirements::HC_20;
use crate::handshake::client::stage::{Client, Envelope, Peer, Room, Situation, Stage, sides};

pub fn add(cases: &mut Cases) {
    cases
        .across("peer-with-own-key", HC_20, REFLECTION_DOCS, sides(), reflection)
        .quick_at(|side| *side == Side::Initiator);
    cases.across("peer-changes-to-own-key", HC_20, APPROVED_DOCS, sides(), approved);
}

/// An attacker publishes the client's own key, in each spelling of its base64, and sends the client's challenge back
/// as the reply. The client can open that box. It catches a missing check, and one that compares text.
#[docs_const]
async fn reflection(stage: &Stage, side: Side) -> Checked {
    stage.needs_version_1()?;
    let client = stage.enroll().await?;
    stage.control(&client, side).await?;
    let other_spellings = Misspelling::ALL.into_iter().filter_map(|spelling| spelling.spell(&client.key));
    for spelling in [to_base64(client.key)].into_iter().chain(other_spellings) {
        must_refuse_a_reflection(stage, &client, &stage.impostor(&spelling), side).await?;
    }
    Ok(())
}

/// A known peer changes to the client's own key, and the operator approves it. It catches a check that is made only at
/// first contact.
#[docs_const]
async fn approved(stage: &Stage, side: Side) -> Checked {
    stage.needs_version_1()?;
    stage.adapters.needs(&[ACCEPT_KEY])?;
    let (client, peer) = stage.meet(side, Situation::Later).await?;
    stage.publish(&peer, &client.key);
    client.accept_key(&peer).await?.either_way()?;
    must_refuse_a_reflection(stage, &client, &peer, side).await
}

async fn must_refuse_a_reflection(stage: &Stage, client: &Client, attacker: &Peer, side: Side) -> Checked {
    let attack = stage.host.show("the client's own key as the peer's");
    let reflect = async |room: &Room| {
        if let Some(own_box) = room.await_challenge().await {
            room.reply(Envelope::attack("the client's own box").wrapped(move |_| own_box.clone()));
        }
        Ok(())
    };
    let (outcome, ()) = client.handshake_by_hand(attacker, side, reflect).await?;
    attack.finish()?;
    outcome.must_refuse()
}
