//! From the refusals that a server gave to the table that describes them.

use http::StatusCode;
use sealcheck_protocol::Response;
use sealcheck_protocol::binding::Template;
use sealcheck_protocol::notebook::binding::{HEAD_CONFLICT, holes};
use sealcheck_protocol::notebook::reply::Refusal;
use serde_json::Value;

use super::REFUSALS;
use crate::draft::Draft;
use crate::{json, values};

/// Longer error pages are not copied into the binding.
const LITERAL_BYTES: usize = 400;

/// Whether `response` says no: by its status or, in a dialect that answers all with 200, by its body.
pub fn says_no(response: &Response) -> bool {
    let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let has_error =
        body["error"].as_str().is_some_and(|error| !error.is_empty()) || body["error"]["code"].is_string();
    !response.status().is_success()
        || body["ok"] == false
        || body["success"] == false
        || body["status"] == "error"
        || has_error
}

/// Whether `response` shows that nothing was done, which a server error does not.
pub fn is_refusal(response: &Response) -> bool {
    let status = response.status();
    let is_unread = [StatusCode::NOT_IMPLEMENTED, StatusCode::INSUFFICIENT_STORAGE].contains(&status);
    says_no(response) && (!status.is_server_error() || is_unread)
}

/// Writes the table of refusals. The code of each stands where the published one does.
pub fn describe(draft: &mut Draft, observed: &[(Refusal, Response)]) {
    let conflict =
        observed.iter().find(|(refusal, _)| *refusal == Refusal::HeadConflict).map(|(_, response)| response);
    let shared = conflict.and_then(|conflict| shared_body(conflict, observed));
    let shared = shared.or_else(|| draft.default_of(REFUSALS, "body")?.as_str().map(Into::into));
    let shared = shared.and_then(|source| Template::parse(&source, holes::REFUSAL).ok());
    if let Some(shared) = &shared {
        draft.set(REFUSALS, "body", shared.source());
    }

    for (refusal, response) in observed {
        let name = refusal.name();
        let values = shared.as_ref().and_then(|shared| shared.read(response.body()).ok()).unwrap_or_default();
        let is_conflict = *refusal == Refusal::HeadConflict;
        let is_fitting =
            |code: &&str| code.len() <= LITERAL_BYTES && (!is_conflict || *code == HEAD_CONFLICT);
        let code = values.get("code").and_then(Value::as_str).filter(is_fitting);
        let body = literal_body(response).filter(|_| code.is_none());
        if is_conflict && !String::from_utf8_lossy(response.body()).contains(HEAD_CONFLICT) {
            draft.seen(
                REFUSALS,
                format!("the refusal of a stale append did not say `{HEAD_CONFLICT}` in its body (NS-07)"),
            );
            continue;
        }
        if response.status().is_success() && code.is_none() {
            draft.unknown(
                REFUSALS,
                format!("the `{name}` refusal has a 2xx status, and no code to know it by"),
            );
            continue;
        }
        draft.set(REFUSALS, &format!("{name}.status"), i64::from(response.status().as_u16()));
        let spellings = [("code", code.filter(|code| *code != name)), ("body", body.as_deref())];
        for (key, spelling) in spellings {
            match spelling.filter(|spelling| spelling.contains(HEAD_CONFLICT) == is_conflict) {
                Some(spelling) => draft.set(REFUSALS, &format!("{name}.{key}"), spelling),
                None => draft.unset(REFUSALS, &format!("{name}.{key}")),
            }
        }
    }

    let unseen =
        Refusal::NAMED.into_iter().filter(|refusal| observed.iter().all(|(seen, _)| seen != refusal));
    let unseen: Vec<&str> = unseen.map(Refusal::name).collect();
    if !unseen.is_empty() {
        draft.unknown(REFUSALS, format!("not seen, and left as in the default: {}", unseen.join(", ")));
    }
}

/// A template for every refusal: the head conflict's body, less what is particular to it.
fn shared_body(conflict: &Response, observed: &[(Refusal, Response)]) -> Option<String> {
    let Some(mut body) = json::as_literal(conflict.body()) else {
        let text = literal_body(conflict)?;
        let (before, after) = text.split_once(HEAD_CONFLICT)?;
        return after.trim().is_empty().then(|| format!("{before}$code{after}"));
    };
    let code = json::find(&body, HEAD_CONFLICT)?;
    let others = observed.iter().filter_map(|(_, response)| json::as_literal(response.body()));
    let others: Vec<Value> =
        others.filter(|other| other.pointer(&code).is_some_and(Value::is_string)).collect();
    keep_common(&mut body, "", &others);

    let status = Value::from(conflict.status().as_u16());
    let holes = json::leaves(&body).into_iter().filter_map(|(at, leaf)| {
        let varies = others.iter().any(|other| other.pointer(&at) != Some(leaf));
        let is_particular = |text: &str| text.contains(HEAD_CONFLICT) || (varies && text.contains(' '));
        let hole = match leaf.as_str() {
            _ if at == code => "$code",
            _ if *leaf == status => "$status",
            Some(text) if text == conflict.status().as_str() => "$status:text",
            Some(text) if is_particular(text) => "$code:copy",
            _ => values::made_up(leaf, varies)?,
        };
        Some((at, hole))
    });
    for (at, hole) in holes.collect::<Vec<_>>() {
        *body.pointer_mut(&at)? = hole.into();
    }
    Some(json::laid_out(&body))
}

fn keep_common(part: &mut Value, pointer: &str, others: &[Value]) {
    match part {
        Value::Object(members) => members.retain(|key, member| {
            let inner = json::below(pointer, key);
            keep_common(member, &inner, others);
            others.iter().all(|other| other.pointer(&inner).is_some())
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                keep_common(item, &format!("{pointer}/{index}"), others);
            }
        }
        _ => {}
    }
}

/// A template with no holes that renders the body of `response`, if there is one.
fn literal_body(response: &Response) -> Option<String> {
    let text = str::from_utf8(response.body()).ok().filter(|text| text.len() <= LITERAL_BYTES)?;
    let source = json::as_literal(text.as_bytes()).map_or_else(|| text.into(), |body| json::laid_out(&body));
    Template::parse(&source, &[]).is_ok().then_some(source)
}
