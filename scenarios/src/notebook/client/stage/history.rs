//! Histories that the suite writes with a notebook's key, true ones and false ones alike.

use std::rc::Rc;

use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::Note;
use sealcheck_reports::{Chain, Link};

use super::Notebook;

/// Notes in the order in which a host would serve them, and the head that it would announce.
#[derive(Clone)]
pub struct History {
    pub notebook: Rc<Notebook>,
    pub notes: Vec<Note>,
    pub head: Head,
}

impl History {
    pub fn empty(notebook: &Rc<Notebook>) -> Self {
        Self { notebook: notebook.clone(), notes: Vec::new(), head: Head::initial() }
    }

    pub fn of(notebook: &Rc<Notebook>, entries: impl IntoIterator<Item = Entry>) -> Self {
        entries.into_iter().fold(Self::empty(notebook), Self::with_entry)
    }

    pub fn length(&self) -> usize {
        self.notes.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.notes.iter().map(|note| &note.entry)
    }

    /// The texts of the notes that are authentic.
    pub fn texts(&self) -> Vec<String> {
        self.entries().filter_map(|entry| self.notebook.text_of(entry)).collect()
    }

    /// The history as it was when it had `count` notes.
    pub fn first(&self, count: usize) -> Self {
        let notes: Vec<_> = self.notes.iter().take(count).cloned().collect();
        let head = notes.last().map_or_else(Head::initial, |note| note.entry.head(&self.notebook.id));
        Self { notebook: self.notebook.clone(), notes, head }
    }

    /// An authentic entry that could come next.
    pub fn next_entry(&self) -> Entry {
        self.notebook.seal(&self.head, &self.notebook.new_text())
    }

    /// Adds any entry, and makes its hash and the head agree with it.
    pub fn with_entry(self, entry: Entry) -> Self {
        let hash = entry.hash(&self.notebook.id);
        self.with_hashed(entry, hash)
    }

    /// Adds any entry, and claims any hash for it.
    pub fn with_hashed(mut self, entry: Entry, hash: String) -> Self {
        self.head = Head { sequence: entry.sequence, hash: hash.clone() };
        self.notes.push(Note { entry, hash: Some(hash) });
        self
    }

    pub fn with_text(self, text: &str) -> Self {
        let entry = self.notebook.seal(&self.head, text);
        self.with_entry(entry)
    }

    /// Adds authentic notes until there are `length` in all.
    pub fn grown_to(mut self, length: usize) -> Self {
        while self.length() < length {
            let entry = self.next_entry();
            self = self.with_entry(entry);
        }
        self
    }

    /// Another valid history, of `length` notes, that has only the first `shared` in common with this one.
    pub fn forked(&self, shared: usize, length: usize) -> Self {
        self.first(shared).grown_to(length)
    }

    /// Puts an entry made from the notes before it at `index`, and authentic notes that link to it after it.
    pub fn replaced(&self, index: usize, replacement: impl FnOnce(&Self) -> Entry) -> Self {
        let before = self.first(index);
        let entry = replacement(&before);
        before.with_entry(entry).grown_to(self.length())
    }

    /// The history as evidence.
    pub fn chain(&self, label: &str) -> Chain {
        let link = |entry: &Entry| Link {
            sequence: entry.sequence,
            previous_hash: entry.previous_hash.clone(),
            hash: entry.hash(&self.notebook.id),
        };
        Chain { label: label.into(), links: self.entries().map(link).collect() }
    }
}
