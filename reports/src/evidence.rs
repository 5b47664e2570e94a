//! Claims that a reader can recompute without the target.

use std::collections::BTreeSet;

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

impl Evidence {
    /// What this evidence claims, in one sentence.
    pub fn claim(&self) -> String {
        match self {
            Self::Hash { about, .. } => format!("{about}: the text has this SHA-256."),
            Self::Note { about, plaintext: Some(_), .. } => {
                format!("{about}: the note opens to this plaintext.")
            }
            Self::Note { about, .. } => format!("{about}: the note does not open under this key."),
            Self::RepeatedNonce { .. } => "Two different encryptions share one nonce.".to_owned(),
            Self::Forgery { .. } => {
                "One GHASH key explains the tags of two notes with one nonce, and of a forged third."
                    .to_owned()
            }
            Self::SealedBox { about, content: Some(_), .. } => {
                format!("{about}: the box opens to this content.")
            }
            Self::SealedBox { about, .. } => format!("{about}: the box does not open under this key."),
            Self::Chains { .. } => "Each history is linked from entry to entry, and they differ.".to_owned(),
        }
    }

    /// The values that the claim is about, each with its name.
    pub(crate) fn values(&self) -> Vec<(String, String)> {
        let named = |name: &str, value: &String| (name.to_owned(), value.clone());
        let parts = |which: &str, note: &Encryption| {
            [("aad", &note.aad), ("nonce", &note.nonce), ("ciphertext", &note.ciphertext)]
                .map(|(name, value)| named(&format!("{which} {name}"), value))
        };
        let mut values = Vec::new();
        match self {
            Self::Hash { preimage, sha256, .. } => {
                values.extend([named("text", preimage), named("sha256", sha256)])
            }
            Self::Note { key, note, plaintext, .. } => {
                values.push(named("key", key));
                values.extend(parts("note", note));
                values.extend(plaintext.iter().map(|plaintext| named("plaintext", plaintext)));
            }
            Self::RepeatedNonce { first, second } => {
                values.extend([parts("first", first), parts("second", second)].concat());
            }
            Self::Forgery { first, second, hash_key, forged } => {
                values.extend(
                    [parts("first", first), parts("second", second), parts("forged", forged)].concat(),
                );
                values.push(named("GHASH key", hash_key));
            }
            Self::SealedBox { secret_key, sealed, content, .. } => {
                values.extend([named("secret key", secret_key), named("box", sealed)]);
                values.extend(content.iter().map(|content| named("content", content)));
            }
            Self::Chains { chains, checkpoint } => {
                let sequences = telling_sequences(chains, *checkpoint);
                values.extend(chains.iter().map(|chain| (chain.label.clone(), chain.outline(&sequences))));
                values.extend(
                    checkpoint.map(|sequence| ("checkpoint".to_owned(), format!("entry {sequence}"))),
                );
            }
        }
        values
    }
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

impl Chain {
    pub(crate) fn at(&self, sequence: u64) -> Option<&Link> {
        self.links.iter().find(|link| link.sequence == sequence)
    }

    /// `1:9f2c01 > 2:77ab3e > … > 40:c01d5e`.
    fn outline(&self, sequences: &[u64]) -> String {
        let word = |link: &Link| match sequences.contains(&link.sequence) {
            true => format!("{}:{}", link.sequence, link.short_hash()),
            false => "…".to_owned(),
        };
        let mut words: Vec<_> = self.links.iter().map(word).collect();
        words.dedup();
        if words.is_empty() { "(empty)".to_owned() } else { words.join(" > ") }
    }
}

/// The sequences worth showing: the ends of each chain, the checkpoint, and the place where the chains part.
pub(crate) fn telling_sequences(chains: &[Chain], checkpoint: Option<u64>) -> Vec<u64> {
    let mut sequences = BTreeSet::from_iter(checkpoint.filter(|&sequence| sequence > 0));
    let Some(first) = chains.first() else { return Vec::new() };
    for chain in chains {
        let shared = first.links.iter().zip(&chain.links).take_while(|(a, b)| a == b).count();
        for links in [&first.links, &chain.links] {
            let parting = links.iter().skip(shared.saturating_sub(1)).take(3);
            sequences.extend(parting.chain(links.first()).chain(links.last()).map(|link| link.sequence));
        }
    }
    sequences.into_iter().collect()
}

/// One entry of a history. Hashes are in hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub sequence: u64,
    pub previous_hash: String,
    pub hash: String,
}

impl Link {
    pub(crate) fn short_hash(&self) -> String {
        self.hash.chars().take(6).collect()
    }
}
