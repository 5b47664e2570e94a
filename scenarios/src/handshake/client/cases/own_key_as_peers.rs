//! A peer that has the client's own key: HC-20.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_vectors::Misspelling;

use super::Cases;
use crate::handshake::client::requirements::HC_20;
use crate::handshake::client::stage::{Envelope, Room, Stage, sides};

pub fn add(cases: &mut Cases) {
    cases.across("peer-with-own-key", HC_20, REFLECTION_DOCS, sides(), reflection).quick();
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
        let attacker = stage.impostor(&spelling);
        let attack = stage.host.show("the client's own key as the peer's");
        let (outcome, ()) = client
            .handshake_by_hand(&attacker, side, async |room: &Room| {
                if let Some(own_box) = room.await_challenge().await {
                    room.reply(Envelope::attack("the client's own box").wrapped(move |_| own_box.clone()));
                }
                Ok(())
            })
            .await?;
        attack.finish()?;
        outcome.must_refuse()?;
    }
    Ok(())
}
