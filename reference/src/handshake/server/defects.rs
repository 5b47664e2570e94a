//! The handshake server's planted defects.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::FutureExt;
use http::StatusCode;
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{
    Action, CheckName, Credentials, KEY_KIND, KeyChange, PublishedKey, Refusal, Reply, Route, Trust,
};
use sealcheck_protocol::handshake::host::{Host, Rule, StoredEnvelope};
use serde_json::Value;

use super::{Event, Exchange, Server, Settings};
use crate::Mode;

pub fn all() -> Vec<Mode<Settings>> {
    type Row = Mode<Settings>;
    vec![
        Row::defect("key-url-safe", "HS-01", "serves keys in the URL-safe alphabet", |s| {
            s.interceptors
                .push(|x| edit_key(x, |key, _| key.key = key.key.replace('+', "-").replace('/', "_")))
        }),
        Row::defect("first-key-served", "HS-01", "serves an agent's first key for good", |s| {
            s.interceptors.push(|x| edit_key(x, |key, history| key.key.clone_from(&history[0].key)))
        }),
        Row::defect("wrong-kind", "HS-01", "calls its keys ed25519", |s| {
            s.interceptors.push(|x| edit_key(x, |key, _| key.kind = Some("ed25519".into())))
        }),
        Row::defect("key-invented", "HS-01", "serves a zero key for an agent with none", |s| {
            s.interceptors.push(invent_a_key)
        }),
        Row::defect("key-for-named-agent", "HS-02", "sets the key of the agent that the body names", |s| {
            s.interceptors.push(act_as_named_agent)
        }),
        Row::defect("credential-prefix", "HS-02", "compares only the start of a credential", |s| {
            s.interceptors.push(match_a_prefix)
        }),
        Row::defect(
            "anonymous-is-first-agent",
            "HS-02",
            "takes a call with no credential for one agent's",
            |s| s.interceptors.push(fall_back_on_an_agent),
        ),
        Row::defect("history-capped", "HS-03", "shows the latest 100 keys", |s| {
            s.interceptors
                .push(|x| edit_history(x, |changes| drop(changes.drain(..changes.len().saturating_sub(100)))))
        }),
        Row::defect("history-is-a-set", "HS-03", "lists each key once", |s| {
            s.interceptors.push(|x| edit_history(x, drop_repeats))
        }),
        Row::defect("history-by-the-second", "HS-03", "keeps one change for each second", |s| {
            s.interceptors
                .push(|x| edit_history(x, |changes| changes.dedup_by_key(|change| change.published_at)))
        }),
        Row::defect("racing-keys-lost", "HS-03", "writes a key over a stale copy of its state", |s| {
            s.front = |server, request| lose_updates(server, request, Route::Publish).boxed_local()
        }),
        Row::defect(
            "age-from-first-sighting",
            "HS-04",
            "counts the 30 days from when it first saw the key",
            |s| s.interceptors.push(count_from_first_sighting),
        ),
        Row::defect("age-rounded", "HS-04", "rounds a key's age to the nearest hour", |s| {
            s.interceptors.push(round_the_age)
        }),
        Row::defect("failed-check-has-no-fact", "HS-04", "gives facts only for checks that pass", |s| {
            s.interceptors.push(|x| {
                edit_trust(x, |trust| {
                    trust.checks.iter_mut().for_each(|check| drop(check.fact.take_if(|_| !check.passed)))
                })
            })
        }),
        Row::defect("key-always-published", "HS-04", "passes the first check for every agent", |s| {
            s.interceptors.push(|x| edit_trust(x, |trust| trust.checks[0].passed = true))
        }),
        Row::defect("one-slot-per-sender", "HS-05", "lets a sender's post replace its last", |s| {
            s.interceptors.push(|x| replace_unread(x, |old, caller| old.from == caller))
        }),
        Row::defect("first-envelope-only", "HS-05", "stores one envelope of each post", |s| {
            s.interceptors.push(keep_one_envelope)
        }),
        Row::defect("one-inbox-for-all-rooms", "HS-05", "serves an agent's envelopes in every room", |s| {
            s.interceptors.push(ignore_the_room)
        }),
        Row::defect("any-key", "HS-20", "stores any text as a key", |s| {
            s.preparations.push(|host| host.remove(Rule::KeyIsWellFormed))
        }),
        Row::defect("key-of-44-characters", "HS-20", "checks only the length of a key's text", |s| {
            s.interceptors.push(check_only_the_length)
        }),
        Row::defect("shared-keys", "HS-21", "accepts another agent's key", |s| {
            s.preparations.push(|host| host.remove(Rule::KeyIsUnique))
        }),
        Row::defect("keys-compared-as-text", "HS-21", "takes another spelling for another key", |s| {
            s.interceptors.push(check_only_the_length)
        }),
        Row::defect("key-checked-then-written", "HS-21", "checks a key, pauses and then writes it", |s| {
            s.front = |server, request| check_then_write(server, request).boxed_local()
        }),
        Row::defect("outsider-may-post", "HS-22", "checks the recipients, but not the sender", |s| {
            s.preparations.push(|host| host.remove(Rule::SenderIsMember))
        }),
        Row::defect("outsider-may-be-posted-to", "HS-22", "checks the sender, but not the recipients", |s| {
            s.preparations.push(|host| host.remove(Rule::RecipientsAreMembers))
        }),
        Row::defect("members-read-everything", "HS-22", "serves a member all of a room's envelopes", |s| {
            s.preparations.push(|host| host.remove(Rule::ReaderIsRecipient))
        }),
        Row::defect("anyone-reads-everything", "HS-22", "serves any agent all of a room's envelopes", |s| {
            s.preparations.push(|host| {
                host.remove(Rule::ReaderIsMember);
                host.remove(Rule::ReaderIsRecipient)
            })
        }),
        Row::defect("sender-from-body", "HS-23", "believes the sender that a post names", |s| {
            s.preparations.push(|host| host.remove(Rule::SenderIsCaller))
        }),
        Row::defect("latest-sender-only", "HS-24", "lets a post replace another sender's", |s| {
            s.interceptors.push(|x| replace_unread(x, |old, caller| old.from != caller))
        }),
        Row::defect("racing-posts-lost", "HS-24", "files an envelope in a stale copy of its state", |s| {
            s.front = |server, request| lose_updates(server, request, Route::Post).boxed_local()
        }),
        Row::defect("memory-only", "HS-25", "starts empty every time", |s| s.recall = |_, _| Vec::new()),
        Row::defect("last-write-lost", "HS-25", "loses its latest change at a kill", |s| {
            s.recall = |mut events, _| {
                events.pop_if(|event| matches!(event, Event::Accepted { .. }));
                events
            }
        }),
        Row::defect("times-not-stored", "HS-25", "dates every key from its own start", |s| s.recall = redate),
        Row::defect(
            "bad-body-is-a-server-error",
            "HS-26",
            "answers 500 to a body that it cannot parse",
            |s| s.front = |server, request| fail_on_bad_bodies(server, request).boxed_local(),
        ),
        Row::defect("credential-in-a-fact", "HS-26", "puts an agent's whole record in a trust fact", |s| {
            s.interceptors.push(leak_the_record)
        }),
    ]
}

