//! All that one file shows of one notebook.

use std::collections::BTreeMap;

use sealcheck_protocol::notebook::entry::{Entry, Head, Key};

use super::heard::Heard;
use crate::File;

/// Two entries at one sequence are fault enough.
const MOST_RIVALS: usize = 4;

pub struct Record<'a> {
    pub file: &'a File,
    pub origin: &'a str,
    /// Absent for saved pages of which nothing tells it. No hash can then be computed.
    pub id: Option<String>,
    pub key: Option<Key>,
    pub heard: Vec<Heard<'a>>,
    /// The entries that the server acknowledged or served, by sequence.
    pub stored: BTreeMap<u64, Vec<Stored>>,
}

pub struct Stored {
    pub entry: Entry,
    pub hash: Option<String>,
    /// The hash that the server first gave for it.
    pub claimed: Option<String>,
    /// The position in `heard` of the first complete reply that vouched for it.
    pub source: usize,
}

impl Stored {
    /// The right hash and the server's. A link to either is a link to this entry.
    pub fn hashes(&self) -> impl Iterator<Item = &String> {
        self.hash.iter().chain(&self.claimed)
    }

    /// Whether `hash` is certainly not this entry's.
    pub fn lacks(&self, hash: &str) -> bool {
        self.hashes().next().is_some() && self.hashes().all(|own| own != hash)
    }
}

impl<'a> Record<'a> {
    pub fn new(file: &'a File, origin: &'a str, id: Option<String>, heard: Vec<Heard<'a>>) -> Self {
        let mut stored: BTreeMap<u64, Vec<Stored>> = BTreeMap::new();
        for (source, exchange) in heard.iter().enumerate() {
            for (entry, claimed) in exchange.vouched_for() {
                let rivals = stored.entry(entry.sequence).or_default();
                if let Some(known) = rivals.iter_mut().find(|known| known.entry == *entry) {
                    known.claimed = known.claimed.take().or_else(|| claimed.cloned());
                    if exchange.at.ended < heard[known.source].at.ended {
                        known.source = source;
                    }
                } else if rivals.len() < MOST_RIVALS {
                    let hash = id.as_ref().map(|id| entry.hash(id));
                    rivals.push(Stored { entry: entry.clone(), hash, claimed: claimed.cloned(), source });
                }
            }
        }
        Self { file, origin, id, key: None, heard, stored }
    }

    pub fn at(&self, sequence: u64) -> &[Stored] {
        self.stored.get(&sequence).map_or(&[], Vec::as_slice)
    }

    /// The entry at `sequence`, unless the file shows none or several.
    pub fn only(&self, sequence: u64) -> Option<&Stored> {
        self.at(sequence).first().filter(|_| self.at(sequence).len() == 1)
    }

    pub fn find(&self, entry: &Entry) -> Option<&Stored> {
        self.at(entry.sequence).iter().find(|stored| stored.entry == *entry)
    }

    pub fn all(&self) -> impl Iterator<Item = &Stored> {
        self.stored.values().flatten()
    }

    pub fn source(&self, stored: &Stored) -> &Heard<'a> {
        &self.heard[stored.source]
    }

    /// Each attempt to append.
    pub fn appends(&self) -> impl Iterator<Item = (&Heard<'a>, &Entry)> {
        self.heard.iter().filter_map(|heard| Some((heard, heard.sent()?)))
    }

    /// Whether `entry` follows the one before it, if the file shows that one.
    pub fn is_linked(&self, entry: &Entry) -> Option<bool> {
        match entry.sequence {
            0 | 1 => Some(entry.follows(&Head::initial())),
            sequence => {
                let mut parents =
                    self.at(sequence - 1).iter().filter(|it| it.hashes().next().is_some()).peekable();
                parents.peek()?;
                Some(parents.any(|parent| !parent.lacks(&entry.previous_hash)))
            }
        }
    }

    /// Whether what the server vouched for is one chain, as far as the file shows.
    pub fn is_one_chain(&self) -> bool {
        self.stored
            .values()
            .all(|rivals| rivals.len() == 1 && self.is_linked(&rivals[0].entry) != Some(false))
    }
}
