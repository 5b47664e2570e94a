//! Defects in the history, in the checks that follow from it, and in what a restart keeps of it.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use sealcheck_protocol::handshake::call::{Action, Call, KeyChange, Reply, Route};

use super::Row;
use super::parts::{edit_trust, history_of_subject, lose_updates};
use crate::handshake::server::{Event, Exchange};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect("history-is-a-set", "HS-03", "lists each key once", |s| {
            s.intercept(|x| edit_history(x, drop_repeats))
        }),
        Row::defect("history-by-the-second", "HS-03", "keeps one change for each second", |s| {
            s.intercept(|x| edit_history(x, |changes| changes.dedup_by_key(|change| change.published_at)))
        }),
        Row::defect("racing-keys-lost", "HS-03", "writes a key over a stale copy of its state", |s| {
            s.front(|server, request| lose_updates(server, request, Route::Publish).boxed_local())
        }),
        Row::defect("history-of-twenty", "HS-03", "shows the latest 20 keys", |s| {
            s.intercept(|x| {
                edit_history(x, |changes| drop(changes.drain(..changes.len().saturating_sub(20))))
            })
        }),
        Row::defect(
            "history-of-the-caller",
            "HS-03",
            "shows the caller's history in place of the one asked for",
            |s| s.intercept(show_own_history),
        ),
        Row::defect("history-expires", "HS-03", "drops entries that are a year old", |s| {
            s.intercept(expire_entries)
        }),
        Row::defect(
            "entries-filed-by-key",
            "HS-03",
            "takes a key out of every history when it is published again",
            |s| s.intercept(move_the_entry),
        ),
        Row::defect("history-reloaded-by-key", "HS-03", "reads its keys back in alphabetical order", |s| {
            s.recall(sort_by_key)
        }),
        Row::defect("history-capped", "HS-28", "shows the latest 100 keys", |s| {
            s.intercept(|x| {
                edit_history(x, |changes| drop(changes.drain(..changes.len().saturating_sub(100))))
            })
        }),
        Row::defect(
            "republishing-fills-history",
            "HS-28",
            "records a republished key, and keeps 60 entries when it does",
            |s| s.intercept(trim_when_republished),
        ),
        Row::defect(
            "age-from-first-sighting",
            "HS-04",
            "counts the 30 days from when it first saw the key",
            |s| s.intercept(count_from_first_sighting),
        ),
        Row::defect("age-rounded", "HS-04", "rounds a key's age to the nearest hour", |s| {
            s.intercept(|x| add_to_age(x, 1800))
        }),
        Row::defect("failed-check-has-no-fact", "HS-04", "gives facts only for checks that pass", |s| {
            s.intercept(|x| {
                edit_trust(x, |trust| {
                    trust.checks.iter_mut().for_each(|check| drop(check.fact.take_if(|_| !check.passed)))
                })
            })
        }),
        Row::defect("key-always-published", "HS-04", "passes the first check for every agent", |s| {
            s.intercept(|x| edit_trust(x, |trust| trust.checks[0].passed = true))
        }),
        Row::defect("age-rounded-to-days", "HS-04", "rounds a key's age to the nearest day", |s| {
            s.intercept(|x| add_to_age(x, 43_200))
        }),
        Row::defect("ages-grow-at-restart", "HS-04", "reads its times back two days early", |s| {
            s.recall(|events, _| retime(events, |at| at - 2 * 86_400))
        }),
        Row::defect("memory-only", "HS-25", "starts empty every time", |s| s.recall(|_, _| Vec::new())),
        Row::defect("last-write-lost", "HS-25", "loses its latest change at a kill", |s| {
            s.recall(|mut events, _| {
                events.pop_if(|event| matches!(event, Event::Accepted { .. }));
                events
            })
        }),
        Row::defect("times-not-stored", "HS-25", "dates every key from its own start", |s| {
            s.recall(|events, now| retime(events, |_| now))
        }),
        Row::defect("failed-write-ignored", "HS-25", "acknowledges a change that it could not write", |s| {
            s.outlive_failed_writes();
        }),
    ]
}

fn edit_history(exchange: &mut Exchange, edit: impl FnOnce(&mut Vec<KeyChange>)) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::History(history) = &mut reply {
        edit(&mut history.changes);
    }
    reply
}

fn drop_repeats(changes: &mut Vec<KeyChange>) {
    let mut seen = BTreeSet::new();
    changes.retain(|change| seen.insert(change.key.clone()));
}

fn show_own_history(exchange: &mut Exchange) -> Reply {
    let own = exchange.host.agents.get(&exchange.caller()).map(|agent| agent.history.clone());
    edit_history(exchange, |changes| *changes = own.unwrap_or_default())
}

fn expire_entries(exchange: &mut Exchange) -> Reply {
    let a_year_ago = exchange.now - 365 * 86_400;
    edit_history(exchange, |changes| changes.retain(|change| change.published_at > Some(a_year_ago)))
}

fn move_the_entry(exchange: &mut Exchange) -> Reply {
    if let Action::Publish { key } = &exchange.call.action {
        for agent in exchange.host.agents.values_mut().filter(|agent| agent.key() != Some(key)) {
            agent.history.retain(|change| change.key != *key);
        }
    }
    exchange.proceed()
}

fn sort_by_key(mut events: Vec<Event>, _now: u64) -> Vec<Event> {
    events.sort_by_key(|event| match event {
        Event::Accepted { call: Call { action: Action::Publish { key }, .. }, .. } => Some(key.clone()),
        _ => None,
    });
    events
}

fn trim_when_republished(exchange: &mut Exchange) -> Reply {
    exchange.host.habits.records_republished_keys = true;
    if let Action::Publish { key } = &exchange.call.action
        && let Some(agent) = exchange.host.agents.get_mut(&exchange.caller())
        && agent.key() == Some(key)
    {
        agent.history.drain(..agent.history.len().saturating_sub(59));
    }
    exchange.proceed()
}

fn count_from_first_sighting(exchange: &mut Exchange) -> Reply {
    let history = history_of_subject(exchange);
    let first = history.iter().find(|change| Some(&change.key) == history.last().map(|last| &last.key));
    if let (Action::Trust { .. }, Some(first), Some(last)) = (&exchange.call.action, first, history.last()) {
        exchange.now += last.published_at.unwrap_or(0).saturating_sub(first.published_at.unwrap_or(0));
    }
    exchange.proceed()
}

fn add_to_age(exchange: &mut Exchange, seconds: u64) -> Reply {
    if exchange.call.action.route() == Route::Trust {
        exchange.now += seconds;
    }
    exchange.proceed()
}

fn retime(mut events: Vec<Event>, time: impl Fn(u64) -> u64) -> Vec<Event> {
    for event in &mut events {
        if let Event::Accepted { at, .. } = event {
            *at = time(*at);
        }
    }
    events
}
