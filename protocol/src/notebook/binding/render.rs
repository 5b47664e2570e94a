//! From a typed reply to the response that a client gets.

use http::StatusCode;
use serde_json::{Value, json};

use super::NotebookBinding;
use crate::binding::{Template, Values};
use crate::notebook::entry::Head;
use crate::notebook::limits::PAGE;
use crate::notebook::reply::{Page, Refusal, Reply, Route, Summary};
use crate::{Request, Response};

/// One field of a reply, missing or replaced by any JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Spoil {
    /// The name of one of the [`holes`](super::holes).
    pub field: &'static str,
    /// The index on the page of the note that has the field, or `None` for a field of the reply itself.
    pub note: Option<usize>,
    pub with: Option<Value>,
}

impl NotebookBinding {
    /// The response that says `reply`. Dialects may echo parts of the `request`.
    pub fn render(&self, request: &Request, reply: &Reply) -> Response {
        self.render_values(reply, &hole_values(request, reply))
    }

    /// As [`Self::render`], with one field spoiled; or `None` if that changes nothing in this dialect.
    pub fn render_spoiled(&self, request: &Request, reply: &Reply, spoil: &Spoil) -> Option<Response> {
        let mut values = hole_values(request, reply);
        let honest = self.render_values(reply, &values);
        // A field with no place would still change a `$fresh_id`.
        if !self.spelling_of(reply).is_ok_and(|(_, body)| body.renders(spoil.field)) {
            return None;
        }
        let fields = match spoil.note {
            Some(index) => values.get_mut("notes")?.get_mut(index)?.as_object_mut()?,
            None => &mut values,
        };
        match &spoil.with {
            Some(value) => fields.insert(spoil.field.into(), value.clone()),
            None => fields.remove(spoil.field),
        };
        Some(self.render_values(reply, &values)).filter(|spoiled| spoiled.body() != honest.body())
    }

    fn render_values(&self, reply: &Reply, values: &Values) -> Response {
        match self.spelling_of(reply) {
            Ok((status, body)) => body.response(status, values),
            Err(refusal) => self.refusals.render(refusal),
        }
    }

    fn spelling_of(&self, reply: &Reply) -> Result<(StatusCode, &Template), Refusal> {
        let (route, repeat) = match reply {
            Reply::Created { repeat, .. } => (Route::Create, *repeat),
            Reply::Metadata(_) => (Route::Metadata, false),
            Reply::Page(_) => (Route::Read, false),
            Reply::Appended { repeat, .. } => (Route::Append, *repeat),
            Reply::Refused(refusal) => return Err(*refusal),
        };
        let success = self.success(route);
        if repeat {
            Ok((success.repeat_status, success.repeat_body.as_ref().unwrap_or(&success.body)))
        } else {
            Ok((success.status, &success.body))
        }
    }
}

/// What belongs in each hole when `reply` answers `request`.
pub fn hole_values(request: &Request, reply: &Reply) -> Values {
    match reply {
        Reply::Created { summary, repeat } => summary_values(summary, *repeat),
        Reply::Metadata(summary) => summary_values(summary, false),
        Reply::Page(page) => page_values(request, page),
        Reply::Appended { receipt, blessing, repeat } => {
            let sent: Value = serde_json::from_slice(request.body()).unwrap_or_default();
            let blessing = blessing.as_ref();
            present(json!({
                "notebook_id": receipt.notebook_id,
                "id": receipt.id,
                "sequence": receipt.sequence,
                "hash": receipt.hash,
                "blessing_kind": blessing.map(|blessing| &blessing.kind),
                "blessing_message": blessing.map(|blessing| &blessing.message),
                "stored_in_note": blessing.map(|blessing| blessing.stored_in_note),
                "previous_hash": sent["previous_hash"],
                "nonce": sent["nonce"],
                "ciphertext": sent["ciphertext"],
                "is_repeat": repeat,
                "is_new": !repeat,
            }))
        }
        Reply::Refused(_) => Values::new(),
    }
}

/// The members of `object` that are not null.
fn present(object: Value) -> Values {
    let Value::Object(mut members) = object else { return Values::new() };
    members.retain(|_, value| !value.is_null());
    members
}

fn head_values(head: Option<&Head>) -> Values {
    present(
        json!({"head_sequence": head.map(|head| head.sequence), "head_hash": head.map(|head| &head.hash)}),
    )
}

fn summary_values(summary: &Summary, repeat: bool) -> Values {
    let mut values = present(json!({"notebook_id": summary.id, "is_repeat": repeat, "is_new": !repeat}));
    values.extend(head_values(summary.head.as_ref()));
    values
}

fn page_values(request: &Request, page: &Page) -> Values {
    let notebook_id = request.uri().path().rsplit('/').nth(1);
    let parameter = |name: &str| {
        let mut pairs = url::form_urlencoded::parse(request.uri().query()?.as_bytes());
        pairs.find(|(key, _)| key == name)?.1.parse::<u64>().ok()
    };
    let notes = page.notes.iter().map(|note| {
        let mut values = present(json!(note.entry));
        values.extend(present(json!({"hash": note.hash, "notebook_id": notebook_id})));
        values
    });
    let after = parameter("after").unwrap_or(0);
    let last = page.notes.last();
    let last_sequence = last.map_or(after, |note| note.entry.sequence);
    let has_more = page.head.as_ref().is_some_and(|head| last_sequence < head.sequence);
    let mut values = present(json!({
        "notebook_id": notebook_id,
        "count": page.notes.len(),
        "has_more": has_more,
        "is_last_page": !has_more,
        "last_sequence": last_sequence,
        "last_hash": last.map(|note| &note.hash),
        "after": after,
        "limit": parameter("limit").unwrap_or(PAGE as u64),
    }));
    values.insert("notes".into(), notes.collect());
    values.insert("next_after".into(), has_more.then_some(last_sequence).into());
    values.extend(head_values(page.head.as_ref()));
    values
}
