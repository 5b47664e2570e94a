//! The call whose replies held sealed boxes, and how it was paged.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::sealed::OVERHEAD;
use serde_json::Value;

use super::traffic::{Heard, Traffic, Unpublished, holds, with_query};
use crate::handshake::dialect::Dialect;
use crate::handshake::inbox::{cursor_place, inbox_template};
use crate::handshake::shapes::{List, has_hole, mentions, name_at, place_id, put, scalar};
use crate::json::{is_within, leaves, texts};

/// The sealed boxes that stand in a list in `reply`, in its own order.
fn boxes(reply: &Value) -> Vec<String> {
    let is_listed = |at: &str| at.split('/').any(|step| step.parse::<usize>().is_ok());
    let is_box = |text: &str| {
        !text.bytes().all(|byte| byte.is_ascii_hexdigit())
            && from_base64(text).is_some_and(|it| it.len() >= OVERHEAD)
    };
    texts(reply)
        .into_iter()
        .filter(|(at, text)| is_listed(at) && is_box(text))
        .map(|(_, it)| it.into())
        .collect()
}

pub fn describe(dialect: &mut Dialect, traffic: &Traffic) -> Checked {
    let served = traffic.unpublished().map(|call| (call, boxes(&call.reply())));
    let served = Vec::from_iter(served.filter(|(_, boxes)| !boxes.is_empty()));
    let Some((first, first_boxes)) = served.first() else {
        dialect.draft.fill_in("inbox", "call", "the call that reads envelopes, since none was received");
        return Ok(());
    };
    let (to, body) = (traffic.caller(first), first.reply());
    let post_of =
        |sealed: &str| traffic.posts().find(|(.., envelopes)| envelopes.values().any(|it| it == sealed));
    let own_post = || traffic.posts().find(|(post, ..)| post.credential == first.credential);
    let (from, room) = match (post_of(&first_boxes[0]), own_post()) {
        (Some((post, room, _)), _) => (traffic.caller(post), room),
        (None, Some((_, room, envelopes))) => (envelopes.keys().next().map_or("", String::as_str), room),
        (None, None) => ("", ""),
    };

    // A second envelope from the same sender shows which field counts up.
    let own = served.iter().filter(|(call, _)| call.credential == first.credential);
    let second = own
        .flat_map(|(call, boxes)| boxes.iter().map(move |it| (call, it)))
        .find(|(_, it)| **it != first_boxes[0]);
    let sent = [first_boxes[0].clone(), second.map_or(&first_boxes[0], |(_, it)| it).clone()];
    let Some(mut list) = List::holding(&body, &sent[0], &sent[0]) else { return Ok(()) };
    if let Some(later) = second.and_then(|(call, it)| List::holding(&call.reply(), it, it)) {
        list.newer = later.older;
    }
    let is_newest_first = order(traffic, &served);
    if is_newest_first == Some(true) && first_boxes.len() > 1 {
        std::mem::swap(&mut list.older, &mut list.newer);
    }
    let (mut template, _) = inbox_template(&body, &list, &sent, [from, to, room]);
    place_unnamed_room(&mut template, &list, room, first);

    let holes = [("room_id", room), ("caller", to)];
    let path = first.path_with(&holes);
    let own_polls = traffic.unpublished().filter(|call| call.credential == first.credential);
    let polls = Vec::from_iter(own_polls.filter(|call| call.path_with(&holes) == path));
    let query = query(dialect, &polls, &mut template, &list, &holes)?;
    let mut request = first.sent();
    place_id(&mut request, "room_id", room, &["room"]);
    let call = with_query(path, query);
    if !dialect.describe_calls(&[Unpublished {
        route: Route::Inbox,
        example: first,
        call,
        request,
        body: template,
    }])? {
        return Ok(());
    }
    match is_newest_first {
        Some(is) => dialect.set("inbox", "order", if is { "newest-first" } else { "oldest-first" })?,
        None => dialect.draft.guessed("inbox", "`order`, since no reply held two envelopes of known age"),
    }
    dialect.set("inbox", "emptied_by_reading", is_emptied(&polls))
}

/// An inbox for all rooms names the room in each envelope, under whatever name.
fn place_unnamed_room(template: &mut Value, list: &List, room: &str, poll: &Heard) {
    let is_free =
        |(at, leaf): &(String, &Value)| is_within(at, &list.pointer) && scalar(leaf).as_deref() == Some(room);
    let free = leaves(template).into_iter().find(is_free).map(|(at, _)| at);
    if let Some(at) = free.filter(|_| !poll.sends(room) && !has_hole(template, "room_id")) {
        put(template, &at, "$room_id");
    }
}

