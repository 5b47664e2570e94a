//! The calls that made a room and let an agent in, before the first post there.

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::call::Route;
use serde_json::{Value, json};

use super::traffic::{Heard, Traffic, Unpublished, holds};
use crate::draft::OPTIONS;
use crate::handshake::dialect::Dialect;
use crate::handshake::shapes::{candidates, has_hole, mentions, place, place_id, place_text, put, scalar};
use crate::json::{above, leaves, texts};

const ROOM_HINTS: &[&str] = &["room", "circle", "channel", "id", "no"];
const CALLER_HINTS: &[&str] = &["owner", "creator", "caller", "from", "by", "agent"];

/// Shorter text is taken for no code.
const LEAST_CODE: usize = 4;

pub fn describe(dialect: &mut Dialect, traffic: &Traffic, conceal: &dyn Fn(&str)) -> Checked {
    let single = traffic.posts().min_by_key(|(_, _, envelopes)| envelopes.len() != 1);
    let Some((post, room, envelopes)) = single else {
        dialect.draft.fill_in("create_room", "call", "the call that makes a room, since nothing was posted");
        return Ok(());
    };
    dialect.describe_post(post.recall.response, room)?;
    let members = Vec::from_iter(envelopes.keys().map(String::as_str).chain([traffic.caller(post)]));

    // The other member may come in at any time before it first posts there itself.
    let end = traffic.posts().find(|(other, there, _)| *there == room && other.credential != post.credential);
    let end = end.map_or(usize::MAX, |(other, ..)| other.recall.number);
    let is_step = |call: &&Heard| !call.is_a_read() && call.credential.is_some();
    let steps = traffic.calls.iter().take_while(|call| call.recall.number != end);
    let steps = steps.filter(|call| call.action.is_none() && call.recall.response.status().is_success());
    let mut steps = steps.filter(is_step).skip_while(|call| !holds(&call.reply(), room));
    let Some(create) = steps.next() else {
        dialect.draft.fill_in("create_room", "call", "the call that makes a room, since none was made");
        return Ok(());
    };
    let steps = Vec::from_iter(steps);
    let maker = traffic.caller(create);
    let guest = members.iter().copied().find(|member| *member != maker).unwrap_or_default();

    let code_in = |call: &Heard| {
        let reply = call.reply();
        let is_new = |text: &str| text.len() >= LEAST_CODE && text != room && !call.sends(text);
        let is_used =
            |text: &str| steps.iter().any(|step| step.credential != call.credential && step.sends(text));
        let found =
            texts(&reply).into_iter().find(|(_, text)| is_new(text) && *text != maker && is_used(text));
        found.map(|(_, code)| code.to_owned()).inspect(|code| conceal(code))
    };
    let mut code = code_in(create).unwrap_or_default();
    let mut calls = vec![creation(dialect, create, room, &code, [maker, guest])?];

    let is_invitation = |call: &&&Heard| call.credential == create.credential && call.sends(room);
    if let Some(invite) =
        steps.iter().filter(is_invitation).find(|call| call.sends(guest) || code_in(call).is_some())
    {
        let own_code = code_in(invite).unwrap_or_default();
        let [request, body] = [invite.sent(), invite.reply()].map(|mut json| {
            place_id(&mut json, "room_id", room, &ROOM_HINTS[..3]);
            place_id(&mut json, "agent_id", guest, &["agent", "member", "invite", "id"]);
            place(&mut json, "code", |_, leaf| !own_code.is_empty() && *leaf == own_code);
            json
        });
        let call = invite.address_with(&[("room_id", room), ("agent_id", guest)]);
        calls.push(Unpublished { route: Route::Invite, example: invite, call, request, body });
        code = if own_code.is_empty() { code } else { own_code };
    }

    let is_entry = |call: &&&Heard| if code.is_empty() { call.sends(room) } else { call.sends(&code) };
    if let Some(join) = steps.iter().filter(|call| call.credential != create.credential).find(is_entry) {
        let (mut request, mut body) = (join.sent(), join.reply());
        place(&mut request, "code", |_, leaf| !code.is_empty() && *leaf == code);
        place_id(&mut request, "room_id", room, &ROOM_HINTS[..3]);
        place_id(&mut request, "caller", traffic.caller(join), CALLER_HINTS);
        place_id(&mut body, "room_id", room, &ROOM_HINTS[..3]);
        let call = join.address_with(&[("room_id", room), ("code", &code), ("caller", traffic.caller(join))]);
        calls.push(Unpublished { route: Route::Join, example: join, call, request, body });
    }
    if !dialect.describe_calls(&calls)? && calls.len() == 1 {
        dialect.draft.fill_in("join", "call", "how a second agent enters a room, which was not recorded");
    }
    Ok(())
}

fn creation<'a>(
    dialect: &mut Dialect,
    create: &'a Heard<'a>,
    room: &str,
    code: &str,
    [maker, guest]: [&str; 2],
) -> Checked<Unpublished<'a>> {
    let (mut request, mut body) = (create.sent(), create.reply());
    let is_guest = |(_, leaf): &(String, &Value)| scalar(leaf).as_deref() == Some(guest);
    let lists = leaves(&request).into_iter().filter(is_guest).map(|(at, _)| above(&at).to_owned());
    if let Some(list) =
        Vec::from_iter(lists).into_iter().find(|at| request.pointer(at).is_some_and(Value::is_array))
    {
        put(&mut request, &list, json!(["$members", "$agent_id"]));
    }
    place_id(&mut request, "caller", maker, CALLER_HINTS);
    let is_name = |(at, _): &(String, &str)| mentions(at, &["name", "title", "topic"]);
    if let Some(name) = texts(&request).into_iter().find(is_name).map(|(_, name)| name.to_owned()) {
        place_text(&mut request, "name", &name);
        place_text(&mut body, "name", &name);
    }

    place(&mut body, "code", |_, leaf| !code.is_empty() && leaf == code);
    if let Some((at, _)) = candidates(&body, ROOM_HINTS).into_iter().find(|(_, id)| id == room) {
        dialect.set(
            OPTIONS,
            "room_ids",
            if body.pointer(&at).is_some_and(Value::is_number) { "number" } else { "text" },
        )?;
        put(&mut body, &at, "$room_id");
    }
    // A code that nobody used is still a secret.
    if !has_hole(&body, "code") {
        place(&mut body, "code", |name, leaf| {
            leaf.is_string() && mentions(name, &["code", "token", "password"])
        });
    }
    let call = create.address_with(&[("caller", maker)]);
    Ok(Unpublished { route: Route::CreateRoom, example: create, call, request, body })
}