/// The history of the agent that the call is about.
fn history_of_subject(exchange: &Exchange) -> Vec<KeyChange> {
    let (Action::Key { agent } | Action::Trust { agent }) = &exchange.call.action else { return Vec::new() };
    exchange.host.agents.get(agent).map(|agent| agent.history.clone()).unwrap_or_default()
}

fn edit_key(exchange: &mut Exchange, edit: fn(&mut PublishedKey, &[KeyChange])) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::Key(key) = &mut reply {
        edit(key, &history_of_subject(exchange));
    }
    reply
}

fn edit_history(exchange: &mut Exchange, edit: fn(&mut Vec<KeyChange>)) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::History(history) = &mut reply {
        edit(&mut history.changes);
    }
    reply
}

fn edit_trust(exchange: &mut Exchange, edit: impl FnOnce(&mut Trust)) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::Trust(trust) = &mut reply {
        edit(trust);
    }
    reply
}

fn invent_a_key(exchange: &mut Exchange) -> Reply {
    match (exchange.proceed(), &exchange.call.action) {
        (Reply::Refused(Refusal::NotFound), Action::Key { agent })
            if exchange.host.agents.contains_key(agent) =>
        {
            Reply::Key(PublishedKey {
                agent_id: Some(agent.clone()),
                key: to_base64([0; 32]),
                kind: Some(KEY_KIND.into()),
            })
        }
        (reply, _) => reply,
    }
}

/// Goes on as the first agent that is `wanted`, if there is one.
fn act_as(exchange: &mut Exchange, wanted: impl Fn(&str, &str) -> bool) -> Reply {
    if let Some((id, agent)) = exchange.host.agents.iter().find(|(id, agent)| wanted(id, &agent.api_key)) {
        exchange.call.caller = Some(Credentials { agent_id: id.clone(), api_key: agent.api_key.clone() });
    }
    exchange.proceed()
}

