//! HS-05: every envelope that the server accepts reaches its recipient.
//!
//! Losing an unread envelope to another sender's is HS-24 alone, so in these cases no second sender posts to a
//! room while something in it is unread.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::sealed::{KeyPair, OVERHEAD, seal};

use super::Cases;
use crate::handshake::server::requirements::HS_05;
use crate::handshake::server::stage::{Stage, is_taken, writes};

pub fn add(cases: &mut Cases) {
    cases.add("whole-handshake", HS_05, WHOLE_HANDSHAKE_DOCS, whole_handshake).needs(writes(7)).quick();
    let counts = [2, 12, 130].map(|count| Edge::new(count.to_string(), count));
    cases
        .across("posts-in-a-row", HS_05, POSTS_IN_A_ROW_DOCS, counts, posts_in_a_row)
        .needs_at(|count| if *count < 100 { writes(count + 1) } else { Default::default() })
        .weight_at(|count| 3 * *count as u32)
        .quick_at(|count| *count == 2);
    cases.add("post-and-poll", HS_05, POST_AND_POLL_DOCS, post_and_poll).needs(writes(13));
    cases
        .add("several-recipients", HS_05, SEVERAL_RECIPIENTS_DOCS, several_recipients)
        .needs(writes(5))
        .quick();
    cases.add("large-room", HS_05, LARGE_ROOM_DOCS, large_room);
    cases.add("rooms-apart", HS_05, ROOMS_APART_DOCS, rooms_apart).needs(writes(6)).quick();
    cases.add("envelope-bytes", HS_05, ENVELOPE_BYTES_DOCS, envelope_bytes).needs(writes(8));
    cases.add("envelope-sizes", HS_05, ENVELOPE_SIZES_DOCS, envelope_sizes).needs(writes(7)).quick();
    cases.add("same-envelope", HS_05, SAME_ENVELOPE_DOCS, same_envelope).needs(writes(5)).quick();
    cases
        .add("post-after-refusal", HS_05, POST_AFTER_REFUSAL_DOCS, post_after_refusal)
        .needs(writes(4))
        .quick();
    cases.add("post-after-restart", HS_05, POST_AFTER_RESTART_DOCS, post_after_restart).weight(500);
    cases
        .add("envelopes-after-restart", HS_05, ENVELOPES_AFTER_RESTART_DOCS, envelopes_after_restart)
        .weight(500);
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
            let envelope = to_base64(sealed);
            stage.try_post(from, to, &room, &envelope).await?.demanded("a step of an honest handshake")?;
            envelopes.push(envelope);
        }
        stage.must_deliver(to, &room, &envelopes).await?;
    }
    Ok(())
}

/// One sender posts several times before the recipient reads. A responder has to post twice. Catches one slot per
/// sender or per recipient, and an inbox that drops its oldest envelopes or ends after one page.
#[docs_const]
async fn posts_in_a_row(stage: &Stage, count: usize) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    let mut accepted = vec![stage.post(&bob, &alice, &room).await?];
    while accepted.len() < count {
        let envelope = stage.new_envelope();
        let answer = stage.try_post(&bob, &alice, &room, &envelope).await?;
        if accepted.len() >= 2 && !is_taken(&answer)? {
            stage.must_not_deliver(&alice, &room, &envelope, "a post to a full inbox").await?;
            stage
                .cx
                .summarise(format!("The server took {} envelopes, and delivered them all.", accepted.len()));
            break;
        }
        answer.demanded("a second post from the same sender")?;
        accepted.push(envelope);
    }
    stage.must_deliver(&alice, &room, &accepted).await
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
        stage.try_post(from, to, &room, &envelope).await?.demanded("a member's post to a member")?;
        stage.must_deliver(to, &room, &[envelope]).await?;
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
        stage
            .try_post_each(from, &room, &[(first, &one), (second, &other)])
            .await?
            .demanded("a post with envelopes for two members")?;
        stage.must_deliver(first, &room, &[one]).await?;
        stage.must_deliver(second, &room, &[other]).await?;
    }
    let (for_bob, for_carol) =
        (stage.post(&alice, &bob, &room).await?, stage.post(&alice, &carol, &room).await?);
    stage.must_deliver(&carol, &room, &[for_carol]).await?;
    stage.must_deliver(&bob, &room, &[for_bob]).await
}

/// One post has envelopes for seven members. Catches a silent limit on a room's members or a post's envelopes.
#[docs_const]
async fn large_room(stage: &Stage) -> Checked {
    let [alice, others @ ..] = stage.agents::<8>().await?;
    let others = others.each_ref();
    let room = stage.try_room(&alice, &others).await?.permitted("a room of eight members")?;
    let envelopes = others.map(|_| stage.new_envelope());
    let post: Vec<_> = others.into_iter().zip(&envelopes).collect();
    stage.try_post_each(&alice, &room, &post).await?.permitted("a post of seven envelopes")?;
    for (member, envelope) in others.into_iter().zip(envelopes) {
        stage.must_deliver(member, &room, &[envelope]).await?;
    }
    Ok(())
}

