//! HS-05: every envelope that the server accepts reaches its recipient.
//!
//! Losing an unread envelope to another sender's is HS-24 alone, so in these cases no second sender posts to a
//! room while something in it is unread.

use documented::docs_const;
use sealcheck_harness::{Checked, Kind, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::sealed::{KeyPair, OVERHEAD, seal};

use super::stage::Stage;
use super::{Case, writes};

pub fn cases() -> Vec<Case> {
    let in_a_row = |count: usize| {
        let script = async move |stage: &Stage| posts_in_a_row(stage, count).await;
        Case::new(format!("posts-in-a-row/{count}"), "HS-05", POSTS_IN_A_ROW_DOCS, script)
            .weight(3 * count as u32)
    };
    vec![
        Case::new("whole-handshake", "HS-05", WHOLE_HANDSHAKE_DOCS, whole_handshake).needs(writes(7)).quick(),
        in_a_row(2).needs(writes(3)).quick(),
        in_a_row(12).needs(writes(13)),
        in_a_row(130),
        Case::new("post-and-poll", "HS-05", POST_AND_POLL_DOCS, post_and_poll).needs(writes(13)),
        Case::new("several-recipients", "HS-05", SEVERAL_RECIPIENTS_DOCS, several_recipients)
            .needs(writes(5))
            .quick(),
        Case::new("large-room", "HS-05", LARGE_ROOM_DOCS, large_room),
        Case::new("rooms-apart", "HS-05", ROOMS_APART_DOCS, rooms_apart).needs(writes(6)).quick(),
        Case::new("envelope-bytes", "HS-05", ENVELOPE_BYTES_DOCS, envelope_bytes).needs(writes(8)).quick(),
        Case::new("envelope-sizes", "HS-05", ENVELOPE_SIZES_DOCS, envelope_sizes).needs(writes(7)),
        Case::new("same-envelope", "HS-05", SAME_ENVELOPE_DOCS, same_envelope).needs(writes(5)),
        Case::new("post-after-refusal", "HS-05", POST_AFTER_REFUSAL_DOCS, post_after_refusal)
            .needs(writes(4)),
        Case::new("post-after-restart", "HS-05", POST_AFTER_RESTART_DOCS, post_after_restart).weight(500),
    ]
}

/// Two agents walk all six steps with real keys and boxes. Catches a server through which no handshake can finish.
#[docs_const]
async fn whole_handshake(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let pairs = [(); 2].map(|()| KeyPair::generate_with_symbols(&mut stage.cx.secrets()));
    for (agent, pair) in [&alice, &bob].into_iter().zip(&pairs) {
        stage.publish(agent, &to_base64(pair.public)).await?.given("a new key")?;
    }
    let room = stage.room(&alice, &[&bob]).await?;
    let (to_alice, to_bob) = ((&bob, &alice, &pairs[0]), (&alice, &bob, &pairs[1]));
    let [first, second] = [(); 2].map(|()| stage.cx.bytes::<32>());
    for ((from, to, pair), contents) in
        [(to_bob, &[first][..]), (to_alice, &[first, second]), (to_bob, &[second])]
    {
        let mut envelopes = Vec::new();
        for content in contents {
            let sealed =
                seal(&pair.public, content, &mut stage.cx.secrets()).expect("the key is not of low order");
            envelopes.push(to_base64(sealed));
            let post = room.post(to, &envelopes[envelopes.len() - 1]);
            stage.ask(from, post).await?.demanded("a step of an honest handshake")?;
        }
        stage.expect_delivered(to, &room, &envelopes).await?;
    }
    Ok(())
}

/// One sender posts several times before the recipient reads. A responder has to post twice. Catches one slot per
/// sender or per recipient, and an inbox that drops its oldest envelopes or ends after one page.
#[docs_const]
async fn posts_in_a_row(stage: &Stage, count: usize) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let mut accepted = vec![stage.send(&bob, &alice, &room).await?];
    while accepted.len() < count {
        let envelope = stage.new_envelope();
        let answer = stage.ask(&bob, room.post(&alice, &envelope)).await?;
        if accepted.len() >= 2 && !answer.is_accepted() {
            stage
                .cx
                .summarise(format!("The server took {} envelopes, and delivered them all.", accepted.len()));
            break;
        }
        answer.demanded("a second post from the same sender")?;
        accepted.push(envelope);
    }
    stage.expect_delivered(&alice, &room, &accepted).await
}

