//! Claims that a reader can recompute without the target.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One piece of evidence. Bytes are in standard padded base64 unless a field says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Evidence {
    /// The SHA-256 of the text `preimage` is `sha256`, in hex.
    Hash { about: String, preimage: String, sha256: String },
    /// Under `key`, the note opens to `plaintext`, or does not open when that is absent.
    Note { about: String, key: String, note: Encryption, plaintext: Option<String> },
    /// Two different encryptions share one nonce.
    RepeatedNonce { first: Encryption, second: Encryption },
    /// `hash_key`, a GHASH key in hex, explains the tags of both originals and of a third note that differs from them.
    Forgery { first: Encryption, second: Encryption, hash_key: String, forged: Encryption },
    /// Under `secret_key`, the sealed box opens to `content`, or does not open when that is absent.
    SealedBox { about: String, secret_key: String, sealed: String, content: Option<String> },
    /// Histories of one notebook that part ways, and the sequence that the client had verified.
    Chains { chains: Vec<Chain>, checkpoint: Option<u64> },
}

/// The public parts of one AES-256-GCM encryption.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Encryption {
    /// The associated data, as text.
    pub aad: String,
    pub nonce: String,
    /// The ciphertext followed by its tag.
    pub ciphertext: String,
}

/// One history of a notebook, oldest entry first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Chain {
    pub label: String,
    pub links: Vec<Link>,
}

/// One entry of a history. Hashes are in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub sequence: u64,
    pub previous_hash: String,
    pub hash: String,
}