/// Whether the newest envelope comes first. An envelope's age shows in when it was first posted or served.
fn order(traffic: &Traffic, served: &[(&Heard, Vec<String>)]) -> Option<bool> {
    let mut ages = BTreeMap::new();
    let posted =
        traffic.posts().flat_map(|(post, _, envelopes)| envelopes.values().map(move |it| (post, it)));
    for (call, sealed) in
        posted.chain(served.iter().flat_map(|(call, boxes)| boxes.iter().map(move |it| (*call, it))))
    {
        ages.entry(sealed).or_insert(call.recall.number);
    }
    let pairs = served.iter().flat_map(|(_, boxes)| boxes.windows(2));
    pairs
        .map(|pair| (ages[&pair[0]], ages[&pair[1]]))
        .find(|(one, next)| one != next)
        .map(|(one, next)| one > next)
}

/// Whether no envelope was served twice, though a request that brought one was made again.
fn is_emptied(polls: &[&Heard]) -> bool {
    let (mut seen, mut fruitful, mut is_repeated) = (HashSet::new(), HashSet::new(), false);
    for poll in polls {
        let (boxes, request) = (boxes(&poll.reply()), &poll.recall.request);
        is_repeated |= fruitful.contains(&(request.uri(), request.body()));
        if !boxes.is_empty() {
            fruitful.insert((request.uri(), request.body()));
        }
        if !boxes.into_iter().all(|sealed| seen.insert(sealed)) {
            return false;
        }
    }
    is_repeated
}

/// Each query parameter of `polls`, with its hole or its fixed value. A cursor gets its place in `template`.
fn query(
    dialect: &mut Dialect,
    polls: &[&Heard],
    template: &mut Value,
    list: &List,
    holes: &[(&str, &str)],
) -> Checked<Vec<(String, String)>> {
    let mut parameters = BTreeMap::<String, BTreeSet<String>>::new();
    for (name, value) in polls.iter().flat_map(|poll| poll.query()) {
        parameters.entry(name).or_default().insert(value);
    }
    let cursor = cursor_place(template);
    let cursors = polls.iter().filter_map(|poll| scalar(poll.reply().pointer(cursor.as_ref()?)?));
    let cursors = BTreeSet::from_iter(cursors);

    let mut query = Vec::new();
    for (name, values) in parameters {
        let least = values.iter().map(|value| value.parse::<u32>().ok()).min().flatten();
        let Some(value) = values.first() else { continue };
        let is_named = |hints| least.is_some() && mentions(&name, hints);
        let filling = match holes.iter().find(|(_, filling)| values.len() == 1 && filling == value) {
            _ if is_named(&["limit", "size", "count", "max", "wait", "timeout"]) => value.clone(),
            _ if is_named(&["page"]) => {
                dialect.set("inbox", "first_page", least.map_or(1, |least| least.min(1)))?;
                "$page".into()
            }
            _ if is_named(&["offset", "skip"]) => "$offset".into(),
            _ if is_named(&["after", "since", "seq"]) && has_hole(template, "seq") => "$after".into(),
            _ if !values.is_disjoint(&cursors) => "$cursor".into(),
            Some((hole, _)) => format!("${hole}"),
            None if values.len() == 1 => value.clone(),
            None if least.is_some() && has_hole(template, "seq") && holds(&list.older, value) => {
                "$after".into()
            }
            None => continue,
        };
        query.push((name, filling));
    }

    let pages_by = |holes: &[&str]| query.iter().any(|(_, filling)| holes.contains(&filling.as_str()));
    match cursor {
        _ if pages_by(&["$after", "$page", "$offset"]) => {}
        Some(place) => {
            put(template, &place, "$cursor");
            if !pages_by(&["$cursor"]) {
                let name = name_at(&place).trim_start_matches("next_").to_owned();
                dialect.draft.guessed(
                    "inbox",
                    format!("that the cursor goes back as `{name}`; no second page was read"),
                );
                query.push((name, "$cursor".into()));
            }
            let last_has_one = polls.iter().any(|poll| {
                let reply = poll.reply();
                boxes(&reply).is_empty()
                    && reply.pointer(&place).and_then(scalar).is_some_and(|it| !it.is_empty())
            });
            dialect.set("inbox", "last_page_has_cursor", last_has_one)?;
        }
        None => {
            dialect.draft.guessed("inbox", "one reply holds the whole inbox, since no paging was recorded")
        }
    }
    Ok(query)
}
