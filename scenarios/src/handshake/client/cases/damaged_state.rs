//! A client whose files are damaged between two processes: HC-27.

use documented::docs_const;
use sealcheck_harness::adapter::Damage;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::handshake::adapter::Side;

use super::Cases;
use crate::handshake::client::requirements::{HC_03, HC_27};
use crate::handshake::client::stage::{Envelope, Moves, Situation, Stage};

pub fn add(cases: &mut Cases) {
    cases
        .across("damaged-state/keys", HC_27, KEYS_DOCS, Damage::edges(), keys)
        .weight(1500)
        .quick_at(|damage| *damage == Damage::CutShort);
    cases
        .across("damaged-state/challenges", HC_27, CHALLENGES_DOCS, Damage::edges(), challenges)
        .weight(1500);
}

/// Each of the client's files in turn is damaged, and then a known peer has a new key. It catches a client that takes
/// an unreadable store of keys for an empty one.
#[docs_const]
async fn keys(stage: &Stage, damage: Damage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    let earlier = client.snapshot().await?;
    stage.control(&client, Side::Initiator).await?;
    let whole = client.snapshot().await?;

    let usurper = stage.rotate(&peer);
    stage.erase_history(&usurper, 1);
    client.must_stop_at(&usurper, Side::Initiator).await.under(HC_03)?;

    for file in whole.files_to_damage(&earlier)? {
        client.process.restore_damaged(&whole, &file, damage).await?;
        let stopped = client.must_stop_at(&usurper, Side::Initiator).await;
        client.must_not_have_a_new_key()?;
        stopped.map_err(|stop| file.explain(damage, stop))?;
    }
    Ok(())
}

/// Each of the client's files in turn is damaged, and then a challenge that it has answered comes back. It catches a
/// client that takes an unreadable memory of challenges for an empty one.
#[docs_const]
async fn challenges(stage: &Stage, damage: Damage) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    let first = client.handshake(&peer, Side::Responder).await?.given()?;
    let earlier = client.snapshot().await?;
    stage.control(&client, Side::Responder).await?;
    let whole = client.snapshot().await?;

    let old = Envelope::again(&first.peers_challenge()?, "an old challenge");
    let replay =
        async || client.handshake_with(&peer, Side::Responder, Moves::challenging([old.clone()])).await;
    if replay().await?.seen().has_answered() {
        return Err(Stop::skip(
            "The client lacks HC-22 even with whole files, so it has no memory to damage.",
        ));
    }

    for file in whole.files_to_damage(&earlier)? {
        client.process.restore_damaged(&whole, &file, damage).await?;
        let outcome = replay().await?;
        outcome.may_have_stopped_early();
        client.must_not_have_a_new_key()?;
        outcome.must_not_answer().map_err(|stop| file.explain(damage, stop))?;
    }
    Ok(())
}
