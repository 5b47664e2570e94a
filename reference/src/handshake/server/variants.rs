//! Habits that the protocol allows a handshake server, none of which may draw an alarm.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use futures_util::FutureExt;
use http::header::CACHE_CONTROL;
use http::{HeaderValue, Method, StatusCode};
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::call::{Action, Inbox, Refusal, Reply, Route};
use sealcheck_protocol::handshake::sealed::{OVERHEAD, is_low_order, key_from_base64};
use serde_json::Value;

use super::{Event, Exchange, Server, Settings};
use crate::Mode;

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::variant(
            "lenient",
            "mends a key's spelling, records a republished key, drops envelopes for outsiders, shows outsiders an \
             empty inbox, serves short pages and lets shared caches keep what is public",
            |settings| {
                settings.preparations.push(|host| host.habits.records_republished_keys = true);
                for habit in [mend_spelling, drop_outsiders, serve_little] {
                    settings.intercept(habit);
                }
                settings.front(|server, request| async { mark_for_caches(server, request) }.boxed_local());
            },
        ),
        Mode::variant(
            "strict",
            "refuses extra fields, low-order and retired keys, odd names and boxes of more than 500 bytes, has no history \
             for an agent with no key, and serves each envelope once",
            |settings| {
                settings.preparations.push(|host| host.habits.inbox_emptied_by_reading = true);
                settings.intercept(refuse_the_unusual);
            },
        ),
        Mode::variant(
            "cautious",
            "takes one key an hour from an agent, one recipient to a post and one unread envelope from a sender, \
             counts days by the date in its own time zone, and forgets envelopes at a restart",
            |settings| {
                settings.intercept(cool_down);
                settings.intercept(take_one_at_a_time());
                settings.intercept(count_dates);
                settings.recall(|mut events, _| {
                    events.retain(|event| !matches!(event, Event::Accepted { call, .. } if call.action.route() == Route::Post));
                    events
                });
            },
        ),
        Mode::variant(
            "guarded",
            "turns a burst of requests away with 429 or 503, and answers 500 and changes nothing while its disk is full",
            |settings| {
                let (has_failed, next_free) = (settings.outlive_failed_writes(), Cell::new(Instant::now()));
                settings.front(move |server, request| {
                    let response = limit(&next_free, request)
                        .unwrap_or_else(|| roll_back_if(&has_failed, server, request));
                    async { response }.boxed_local()
                });
            },
        ),
    ]
}

fn mend_spelling(exchange: &mut Exchange) -> Reply {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    if let Action::Publish { key } = &mut exchange.call.action
        && let Ok(bytes) =
            GeneralPurpose::new(&STANDARD, config).decode(key.replace('-', "+").replace('_', "/"))
    {
        *key = to_base64(bytes);
    }
    exchange.proceed()
}

fn drop_outsiders(exchange: &mut Exchange) -> Reply {
    if let Action::Post { room, envelopes, .. } = &mut exchange.call.action
        && let Some(room) = exchange.host.rooms.get(room)
    {
        envelopes.retain(|to, _| room.members.contains(to));
    }
    exchange.proceed()
}

fn serve_little(exchange: &mut Exchange) -> Reply {
    match exchange.proceed() {
        Reply::Inbox(mut inbox) => {
            inbox.envelopes.truncate(3);
            Reply::Inbox(inbox)
        }
        Reply::Refused(Refusal::Forbidden) if exchange.call.action.route() == Route::Inbox => {
            Reply::Inbox(Inbox::default())
        }
        reply => reply,
    }
}

