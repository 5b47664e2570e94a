//! The header that carries a credential, and the call that handed it out.

use std::collections::HashMap;

use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::call::{Action, Credentials, Reply, Route};

use super::traffic::{Heard, Traffic, keys_in, source};
use crate::draft::OPTIONS;
use crate::handshake::dialect::Dialect;
use crate::handshake::shapes::{candidates, make_up, mentions, place, place_text};
use crate::json::texts;

const SECRET_NAMES: &[&str] = &["auth", "token", "key", "secret", "password", "credential", "cookie"];

/// Shorter text is taken for no credential.
const LEAST_SECRET: usize = 8;

/// Also tells `traffic` who made each call.
pub fn describe(dialect: &mut Dialect, traffic: &mut Traffic, conceal: &dyn Fn(&str)) -> Checked {
    let Some(signed) = traffic.successes().find(|call| call.action.is_some() && !call.is_a_read()) else {
        dialect.draft.unknown(OPTIONS, "`credential`, since no key was published and nothing was posted");
        return Ok(());
    };
    let headers = headers(signed);
    let secret_headers = || headers.iter().filter(|(name, _)| mentions(name, SECRET_NAMES));
    secret_headers().for_each(|(_, value)| conceal(value));

    let handed_out = traffic.unpublished().filter(|call| !call.is_a_read()).find_map(|call| {
        let reply = call.reply();
        let mut secrets = texts(&reply).into_iter().filter(|(_, text)| text.len() >= LEAST_SECRET);
        secrets.find_map(|(_, secret)| {
            let carries = |(_, value): &&(String, String)| value.contains(secret) || basic(value, secret);
            let (name, value) = secret_headers().find(carries)?;
            Some((call.recall.number, line(name, value, secret), secret.to_owned()))
        })
    });
    let usual = || {
        let (name, value) = secret_headers().min_by_key(|(name, _)| name.eq_ignore_ascii_case("cookie"))?;
        Some(line(name, value, value.rsplit([' ', '=']).find(|part| !part.is_empty())?))
    };
    let header = handed_out.as_ref().map(|(_, line, _)| line.clone()).or_else(usual);
    if !header.is_some_and(|header| dialect.adopt(&[(OPTIONS, "credential", header)])) {
        dialect.draft.fill_in(
            OPTIONS,
            "credential",
            "the header that carries a credential, which was not recorded",
        );
    }
    for call in &mut traffic.calls {
        call.credential = dialect.binding.credentials_in(&call.recall.request).map(|agent| agent.api_key);
        call.credential.iter().for_each(|credential| conceal(credential));
    }
    identify_by_keys(traffic);

    let Some((number, _, api_key)) = handed_out else {
        if dialect.binding.agents().is_empty() {
            dialect.draft.fill_in(
                "register",
                "call",
                "the call that makes an agent, or `agents`: none was made",
            );
        }
        return Ok(());
    };
    describe_registration(dialect, traffic, number, api_key, conceal)?;
    let own_id =
        traffic.calls.iter().find(|call| call.credential.is_some()).map(|call| (call, traffic.caller(call)));
    if let Some((call, id)) = own_id.filter(|(_, id)| !id.is_empty()) {
        describe_id_header(dialect, call, id)?;
    }
    Ok(())
}

/// The request's headers, with their names as people write them.
fn headers(call: &Heard) -> Vec<(String, String)> {
    let capital =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect();
    let headers = call.recall.request.headers().iter().filter_map(|(name, value)| {
        let words: Vec<String> = name.as_str().split('-').map(capital).collect();
        Some((words.join("-"), value.to_str().ok()?.to_owned()))
    });
    headers.collect()
}

fn basic(value: &str, secret: &str) -> bool {
    value.strip_prefix("Basic ").and_then(from_base64).is_some_and(|pair| pair.ends_with(secret.as_bytes()))
}

