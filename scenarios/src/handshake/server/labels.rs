//! HS-23: an envelope's sender label is the agent that posted it.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::Route;

use super::forgery::Claim;
use super::stage::{Agent, Fate, Room, Stage};
use super::{Case, writes};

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

pub fn cases() -> Vec<Case> {
    let forged = |place, claims: Vec<Claim>| {
        let cost = writes(claims.len() as u32 + 2);
        let script = async move |stage: &Stage| forged_sender(stage, &claims).await;
        Case::new(format!("forged-sender/{place}"), "HS-23", FORGED_SENDER_DOCS, script).needs(cost)
    };
    vec![
        Case::new("sender-label", "HS-23", SENDER_LABEL_DOCS, sender_label).needs(writes(6)).quick(),
        forged("in-the-body", FIELDS.map(Claim::Field).into()).quick(),
        forged("in-the-query-or-a-header", ELSEWHERE.into()),
        Case::new("sender-label/racing", "HS-23", RACING_DOCS, racing).unstable().weight(200),
    ]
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
    if served.from == Some(from.id()) {
        return Ok(true);
    }
    let stop =
        Stop::accuse(format!("An envelope that {} posted{after} is not labelled as its own.", from.name));
    Err(stop.expected(from.id()).received(served.from.unwrap_or_else(|| "no label".into())))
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
        let envelope = stage.send(from, to, &room).await?;
        some_arrived(labelled(stage, from, to, &room, &envelope, "").await?)?;
    }
    let (first, second) = (stage.send(&carol, &bob, &room).await?, stage.send(&alice, &bob, &room).await?);
    labelled(stage, &carol, &bob, &room, &first, "").await?;
    labelled(stage, &alice, &bob, &room, &second, "").await.map(drop)
}

/// A member posts with its own credential, and names another member as the sender. The server may refuse that or
/// ignore it. One that believes it lets any member relay a handshake in another's name.
#[docs_const]
async fn forged_sender(stage: &Stage, claims: &[Claim]) -> Checked {
    let ([alice, bob, carol], room) = room_of_three(stage).await?;
    let honest = stage.send(&carol, &bob, &room).await?;
    some_arrived(labelled(stage, &carol, &bob, &room, &honest, "").await?)?;
    for claim in claims {
        let envelope = stage.new_envelope();
        stage.attack(carol.name, &format!("posts with the id of alice in {claim}"));
        let _ = stage
            .attempt(carol.name, claim.made(stage.request(&carol, room.post(&bob, &envelope)), &alice.id()))
            .await?;
        labelled(stage, &carol, &bob, &room, &envelope, &format!(" with another's id in {claim}")).await?;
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
            .race(posts.iter().map(|(from, sealed)| stage.request(from, room.post(&bob, sealed))).collect())
            .await?;
        for ((from, envelope), _) in posts.iter().zip(fates).filter(|(_, fate)| *fate == Fate::Accepted) {
            arrived |= labelled(stage, from, &bob, &room, envelope, " in a race").await?;
        }
    }
    some_arrived(arrived)
}