/// The same two agents share two rooms and post in each. Catches an inbox per agent or per pair in place of one per
/// room, with which a reply from one handshake lands in another.
#[docs_const]
async fn rooms_apart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let first = stage.room(&alice, &[&bob]).await?;
    let early = stage.post(&alice, &bob, &first).await?;
    let second = stage.room(&alice, &[&bob]).await?;
    if first.id == second.id {
        return Err(Stop::skip("This needs two rooms with the same members, and the server gives them one."));
    }
    let in_second = stage.post(&alice, &bob, &second).await?;
    let late = stage.post(&alice, &bob, &first).await?;
    stage.must_deliver(&bob, &second, std::slice::from_ref(&in_second)).await?;
    stage.must_deliver(&bob, &first, &[early.clone(), late.clone()]).await?;
    for (envelope, elsewhere) in [(early, &second), (late, &second), (in_second, &first)] {
        stage.must_keep_out(&bob, elsewhere, &envelope).await?;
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
        stage.try_post(&alice, &bob, &room, &envelope).await?.demanded("a sealed challenge")?;
        stage.must_deliver(&bob, &room, &[envelope]).await?;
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
        let answer = stage.try_post(&alice, &bob, &room, &envelope).await?;
        if content == 32 || answer.is_accepted()? {
            answer.demanded("a sealed challenge")?;
            stage.must_deliver(&bob, &room, &[envelope]).await?;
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
    let envelope = stage.post(&alice, &bob, &first).await?;
    stage.must_deliver(&bob, &first, std::slice::from_ref(&envelope)).await?;
    for (to, room) in [(&carol, &first), (&bob, &second)] {
        if stage.try_post(&alice, to, room, &envelope).await?.is_accepted()? {
            stage.must_deliver(to, room, std::slice::from_ref(&envelope)).await?;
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
    let before = stage.post(&alice, &bob, &room).await?;
    let stray = stage.request(&alice, room.post(&carol, &stage.new_envelope()));
    stage.attack(alice.name, "posts to an agent outside the room", stray).await?.either_way()?;
    let after = stage.new_envelope();
    stage.try_post(&alice, &bob, &room, &after).await?.demanded("a good post after a bad one")?;
    stage.must_deliver(&bob, &room, &[before, after]).await
}

/// After a restart, envelopes are posted to a new room, and to an old one if it is still there. Catches room ids and
/// envelope numbers that start again and collide with stored ones.
#[docs_const]
async fn post_after_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let old = stage.room(&alice, &[&bob]).await?;
    let earlier = stage.post(&alice, &bob, &old).await?;
    stage.restart_keeping(&[&alice, &bob]).await?;
    let envelope = stage.new_envelope();
    let old_is_there = stage.try_post(&alice, &bob, &old, &envelope).await?.is_accepted()?;
    if old_is_there {
        stage.must_deliver(&bob, &old, &[envelope]).await?;
    }
    let new = stage.room(&bob, &[&alice]).await?;
    let envelope = stage.post(&alice, &bob, &new).await?;
    stage.must_deliver(&bob, &new, &[envelope]).await?;
    if old_is_there && new.id == old.id { Ok(()) } else { stage.must_keep_out(&bob, &new, &earlier).await }
}

/// Envelopes that are easy to damage wait in two rooms while the server is restarted. They may be lost. Catches those
/// that come back changed, or in the other room.
#[docs_const]
async fn envelopes_after_restart(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let mut waiting = Vec::new();
    for (from, start) in [(&alice, [0xfb, 0xef, 0xff]), (&carol, [0, 0, 0])] {
        let room = stage.room(from, &[&bob]).await?;
        let plain = from_base64(&stage.new_envelope()).unwrap_or_default();
        let envelope = to_base64([&start, &plain[3..]].concat());
        stage.try_post(from, &bob, &room, &envelope).await?.given("a sealed challenge")?;
        waiting.push((room, envelope));
    }
    stage.restart_keeping(&[&alice, &bob, &carol]).await?;
    let mut kept = 0;
    for (room, envelope) in &waiting {
        for served in stage.read_afresh(&bob, room).await? {
            kept += 1;
            stage.cx.expect(served.sealed == *envelope, || {
                let stop =
                    Stop::accuse("After a restart, a room serves an envelope that was not posted to it.");
                stop.expected(envelope).received(&served.sealed)
            })?;
        }
    }
    if kept == 0 {
        Err(Stop::skip("The server forgets its envelopes at a restart, as it may."))
    } else {
        Ok(())
    }
}