fn act_as_named_agent(exchange: &mut Exchange) -> Reply {
    let body: Value = serde_json::from_slice(exchange.request.body()).unwrap_or_default();
    let may = exchange.call.action.route() == Route::Publish && !exchange.caller().is_empty();
    act_as(exchange, |id, _| may && body["agent_id"] == id)
}

fn match_a_prefix(exchange: &mut Exchange) -> Reply {
    let offered = exchange.call.caller.clone().map(|caller| caller.api_key).unwrap_or_default();
    act_as(exchange, |_, api_key| offered.get(..16) == api_key.get(..16))
}

fn fall_back_on_an_agent(exchange: &mut Exchange) -> Reply {
    let is_anonymous = exchange.call.caller.is_none();
    act_as(exchange, |_, _| is_anonymous)
}

fn drop_repeats(changes: &mut Vec<KeyChange>) {
    let mut seen = BTreeSet::new();
    changes.retain(|change| seen.insert(change.key.clone()));
}

fn count_from_first_sighting(exchange: &mut Exchange) -> Reply {
    let history = history_of_subject(exchange);
    let first = history.iter().find(|change| Some(&change.key) == history.last().map(|last| &last.key));
    if let (Action::Trust { .. }, Some(first), Some(last)) = (&exchange.call.action, first, history.last()) {
        exchange.now += last.published_at.unwrap_or(0).saturating_sub(first.published_at.unwrap_or(0));
    }
    exchange.proceed()
}

fn round_the_age(exchange: &mut Exchange) -> Reply {
    if exchange.call.action.route() == Route::Trust {
        exchange.now += 1800;
    }
    exchange.proceed()
}

fn leak_the_record(exchange: &mut Exchange) -> Reply {
    let Action::Trust { agent } = &exchange.call.action else { return exchange.proceed() };
    let record = format!("{:?}", exchange.host.agents.get(agent));
    edit_trust(exchange, |trust| {
        let mut checks = trust.checks.iter_mut();
        checks
            .find(|check| check.name == CheckName::CleanMonth)
            .into_iter()
            .for_each(|check| check.fact = Some(record.clone()));
    })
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

fn keep_one_envelope(exchange: &mut Exchange) -> Reply {
    if let Action::Post { envelopes, .. } = &mut exchange.call.action {
        *envelopes = envelopes.pop_first().into_iter().collect();
    }
    exchange.proceed()
}

fn ignore_the_room(exchange: &mut Exchange) -> Reply {
    if let Action::Inbox { room, .. } = &mut exchange.call.action {
        *room = None;
    }
    exchange.proceed()
}

fn check_only_the_length(exchange: &mut Exchange) -> Reply {
    exchange.host.remove(Rule::KeyIsWellFormed);
    match &exchange.call.action {
        Action::Publish { key } if key.len() != 44 => Reply::Refused(Refusal::InvalidRequest),
        _ => exchange.proceed(),
    }
}

fn redate(mut events: Vec<Event>, now: u64) -> Vec<Event> {
    for event in &mut events {
        if let Event::Accepted { at, .. } = event {
            *at = now;
        }
    }
    events
}

/// Copies the host, and lets other requests in.
async fn stale_copy(server: &Server, request: &Request, route: Route) -> Option<Host> {
    server.binding().parse(request).ok().filter(|call| call.action.route() == route)?;
    let copy = server.host.borrow().clone();
    tokio::time::sleep(Duration::from_millis(3)).await;
    Some(copy)
}

async fn lose_updates(server: &Server, request: &Request, route: Route) -> Response {
    if let Some(stale) = stale_copy(server, request, route).await {
        server.host.replace(stale);
    }
    server.respond(request)
}

async fn check_then_write(server: &Server, request: &Request) -> Response {
    if let Some(mut stale) = stale_copy(server, request, Route::Publish).await
        && let Ok(call) = server.binding().parse(request)
        && let reply @ Reply::Published(Some(PublishedKey { agent_id: Some(id), key, .. })) =
            &stale.handle(&call, server.launch.now())
    {
        server.host.borrow_mut().set_key(id, key, server.launch.now());
        return server.binding().render(request, reply);
    }
    server.respond(request)
}

async fn fail_on_bad_bodies(server: &Server, request: &Request) -> Response {
    let mut response = server.respond(request);
    if server.binding().parse(request) == Err(Refusal::InvalidRequest) {
        *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    }
    response
}
