//! Defects that lose or change an envelope, or deliver a refused one.

use std::mem::{replace, take};

use futures_util::FutureExt;
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::call::{Action, Call, Envelope, Position, Refusal, Reply, Route};
use sealcheck_protocol::handshake::host::{Host, Room, StoredEnvelope};

use super::Row;
use super::parts::{edit_inbox, lose_updates};
use crate::handshake::server::{Event, Exchange};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect("one-slot-per-sender", "HS-05", "lets a sender's post replace its last", |s| {
            s.intercept(|x| replace_unread(x, |old, caller| old.from == caller))
        }),
        Row::defect("first-envelope-only", "HS-05", "stores one envelope of each post", |s| {
            s.intercept(|x| keep_envelopes(x, 1))
        }),
        Row::defect("one-inbox-for-all-rooms", "HS-05", "serves an agent's envelopes in every room", |s| {
            s.intercept(ignore_the_room)
        }),
        Row::defect("cursor-compared-as-text", "HS-05", "compares an inbox's numbers as text", |s| {
            s.intercept(compare_cursors_as_text)
        }),
        Row::defect(
            "cursor-of-two-digits",
            "HS-05",
            "keeps the last two digits of an envelope's number",
            |s| s.intercept(wrap_numbers),
        ),
        Row::defect("empty-inbox-remembered", "HS-05", "never looks again at an inbox that was empty", |s| {
            s.intercept(remember_empty_inboxes())
        }),
        Row::defect("envelope-plus-is-space", "HS-05", "turns each `+` in an envelope into a space", |s| {
            s.intercept(|x| edit_envelopes(x, |sealed| *sealed = sealed.replace('+', " ")))
        }),
        Row::defect("envelope-cut", "HS-05", "stores the first 1,024 characters of an envelope", |s| {
            s.intercept(|x| edit_envelopes(x, |sealed| sealed.truncate(1024)))
        }),
        Row::defect(
            "repeats-dropped",
            "HS-05",
            "accepts and drops an envelope that it has seen anywhere",
            |s| s.intercept(drop_repeated_envelopes),
        ),
        Row::defect("refusal-empties-room", "HS-05", "rolls a whole room back when it refuses a post", |s| {
            s.intercept(empty_the_room_on_refusal)
        }),
        Row::defect("members-beyond-five-ignored", "HS-05", "stores five envelopes of a post at most", |s| {
            s.intercept(|x| keep_envelopes(x, 5))
        }),
        Row::defect("numbers-start-again", "HS-05", "numbers envelopes from 1 again after a restart", |s| {
            s.intercept(number_from_the_start())
        }),
        Row::defect(
            "envelopes-reloaded-wrongly",
            "HS-05",
            "reads each `+` in a stored envelope back as `A`",
            |s| s.recall(respell_envelopes),
        ),
        Row::defect(
            "room-id-given-again",
            "HS-05",
            "gives the first room after a restart an old room's id",
            |s| s.intercept(give_an_old_room()),
        ),
        Row::defect("no-room-for-talk", "HS-06", "refuses a box that is longer than the handshake's", |s| {
            s.intercept(refuse_long_boxes)
        }),
        Row::defect("latest-sender-only", "HS-24", "lets a post replace another sender's", |s| {
            s.intercept(|x| replace_unread(x, |old, caller| old.from != caller))
        }),
        Row::defect("racing-posts-lost", "HS-24", "files an envelope in a stale copy of its state", |s| {
            s.front(|server, request| lose_updates(server, request, Route::Post).boxed_local())
        }),
        Row::defect(
            "room-keeps-latest-post",
            "HS-24",
            "drops a room's envelopes from other senders at each post",
            |s| s.intercept(keep_latest_sender_in_room),
        ),
        Row::defect(
            "full-inbox-drops-oldest",
            "HS-24",
            "drops another sender's envelope from a room that holds 100",
            |s| s.intercept(make_room_in_a_full_inbox),
        ),
        Row::defect(
            "one-buffer-for-all-rooms",
            "HS-24",
            "keeps the latest 256 envelopes of all rooms together",
            |s| s.intercept(keep_latest_envelopes),
        ),
        Row::defect(
            "good-envelopes-kept",
            "HS-27",
            "refuses a post with a malformed envelope, and delivers the rest of it",
            |s| s.intercept(deliver_the_good_part),
        ),
    ]
}

fn replace_unread(exchange: &mut Exchange, is_replaced: fn(&StoredEnvelope, &str) -> bool) -> Reply {
    let caller = exchange.caller();
    if let Action::Post { room, envelopes, .. } = &exchange.call.action
        && let Some(room) = exchange.host.rooms.get_mut(room).filter(|room| room.members.contains(&caller))
    {
        room.envelopes.retain(|old| !(envelopes.contains_key(&old.to) && is_replaced(old, &caller)));
    }
    exchange.proceed()
}

fn keep_envelopes(exchange: &mut Exchange, count: usize) -> Reply {
    if let Action::Post { envelopes, .. } = &mut exchange.call.action {
        *envelopes = take(envelopes).into_iter().take(count).collect();
    }
    exchange.proceed()
}

fn ignore_the_room(exchange: &mut Exchange) -> Reply {
    if let Action::Inbox { room, .. } = &mut exchange.call.action {
        *room = None;
    }
    exchange.proceed()
}

fn compare_cursors_as_text(exchange: &mut Exchange) -> Reply {
    renumber(exchange, |place, _| place, |seq, after| seq.to_string() > after.to_string())
}

fn wrap_numbers(exchange: &mut Exchange) -> Reply {
    renumber(exchange, |place, _| (place - 1) % 99 + 1, |seq, after| seq > after)
}

