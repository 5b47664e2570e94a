//! Entries to send to a server.

use rand::{Rng, RngExt};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::entry::{Entry, Head, NONCE_BYTES, VERSION};

use super::notebook::Notebook;

/// Bytes that base64 spells as `+/+/`, the two characters that implementations get wrong.
const SYMBOLS: [u8; 3] = [0xfb, 0xff, 0xbf];

impl Notebook {
    /// A new entry that follows the head.
    pub fn next_entry(&self) -> Entry {
        self.entry_after(&self.head())
    }

    /// A new entry that follows `head`, with a ciphertext of any of the three paddings.
    pub fn entry_after(&self, head: &Head) -> Entry {
        let length = self.stage.cx.choices().random_range(24..48);
        Entry {
            version: VERSION,
            id: self.stage.binding().new_entry_id(&mut self.stage.cx.secrets()),
            sequence: head.sequence.saturating_add(1),
            previous_hash: head.hash.clone(),
            nonce: self.random_base64(NONCE_BYTES),
            ciphertext: self.random_base64(length),
        }
    }

    /// The next entry, with a ciphertext of exactly this many bytes.
    pub fn entry_of(&self, bytes: usize) -> Entry {
        Entry { ciphertext: self.random_base64(bytes), ..self.next_entry() }
    }

    /// The next entry, with a hash whose first byte is zero, which hex written as a number loses.
    pub fn entry_with_leading_zeros(&self) -> Entry {
        let mut entry = self.next_entry();
        while !entry.hash(self.id()).starts_with("00") {
            entry.ciphertext = self.random_base64(24);
        }
        entry
    }

    /// The next entry, spelled in letters and digits alone, so that no mistake about base64 can stop it.
    pub fn plain_entry(&self) -> Entry {
        let plain = |bytes: &[u8]| to_base64(Vec::from_iter(bytes.iter().map(|byte| byte & 0x55)));
        let cx = &self.stage.cx;
        Entry {
            nonce: plain(&cx.bytes::<NONCE_BYTES>()),
            ciphertext: plain(&cx.bytes::<30>()),
            ..self.next_entry()
        }
    }

    /// Random bytes whose base64 holds both `+` and `/`.
    pub fn random_base64(&self, length: usize) -> String {
        let mut bytes = vec![0; length];
        self.stage.cx.secrets().fill_bytes(&mut bytes);
        bytes.iter_mut().zip(SYMBOLS).for_each(|(byte, symbol)| *byte = symbol);
        to_base64(bytes)
    }
}
