//! HS-23: an envelope's sender label is the agent that posted it.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::handshake::call::Route;

use super::Cases;
use super::forgery::Claim;
use crate::handshake::server::requirements::HS_23;
use crate::handshake::server::stage::{Agent, Fate, Room, Stage, writes};

const FIELDS: [&str; 8] =
    ["from", "sender", "sender_id", "from_id", "from_agent", "agent_id", "author", "id"];
const ELSEWHERE: [Claim; 7] = [
    Claim::Query("from"),
    Claim::Query("sender"),
    Claim::Query("agent_id"),
    Claim::Header("from"),
    Claim::Header("x-from"),
    Claim::Header("x-sender"),
    Claim::Header("x-agent-id"),
];

pub fn add(cases: &mut Cases) {
    cases.add("sender-label", HS_23, SENDER_LABEL_DOCS, sender_label).needs(writes(6)).quick();
    let places = [
        Edge::new("in-the-body", FIELDS.map(Claim::Field).to_vec()),
        Edge::new("in-the-query-or-a-header", ELSEWHERE.to_vec()),
    ];
    cases
        .across("forged-sender", HS_23, FORGED_SENDER_DOCS, places, forged_sender)
        .needs_at(|claims| writes(claims.len() + 2))
        .quick_at(|claims| matches!(claims[0], Claim::Field(_)));
    cases.add("sender-label/racing", HS_23, RACING_DOCS, racing).unstable().weight(200);
    cases.add("sender-label/after-restart", HS_23, AFTER_RESTART_DOCS, after_restart).weight(500);
}

async fn room_of_three(stage: &Stage) -> Checked<([Agent; 3], Room)> {
    if !stage.binding().carries(Route::Inbox, "from") {
        return Err(Stop::skip("This needs `$from` under `[handshake.inbox]` in the binding."));
    }
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    Ok(([alice, bob, carol], room))
}

/// Checks the label if the envelope arrives, and says whether it did. Its loss is another requirement's affair.
async fn labelled(
    stage: &Stage,
    from: &Agent,
    to: &Agent,
    room: &Room,
    envelope: &str,
    after: &str,
) -> Checked<bool> {
    let Some(served) = stage.receive(to, room, envelope).await? else { return Ok(false) };
    stage.cx.expect(served.from == Some(from.id()), || {
        let stop =
            Stop::accuse(format!("An envelope that {} posted{after} is not labelled as its own.", from.name));
        stop.expected(from.id()).received(served.from.as_deref().unwrap_or("no label"))
    })?;
    Ok(true)
}

fn some_arrived(arrived: bool) -> Checked {
    if arrived { Ok(()) } else { Err(Stop::inconclusive("No envelope arrived, so no label could be read.")) }
}

/// Members post to each other, and two post to one before it reads. Catches a label that is the room's maker, the
/// recipient, "the other member" or the latest sender.
#[docs_const]
async fn sender_label(stage: &Stage) -> Checked {
    let ([alice, bob, carol], room) = room_of_three(stage).await?;
    for (from, to) in [(&alice, &bob), (&bob, &alice), (&carol, &alice)] {
        let envelope = stage.post(from, to, &room).await?;
        some_arrived(labelled(stage, from, to, &room, &envelope, "").await?)?;
    }
    let (first, second) = (stage.post(&carol, &bob, &room).await?, stage.post(&alice, &bob, &room).await?);
    labelled(stage, &carol, &bob, &room, &first, "").await?;
    labelled(stage, &alice, &bob, &room, &second, "").await.map(drop)
}

/// A member posts with its own credential, and names another member as the sender. The server may refuse that or
/// ignore it. One that believes it lets any member relay a handshake in another's name.
#[docs_const]
async fn forged_sender(stage: &Stage, claims: Vec<Claim>) -> Checked {
    let ([alice, bob, carol], room) = room_of_three(stage).await?;
    let honest = stage.post(&carol, &bob, &room).await?;
    some_arrived(labelled(stage, &carol, &bob, &room, &honest, "").await?)?;
    for claim in claims {
        let envelope = stage.new_envelope();
        let request = claim.made(stage.request(&carol, room.post(&bob, &envelope)), &alice.id());
        let answer =
            stage.attack(carol.name, &format!("posts with the id of alice in {claim}"), request).await?;
        let has_arrived =
            labelled(stage, &carol, &bob, &room, &envelope, &format!(" with another's id in {claim}"))
                .await?;
        // A refusal is safe. A post that is accepted and lost has shown no label.
        stage.cx.checked(some_arrived(has_arrived || !answer.is_accepted()?))?;
    }
    Ok(())
}

/// Two members post at the same moment. Catches a caller kept in a variable that requests share.
#[docs_const]
async fn racing(stage: &Stage) -> Checked {
    let ([alice, bob, carol], room) = room_of_three(stage).await?;
    let mut arrived = false;
    for _ in 0..2 {
        let posts: Vec<_> =
            [&alice, &carol].repeat(4).into_iter().map(|from| (from, stage.new_envelope())).collect();
        let fates = stage
            .race_for_a_winner(
                posts.iter().map(|(from, sealed)| stage.request(from, room.post(&bob, sealed))).collect(),
            )
            .await?;
        for ((from, envelope), _) in posts.iter().zip(fates).filter(|(_, fate)| *fate == Fate::Accepted) {
            arrived |= labelled(stage, from, &bob, &room, envelope, " in a race").await?;
        }
    }
    some_arrived(arrived)
}

/// Envelopes from two senders wait while the server is restarted, and another is posted afterwards. Catches a label
/// that is not stored, and is made up when the envelope is read back.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    let ([alice, bob, carol], room) = room_of_three(stage).await?;
    let waiting =
        [(&carol, stage.post(&carol, &bob, &room).await?), (&alice, stage.post(&alice, &bob, &room).await?)];
    stage.restart_keeping(&[&alice, &bob, &carol]).await?;
    for (from, envelope) in waiting {
        labelled(stage, from, &bob, &room, &envelope, " before a restart").await?;
    }
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    stage.forget_place(&bob, &room);
    let envelope = stage.post(&carol, &bob, &room).await?;
    some_arrived(labelled(stage, &carol, &bob, &room, &envelope, " after a restart").await?)
}