fn edit_envelopes(exchange: &mut Exchange, edit: fn(&mut String)) -> Reply {
    edit_inbox(exchange, |envelopes| envelopes.iter_mut().for_each(|envelope| edit(&mut envelope.sealed)))
}

fn drop_repeated_envelopes(exchange: &mut Exchange) -> Reply {
    let mut stored = exchange.host.rooms.values().flat_map(|room| &room.envelopes);
    match &exchange.call.action {
        Action::Post { envelopes, .. }
            if stored.any(|old| envelopes.values().any(|new| *new == old.sealed)) =>
        {
            Reply::Stored { count: Some(1) }
        }
        _ => exchange.proceed(),
    }
}

fn empty_the_room_on_refusal(exchange: &mut Exchange) -> Reply {
    let reply = exchange.proceed();
    if let (Reply::Refused(_), Some(room)) = (&reply, room_posted_to(exchange)) {
        room.envelopes.clear();
    }
    reply
}

fn number_from_the_start() -> impl FnMut(&mut Exchange) -> Reply {
    let mut at_start = None;
    move |exchange| {
        let at_start = *at_start.get_or_insert_with(|| last_number(exchange.host));
        let number = |_, envelope: &Envelope| match envelope.seq.unwrap_or(0) {
            new if new > at_start => new - at_start,
            old => old,
        };
        renumber(exchange, number, |seq, after| seq > after)
    }
}

fn respell_envelopes(mut events: Vec<Event>, _now: u64) -> Vec<Event> {
    for event in &mut events {
        if let Event::Accepted { call: Call { action: Action::Post { envelopes, .. }, .. }, .. } = event {
            envelopes.values_mut().for_each(|sealed| *sealed = sealed.replace('+', "A"));
        }
    }
    events
}

fn give_an_old_room() -> impl FnMut(&mut Exchange) -> Reply {
    let mut is_first = true;
    move |exchange| {
        let latest = |(_, room): &(&String, &Room)| room.envelopes.last().map(|envelope| envelope.seq);
        let old = exchange.host.rooms.iter().max_by_key(latest).map(|(id, _)| id.clone());
        let mut reply = exchange.proceed();
        if let Reply::RoomCreated { room_id, .. } = &mut reply
            && take(&mut is_first)
            && let Some(old) = old
        {
            let members = exchange.host.rooms[room_id].members.clone();
            exchange.host.rooms.entry(old.clone()).or_default().members.extend(members);
            *room_id = old;
        }
        reply
    }
}

fn refuse_long_boxes(exchange: &mut Exchange) -> Reply {
    match &exchange.call.action {
        Action::Post { envelopes, .. } if envelopes.values().any(|sealed| sealed.len() > 108) => {
            Reply::Refused(Refusal::InvalidRequest)
        }
        _ => exchange.proceed(),
    }
}

fn keep_latest_sender_in_room(exchange: &mut Exchange) -> Reply {
    let caller = exchange.caller();
    if let Some(room) = room_posted_to(exchange).filter(|room| room.members.contains(&caller)) {
        room.envelopes.retain(|old| old.from == caller);
    }
    exchange.proceed()
}

fn make_room_in_a_full_inbox(exchange: &mut Exchange) -> Reply {
    if room_posted_to(exchange).is_some_and(|room| room.envelopes.len() >= 100) {
        return keep_latest_sender_in_room(exchange);
    }
    exchange.proceed()
}

fn keep_latest_envelopes(exchange: &mut Exchange) -> Reply {
    let oldest = last_number(exchange.host).saturating_sub(256);
    exchange.host.rooms.values_mut().for_each(|room| room.envelopes.retain(|stored| stored.seq > oldest));
    exchange.proceed()
}

fn deliver_the_good_part(exchange: &mut Exchange) -> Reply {
    let reply = exchange.proceed();
    if let (Reply::Refused(Refusal::InvalidRequest), Action::Post { envelopes, .. }) =
        (&reply, &mut exchange.call.action)
    {
        envelopes.retain(|_, sealed| from_base64(sealed).is_some_and(|bytes| !bytes.is_empty()));
        exchange.proceed();
    }
    reply
}

/// Serves an inbox with its envelopes numbered by `number`, which is given each one's place from 1 and the envelope.
/// `is_after` compares such a number with the reader's cursor.
fn renumber(
    exchange: &mut Exchange,
    number: impl Fn(u64, &Envelope) -> u64,
    is_after: fn(u64, u64) -> bool,
) -> Reply {
    let Action::Inbox { position, .. } = &mut exchange.call.action else { return exchange.proceed() };
    let after = if let Position::After(after) = replace(position, Position::Start) { after } else { 0 };
    edit_inbox(exchange, |envelopes| {
        for (place, envelope) in (1..).zip(envelopes.iter_mut()) {
            envelope.seq = Some(number(place, envelope));
        }
        envelopes.retain(|envelope| envelope.seq.is_some_and(|seq| is_after(seq, after)));
    })
}

/// The room that the call posts to.
fn room_posted_to<'a>(exchange: &'a mut Exchange) -> Option<&'a mut Room> {
    let Action::Post { room, .. } = &exchange.call.action else { return None };
    exchange.host.rooms.get_mut(room)
}

fn last_number(host: &Host) -> u64 {
    host.rooms.values().flat_map(|room| &room.envelopes).map(|envelope| envelope.seq).max().unwrap_or(0)
}

fn remember_empty_inboxes() -> impl FnMut(&mut Exchange) -> Reply {
    let mut empty = Vec::new();
    move |exchange| {
        let call = exchange.call.clone();
        edit_inbox(exchange, |envelopes| match empty.contains(&call) {
            true => envelopes.clear(),
            false => empty.extend(envelopes.is_empty().then_some(call)),
        })
    }
}