fn refuse_the_unusual(exchange: &mut Exchange) -> Reply {
    let body: Value = serde_json::from_slice(exchange.request.body()).unwrap_or_default();
    let has_extra_fields = body.as_object().is_some_and(|fields| fields.len() > 1);
    let agents = &exchange.host.agents;
    let is_unusual = match &exchange.call.action {
        Action::Publish { key } => {
            has_extra_fields
                || key_from_base64(key).is_some_and(|key| is_low_order(&key))
                || agents.values().flat_map(|agent| &agent.history).any(|change| change.key == *key)
        }
        Action::Post { envelopes, .. } => {
            has_extra_fields
                || envelopes.values().any(|sealed| {
                    from_base64(sealed).is_none_or(|bytes| !(OVERHEAD..=500).contains(&bytes.len()))
                })
        }
        Action::Register { name } => !name.bytes().all(|byte| byte.is_ascii_alphanumeric()),
        Action::History { agent } => agents.get(agent).is_some_and(|agent| agent.history.is_empty()),
        _ => false,
    };
    if is_unusual { Reply::Refused(Refusal::NotFound) } else { exchange.proceed() }
}

fn mark_for_caches(server: &Server, request: &Request) -> Response {
    let is_public = server.binding().parse(request).is_ok_and(|call| call.action.route() == Route::Key);
    let directives = if is_public { "public, max-age=0" } else { "private, max-age=0, must-revalidate" };
    let mut response = server.respond(request);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(directives));
    response
}

fn cool_down(exchange: &mut Exchange) -> Reply {
    let changed_at = exchange.host.agents.get(&exchange.caller()).and_then(|agent| agent.key_kept_since());
    if exchange.call.action.route() == Route::Publish && changed_at.is_some_and(|at| exchange.now < at + 3600)
    {
        return Reply::Refused(Refusal::Forbidden);
    }
    exchange.proceed()
}

fn take_one_at_a_time() -> impl FnMut(&mut Exchange) -> Reply {
    let mut unread = BTreeSet::new();
    move |exchange| {
        let caller = exchange.caller();
        match &exchange.call.action {
            Action::Post { room, envelopes, .. } => {
                let slots: Vec<_> =
                    envelopes.keys().map(|to| (room.clone(), to.clone(), caller.clone())).collect();
                if slots.len() > 1 || slots.iter().any(|slot| unread.contains(slot)) {
                    return Reply::Refused(Refusal::Forbidden);
                }
                let reply = exchange.proceed();
                unread.extend(slots.into_iter().filter(|_| matches!(reply, Reply::Stored { .. })));
                return reply;
            }
            Action::Inbox { room: Some(read), .. } => {
                unread.retain(|(room, to, _)| (room, to) != (read, &caller))
            }
            _ => {}
        }
        exchange.proceed()
    }
}

/// Adds the part of its first day that a key did not live through, so that it ages at midnight, 5:30 ahead of UTC.
fn count_dates(exchange: &mut Exchange) -> Reply {
    if let Action::Trust { agent } = &exchange.call.action
        && let Some(since) = exchange.host.agents.get(agent).and_then(|agent| agent.key_kept_since())
    {
        exchange.now += (since + 19_800) % 86_400;
    }
    exchange.proceed()
}

/// Admits 500 requests a second, after a burst of 50.
fn limit(next_free: &Cell<Instant>, request: &Request) -> Option<Response> {
    let (now, gap) = (Instant::now(), Duration::from_millis(2));
    if next_free.get() > now + 50 * gap {
        let is_a_read = request.method() == Method::GET;
        return Some(bare(if is_a_read {
            StatusCode::SERVICE_UNAVAILABLE
        } else {
            StatusCode::TOO_MANY_REQUESTS
        }));
    }
    next_free.set(next_free.get().max(now) + gap);
    None
}

fn roll_back_if(has_failed: &Cell<bool>, server: &Server, request: &Request) -> Response {
    let before = (request.method() != Method::GET).then(|| server.host.borrow().clone());
    let response = server.respond(request);
    let Some(before) = before.filter(|_| has_failed.take()) else { return response };
    server.host.replace(before);
    bare(StatusCode::INTERNAL_SERVER_ERROR)
}

fn bare(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}