/// A header as a template. Of several cookies, only the one with the secret stays.
fn line(name: &str, value: &str, secret: &str) -> String {
    if value.starts_with("Basic ") {
        return format!("{name}: Basic $basic");
    }
    let part = value.split("; ").find(|part| part.contains(secret)).unwrap_or(value);
    format!("{name}: {}", part.replace(secret, "$api_key"))
}

/// Whoever published a key is the agent under whose id it was then served.
fn identify_by_keys(traffic: &mut Traffic) {
    let (mut publishers, mut ids) = (HashMap::new(), Vec::new());
    for call in traffic.successes() {
        match (&call.action, &call.credential) {
            (Some(Action::Publish { key }), Some(credential)) => drop(publishers.insert(key, credential)),
            (Some(Action::Key { agent }), _) => {
                let publisher = keys_in(&call.reply()).iter().find_map(|key| publishers.get(key));
                ids.extend(publisher.map(|credential| (credential.to_string(), agent.clone())));
            }
            _ => {}
        }
    }
    traffic.ids.extend(ids);
}

fn describe_registration(
    dialect: &mut Dialect,
    traffic: &mut Traffic,
    number: usize,
    api_key: String,
    conceal: &dyn Fn(&str),
) -> Checked {
    let Some(call) = traffic.calls.iter().find(|call| call.recall.number == number) else { return Ok(()) };
    let address = call.address_with(&[]);
    let alike = traffic.unpublished().filter(|other| other.address_with(&[]) == address);

    let (mut request, mut reply) = (call.sent(), call.reply());
    let secrets = Vec::from_iter(texts(&request).into_iter().filter(|(at, _)| mentions(at, SECRET_NAMES)));
    secrets.iter().for_each(|(_, secret)| conceal(secret));
    if let Some(secret) = secrets.first().map(|(_, secret)| secret.to_string()) {
        dialect.set("register", "secret", secret)?;
        place(&mut request, "secret", |name, leaf| leaf.is_string() && mentions(name, SECRET_NAMES));
    }
    let names = candidates(&request, &["name", "handle", "id"]).into_iter().map(|(_, name)| name);
    let name = names.into_iter().find(|name| !name.starts_with('$')).unwrap_or_default();
    place_text(&mut request, "name", &name);
    let another = alike.clone().find(|other| other.recall.number != number).map(Heard::sent);
    let request = source(make_up(request, another.as_ref()));
    if !dialect.adopt(&[("register", "call", address.clone()), ("register", "request", request)]) {
        dialect.draft.fill_in(
            "register",
            "call",
            format!("this call, of which entry {number} is an example"),
        );
        return Ok(());
    }

    if !matches!(dialect.read(Route::Register, call.recall.response), Some(Reply::Registered(_))) {
        let likely = candidates(&reply, &["agent_id", "id", "no"]).into_iter().find(|(_, id)| *id != api_key);
        let agent_id =
            traffic.ids.get(&api_key).cloned().or(likely.map(|(_, id)| id)).unwrap_or(name.clone());
        let agent = Credentials { agent_id, api_key };
        dialect.describe_registration(&mut reply, &agent, &name, call.recall.response)?;
    }
    dialect.keep_status(Route::Register, call.recall.response)?;

    let registered = alike.filter_map(|call| match dialect.read(Route::Register, call.recall.response)? {
        Reply::Registered(agent) => Some((agent.api_key, agent.agent_id)),
        _ => None,
    });
    for (api_key, id) in Vec::from_iter(registered) {
        conceal(&api_key);
        traffic.ids.entry(api_key).or_insert(id);
    }
    Ok(())
}

/// Some hosts want the caller's id in a header of its own.
fn describe_id_header(dialect: &mut Dialect, call: &Heard, id: &str) -> Checked {
    let header =
        headers(call).into_iter().find(|(name, value)| value == id && mentions(name, &["agent", "id"]));
    let (Some((name, _)), Some(first)) = (header, dialect.binding.settings()["credential"].as_str()) else {
        return Ok(());
    };
    let lines = vec![first.to_owned(), format!("{name}: $agent_id")];
    dialect.set(OPTIONS, "credential", lines)
}