/// Two members take turns, and each polls before and after every post to it. Catches an empty inbox that is
/// remembered, and a room that works in one direction or for one exchange.
#[docs_const]
async fn post_and_poll(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    for (from, to) in [(&alice, &bob), (&bob, &alice)].into_iter().cycle().take(12) {
        let _ = stage.poll(to, &room).await?;
        let envelope = stage.new_envelope();
        stage.ask(from, room.post(to, &envelope)).await?.demanded("a member's post to a member")?;
        stage.expect_delivered(to, &room, &[envelope]).await?;
    }
    Ok(())
}

/// One post has envelopes for two members, and later posts have one each. Catches a server that keeps one envelope
/// of a post, mixes them up, or lets a post or a read for one recipient clear another's.
#[docs_const]
async fn several_recipients(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    for (from, first, second) in [(&alice, &bob, &carol), (&carol, &bob, &alice)] {
        let [one, other] = [(); 2].map(|()| stage.new_envelope());
        let post = room.post_each(&[(first, &one), (second, &other)]);
        stage.ask(from, post).await?.demanded("a post with envelopes for two members")?;
        stage.expect_delivered(first, &room, &[one]).await?;
        stage.expect_delivered(second, &room, &[other]).await?;
    }
    let (for_bob, for_carol) =
        (stage.send(&alice, &bob, &room).await?, stage.send(&alice, &carol, &room).await?);
    stage.expect_delivered(&carol, &room, &[for_carol]).await?;
    stage.expect_delivered(&bob, &room, &[for_bob]).await
}

/// One post has envelopes for seven members. Catches a silent limit on a room's members or a post's envelopes.
#[docs_const]
async fn large_room(stage: &Stage) -> Checked {
    let [alice, others @ ..] = stage.agents::<8>().await?;
    let others = others.each_ref();
    let room = stage.room(&alice, &others).await.map_err(|stop| match stop.kind {
        Kind::Inconclusive => Stop::skip("This needs a room of eight members."),
        _ => stop,
    })?;
    let envelopes = others.map(|_| stage.new_envelope());
    let post = room.post_each(&others.into_iter().zip(&envelopes).collect::<Vec<_>>());
    stage.ask(&alice, post).await?.permitted("a post of seven envelopes")?;
    for (member, envelope) in others.into_iter().zip(envelopes) {
        stage.expect_delivered(member, &room, &[envelope]).await?;
    }
    Ok(())
}

/// The same two agents share two rooms and post in each. Catches an inbox per agent or per pair in place of one per
/// room, with which a reply from one handshake lands in another.
#[docs_const]
async fn rooms_apart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let first = stage.room(&alice, &[&bob]).await?;
    let early = stage.send(&alice, &bob, &first).await?;
    let second = stage.room(&alice, &[&bob]).await?;
    if first.id == second.id {
        return Err(Stop::skip("This needs two rooms with the same members, and the server gives them one."));
    }
    let in_second = stage.send(&alice, &bob, &second).await?;
    let late = stage.send(&alice, &bob, &first).await?;
    stage.expect_delivered(&bob, &second, std::slice::from_ref(&in_second)).await?;
    stage.expect_delivered(&bob, &first, &[early.clone(), late.clone()]).await?;
    for (envelope, elsewhere) in [(early, &second), (late, &second), (in_second, &first)] {
        if stage.finds(&bob, elsewhere, &envelope).await? {
            return Err(Stop::accuse("An envelope was served in a room that it was not posted to.")
                .received(envelope));
        }
    }
    Ok(())
}

