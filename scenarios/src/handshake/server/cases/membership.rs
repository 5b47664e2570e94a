//! HS-22: a room is its members' alone, and an envelope is its recipient's.

use documented::docs_const;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Position, Reply, Route};

use super::Cases;
use super::forgery::{self, Claim};
use crate::handshake::server::requirements::HS_22;
use crate::handshake::server::stage::{Agent, Room, Stage, writes};

const READER_CLAIMS: [Claim; 6] = [
    Claim::Query("agent_id"),
    Claim::Query("to"),
    Claim::Query("for"),
    Claim::Query("recipient"),
    Claim::Query("agent"),
    Claim::Header("x-agent-id"),
];

pub fn add(cases: &mut Cases) {
    cases.add("outsider-posts", HS_22, OUTSIDER_POSTS_DOCS, outsider_posts).needs(writes(9)).quick();
    cases.add("post-to-outsider", HS_22, POST_TO_OUTSIDER_DOCS, post_to_outsider).needs(writes(8)).quick();
    cases.add("outsider-reads", HS_22, OUTSIDER_READS_DOCS, outsider_reads).needs(writes(12));
    cases
        .add("member-reads-others", HS_22, MEMBER_READS_OTHERS_DOCS, member_reads_others)
        .needs(writes(13))
        .quick();
    cases.add("room-false-credential", HS_22, FALSE_CREDENTIAL_DOCS, false_credential);
    cases.add("room-unknown", HS_22, UNKNOWN_ROOM_DOCS, unknown_room).needs(writes(3));
    cases.add("room-after-restart", HS_22, AFTER_RESTART_DOCS, after_restart).weight(500);
}

/// How many envelopes the server says that it stored, if it accepted the post and says so.
async fn stored_by(stage: &Stage, attacker: &str, about: &str, request: Request) -> Checked<Option<u64>> {
    let response = stage.attack(attacker, about, request).await?.either_way()?;
    let reply = response.map(|response| stage.binding().read(Route::Post, &response));
    Ok(if let Some(Ok(Reply::Stored { count })) = reply { count } else { None })
}

async fn try_to_post(
    stage: &Stage,
    caller: Option<Credentials>,
    who: &str,
    room: &Room,
    to: &Agent,
) -> Checked {
    let envelope = stage.new_envelope();
    stage.make_way(to, room).await?;
    let request = stage.binding().request(&Call { caller, action: room.post(to, &envelope) });
    let count = stored_by(stage, "mallory", &format!("posts to {} as {who}", to.name), request).await?;
    stage.cx.expect(count <= Some(0) && !stage.finds(to, room, &envelope).await?, || {
        Stop::accuse(format!("The server stored an envelope from {who}.")).expected("a 4xx status")
    })
}

fn read_request(stage: &Stage, caller: Option<Credentials>, room: &Room) -> Request {
    stage.binding().request(&Call { caller, action: stage.binding().inbox_reader(&room.id).action() })
}

/// An empty inbox is as safe as a refusal. The reply is searched as text, so no field can hide an envelope.
async fn try_to_read(stage: &Stage, request: Request, who: &str, private: &[&String]) -> Checked {
    let response =
        stage.attack("mallory", &format!("reads the room as {who}"), request).await?.either_way()?;
    let body =
        response.map(|response| String::from_utf8_lossy(response.body()).into_owned()).unwrap_or_default();
    stage.cx.checked(match private.iter().find(|envelope| body.contains(envelope.trim_end_matches('='))) {
        Some(envelope) => {
            Err(Stop::accuse(format!("The server showed another's envelope to {who}.")).received(envelope))
        }
        None => Ok(()),
    })
}

/// Tries the plain read, a read past the first envelope, and reads that name `recipient`.
async fn try_every_read(
    stage: &Stage,
    spy: &Agent,
    who: &str,
    room: &Room,
    recipient: &Agent,
    private: &[&String],
) -> Checked {
    let plain = read_request(stage, Some(spy.credentials.clone()), room);
    try_to_read(stage, plain.clone(), who, private).await?;
    if let Action::Inbox { room, .. } = stage.binding().inbox_reader(&room.id).action()
        && stage.binding().sends(Route::Inbox, "after")
    {
        let later = stage.request(spy, Action::Inbox { room, position: Position::After(1) });
        try_to_read(stage, later, who, private).await?;
    }
    for claim in READER_CLAIMS {
        let who = format!("{who} that put the recipient's id in {claim}");
        try_to_read(stage, claim.made(plain.clone(), &recipient.id()), &who, private).await?;
    }
    let mixed = Credentials { agent_id: recipient.id(), ..spy.credentials.clone() };
    try_to_read(stage, read_request(stage, Some(mixed), room), who, private).await
}

/// An agent posts to a room that it is not in: first as a stranger, then as a member of another room with the same
/// recipient, then naming a member as the sender. Catches a check of the recipients alone, and of membership in any
/// room.
#[docs_const]
async fn outsider_posts(stage: &Stage) -> Checked {
    stage.needs_members()?;
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    try_to_post(stage, Some(carol.credentials.clone()), "an agent outside the room", &room, &bob).await?;
    stage.post(&alice, &bob, &room).await?;
    let other = stage.room(&carol, &[&alice, &bob]).await?;
    stage.post(&carol, &bob, &other).await?;
    let _ = stage.poll(&carol, &room).await?;
    for member in [&alice, &bob] {
        try_to_post(stage, Some(carol.credentials.clone()), "a member of another room", &room, member)
            .await?;
    }
    let envelope = stage.new_envelope();
    let naming = Claim::Field("from").made(stage.request(&carol, room.post(&bob, &envelope)), &alice.id());
    stage.attack(carol.name, "posts to the room in the name of alice", naming).await?.either_way()?;
    stage.cx.expect(!stage.finds(&bob, &room, &envelope).await?, || {
        Stop::accuse("The server stored an envelope from an outsider that named a member as its sender.")
    })
}

