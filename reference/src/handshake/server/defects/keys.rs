//! Defects in which keys are taken and served.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::FutureExt;
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Action, KEY_KIND, KeyChange, PublishedKey, Refusal, Reply, Route};
use sealcheck_protocol::handshake::host::Rule;

use super::Row;
use super::parts::{history_of_subject, stale_copy};
use crate::handshake::server::{Exchange, Server};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect("key-url-safe", "HS-01", "serves keys in the URL-safe alphabet", |s| {
            s.intercept(|x| edit_key(x, |key, _| key.key = key.key.replace('+', "-").replace('/', "_")))
        }),
        Row::defect("first-key-served", "HS-01", "serves an agent's first key for good", |s| {
            s.intercept(|x| edit_key(x, |key, history| key.key.clone_from(&history[0].key)))
        }),
        Row::defect("wrong-kind", "HS-01", "calls its keys ed25519", |s| {
            s.intercept(|x| edit_key(x, |key, _| key.kind = Some("ed25519".into())))
        }),
        Row::defect("key-invented", "HS-01", "serves a zero key for an agent with none", |s| {
            s.intercept(invent_a_key)
        }),
        Row::defect("miss-remembered", "HS-01", "goes on saying that an agent has no key", |s| {
            s.intercept(remember_misses())
        }),
        Row::defect(
            "keys-compared-without-case",
            "HS-01",
            "takes a key that differs in the case of a letter for the same one",
            |s| s.intercept(ignore_case_of_keys),
        ),
        Row::defect("few-agents-served", "HS-01", "finds the keys of only its ten latest publishers", |s| {
            s.intercept(serve_recent_publishers())
        }),
        Row::defect(
            "names-share-a-record",
            "HS-01",
            "files keys under the name with its punctuation left out",
            |s| s.intercept(file_by_tidied_name()),
        ),
        Row::defect("first-key-after-restart", "HS-01", "serves an agent's first key after a restart", |s| {
            s.intercept(serve_first_key_of_old_agents())
        }),
        Row::defect("any-key", "HS-20", "stores any text as a key", |s| {
            s.preparations.push(|host| host.remove(Rule::KeyIsWellFormed))
        }),
        Row::defect("key-of-44-characters", "HS-20", "checks only the length of a key's text", |s| {
            s.intercept(check_only_the_length)
        }),
        Row::defect("refusal-restarts-age", "HS-20", "restarts the 30 days when it refuses a key", |s| {
            s.intercept(touch_on_refusal)
        }),
        Row::defect("shared-keys", "HS-21", "accepts another agent's key", |s| {
            s.preparations.push(|host| host.remove(Rule::KeyIsUnique))
        }),
        Row::defect("keys-compared-as-text", "HS-21", "takes another spelling for another key", |s| {
            s.intercept(check_only_the_length)
        }),
        Row::defect("key-checked-then-written", "HS-21", "checks a key, pauses and then writes it", |s| {
            s.front(|server, request| check_then_write(server, request).boxed_local())
        }),
        Row::defect("few-keys-guarded", "HS-21", "compares a key with the latest 200 only", |s| {
            s.intercept(guard_recent_keys())
        }),
    ]
}

fn edit_key(exchange: &mut Exchange, edit: fn(&mut PublishedKey, &[KeyChange])) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::Key(key) = &mut reply {
        edit(key, &history_of_subject(exchange));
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

fn remember_misses() -> impl FnMut(&mut Exchange) -> Reply {
    let mut missed = BTreeSet::new();
    move |exchange| {
        let reply = exchange.proceed();
        let Action::Key { agent } = &exchange.call.action else { return reply };
        if reply == Reply::Refused(Refusal::NotFound) {
            missed.insert(agent.clone());
        }
        if missed.contains(agent) { Reply::Refused(Refusal::NotFound) } else { reply }
    }
}

fn ignore_case_of_keys(exchange: &mut Exchange) -> Reply {
    let current = exchange.host.agents.get(&exchange.caller()).and_then(|agent| agent.key());
    if let Action::Publish { key } = &mut exchange.call.action
        && let Some(current) = current.filter(|current| current.eq_ignore_ascii_case(key))
    {
        *key = current.to_owned();
    }
    exchange.proceed()
}

fn serve_recent_publishers() -> impl FnMut(&mut Exchange) -> Reply {
    let mut publishers = Vec::new();
    move |exchange| {
        match &exchange.call.action {
            Action::Publish { .. } => {
                let caller = exchange.caller();
                publishers.retain(|other| *other != caller);
                publishers.insert(0, caller);
            }
            Action::Key { agent } if publishers.iter().skip(10).any(|earlier| earlier == agent) => {
                return Reply::Refused(Refusal::NotFound);
            }
            _ => {}
        }
        exchange.proceed()
    }
}

fn file_by_tidied_name() -> impl FnMut(&mut Exchange) -> Reply {
    let (mut records, mut keys) = (BTreeMap::new(), BTreeMap::new());
    move |exchange| {
        let mut reply = exchange.proceed();
        match (&exchange.call.action, &mut reply) {
            (Action::Register { name }, Reply::Registered(agent)) => {
                records.insert(agent.agent_id.clone(), name.replace(|c: char| c.is_ascii_punctuation(), ""));
            }
            (Action::Publish { key }, Reply::Published(_)) => {
                keys.extend(records.get(&exchange.caller()).map(|record| (record.clone(), key.clone())));
            }
            (Action::Key { agent }, Reply::Key(served)) => {
                if let Some(key) = records.get(agent).and_then(|record| keys.get(record)) {
                    served.key.clone_from(key);
                }
            }
            _ => {}
        }
        reply
    }
}

fn serve_first_key_of_old_agents() -> impl FnMut(&mut Exchange) -> Reply {
    let mut publishers = BTreeSet::new();
    move |exchange| match &exchange.call.action {
        Action::Key { agent } if !publishers.contains(agent) => {
            edit_key(exchange, |key, history| key.key.clone_from(&history[0].key))
        }
        action => {
            publishers.extend((action.route() == Route::Publish).then(|| exchange.caller()));
            exchange.proceed()
        }
    }
}

fn check_only_the_length(exchange: &mut Exchange) -> Reply {
    exchange.host.remove(Rule::KeyIsWellFormed);
    match &exchange.call.action {
        Action::Publish { key } if key.len() != 44 => Reply::Refused(Refusal::InvalidRequest),
        _ => exchange.proceed(),
    }
}

fn touch_on_refusal(exchange: &mut Exchange) -> Reply {
    let reply = exchange.proceed();
    if let (Action::Publish { .. }, Reply::Refused(Refusal::InvalidRequest)) = (&exchange.call.action, &reply)
        && let Some(agent) = exchange.host.agents.get_mut(&exchange.caller())
        && let Some(current) = agent.history.last_mut()
    {
        current.published_at = Some(exchange.now);
    }
    reply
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

fn guard_recent_keys() -> impl FnMut(&mut Exchange) -> Reply {
    let mut keys = Vec::new();
    move |exchange| {
        if let Action::Publish { key } = &exchange.call.action {
            if keys.iter().rev().position(|recent| recent == key).is_some_and(|since| since >= 200) {
                exchange.host.remove(Rule::KeyIsUnique);
            }
            keys.push(key.clone());
        }
        exchange.proceed()
    }
}
