//! The recorded replies about keys, histories and trust.

use std::cmp::Reverse;

use sealcheck_harness::Checked;
use sealcheck_protocol::handshake::call::{Action, Route};
use serde_json::{Value, json};

use super::traffic::{Heard, Traffic, keys_in};
use crate::handshake::dialect::Dialect;
use crate::handshake::keys::{place_owner, time_form};
use crate::handshake::shapes::{List, name_at, put};
use crate::json::{fields, find, leaves};

pub fn describe(dialect: &mut Dialect, traffic: &Traffic) -> Checked {
    let about = |route: Route| {
        traffic.successes().filter_map(move |call| {
            match call.action.as_ref().filter(|it| it.route() == route)? {
                Action::Key { agent } | Action::History { agent } | Action::Trust { agent } => {
                    Some((call, agent.as_str()))
                }
                _ => Some((call, traffic.caller(call))),
            }
        })
    };
    let first_guess = dialect.binding.clone();
    let look_up = about(Route::Key).find(|(call, _)| !keys_in(&call.reply()).is_empty());
    let is_as_guessed =
        look_up.is_some_and(|(call, _)| first_guess.read(Route::Key, call.recall.response).is_ok());

    if let Some((call, owner)) = about(Route::Publish).next() {
        dialect.describe_publish(call.recall.response, owner, &keys_in(&call.sent()))?;
        dialect.keep_status(Route::Publish, call.recall.response)?;
    }
    if let Some((call, owner)) = look_up {
        dialect.describe_key(call.recall.response, owner, &keys_in(&call.reply()))?;
    }
    // The longest of the short histories: it shows the order, and no old key has been dropped from it.
    if let Some((call, owner)) =
        about(Route::History).min_by_key(|(call, _)| Reverse(keys_in(&call.reply()).len().min(3)))
    {
        describe_history(dialect, traffic, call, owner, look_up.map(|(call, _)| call))?;
    }
    // The checks of an agent with a key differ from each other, which shows what passing looks like.
    let has_key =
        |owner: &str| about(Route::Key).any(|(call, it)| it == owner && !keys_in(&call.reply()).is_empty());
    if let Some((call, owner)) = about(Route::Trust).take(20).min_by_key(|(_, owner)| !has_key(owner)) {
        dialect.describe_trust(call.recall.response, owner)?;
    }

    for route in [Route::Publish, Route::Key, Route::History, Route::Trust] {
        match about(route).next() {
            Some(_) => {}
            None if is_as_guessed => dialect.draft.guessed(route.name(), "not recorded, and left as it was"),
            None => dialect.draft.fill_in(
                route.name(),
                "body",
                format!("the {} reply: none was recorded", route.name()),
            ),
        }
    }
    Ok(())
}

fn describe_history(
    dialect: &mut Dialect,
    traffic: &Traffic,
    call: &Heard,
    owner: &str,
    look_up: Option<&Heard>,
) -> Checked {
    let body = call.reply();
    let earlier = traffic.successes().take_while(|other| other.recall.number != call.recall.number);
    let published = earlier.filter(|other| matches!(other.action, Some(Action::Publish { .. })));
    let published =
        published.filter(|other| traffic.caller(other) == owner).flat_map(|other| keys_in(&other.sent()));
    let published = Vec::from_iter(published);
    let is_look_up = |other: &&Heard| matches!(&other.action, Some(Action::Key { agent }) if agent == owner);
    let nearest = traffic
        .successes()
        .filter(is_look_up)
        .min_by_key(|other| other.recall.number.abs_diff(call.recall.number));
    let current = published.last().cloned().or_else(|| keys_in(&nearest?.reply()).pop());

    let mut keys = keys_in(&body);
    if keys.is_empty() && dialect.read(Route::History, call.recall.response).is_none() {
        guess_history(dialect, call, owner, look_up)?;
        return guess_order(dialect);
    }
    let age = |key: &String| (published.iter().rposition(|it| it == key), time_of(&body, key));
    keys.retain(|key| Some(key) != current.as_ref());
    let is_order_shown =
        keys.len() > 1 || (keys.len() == 1 && current.as_ref().is_some_and(|it| is_listed(&body, it)));
    keys.sort_by_key(age);
    keys.dedup();
    keys.extend(current);
    let was_read = dialect.read(Route::History, call.recall.response).is_some();
    dialect.describe_history(call.recall.response, owner, &keys)?;
    if is_order_shown || was_read { Ok(()) } else { guess_order(dialect) }
}

fn is_listed(body: &Value, key: &str) -> bool {
    List::holding(body, key, key).is_some()
}

/// When the history says that `key` began. Times of one form sort as their text does.
fn time_of(body: &Value, key: &str) -> Option<String> {
    let item = List::holding(body, key, key)?.older;
    leaves(&item)
        .into_iter()
        .find(|(at, leaf)| time_form(&name_at(at), leaf).is_some())
        .map(|(_, it)| it.to_string())
}

/// An empty history lists only replaced keys, and does not show how.
fn guess_history(dialect: &mut Dialect, call: &Heard, owner: &str, look_up: Option<&Heard>) -> Checked {
    let mut template = call.reply();
    let list = fields(&template).into_iter().find(|(_, field)| field.is_array()).map(|(at, _)| at);
    let field = look_up.map(Heard::reply).and_then(|reply| find(&reply, keys_in(&reply).first()?));
    let field = field.and_then(|at| Some(at.rsplit_once('/')?.1.to_owned())).unwrap_or("key".into());
    place_owner(&mut template, owner);
    list.iter().for_each(|at| put(&mut template, at, json!(["$history", {field.as_str(): "$key"}])));
    if dialect.describe(Route::History, call.recall.response, list.map(|_| template))? {
        dialect.draft.guessed("history", "an item's shape, since no agent changed its key in the recording");
        dialect.set("history", "lists_current_key", false)?;
    }
    Ok(())
}

fn guess_order(dialect: &mut Dialect) -> Checked {
    dialect.draft.guessed(
        "history",
        "`order` is the inbox's, since no history held two keys; a wrong one fails HS-03",
    );
    let order = dialect.binding.settings()["inbox"]["order"].clone();
    dialect.set("history", "order", order)
}
