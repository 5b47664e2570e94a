//! One call about a notebook, and its reply.

use http::Method;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Head, NONCE_BYTES};
use sealcheck_protocol::notebook::host::{Call, bearer};
use sealcheck_protocol::notebook::reply::{Note, Receipt, Refusal, Reply, Route};

use crate::check::Told;
use crate::moment::Moment;
use crate::shown;

const ROUTES: &str = "/v1/notebooks";

/// A page is told by this many notes at each end.
const NOTES_TOLD: usize = 2;

pub struct Heard<'a> {
    pub at: Moment<'a>,
    pub route: Route,
    /// Absent if the request is malformed, or was not kept.
    pub call: Option<Call>,
    /// Absent if the reply was not kept, or the binding cannot read it.
    pub reply: Option<Reply>,
}

impl<'a> Heard<'a> {
    /// The exchange with its base path and its notebook's id, if it has the address of a published call.
    pub fn of(at: Moment<'a>, binding: &NotebookBinding) -> Option<(&'a str, String, Self)> {
        let (request, base) = (&at.exchange.request, at.exchange.base_path(&[ROUTES])?);
        let call = Call::parse(request, base).ok().filter(|_| at.request_kept);
        let rest: Vec<_> = request.uri().path()[base.len() + ROUTES.len()..].split('/').collect();
        let (route, id) = match (request.method(), &rest[..]) {
            (&Method::POST, [""]) => (Route::Create, call.as_ref()?.notebook_id()),
            (&Method::GET, ["", id]) => (Route::Metadata, *id),
            (&Method::GET, ["", id, "notes"]) => (Route::Read, *id),
            (&Method::POST, ["", id, "notes"]) => (Route::Append, *id),
            _ => return None,
        };
        Some((base, id.to_owned(), Self::new(at, route, call, binding)))
    }

    pub fn new(at: Moment<'a>, route: Route, call: Option<Call>, binding: &NotebookBinding) -> Self {
        let response = at.response.as_ref().filter(|_| at.response_kept);
        Self { at, route, call, reply: response.and_then(|response| binding.read(route, response).ok()) }
    }

    /// Whether this could not be the traffic of another service that has the same addresses.
    pub fn is_telling(&self) -> bool {
        matches!(self.call, Some(Call::Create(_) | Call::Append { .. }))
            || !self.notes().is_empty()
            || self.head().is_some()
    }

    pub fn capability(&self) -> Option<String> {
        bearer(self.at.request.headers())
    }

    /// The entry that the request would append.
    pub fn sent(&self) -> Option<&Entry> {
        match &self.call {
            Some(Call::Append { entry, .. }) => Some(entry),
            _ => None,
        }
    }

    /// The entry that the server acknowledged, and its receipt.
    pub fn acknowledged(&self) -> Option<(&Entry, &Receipt)> {
        match &self.reply {
            Some(Reply::Appended { receipt, .. }) => Some((self.sent()?, receipt)),
            _ => None,
        }
    }

    pub fn notes(&self) -> &[Note] {
        match &self.reply {
            Some(Reply::Page(page)) => &page.notes,
            _ => &[],
        }
    }

    /// The head that the reply announces. A repeated create may give the reply of the first.
    pub fn head(&self) -> Option<&Head> {
        match &self.reply {
            Some(Reply::Page(page)) => page.head.as_ref(),
            Some(Reply::Metadata(summary)) => summary.head.as_ref(),
            _ => None,
        }
    }

    pub fn refusal(&self) -> Option<Refusal> {
        match self.reply {
            Some(Reply::Refused(refusal)) => Some(refusal),
            _ => None,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.reply.is_some() && self.refusal().is_none()
    }

    /// Each entry that the server says it holds, with the hash that it gives for it.
    pub fn vouched_for(&self) -> impl Iterator<Item = (&Entry, Option<&String>)> {
        let acknowledged = self.acknowledged().map(|(entry, receipt)| (entry, receipt.hash.as_ref()));
        acknowledged.into_iter().chain(self.notes().iter().map(|note| (&note.entry, note.hash.as_ref())))
    }
}

pub fn told(entry: &Entry) -> String {
    format!(
        "sequence {}, id {}, previous_hash {}, nonce {}, ciphertext {}",
        entry.sequence,
        shown::id(&entry.id),
        shown::hash(&entry.previous_hash),
        shown::bytes(&entry.nonce, NONCE_BYTES),
        shown::fingerprint(&entry.ciphertext)
    )
}

pub fn told_head(head: &Head) -> String {
    format!("sequence {}, hash {}", head.sequence, shown::hash(&head.hash))
}

impl Told for Heard<'_> {
    fn moment(&self) -> Moment<'_> {
        self.at
    }

    fn is_a_success(&self) -> Option<bool> {
        self.reply.as_ref().map(|_| self.succeeded())
    }

    fn request(&self) -> (String, String) {
        let of = self.call.as_ref().map(|call| format!(", notebook {}", shown::id(call.notebook_id())));
        let values = match &self.call {
            Some(Call::Read { after, limit, .. }) => format!("after {after}, limit {limit}"),
            _ => self.sent().map(told).unwrap_or_default(),
        };
        (format!("{}{}", self.route.name(), of.unwrap_or_default()), values)
    }

    fn reply(&self) -> String {
        let mut lines = Vec::from_iter(self.refusal().map(|refusal| refusal.name().to_owned()));
        if let Some((_, Receipt { id, sequence, hash, .. })) = self.acknowledged() {
            let fields = [
                sequence.map(|sequence| format!("sequence {sequence}")),
                id.as_ref().map(|id| format!("id {}", shown::id(id))),
                hash.as_ref().map(|hash| format!("hash {}", shown::hash(hash))),
            ];
            lines.push(format!("receipt: {}", Vec::from_iter(fields.into_iter().flatten()).join(", ")));
        }
        let notes = self.notes();
        for (index, note) in notes.iter().enumerate() {
            if index < NOTES_TOLD || index + NOTES_TOLD >= notes.len() {
                lines.push(format!("note: {}", told(&note.entry)));
            } else if index == NOTES_TOLD {
                lines.push(format!("({} more)", notes.len() - 2 * NOTES_TOLD));
            }
        }
        lines.extend(self.head().map(|head| format!("head: {}", told_head(head))));
        lines.join("\n")
    }
}
