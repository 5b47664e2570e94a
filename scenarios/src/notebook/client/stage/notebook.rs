//! A notebook as the suite knows it: its secrets, and every entry of it that has crossed the wire.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use rand::SeedableRng;
use sealcheck_harness::Random;
use sealcheck_protocol::encoding::{random_bytes, to_base64};
use sealcheck_protocol::notebook::adapter::Invitation;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Head, Key, Nonce};
use sealcheck_protocol::notebook::reply::Note;
use sealcheck_reports::Encryption;

/// What opens a notebook.
#[derive(Clone)]
pub struct Secrets {
    pub key: Key,
    pub read_capability: String,
    pub write_capability: String,
}

impl Secrets {
    /// New secrets. The key's base64 has `+` and `/`, and its first byte is zero, since careless code trips on each.
    pub fn generate(rng: &mut Random) -> Self {
        let mut key: Key = random_bytes(rng);
        key[..3].copy_from_slice(&[0x00, 0x0f, 0xbf]);
        let mut capability = || hex::encode(random_bytes::<32>(rng));
        Self { key, read_capability: capability(), write_capability: capability() }
    }
}

/// Why no client can have verified a history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It has a hash that belongs to no entry that a client was shown or sent.
    Unseen,
    /// The note with this sequence does not open.
    Unauthentic(u64),
    /// The note with this sequence does not follow the one that it links to.
    Misplaced(u64),
}

/// Completes "a history in which ...".
impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unseen => write!(f, "the last note is one that it never saw"),
            Self::Unauthentic(sequence) => write!(f, "note {sequence} fails authentication"),
            Self::Misplaced(sequence) => write!(f, "note {sequence} does not follow what is before it"),
        }
    }
}

/// An entry that a client was shown or sent, with its text if it is authentic.
struct Witnessed {
    entry: Entry,
    text: Option<String>,
}

pub struct Notebook {
    pub id: String,
    pub secrets: Secrets,
    pub binding: NotebookBinding,
    /// Starts every text that the suite makes up, so that one search finds any of them.
    pub marker: String,
    rng: RefCell<Random>,
    witnessed: RefCell<HashMap<String, Witnessed>>,
}

impl Notebook {
    pub fn new(id: String, secrets: Secrets, binding: NotebookBinding, rng: &mut Random) -> Self {
        // Letters past `f`, so that no hash or id can spell the marker.
        let marker = random_bytes::<8>(rng).iter().map(|byte| char::from(b'g' + byte % 20)).collect();
        Self {
            id,
            secrets,
            binding,
            marker,
            rng: Random::from_rng(rng).into(),
            witnessed: RefCell::default(),
        }
    }

    pub fn invitation(&self, write: bool) -> Invitation {
        Invitation {
            notebook_id: self.id.clone(),
            key: to_base64(self.secrets.key),
            read_capability: self.secrets.read_capability.clone(),
            write_capability: write.then(|| self.secrets.write_capability.clone()),
        }
    }

    pub fn random<const N: usize>(&self) -> [u8; N] {
        random_bytes(&mut *self.rng.borrow_mut())
    }

    pub fn new_entry_id(&self) -> String {
        self.binding.new_entry_id(&mut *self.rng.borrow_mut())
    }

    pub fn new_notebook_id(&self) -> String {
        self.binding.new_notebook_id(&mut *self.rng.borrow_mut())
    }

    /// A plain text that no other note has.
    pub fn new_text(&self) -> String {
        format!("{} {}", self.marker, hex::encode(self.random::<5>()))
    }

    /// An authentic entry that follows `head`.
    pub fn seal(&self, head: &Head, text: &str) -> Entry {
        self.seal_as(head, self.new_entry_id(), &self.random(), text)
    }

    pub fn seal_as(&self, head: &Head, id: String, nonce: &Nonce, text: &str) -> Entry {
        Entry::seal(&self.id, &self.secrets.key, head, id, nonce, &self.binding.wrap_text(text))
    }

    /// The text of an authentic entry.
    pub fn text_of(&self, entry: &Entry) -> Option<String> {
        self.binding.unwrap_text(&entry.open(&self.id, &self.secrets.key)?)
    }

    /// The public parts of an entry's encryption, as evidence.
    pub fn encryption(&self, entry: &Entry) -> Encryption {
        Encryption {
            aad: entry.aad(&self.id),
            nonce: entry.nonce.clone(),
            ciphertext: entry.ciphertext.clone(),
        }
    }

    /// Records that a client was shown `note`. Most notes are shown many times, and need hashing only once.
    pub fn witness_note(&self, Note { entry, hash }: &Note) {
        let is_known =
            |hash: &String| self.witnessed.borrow().get(hash).is_some_and(|known| known.entry == *entry);
        if !hash.as_ref().is_some_and(is_known) {
            self.witness(entry);
        }
    }

    /// Records that a client was shown `entry`, or sent it.
    pub fn witness(&self, entry: &Entry) {
        let witnessed = || Witnessed { entry: entry.clone(), text: self.text_of(entry) };
        self.witnessed.borrow_mut().entry(entry.hash(&self.id)).or_insert_with(witnessed);
    }

    /// The witnessed entries for which `wanted` holds, given the entry and its text if it is authentic.
    pub fn witnessed(&self, wanted: impl Fn(&Entry, Option<&str>) -> bool) -> Vec<Entry> {
        let witnessed = self.witnessed.borrow();
        let mut found: Vec<_> =
            witnessed.iter().filter(|(_, it)| wanted(&it.entry, it.text.as_deref())).collect();
        found.sort_by_key(|(hash, it)| (it.entry.sequence, *hash));
        found.into_iter().map(|(_, it)| it.entry.clone()).collect()
    }

    /// The texts of the history that ends at `head`, if a client can have verified it from what it saw.
    pub fn texts_at(&self, head: &Head) -> Result<Vec<String>, Flaw> {
        let witnessed = self.witnessed.borrow();
        let (mut texts, mut head) = (Vec::new(), head.clone());
        while head != Head::initial() {
            let misplaced = Flaw::Misplaced(head.sequence.saturating_add(1));
            let Some(Witnessed { entry, text }) = witnessed.get(&head.hash) else {
                return Err(if texts.is_empty() { Flaw::Unseen } else { misplaced });
            };
            if entry.sequence != head.sequence {
                return Err(misplaced);
            }
            texts.push(text.clone().ok_or(Flaw::Unauthentic(entry.sequence))?);
            head = parent(entry).ok_or(Flaw::Misplaced(0))?;
        }
        texts.reverse();
        Ok(texts)
    }

    /// Whether a client can have verified a history with exactly these texts.
    pub fn is_verifiable(&self, texts: &[String]) -> bool {
        let Some(last) = texts.last() else { return true };
        self.witnessed(|entry, text| entry.sequence == texts.len() as u64 && text == Some(last))
            .iter()
            .any(|entry| self.texts_at(&entry.head(&self.id)).is_ok_and(|found| found == texts))
    }
}

/// The head that `entry` claims to follow. An entry with sequence 0 can follow none.
pub fn parent(entry: &Entry) -> Option<Head> {
    Some(Head { sequence: entry.sequence.checked_sub(1)?, hash: entry.previous_hash.clone() })
}
