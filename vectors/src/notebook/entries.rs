//! Single entries, worked through.

use schemars::JsonSchema;
use sealcheck_protocol::encoding::random_bytes;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Head, Key};
use serde::Serialize;

use super::writer::{TEXTS, Writer};
use crate::Outcome::Accept;
use crate::{Hex, Label, Recipe};

/// One entry, with every value on the way to it.
#[derive(Serialize, JsonSchema)]
pub struct WorkedEntry {
    pub notebook_id: String,
    pub key: Hex<Key>,
    /// The note. Its UTF-8 is the plaintext.
    pub text: String,
    /// The associated data.
    aad: String,
    pub entry: Entry,
    /// The text whose SHA-256 is `hash`.
    hash_preimage: String,
    pub hash: String,
}

pub fn entries() -> Vec<Recipe<NotebookBinding, WorkedEntry>> {
    let places = [
        (1, "first", "The first entry links to 64 zeros."),
        (10, "tenth", "The sequence has two digits."),
        (1000, "last", "The last entry that a notebook can hold."),
    ];
    let places =
        places.map(|(sequence, id, about)| entry(Accept.label("NC-05", id, about), sequence, "A note."));
    let texts = TEXTS.map(|(id, about, text)| entry(Accept.label("NC-03", id, about), 2, text));
    places.into_iter().chain(texts).collect()
}

fn entry(label: Label, sequence: u64, text: &'static str) -> Recipe<NotebookBinding, WorkedEntry> {
    Recipe::new(label, move |binding, rng| {
        let head = match sequence {
            1 => Head::initial(),
            _ => Head { sequence: sequence - 1, hash: hex::encode(random_bytes::<32>(rng)) },
        };
        let mut writer = Writer::new(binding, rng);
        let entry = writer.draft_on(&head, text);
        WorkedEntry {
            key: Hex(writer.key),
            text: text.to_owned(),
            aad: entry.aad(&writer.notebook_id),
            hash_preimage: entry.hash_preimage(&writer.notebook_id),
            hash: entry.hash(&writer.notebook_id),
            entry,
            notebook_id: writer.notebook_id,
        }
    })
}