/// Sealed challenges are posted whose bytes or base64 are easy to damage. Catches URL decoding, the URL-safe
/// alphabet, trimming, C strings, and envelopes told apart by only their start or their end.
#[docs_const]
async fn envelope_bytes(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let plain = from_base64(&stage.new_envelope()).unwrap_or_default();
    let edits: [(&[u8], &[u8]); 7] = [
        (&[], &[1]),
        (&[], &[2]),
        (&[0xfb, 0xef, 0xff], &[2]),
        (&[0xff, 0xff, 0xfe], &[0xff, 0xff]),
        (&[0, 0, 0], &[0, 0, 0]),
        (b" \t", b"\r\n"),
        (b"{\"", b"\"}"),
    ];
    for (start, end) in edits {
        let envelope = to_base64([start, &plain[start.len()..plain.len() - end.len()], end].concat());
        stage.ask(&alice, room.post(&bob, &envelope)).await?.demanded("a sealed challenge")?;
        stage.expect_delivered(&bob, &room, &[envelope]).await?;
    }
    Ok(())
}

/// Boxes of other sizes than a challenge are posted, with each length of padding. The server may refuse them.
/// Catches one that accepts a box and then cuts or pads it.
#[docs_const]
async fn envelope_sizes(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    for content in [32, 0, 34, 300, 4000, 12_000] {
        let envelope = stage.envelope_of(OVERHEAD + content);
        let answer = stage.ask(&alice, room.post(&bob, &envelope)).await?;
        if content == 32 || answer.is_accepted() {
            answer.demanded("a sealed challenge")?;
            stage.expect_delivered(&bob, &room, &[envelope]).await?;
        }
    }
    Ok(())
}

/// One envelope is posted to a second recipient and to a second room. The server may refuse the repeats. Catches one
/// that accepts them and drops them as duplicates.
#[docs_const]
async fn same_envelope(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let (first, second) = (stage.room(&alice, &[&bob, &carol]).await?, stage.room(&alice, &[&bob]).await?);
    let envelope = stage.send(&alice, &bob, &first).await?;
    stage.expect_delivered(&bob, &first, std::slice::from_ref(&envelope)).await?;
    for (to, room) in [(&carol, &first), (&bob, &second)] {
        if stage.ask(&alice, room.post(to, &envelope)).await?.is_accepted() {
            stage.expect_delivered(to, room, std::slice::from_ref(&envelope)).await?;
        }
    }
    Ok(())
}

/// A sender posts to an agent outside the room between two good posts. Catches a refusal that rolls back, blocks or
/// loses the envelopes around it.
#[docs_const]
async fn post_after_refusal(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let before = stage.send(&alice, &bob, &room).await?;
    stage.attack(alice.name, "posts to an agent outside the room");
    let _ =
        stage.attempt(alice.name, stage.request(&alice, room.post(&carol, &stage.new_envelope()))).await?;
    let after = stage.new_envelope();
    stage.ask(&alice, room.post(&bob, &after)).await?.demanded("a good post after a bad one")?;
    stage.expect_delivered(&bob, &room, &[before, after]).await
}

/// After a restart, envelopes are posted to a new room, and to an old one if it is still there. Catches room ids and
/// envelope numbers that start again and collide with stored ones.
#[docs_const]
async fn post_after_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let old = stage.room(&alice, &[&bob]).await?;
    let earlier = stage.send(&alice, &bob, &old).await?;
    stage.restart_keeping(&[&alice, &bob]).await?;
    let envelope = stage.new_envelope();
    let old_is_there = stage.ask(&alice, old.post(&bob, &envelope)).await?.is_accepted();
    if old_is_there {
        stage.expect_delivered(&bob, &old, &[envelope]).await?;
    }
    let new = stage.room(&bob, &[&alice]).await?;
    let envelope = stage.send(&alice, &bob, &new).await?;
    stage.expect_delivered(&bob, &new, &[envelope]).await?;
    if !(old_is_there && new.id == old.id) && stage.finds(&bob, &new, &earlier).await? {
        return Err(Stop::accuse("A room made after a restart served an envelope from an earlier room.")
            .received(earlier));
    }
    Ok(())
}
