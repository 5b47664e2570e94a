//! One entry of a notebook: its associated data, its encryption and its hash.

use aes_gcm::Aes256Gcm;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::canonical::canonical_json;
use crate::encoding::{from_base64, sha256_hex, to_base64};

pub const VERSION: u64 = 1;
pub const NONCE_BYTES: usize = 12;
pub const TAG_BYTES: usize = 16;

pub type Key = [u8; 32];
pub type Nonce = [u8; NONCE_BYTES];

/// The end of a chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub sequence: u64,
    pub hash: String,
}

impl Head {
    /// The head of a notebook with no notes.
    pub fn initial() -> Self {
        Self { sequence: 0, hash: "0".repeat(64) }
    }
}

/// The six fields of an append, as they are spelled on the wire. Nothing here is known to be valid.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub version: u64,
    pub id: String,
    pub sequence: u64,
    pub previous_hash: String,
    pub nonce: String,
    pub ciphertext: String,
}

impl Entry {
    /// Encrypts `plaintext` as the entry that follows `head`.
    pub fn seal(
        notebook_id: &str,
        key: &Key,
        head: &Head,
        id: String,
        nonce: &Nonce,
        plaintext: &[u8],
    ) -> Self {
        let mut entry = Self {
            version: VERSION,
            id,
            sequence: head.sequence.saturating_add(1),
            previous_hash: head.hash.clone(),
            nonce: to_base64(nonce),
            ciphertext: String::new(),
        };
        entry.ciphertext = to_base64(encrypt(key, nonce, entry.aad(notebook_id).as_bytes(), plaintext));
        entry
    }

    /// The plaintext, if the entry is authentic and canonically encoded.
    pub fn open(&self, notebook_id: &str, key: &Key) -> Option<Vec<u8>> {
        let nonce = from_base64(&self.nonce)?.try_into().ok()?;
        decrypt(key, &nonce, self.aad(notebook_id).as_bytes(), &from_base64(&self.ciphertext)?)
    }

    /// The associated data, which ties the ciphertext to its notebook and its place.
    pub fn aad(&self, notebook_id: &str) -> String {
        canonical_json(json!({
            "notebook_id": notebook_id,
            "version": self.version,
            "id": self.id,
            "sequence": self.sequence,
            "previous_hash": self.previous_hash,
        }))
    }

    /// The exact text that [`Self::hash`] digests.
    pub fn hash_preimage(&self, notebook_id: &str) -> String {
        let mut fields = json!(self);
        fields["notebook_id"] = notebook_id.into();
        canonical_json(fields)
    }

    pub fn hash(&self, notebook_id: &str) -> String {
        sha256_hex(self.hash_preimage(notebook_id))
    }

    /// The head of a chain that ends with this entry.
    pub fn head(&self, notebook_id: &str) -> Head {
        Head { sequence: self.sequence, hash: self.hash(notebook_id) }
    }

    /// Whether the entry has the sequence and the link to come right after `head`.
    pub fn follows(&self, head: &Head) -> bool {
        head.sequence.checked_add(1) == Some(self.sequence) && self.previous_hash == head.hash
    }
}

/// AES-256-GCM, with the tag after the ciphertext.
pub fn encrypt(key: &Key, nonce: &Nonce, aad: &[u8], plaintext: &[u8]) -> Vec<u8> {
    Aes256Gcm::new(key.into())
        .encrypt(nonce.into(), Payload { msg: plaintext, aad })
        .expect("GCM refuses only messages of many gigabytes")
}

/// The inverse of [`encrypt`], if the tag holds.
pub fn decrypt(key: &Key, nonce: &Nonce, aad: &[u8], ciphertext: &[u8]) -> Option<Vec<u8>> {
    Aes256Gcm::new(key.into()).decrypt(nonce.into(), Payload { msg: ciphertext, aad }).ok()
}
