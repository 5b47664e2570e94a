//! Whatever the server counts gains a digit: envelopes, rooms and agents.
//!
//! Each case has a new copy of the server where it can, so that a counter for all rooms or agents is still low.

use documented::docs_const;
use sealcheck_harness::odd::DIGIT_EDGES;
use sealcheck_harness::{Checked, Edge, Stop};

use super::Cases;
use crate::handshake::server::requirements::{HS_01, HS_02, HS_05};
use crate::handshake::server::stage::{Agent, FRESH_SERVER, Needs, Room, Stage, forgetful, is_taken, writes};

pub fn add(cases: &mut Cases) {
    // Two more than the edge, since a counter may start at 0.
    let edges = || DIGIT_EDGES.map(|edge| Edge::new(edge.to_string(), edge + 2));
    let weight = |count: &usize| 500 + 5 * *count as u32;
    cases
        .across("cursor-past", HS_05, CURSOR_DOCS, edges(), cursor)
        .needs_at(
            |count| {
                if *count < 100 { Needs { fresh_server: true, ..writes(count + 1) } } else { FRESH_SERVER }
            },
        )
        .weight_at(weight);
    cases
        .across("cursor-past/{}/and-a-restart", HS_05, CURSOR_AND_RESTART_DOCS, edges(), cursor_and_restart)
        .needs(FRESH_SERVER)
        .weight_at(weight);
    cases.across("rooms-past", HS_05, ROOMS_DOCS, edges(), rooms).needs(FRESH_SERVER).weight_at(weight);
    cases.add("agents-past/100", HS_01, AGENTS_DOCS, agents).needs(FRESH_SERVER).weight(1000);
    cases
        .across("newcomer-after-restart", HS_02, NEWCOMER_DOCS, edges(), newcomer)
        .needs(FRESH_SERVER)
        .weight_at(weight);
}

/// Posts `count` envelopes, or as many as the server takes. `to` polls after each of the last twenty.
async fn post_and_poll(stage: &Stage, from: &Agent, to: &Agent, room: &Room, count: usize) -> Checked {
    let mut unread = Vec::new();
    for done in 0..count {
        let envelope = stage.new_envelope();
        let mut answer = stage.try_post(from, to, room, &envelope).await?;
        if !is_taken(&answer)? && !unread.is_empty() {
            stage.must_deliver(to, room, &std::mem::take(&mut unread)).await?;
            answer = stage.try_post(from, to, room, &envelope).await?;
        }
        answer.permitted(&format!("more than {done} envelopes in a room"))?;
        unread.push(envelope);
        if count - done <= 20 {
            stage.must_deliver(to, room, &std::mem::take(&mut unread)).await?;
        }
    }
    Ok(())
}

/// A recipient polls from its cursor after each post, while the envelopes' numbers gain a digit. Catches numbers that
/// are compared or sorted as text, and a number that wraps.
#[docs_const]
async fn cursor(stage: &Stage, count: usize) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    post_and_poll(stage, &alice, &bob, &room, count).await
}

/// A room's numbers gain a digit, the server is restarted, and the recipient goes on from its cursor. If the old
/// envelopes are gone, it starts again. Catches a counter that is reset, or rebuilt from the greatest number as text.
#[docs_const]
async fn cursor_and_restart(stage: &Stage, count: usize) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    post_and_poll(stage, &alice, &bob, &room, count).await?;
    let unread = stage.post(&alice, &bob, &room).await?;
    stage.restart_keeping(&[&alice, &bob]).await?;
    if !stage.read_afresh(&bob, &room).await?.iter().any(|served| served.sealed == unread) {
        stage.forget_place(&bob, &room);
    }
    for _ in 0..2 {
        let envelope = stage.new_envelope();
        stage
            .try_post(&alice, &bob, &room, &envelope)
            .await?
            .permitted("a post to a room from before a restart")?;
        stage.must_deliver(&bob, &room, &[envelope]).await?;
    }
    Ok(())
}

