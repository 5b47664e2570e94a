//! Everything that the clients of one case were asked to write, and everything that they sent.

use std::collections::HashSet;

use sealcheck_harness::RequirementId;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Refusal;

use super::super::requirements::{NC_05, NC_11};

/// What a client could learn from the host's answer to one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heard {
    /// The host's copy of the protocol document.
    Document,
    Created,
    Metadata,
    Page,
    /// The right receipt for the entry that it sent.
    OwnReceipt,
    OtherReceipt,
    Refused(Refusal),
    /// An ambiguous failure: no reply, part of one, or a server error.
    Nothing,
    /// Something that is no reply of this protocol.
    Noise,
}

/// What a request meant. The request itself is at the same position of the mock host's log.
pub struct Exchange {
    /// The request's position in the transcript.
    pub step: usize,
    /// Absent when the request is none of the four calls.
    pub call: Option<Call>,
    pub heard: Heard,
    /// Whether the answer was part of an attack or an event.
    pub was_intercepted: bool,
}

/// One attempt to append an entry.
#[derive(Clone, Copy)]
pub struct Append<'a> {
    /// Its position among all exchanges.
    pub index: usize,
    pub step: usize,
    pub entry: &'a Entry,
    pub heard: Heard,
}

/// One `write` op.
pub struct Asked {
    pub notebook_id: String,
    pub text: String,
    /// How many exchanges came before it.
    pub at: usize,
    /// The texts that the writer had verified by then.
    pub verified: Vec<String>,
}

#[derive(Default)]
pub struct Traffic {
    pub exchanges: Vec<Exchange>,
    pub asked: Vec<Asked>,
}

impl Traffic {
    /// Every attempt to append to the notebook, oldest first.
    pub fn appends(&self, notebook: &str) -> Vec<Append<'_>> {
        let appends =
            self.exchanges.iter().enumerate().filter_map(|(index, exchange)| match &exchange.call {
                Some(Call::Append { notebook_id, entry, .. }) if notebook_id == notebook => {
                    Some(Append { index, step: exchange.step, entry, heard: exchange.heard })
                }
                _ => None,
            });
        appends.collect()
    }

    /// The first attempt with each entry: one for each time that a client encrypted.
    pub fn encryptions(&self, notebook: &str) -> Vec<Append<'_>> {
        let mut seen = HashSet::new();
        let mut appends = self.appends(notebook);
        appends.retain(|append| {
            let Entry { version, id, sequence, previous_hash, nonce, ciphertext } = append.entry;
            seen.insert((version, id, sequence, previous_hash, nonce, ciphertext))
        });
        appends
    }

    /// The requirement that an append on an unverified head breaks: after a conflict there is one of its own.
    pub fn requirement_for_head_of(&self, notebook: &str, append: &Append) -> RequirementId {
        let previous = self.appends(notebook).into_iter().rfind(|earlier| earlier.index < append.index);
        if previous.is_some_and(|it| it.heard == Heard::Refused(Refusal::HeadConflict)) {
            NC_11
        } else {
            NC_05
        }
    }

    /// Every `write` op on the notebook, oldest first.
    pub fn writes<'a>(&'a self, notebook: &'a str) -> impl DoubleEndedIterator<Item = &'a Asked> {
        self.asked.iter().filter(move |asked| asked.notebook_id == notebook)
    }
}
