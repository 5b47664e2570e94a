//! One call to a host, and its reply.

use sealcheck_harness::secrets::TELLING_BYTES;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Credentials, History, Reply};
use sealcheck_protocol::handshake::sealed::{KEY_BYTES, key_from_base64};

use crate::check::Told;
use crate::moment::Moment;
use crate::shown;

/// A list is told by this many items from its end.
const ITEMS_TOLD: usize = 6;

pub struct Heard<'a> {
    pub at: Moment<'a>,
    /// Absent if the request had none, or the recorder took it out.
    pub caller: Option<Credentials>,
    pub action: Action,
    /// Absent if the reply was not kept, or the binding cannot read it.
    pub reply: Option<Reply>,
}

impl<'a> Heard<'a> {
    /// The exchange, if it is a call to a host whose routes start at `base`.
    pub fn of(at: Moment<'a>, base: &str, binding: &HandshakeBinding) -> Option<Self> {
        let call = binding.parse(&at.moved(base, binding.base_path())?).ok()?;
        let response = at.exchange.response.as_ref().filter(|_| at.response_kept);
        let reply = response.and_then(|response| binding.read(call.action.route(), response).ok());
        let is_real = |caller: &Credentials| {
            caller.api_key.len() >= TELLING_BYTES && !caller.api_key.to_lowercase().contains("redacted")
        };
        Some(Self { at, caller: call.caller.filter(is_real), action: call.action, reply })
    }

    /// Whether this could not be the traffic of another service that has the same addresses.
    pub fn is_telling(&self) -> bool {
        let key = self.published().or_else(|| Some(self.current_key()?.1));
        key.is_some_and(|key| key_from_base64(key).is_some()) || matches!(self.action, Action::Post { .. })
    }

    pub fn succeeded(&self) -> bool {
        self.reply.as_ref().is_some_and(|reply| !matches!(reply, Reply::Refused(_)))
    }

    pub fn credential(&self) -> Option<&str> {
        Some(&self.caller.as_ref()?.api_key)
    }

    /// The key that the request would publish.
    pub fn published(&self) -> Option<&str> {
        match &self.action {
            Action::Publish { key } => Some(key),
            _ => None,
        }
    }

    /// The agent that the request asks about.
    pub fn subject(&self) -> Option<&str> {
        match &self.action {
            Action::Key { agent } | Action::History { agent } | Action::Trust { agent } => Some(agent),
            _ => None,
        }
    }

    pub fn history(&self) -> Option<&History> {
        match &self.reply {
            Some(Reply::History(history)) => Some(history),
            _ => None,
        }
    }

    /// The agent and the key of a successful look-up of a key.
    pub fn current_key(&self) -> Option<(&str, &str)> {
        match &self.reply {
            Some(Reply::Key(served)) => Some((self.subject()?, &served.key)),
            _ => None,
        }
    }
}

pub fn key(text: &str) -> String {
    shown::bytes(text, KEY_BYTES)
}

pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    match items.len().saturating_sub(ITEMS_TOLD) {
        _ if items.is_empty() => "none".into(),
        0 => items.join(", "),
        earlier => format!("{earlier} earlier, {}", items[earlier..].join(", ")),
    }
}

impl Told for Heard<'_> {
    fn moment(&self) -> Moment<'_> {
        self.at
    }

    fn is_a_success(&self) -> Option<bool> {
        self.reply.as_ref().map(|_| self.succeeded())
    }

    fn request(&self) -> (String, String) {
        let values = match &self.action {
            Action::Publish { key: published } => format!("key {}", key(published)),
            Action::Post { room, envelopes, .. } => {
                let each = envelopes
                    .iter()
                    .map(|(to, text)| format!("to {} {}", shown::id(to), shown::fingerprint(text)));
                format!("room {}: {}", shown::id(room), listed(each))
            }
            Action::Inbox { room: Some(room), .. } => format!("room {}", shown::id(room)),
            _ => self.subject().map(|agent| format!("agent {}", shown::id(agent))).unwrap_or_default(),
        };
        (self.action.route().name().into(), values)
    }

    fn reply(&self) -> String {
        match &self.reply {
            Some(Reply::Key(served) | Reply::Published(Some(served))) => format!("key {}", key(&served.key)),
            Some(Reply::History(history)) => {
                format!("keys: {}", listed(history.changes.iter().map(|it| key(&it.key))))
            }
            Some(Reply::Trust(trust)) => {
                listed(trust.checks.iter().map(|it| format!("{} {}", it.name.name(), it.passed)))
            }
            Some(Reply::Inbox(inbox)) => listed(inbox.envelopes.iter().map(|envelope| {
                let from = envelope.from.as_ref().map(|from| format!("from {} ", shown::id(from)));
                from.unwrap_or_default() + &shown::fingerprint(&envelope.sealed)
            })),
            _ => String::new(),
        }
    }
}
