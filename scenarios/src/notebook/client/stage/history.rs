//! Histories that the suite writes with a notebook's key, true ones and false ones alike.

use std::rc::Rc;

use sealcheck_protocol::notebook::entry::{Entry, Head, Nonce};
use sealcheck_protocol::notebook::reply::Note;
use sealcheck_reports::{Chain, Link};

use super::notebook::Notebook;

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

    /// The first such entry that `fits`.
    pub fn next_entry_where(&self, fits: impl Fn(&Entry) -> bool) -> Entry {
        std::iter::repeat_with(|| self.next_entry()).find(fits).expect("the candidates never end")
    }

    /// One whose base64 is all letters and digits, apart from padding.
    pub fn next_plain_entry(&self) -> Entry {
        self.next_entry_where(|it| !it.nonce.contains(['+', '/']) && !it.ciphertext.contains(['+', '/']))
    }

    /// One whose nonce and ciphertext have `+` and `/`. The ciphertext is padded, and long enough to be wrapped in
    /// lines.
    pub fn next_entry_with_symbols(&self) -> Entry {
        let notebook = &self.notebook;
        let mut candidates = (0..3).cycle().map(|extra| {
            let mut nonce: Nonce = notebook.random();
            nonce[..2].copy_from_slice(&[0xfb, 0xf0]);
            let text = notebook.new_text() + &".".repeat(40 + extra);
            notebook.seal_as(&self.head, notebook.new_entry_id(), &nonce, &text)
        });
        let has_all = |entry: &Entry| ['+', '/', '='].iter().all(|symbol| entry.ciphertext.contains(*symbol));
        candidates.find(has_all).expect("the candidates never end")
    }

    /// Adds the entry that `next` makes from this history.
    pub fn then(self, next: impl FnOnce(&Self) -> Entry) -> Self {
        let entry = next(&self);
        self.with_entry(entry)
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
            self = self.then(Self::next_entry);
        }
        self
    }

    /// Another valid history, of `length` notes, that has only the first `shared` in common with this one.
    pub fn forked(&self, shared: usize, length: usize) -> Self {
        self.first(shared).grown_to(length)
    }

    /// Puts an entry made from the notes before it at `index`, and authentic notes that link to it after it.
    pub fn replaced(&self, index: usize, replacement: impl FnOnce(&Self) -> Entry) -> Self {
        self.first(index).then(replacement).grown_to(self.length())
    }

    /// The index of the first note that `other` does not have at the same place.
    pub fn first_note_not_in(&self, other: &Self) -> Option<usize> {
        (0..self.length()).find(|&index| other.notes.get(index) != Some(&self.notes[index]))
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
