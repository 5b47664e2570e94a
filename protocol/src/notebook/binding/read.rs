//! From a server's response to a typed reply.

use serde_json::Value;

use super::NotebookBinding;
use super::refusals::{is_refusal, mentions};
use crate::Response;
use crate::binding::{Mismatch, Values, excerpt};
use crate::notebook::entry::{Entry, Head, VERSION};
use crate::notebook::reply::{BLESSING_KIND, Blessing, Note, Page, Receipt, Reply, Route, Summary};

impl NotebookBinding {
    /// What `response` says. Any 4xx or 507 is a refusal, whatever its body; a 3xx or another 5xx is a mismatch.
    ///
    /// Values are passed on unjudged, and an append with no blessing at all is no mismatch.
    pub fn read(&self, route: Route, response: &Response) -> Result<Reply, Mismatch> {
        let status = response.status();
        let success = self.success(route);
        let read_as_repeat = || success.repeat_body.as_ref()?.read(response.body()).ok();
        let values = success.body.read(response.body()).or_else(|first| read_as_repeat().ok_or(first));
        if is_refusal(status) || self.refusals.hides_in(response, values.is_err()) {
            return Ok(Reply::Refused(self.refusals.classify(response)));
        }
        let mismatch = |problem: &str| Mismatch {
            message: format!("the {} reply does not match the binding: {problem}", route.name()),
            expected: format!("{} {}", success.status.as_u16(), success.body.source()),
            received: format!("{} {}", status.as_u16(), excerpt(response.body())),
        };
        if !status.is_success() {
            return Err(mismatch(&format!("status {} is neither a success nor a refusal", status.as_u16())));
        }
        let values = values.map_err(|first| mismatch(&first.message))?;
        let repeat = status == success.repeat_status && status != success.status;
        Ok(match route {
            Route::Create => Reply::Created { summary: summary(&values), repeat },
            Route::Metadata => Reply::Metadata(summary(&values)),
            Route::Read => {
                Reply::Page(page(&values).ok_or_else(|| mismatch("a note lacks one of its fields"))?)
            }
            Route::Append => {
                let blessing = blessing(&values, response).map_err(mismatch)?;
                Reply::Appended { receipt: receipt(&values), blessing, repeat }
            }
        })
    }
}

fn text(values: &Values, name: &str) -> Option<String> {
    values.get(name)?.as_str().map(Into::into)
}

/// A negative or fractional number has the right type and a wrong value, so it becomes one that is never right.
fn number(values: &Values, name: &str) -> Option<u64> {
    values.get(name).map(|number| number.as_u64().unwrap_or(u64::MAX))
}

fn head(values: &Values) -> Option<Head> {
    Some(Head { sequence: number(values, "head_sequence")?, hash: text(values, "head_hash")? })
}

fn summary(values: &Values) -> Summary {
    Summary { id: text(values, "notebook_id"), head: head(values) }
}

fn page(values: &Values) -> Option<Page> {
    let items = values.get("notes").and_then(Value::as_array).into_iter().flatten();
    Some(Page {
        notes: items.map(|item| note(item.as_object()?)).collect::<Option<_>>()?,
        head: head(values),
    })
}

fn note(values: &Values) -> Option<Note> {
    let entry = Entry {
        version: number(values, "version").unwrap_or(VERSION),
        id: text(values, "id")?,
        sequence: number(values, "sequence")?,
        previous_hash: text(values, "previous_hash")?,
        nonce: text(values, "nonce")?,
        ciphertext: text(values, "ciphertext")?,
    };
    Some(Note { entry, hash: text(values, "hash") })
}

fn receipt(values: &Values) -> Receipt {
    Receipt {
        notebook_id: text(values, "notebook_id"),
        id: text(values, "id"),
        sequence: number(values, "sequence"),
        hash: text(values, "hash"),
    }
}

/// A blessing in an unexpected place is another dialect's, and must not be taken for a missing one.
fn blessing(values: &Values, response: &Response) -> Result<Option<Blessing>, &'static str> {
    let (kind, message) = (text(values, "blessing_kind"), text(values, "blessing_message"));
    if kind.is_some() || message.is_some() {
        let stored_in_note = values.get("stored_in_note").and_then(Value::as_bool);
        Ok(Some(Blessing { kind, message, stored_in_note }))
    } else if mentions(response.headers(), BLESSING_KIND) {
        Ok(Some(Blessing { kind: Some(BLESSING_KIND.into()), message: None, stored_in_note: None }))
    } else if serde_json::from_slice(response.body()).is_ok_and(|json| holds_a_blessing(&json, false)) {
        Err("the blessing is in another place")
    } else {
        Ok(None)
    }
}

fn holds_a_blessing(json: &Value, under_its_name: bool) -> bool {
    match json {
        Value::String(text) => {
            (under_its_name && !text.is_empty())
                || text.contains(BLESSING_KIND)
                || text.contains("Jesus Christ")
        }
        Value::Array(items) => items.iter().any(|item| holds_a_blessing(item, under_its_name)),
        Value::Object(members) => members.iter().any(|(key, member)| {
            holds_a_blessing(member, under_its_name || key.to_lowercase().contains("bless"))
        }),
        _ => false,
    }
}