/// Rooms are made, with an envelope in each, until their count has gained a digit, and two more after a restart.
/// Catches room ids that are matched by a prefix, and a counter that gives an id out again.
#[docs_const]
async fn rooms(stage: &Stage, count: usize) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let mut rooms: Vec<(Room, String)> = Vec::new();
    for done in 0..count {
        let room = stage.try_room(&alice, &[&bob]).await?.permitted(&format!("more than {done} rooms"))?;
        if done == 1 && room.id == rooms[0].0.id {
            return Err(Stop::skip(
                "This needs two rooms with the same members, and the server gives them one.",
            ));
        }
        let envelope = stage.post(&alice, &bob, &room).await?;
        rooms.push((room, envelope));
    }
    for (room, envelope) in rooms.iter().take(2).chain(&rooms[count - 4..]) {
        must_hold_only(stage, &bob, room, envelope).await?;
    }

    if !stage.deployment.servers.can_restart() || stage.loss_at_a_restart(&[&bob, &carol]).await?.is_some() {
        stage.cx.summarise("The rooms are kept apart. No room was made after a restart.");
        return Ok(());
    }
    for _ in 0..2 {
        let room = stage.room(&carol, &[&bob]).await?;
        // An id that was lost with its room may be given out again.
        stage.forget_place(&bob, &room);
        let envelope = stage.post(&carol, &bob, &room).await?;
        must_hold_only(stage, &bob, &room, &envelope).await?;
    }
    Ok(())
}

async fn must_hold_only(stage: &Stage, reader: &Agent, room: &Room, envelope: &str) -> Checked {
    let foreign = stage.read_afresh(reader, room).await?.into_iter().find(|served| served.sealed != envelope);
    if let Some(foreign) = foreign {
        return stage.must_keep_out(reader, room, &foreign.sealed).await;
    }
    stage.must_deliver(reader, room, &[envelope.to_owned()]).await
}

/// More than a hundred agents publish keys, and then each key is fetched. Catches ids that are matched by a prefix or
/// cut to two digits, and a store that holds only so many agents.
#[docs_const]
async fn agents(stage: &Stage) -> Checked {
    let crowd = stage.crowd(102).await?;
    for (owner, reader) in crowd.iter().zip(crowd.iter().rev()) {
        stage.must_show_key(reader, owner).await?;
    }
    Ok(())
}

/// Agents register until their count has gained a digit, and two more after a restart. Catches a counter that starts
/// again, or is rebuilt wrongly, so that a newcomer is given an old agent's id and sets its key.
#[docs_const]
async fn newcomer(stage: &Stage, count: usize) -> Checked {
    let old = stage.crowd(count).await?;
    let (first, last) = (&old[0], &old[old.len() - 1]);
    let has_kept_them = stage.loss_at_a_restart(&[first, last]).await?.is_none();
    for name in ["mallory", "trudy"] {
        let answer = stage.register(name, stage.unique_name(name)).await?;
        let newcomer = answer.permitted("to register another agent")?;
        let inherited = stage.state_of(&newcomer, &newcomer).await?;
        if let Some(owner) = old.iter().find(|agent| agent.id() == newcomer.id()) {
            // An id that was lost with all its keys belongs to nobody.
            let is_still_owned = has_kept_them || inherited.history.contains(&owner.key());
            stage.cx.expect(!is_still_owned, || {
                Stop::accuse("After a restart, a newcomer was given the id of an agent that has a key.")
                    .received(newcomer.id())
                    .diagnosis("Draw ids at random, or keep their counter with the data, as a number.")
            })?;
        }
        let before = stage.state_of(&newcomer, last).await?;
        stage.rotate(&newcomer).await?;
        if has_kept_them {
            stage.must_be_unchanged(&newcomer, last, &before, "a newcomer published a key").await?;
            stage.must_show_history(first, &newcomer).await?;
        }
    }
    if has_kept_them { Ok(()) } else { Err(forgetful()) }
}
