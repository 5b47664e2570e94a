//! The small steps that defects and variants are made of.

use std::time::Duration;

use bytes::Bytes;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Decision, Meter, Notebook};
use sealcheck_protocol::notebook::reply::{Blessing, Refusal, Reply};
use serde_json::{Map, Value};

use super::Turn;

impl Turn<'_> {
    /// The notebook that the call names.
    pub fn notebook(&self) -> Option<&Notebook> {
        self.host.notebooks.get(self.call.notebook_id())
    }

    /// The entry of an append.
    pub fn entry(&self) -> Option<&Entry> {
        match &self.call {
            Call::Append { entry, .. } => Some(entry),
            _ => None,
        }
    }

    /// The stored entry that has the id of the one being appended.
    pub fn namesake(&self) -> Option<&Entry> {
        let id = &self.entry()?.id;
        self.notebook()?.entries.iter().find(|stored| stored.id == *id)
    }

    /// The host's decision on the same call, if the notebook took `hash` in place of its write hash.
    pub fn decide_with_write_hash(&mut self, hash: String) -> Option<Decision> {
        let id = self.call.notebook_id().to_owned();
        let true_hash = std::mem::replace(&mut self.host.notebooks.get_mut(&id)?.write_hash, hash);
        let decision = self.host.decide(&self.call, self.caller);
        self.host.notebooks.get_mut(&id)?.write_hash = true_hash;
        Some(decision)
    }

    /// The hash of the capability that the call presents.
    pub fn presented_hash(&self) -> Option<String> {
        Some(self.host.binding.capability_hash(self.call.capability()?))
    }

    /// Whether the hourly quota of the notebook that the call names is used up.
    pub fn hour_is_spent(&self) -> bool {
        let meter = Meter::AppendsTo(self.call.notebook_id().to_owned());
        !self.host.quotas.allow(&self.host.usage, &meter, self.caller.now)
    }
}

/// How long a racy write takes: long enough for other calls to come in on a busy machine.
pub fn race_window(is_racy: bool) -> Duration {
    if is_racy { Duration::from_millis(5) } else { Duration::ZERO }
}

pub fn is_retry(decision: &Decision) -> bool {
    matches!(decision.reply, Reply::Appended { repeat: true, .. })
}

pub fn is_refused(decision: &Decision, refusal: Refusal) -> bool {
    decision.reply == Reply::Refused(refusal)
}

pub fn refuse_if(condition: bool, decision: &mut Decision, refusal: Refusal) {
    if condition {
        *decision = Reply::Refused(refusal).into();
    }
}

pub fn blessing_of(decision: &mut Decision) -> Option<&mut Option<Blessing>> {
    match &mut decision.reply {
        Reply::Appended { blessing, .. } => Some(blessing),
        _ => None,
    }
}

/// Changes a body that is a JSON object, and leaves any other as it is.
pub fn edit_json(body: &mut Bytes, edit: impl FnOnce(&mut Map<String, Value>)) {
    if let Ok(Value::Object(mut members)) = serde_json::from_slice(body) {
        edit(&mut members);
        *body = Value::Object(members).to_string().into();
    }
}
