//! An honest notebook host: a state machine from a [`Call`] to a [`Reply`].

mod call;
mod quota;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

pub use self::call::{Call, Registration, bearer};
pub use self::quota::{Meter, Quotas, Rate, Usage, Window};
pub use self::rules::{Rule, Rules};
use super::binding::NotebookBinding;
use super::entry::{Entry, Head, NONCE_BYTES, TAG_BYTES, VERSION};
use super::limits;
use super::reply::{BLESSING_KIND, Blessing, Note, Page, Receipt, Refusal, Reply, Summary};
use crate::encoding::{from_base64, is_lower_hex};

pub(super) const BLESSING: &str = "Peace be with you, and with those who read this notebook after you.";

/// Where a call comes from, and when. Only quotas depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub address: IpAddr,
    /// Seconds since the Unix epoch.
    pub now: u64,
}

impl Default for Caller {
    fn default() -> Self {
        Self { address: Ipv4Addr::LOCALHOST.into(), now: 0 }
    }
}

/// What a host keeps of one notebook. Hashes and the head are derived from the entries when they are served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notebook {
    pub read_hash: String,
    pub write_hash: String,
    pub entries: Vec<Entry>,
}

impl Notebook {
    pub fn new(Registration { read_hash, write_hash, .. }: &Registration) -> Self {
        Self { read_hash: read_hash.clone(), write_hash: write_hash.clone(), entries: Vec::new() }
    }
}

/// A change that a host has agreed to. Applying the same events in order rebuilds the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Created { registration: Registration, caller: Caller },
    Appended { notebook_id: String, entry: Entry, caller: Caller },
}

impl Event {
    /// The timed quotas that the event counts against.
    pub fn meters(&self) -> [Meter; 2] {
        match self {
            Self::Created { caller, .. } => [Meter::NotebooksFrom(caller.address), Meter::Notebooks],
            Self::Appended { notebook_id, .. } => [Meter::AppendsTo(notebook_id.clone()), Meter::Appends],
        }
    }
}

/// A reply, and the change that must be applied before it is sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub reply: Reply,
    pub event: Option<Event>,
}

impl From<Reply> for Decision {
    fn from(reply: Reply) -> Self {
        Self { reply, event: None }
    }
}

#[derive(Clone)]
pub struct Host {
    pub notebooks: BTreeMap<String, Notebook>,
    pub usage: Usage,
    pub binding: NotebookBinding,
    pub rules: Rules,
    pub quotas: Quotas,
    /// Hashes an entry of the notebook with the given id.
    pub entry_hash: fn(&Entry, &str) -> String,
}

impl Host {
    /// An empty host with every rule in force.
    pub fn new(binding: NotebookBinding, quotas: Quotas) -> Self {
        Self {
            notebooks: BTreeMap::new(),
            usage: Usage::default(),
            binding,
            rules: Rules::default(),
            quotas,
            entry_hash: Entry::hash,
        }
    }

    /// Answers a call and applies its change.
    pub fn handle(&mut self, call: &Call, caller: Caller) -> Reply {
        let Decision { reply, event } = self.decide(call, caller);
        if let Some(event) = event {
            self.apply(event);
        }
        reply
    }

    /// Answers a call and changes nothing.
    pub fn decide(&self, call: &Call, caller: Caller) -> Decision {
        match call {
            Call::Create(registration) => self.create(registration, caller),
            Call::Metadata { notebook_id, .. } => self
                .admit(call, Rule::CapabilityForMetadata)
                .map(|_| Reply::Metadata(self.summary(notebook_id)).into()),
            Call::Read { after, limit, .. } => self.read(call, *after, *limit).map(Decision::from),
            Call::Append { entry, .. } => self.append(call, entry, caller),
        }
        .unwrap_or_else(|refusal| Reply::Refused(refusal).into())
    }

    pub fn apply(&mut self, event: Event) {
        let (Event::Created { caller, .. } | Event::Appended { caller, .. }) = &event;
        self.usage.spend(event.meters(), caller.now);
        match event {
            Event::Created { registration, .. } => {
                self.notebooks.insert(registration.id.clone(), Notebook::new(&registration));
            }
            Event::Appended { notebook_id, entry, .. } => {
                if let Some(notebook) = self.notebooks.get_mut(&notebook_id) {
                    notebook.entries.push(entry);
                }
            }
        }
    }

    /// A notebook's head, which is the initial one if it has no notes or does not exist.
    pub fn head(&self, notebook_id: &str) -> Head {
        let last = self.notebooks.get(notebook_id).and_then(|notebook| notebook.entries.last());
        last.map_or_else(Head::initial, |entry| Head {
            sequence: entry.sequence,
            hash: (self.entry_hash)(entry, notebook_id),
        })
    }

    /// The reply that acknowledges `entry`, whether or not it is stored.
    pub fn acknowledge(&self, notebook_id: &str, entry: &Entry, repeat: bool) -> Reply {
        let receipt = Receipt {
            notebook_id: Some(notebook_id.to_owned()),
            id: Some(entry.id.clone()),
            sequence: Some(entry.sequence),
            hash: Some((self.entry_hash)(entry, notebook_id)),
        };
        let blessing = Blessing {
            kind: Some(BLESSING_KIND.to_owned()),
            message: Some(BLESSING.to_owned()),
            stored_in_note: Some(false),
        };
        Reply::Appended { receipt, blessing: Some(blessing), repeat }
    }

