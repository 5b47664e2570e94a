//! The client's habits, its named rules and its collaborators.

use sealcheck_harness::http::Transport;
use sealcheck_protocol::encoding::random_bytes;
use sealcheck_protocol::notebook::adapter::{Invitation, Op};
use sealcheck_protocol::notebook::entry::{Entry, Head, Key, Nonce};
use sealcheck_protocol::notebook::limits;
use sealcheck_protocol::notebook::reply::Reply;
use sealcheck_protocol::{Request, Response};
use serde_json::Value;

use super::store::{FileStore, Store};
use crate::connection::Fetching;

/// Choices that the protocol leaves to a client.
pub struct Habits {
    /// Whether an unanswered append is sent again in the same op, or left for a later one.
    pub retries_at_once: bool,
    /// Whether a pending entry is looked for in the history before it is sent again.
    pub looks_before_retrying: bool,
    pub retries_after_conflict: bool,
    /// Whether the same request is sent again after a conflict that moved no head.
    pub resends_on_same_head: bool,
    /// Whether a note stays pending after a refusal, or is dropped.
    pub keeps_refused_notes: bool,
    pub settles_before_reading: bool,
    pub syncs_before_writing: bool,
    pub reads_metadata: bool,
    /// Whether verified entries are kept, so that only later ones are fetched.
    pub keeps_entries: bool,
    pub page_length: u64,
    pub tells_checkpoint: bool,
    /// How often a failed call is made again, and the pause before each time.
    pub retries: (usize, std::time::Duration),
    /// Without this the adapter offers only primitives.
    pub is_a_client: bool,
}

/// One thing that the client checks or does to stay safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    NextSequence,
    Link,
    Authentic,
    UnusedNonce,
    UnusedEntryId,
    ReachesAnnouncedHead,
    ReachesCheckpoint,
    MatchesCheckpoint,
    AdvancesCheckpoint,
    NeverRewindsCheckpoint,
    SavesBeforeSending,
    SettlesBeforeWriting,
    OwnReceipt,
    ReadsBack,
    NoticesStoredEntry,
    SameOrigin,
}

/// Why the client is talking to the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Read,
    /// To find the head to write on, and to send a new note.
    Write,
    /// To finish a write that an earlier op left pending.
    Settle,
    /// To catch up after `head_conflict`.
    Conflict,
    /// To find an acknowledged entry.
    Confirm,
}

/// Where a rule is about to be applied.
#[derive(Clone, Copy)]
pub struct Place {
    pub purpose: Purpose,
    /// Whether the note at hand opens a page that follows other notes.
    pub turns_page: bool,
}

impl From<Purpose> for Place {
    fn from(purpose: Purpose) -> Self {
        Self { purpose, turns_page: false }
    }
}

pub struct Secrets {
    pub key: Key,
    pub read_capability: String,
    pub write_capability: String,
}

impl Secrets {
    pub fn generate() -> Self {
        let capability = || hex::encode(random_bytes::<32>(&mut rand::rng()));
        Self {
            key: random_bytes(&mut rand::rng()),
            read_capability: capability(),
            write_capability: capability(),
        }
    }
}

/// A note that is about to be encrypted.
pub struct Draft<'a> {
    pub notebook_id: &'a str,
    pub key: &'a Key,
    pub head: &'a Head,
    pub id: String,
    pub plaintext: Vec<u8>,
    /// The entry that this one replaces, after a conflict.
    pub replaces: Option<&'a Entry>,
}

pub struct Settings {
    pub habits: Habits,
    pub connection: crate::connection::Connection,
    pub enforces: fn(Rule, Place) -> bool,

    pub nonce: fn(&Draft) -> Nonce,
    pub seal: fn(Draft, &Nonce) -> Entry,
    pub open: fn(&Entry, &str, &Key) -> Option<Vec<u8>>,
    pub hash: fn(&Entry, &str) -> String,
    /// Whether a stored entry is the one that the client sent.
    pub is_same_entry: fn(&Entry, &Entry) -> bool,
    pub store: Box<dyn Store>,
    pub fetch: for<'a> fn(&'a Transport, &'a str, Request) -> Fetching<'a>,

    pub on_op: fn(&mut Op),
    pub on_reply: fn(&mut Value),
    pub on_secrets: fn(&mut Secrets),
    pub on_request: fn(&mut Request, &Invitation),
    pub on_response: fn(&mut Response),
    /// Sees each reply of the host once the binding has read it.
    pub on_host_reply: fn(&mut Reply),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            habits: Habits {
                retries_at_once: false,
                looks_before_retrying: false,
                retries_after_conflict: true,
                resends_on_same_head: false,
                keeps_refused_notes: false,
                settles_before_reading: false,
                syncs_before_writing: true,
                reads_metadata: true,
                keeps_entries: false,
                page_length: limits::PAGE as u64,
                tells_checkpoint: true,
                retries: Default::default(),
                is_a_client: true,
            },
            connection: Default::default(),
            enforces: |_, _| true,
            nonce: |_| random_bytes(&mut rand::rng()),
            seal: |draft, nonce| {
                Entry::seal(draft.notebook_id, draft.key, draft.head, draft.id, nonce, &draft.plaintext)
            },
            open: Entry::open,
            hash: Entry::hash,
            is_same_entry: Entry::eq,
            store: Box::new(FileStore::PRIVATE),
            fetch: |transport, origin, request| Box::pin(transport.fetch(origin, request)),
            on_op: |_| {},
            on_reply: |_| {},
            on_secrets: |_| {},
            on_request: |_, _| {},
            on_response: |_| {},
            on_host_reply: |_| {},
        }
    }
}

impl Settings {
    /// Fails with `complaint` unless the rule holds.
    pub fn check(
        &self,
        rule: Rule,
        place: impl Into<Place>,
        holds: bool,
        complaint: &str,
    ) -> anyhow::Result<()> {
        anyhow::ensure!(holds || !self.follows(rule, place), "{complaint}");
        Ok(())
    }

    pub fn follows(&self, rule: Rule, place: impl Into<Place>) -> bool {
        (self.enforces)(rule, place.into())
    }
}
