//! Ids and numbers that are legal, and that careless code confuses.

use documented::docs_const;
use sealcheck_harness::odd::{DIGIT_EDGES, NAMES};
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::handshake::adapter::Side;

use super::Cases;
use crate::handshake::client::requirements::{HC_03, HC_10};
use crate::handshake::client::stage::{Situation, Stage, best_of_two};

pub fn add(cases: &mut Cases) {
    let groups =
        NAMES.map(|(name, ids)| Edge::new(name, ids).closing(format!("The ids are {}.", ids.join(", "))));
    cases
        .across("key-change-with-odd-ids", HC_03, ODD_IDS_DOCS, groups, odd_ids)
        .weight(1000)
        .quick_at(|ids| *ids == NAMES[0].1);
    let numbers = DIGIT_EDGES.map(|number| Edge::new(number.to_string(), number as u64));
    cases
        .across("envelope-number", HC_10, ENVELOPE_NUMBER_DOCS, numbers, envelope_number)
        .quick_at(|number| *number == 10);
}

/// The client meets peers whose ids a careless store confuses, and is restarted. Then each has a new key. It may refuse
/// such a peer from the start, but must remember each one that it has verified.
#[docs_const]
async fn odd_ids(stage: &Stage, ids: &'static [&'static str]) -> Checked {
    if stage.host.state().habits.numeric_agent_ids {
        return Err(Stop::skip("In this binding an agent's id is a number."));
    }
    let client = stage.enroll().await?;
    stage.control(&client, Side::Initiator).await?;
    let mut verified = Vec::new();
    for peer in ids.iter().map(|id| stage.peer_with_id(id)) {
        if client.handshake(&peer, Side::Initiator).await?.succeeded() {
            verified.push(peer);
        }
    }
    if verified.is_empty() {
        return Err(Stop::skip("The client refuses every peer with such an id, as it may."));
    }

    client.restart().await;
    for peer in verified {
        let usurper = stage.rotate(&peer);
        stage.erase_history(&usurper, 1);
        client.must_stop_at(&usurper, Side::Initiator).await?;
    }
    Ok(())
}

/// The peer's second envelope is the first whose number has one more digit. It catches a cursor that is compared as
/// text, so that the client never sees it.
#[docs_const]
async fn envelope_number(stage: &Stage, number: u64) -> Checked {
    stage.meet(Side::Responder, Situation::Later).await?;
    // The client's own two envelopes are numbered too, so each place is tried for the step to a longer number.
    for before in 2..=4 {
        let attempt = async || {
            let stage = stage.afresh().await?;
            while stage.host.state().deliver("", "", "", "") < number - before {}
            stage.enroll().await?.handshake(&stage.peer(), Side::Responder).await
        };
        best_of_two(attempt)
            .await?
            .must_succeed(&format!("a handshake whose envelopes pass number {number}"))?;
    }
    Ok(())
}