    fn create(&self, registration: &Registration, caller: Caller) -> Result<Decision, Refusal> {
        let Registration { id, read_hash, write_hash } = registration;
        let well_formed =
            self.binding.is_notebook_id(id) && is_lower_hex(read_hash, 64) && is_lower_hex(write_hash, 64);
        self.check(Rule::RegistrationForm, well_formed, Refusal::InvalidRequest)?;
        self.check(Rule::DistinctCapabilities, read_hash != write_hash, Refusal::InvalidRequest)?;

        let existing = self.notebooks.get(id);
        if existing.is_some_and(|old| old.read_hash == *read_hash && old.write_hash == *write_hash) {
            return Ok(Reply::Created { summary: self.summary(id), repeat: true }.into());
        }
        self.check(Rule::UnusedNotebookId, existing.is_none(), Refusal::NotebookExists)?;

        let event = Event::Created { registration: registration.clone(), caller };
        self.check_quotas(self.notebooks.len() < self.quotas.notebooks_total, &event, caller)?;
        let summary = Summary { id: Some(id.clone()), head: Some(Head::initial()) };
        Ok(Decision { reply: Reply::Created { summary, repeat: false }, event: Some(event) })
    }

    fn read(&self, call: &Call, after: u64, limit: u64) -> Result<Reply, Refusal> {
        let (id, notebook) = (call.notebook_id(), self.admit(call, Rule::CapabilityForNotes)?);
        if limit == 0 {
            return Err(Refusal::InvalidRequest);
        }
        let asked = usize::try_from(limit).unwrap_or(usize::MAX);
        let length = if self.rules.has(Rule::PageLimit) { asked.min(limits::PAGE) } else { asked };
        let notes = (notebook.entries.iter().filter(|entry| entry.sequence > after).take(length))
            .map(|entry| Note { entry: entry.clone(), hash: Some((self.entry_hash)(entry, id)) });
        Ok(Reply::Page(Page { notes: notes.collect(), head: Some(self.head(id)) }))
    }

    fn append(&self, call: &Call, entry: &Entry, caller: Caller) -> Result<Decision, Refusal> {
        let (id, notebook) = (call.notebook_id(), self.admit(call, Rule::CapabilityForAppend)?);
        let read_only =
            self.presents(call, &notebook.read_hash) && !self.presents(call, &notebook.write_hash);
        self.check(Rule::ReadOnlyCapability, !read_only, Refusal::Forbidden)?;
        self.check_form(entry)?;

        // Retries come before the head and the quotas: their entry is stored already, and costs nothing.
        let namesake = notebook.entries.iter().rfind(|stored| stored.id == entry.id);
        if let Some(stored) = namesake.filter(|stored| stored.sequence == entry.sequence) {
            self.check(Rule::ExactRetry, stored == entry, Refusal::IdConflict)?;
            return Ok(self.acknowledge(id, stored, true).into());
        }
        self.check(Rule::UnusedEntryId, namesake.is_none(), Refusal::IdConflict)?;

        let head = self.head(id);
        let is_next = head.sequence.checked_add(1) == Some(entry.sequence);
        self.check(Rule::NextSequence, is_next, Refusal::HeadConflict)?;
        self.check(Rule::HeadLink, entry.previous_hash == head.hash, Refusal::HeadConflict)?;

        let event = Event::Appended { notebook_id: id.to_owned(), entry: entry.clone(), caller };
        self.check_quotas(notebook.entries.len() < self.quotas.notes_per_notebook, &event, caller)?;
        Ok(Decision { reply: self.acknowledge(id, entry, false), event: Some(event) })
    }

    /// The notebook that the call names, if the call presents either of its capabilities.
    fn admit(&self, call: &Call, rule: Rule) -> Result<&Notebook, Refusal> {
        let notebook = self.notebooks.get(call.notebook_id()).ok_or(Refusal::NotFound)?;
        let known = self.presents(call, &notebook.write_hash) || self.presents(call, &notebook.read_hash);
        self.check(rule, known, Refusal::Unauthorized)?;
        Ok(notebook)
    }

    fn presents(&self, call: &Call, hash: &str) -> bool {
        call.capability()
            .is_some_and(|token| is_lower_hex(token, 64) && self.binding.capability_hash(token) == hash)
    }

    fn check_form(&self, entry: &Entry) -> Result<(), Refusal> {
        let decoded_length = |text: &str| from_base64(text).map_or(0, |bytes| bytes.len());
        let (nonce, ciphertext) = (decoded_length(&entry.nonce), decoded_length(&entry.ciphertext));
        self.check(Rule::Version, entry.version == VERSION, Refusal::InvalidRequest)?;
        self.check(Rule::EntryIdForm, self.binding.is_entry_id(&entry.id), Refusal::InvalidRequest)?;
        self.check(Rule::NonceForm, nonce == NONCE_BYTES, Refusal::InvalidRequest)?;
        self.check(Rule::CiphertextForm, ciphertext >= TAG_BYTES, Refusal::InvalidRequest)?;
        self.check(Rule::CiphertextLimit, ciphertext <= limits::CIPHERTEXT_BYTES, Refusal::TooLarge)
    }

    fn check_quotas(&self, has_room: bool, event: &Event, caller: Caller) -> Result<(), Refusal> {
        let allowed = event.meters().iter().all(|meter| self.quotas.allow(&self.usage, meter, caller.now));
        if has_room && allowed { Ok(()) } else { Err(Refusal::QuotaExceeded) }
    }

    fn check(&self, rule: Rule, holds: bool, refusal: Refusal) -> Result<(), Refusal> {
        if holds || !self.rules.has(rule) { Ok(()) } else { Err(refusal) }
    }

    fn summary(&self, notebook_id: &str) -> Summary {
        Summary { id: Some(notebook_id.to_owned()), head: Some(self.head(notebook_id)) }
    }
}
