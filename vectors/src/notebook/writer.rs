//! An honest writer, whose work the recipes spoil.

use sealcheck_protocol::encoding::{from_base64, random_bytes, to_base64};
use sealcheck_protocol::handshake::sealed::has_base64_symbols;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Head, Key, Nonce, TAG_BYTES, encrypt};

use crate::Misspelling;
use crate::recipe::Random;

/// Texts that careless code changes on the way, each with an id and a description.
pub const TEXTS: [(&str, &str, &str); 7] = [
    ("empty-text", "The text is empty, so the ciphertext is only a tag.", ""),
    ("one-block", "The text fills one AES block exactly.", "sixteen bytes..."),
    ("unicode", "The text has characters of two, three and four bytes.", "naïve 漢字 🦀"),
    ("unnormalised", "The text has a letter both composed and decomposed.", "\u{e9} e\u{301}"),
    ("white-space", "The text has white space at both ends, and CRLF.", " \tone\r\ntwo\n"),
    ("nul-and-bom", "The text starts with a byte order mark and ends in NUL.", "\u{feff}a\0b\0"),
    ("looks-like-json", "The text is itself JSON.", r#"{"text": "a\/b", "n": 1.0}"#),
];

pub struct Writer<'a> {
    pub binding: &'a NotebookBinding,
    pub rng: &'a mut Random,
    pub notebook_id: String,
    pub key: Key,
    pub entries: Vec<Entry>,
    pub texts: Vec<String>,
}

impl<'a> Writer<'a> {
    pub fn new(binding: &'a NotebookBinding, rng: &'a mut Random) -> Self {
        let (notebook_id, key) = (binding.new_notebook_id(rng), random_bytes(rng));
        Self { binding, rng, notebook_id, key, entries: Vec::new(), texts: Vec::new() }
    }

    pub fn head(&self) -> Head {
        self.entries.last().map_or_else(Head::initial, |entry| entry.head(&self.notebook_id))
    }

    pub fn write(&mut self, text: &str) {
        let entry = self.draft_on(&self.head(), text);
        self.entries.push(entry);
        self.texts.push(text.to_owned());
    }

    /// Writes `count` more notes, each of which says its number.
    pub fn fill(&mut self, count: usize) {
        for _ in 0..count {
            self.write(&format!("note {}", self.entries.len() + 1));
        }
    }

    /// The entry that would follow `head`. Its nonce and its ciphertext each have `+` and `/`.
    pub fn draft_on(&mut self, head: &Head, text: &str) -> Entry {
        let (id, plaintext) = (self.binding.new_entry_id(self.rng), self.binding.wrap_text(text));
        loop {
            let nonce = random_bytes(self.rng);
            if has_base64_symbols(&nonce) {
                let entry = Entry::seal(&self.notebook_id, &self.key, head, id.clone(), &nonce, &plaintext);
                if has_base64_symbols(&decode(&entry.ciphertext)) {
                    return entry;
                }
            }
        }
    }

    /// The next entry, whose ciphertext shows every misspelling: it is padded, and longer than a line.
    pub fn draft(&mut self) -> Entry {
        let mut text = "This note is long enough for its base64 to fill a line.".to_owned();
        while (self.binding.wrap_text(&text).len() + TAG_BYTES) % 3 != 1 {
            text.push('.');
        }
        self.draft_on(&self.head(), &text)
    }

    /// Gives `entry` a ciphertext under its own nonce, the notebook's key and `aad`.
    pub fn encrypt_again(&self, entry: &mut Entry, aad: &str) {
        let nonce: Nonce = decode(&entry.nonce).try_into().expect("the nonce is the writer's own");
        let plaintext = self.binding.wrap_text("This note is encrypted in another way.");
        entry.ciphertext = to_base64(encrypt(&self.key, &nonce, aad.as_bytes(), &plaintext));
    }

    /// Makes `entry` authentic on its own, whatever its fields now say.
    pub fn authenticate(&self, entry: &mut Entry) {
        self.encrypt_again(entry, &entry.aad(&self.notebook_id));
    }
}

pub fn decode(field: &str) -> Vec<u8> {
    from_base64(field).expect("the field is the writer's own")
}

/// Changes the bytes behind a base64 field.
pub fn edit(field: &mut String, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = decode(field);
    change(&mut bytes);
    *field = to_base64(bytes);
}

/// Misspells a field of [`Writer::draft`].
pub fn misspell(field: &mut String, spelling: Misspelling) {
    *field = spelling.spell(&decode(field)).expect("a draft shows every misspelling");
}

/// Every misspelling that no strict decoder takes. Hex can be the canonical base64 of other bytes.
pub fn malformed_spellings() -> impl Iterator<Item = Misspelling> {
    Misspelling::ALL.into_iter().filter(|spelling| *spelling != Misspelling::Hex)
}