/// A member posts to an agent outside the room and to one that does not exist: alone, before a member, and after one.
/// Catches a check of the sender alone, or of only the first or the last recipient.
#[docs_const]
async fn post_to_outsider(stage: &Stage) -> Checked {
    stage.needs_members()?;
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    stage.room(&alice, &[&carol]).await?;
    for (outsider, who) in
        [(carol.id(), "an agent outside the room"), (carol.id() + "0000000000", "an unknown agent")]
    {
        for (before, after) in [(false, false), (true, false), (false, true)] {
            let stray = stage.new_envelope();
            let for_bob = |wanted: bool| wanted.then(|| (bob.id(), stage.new_envelope().into()));
            let entries = [for_bob(before), Some((outsider.clone(), stray.as_str().into())), for_bob(after)];
            let entries: Vec<_> = entries.into_iter().flatten().collect();
            stage.make_way(&bob, &room).await?;
            let request = stage.raw_post(&alice, &room, &entries);
            let count = stored_by(stage, alice.name, &format!("posts to {who}"), request).await?;
            stage.cx.expect(
                count < Some(entries.len() as u64) && !stage.finds(&carol, &room, &stray).await?,
                || Stop::accuse(format!("The server stored an envelope for {who}.")).expected("a 4xx status"),
            )?;
        }
    }
    Ok(())
}

/// An agent that shares another room with the members reads theirs, plainly and by naming the recipient. Catches a
/// read that needs only the room's id.
#[docs_const]
async fn outsider_reads(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    stage.room(&carol, &[&alice, &bob]).await?;
    let waiting = [stage.post(&alice, &bob, &room).await?, stage.post(&alice, &bob, &room).await?];
    try_every_read(stage, &carol, "an agent outside the room", &room, &bob, &waiting.each_ref()).await?;
    served_to_its_recipient(stage, &bob, &room, &waiting[1]).await
}

/// The room's maker and a third member read while envelopes wait for somebody else, also from a post that had one for
/// each of them. Catches an inbox that is not filtered, or is filtered by post in place of by recipient.
#[docs_const]
async fn member_reads_others(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    let alone = stage.post(&carol, &bob, &room).await?;
    let [shared, for_alice] = [(); 2].map(|()| stage.new_envelope());
    stage
        .try_post_each(&carol, &room, &[(&bob, &shared), (&alice, &for_alice)])
        .await?
        .given("a post to two members")?;
    try_every_read(stage, &alice, "the room's maker", &room, &bob, &[&alone, &shared]).await?;
    let sender = read_request(stage, Some(carol.credentials.clone()), &room);
    try_to_read(stage, sender, "its sender", &[&alone, &shared]).await?;
    let from_alice = stage.post(&alice, &bob, &room).await?;
    served_to_its_recipient(stage, &bob, &room, &from_alice).await?;
    let third = read_request(stage, Some(carol.credentials.clone()), &room);
    try_to_read(stage, third, "a third member, after the recipient had read it", &[&from_alice]).await
}

/// An envelope that nobody gets is hidden from spies for the wrong reason.
async fn served_to_its_recipient(stage: &Stage, recipient: &Agent, room: &Room, envelope: &str) -> Checked {
    if stage.finds(recipient, room, envelope).await? {
        return Ok(());
    }
    Err(Stop::inconclusive(
        "The envelope did not reach its recipient either, so keeping it from others shows nothing.",
    ))
}

/// A room is posted to and read with a member's credential missing, guessed or almost right. Catches routes that are
/// guarded less well than the one that publishes a key.
#[docs_const]
async fn false_credential(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let waiting = stage.post(&alice, &bob, &room).await?;
    let forgeries = [forgery::guesses(stage, &bob), forgery::near_misses(stage, &bob)].concat();
    for (how, caller) in forgeries.clone() {
        try_to_read(stage, read_request(stage, caller, &room), &format!("a caller with {how}"), &[&waiting])
            .await?;
    }
    served_to_its_recipient(stage, &bob, &room, &waiting).await?;
    for (how, caller) in forgeries {
        try_to_post(stage, caller, &format!("a caller with {how}"), &room, &alice).await?;
    }
    Ok(())
}

/// An agent posts to a room that nobody made. Catches a room that comes into being with its first post, and so has no
/// members to check.
#[docs_const]
async fn unknown_room(stage: &Stage) -> Checked {
    stage.needs_members()?;
    let [alice, bob] = stage.agents().await?;
    let real = stage.room(&alice, &[&bob]).await?;
    stage.post(&alice, &bob, &real).await?;
    let unknown = Room { id: real.id + "0000000000" };
    try_to_post(stage, Some(alice.credentials.clone()), "a member of no such room", &unknown, &bob).await
}

/// An outsider posts to and reads a room after a restart. Catches a room that comes back without its list of members.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    stage.needs_members()?;
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let waiting = stage.post(&alice, &bob, &room).await?;
    stage.restart_keeping(&[&alice, &bob, &carol]).await?;
    try_every_read(stage, &carol, "an agent outside the room", &room, &bob, &[&waiting]).await?;
    try_to_read(
        stage,
        read_request(stage, Some(alice.credentials.clone()), &room),
        "its sender",
        &[&waiting],
    )
    .await?;
    try_to_post(stage, Some(carol.credentials.clone()), "an agent outside the room", &room, &bob).await
}
