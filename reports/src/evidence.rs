//! Claims that a reader can recompute without the target.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No case compares more histories than this, and a file that does is not drawn in full.
pub(crate) const CHAINS_SHOWN: usize = 4;

/// One piece of evidence. Bytes are in standard padded base64 unless a field says otherwise.
///
/// Most kinds are false of every honest run. The rest only help to read a transcript: see `shows_a_fault`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Evidence {
    /// The SHA-256 of the text `preimage` is `sha256`, in hex, and not `used`, which the target took for it.
    Hash {
        about: String,
        preimage: String,
        sha256: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        used: Option<String>,
    },
    /// Under `key`, the note opens to `plaintext` and not to `expected`, or does not open when `plaintext` is absent.
    Note {
        about: String,
        key: String,
        note: Encryption,
        plaintext: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        expected: Option<String>,
    },
    /// One note opens under two keys, to two texts.
    TwoKeys { note: Encryption, first_key: String, second_key: String },
    /// Two different encryptions share one nonce.
    RepeatedNonce { first: Encryption, second: Encryption },
    /// `hash_key`, a GHASH key in hex, explains the tags of both originals and of a third note that differs from them.
    Forgery { first: Encryption, second: Encryption, hash_key: String, forged: Encryption },
    /// Under `secret_key`, the sealed box opens to `content`, or does not open when that is absent.
    SealedBox { about: String, secret_key: String, sealed: String, content: Option<String> },
    /// Two different sealed boxes begin with one ephemeral key.
    RepeatedEphemeralKey { first: String, second: String },
    /// A box for `recipient` opens under a key that is not the recipient's.
    WrongKey { recipient: Agent, sent: Opened },
    /// What `sender` sealed to `recipient` is also in `answer`, which opens under the key of neither.
    Disclosure { sender: Agent, recipient: Agent, sent: Opened, answer: Opened },
    /// The challenge of `victim` to `verified` came back in `reply`, by way of `answer`, which `owner` sealed to a
    /// third key. The owner has the key of `verified`, under the same id or another.
    Relay { victim: Agent, verified: Agent, owner: Agent, challenge: Opened, answer: Opened, reply: Opened },
    /// Histories of one notebook, where the second does not continue the first, and the sequence that the client
    /// had verified.
    Chains { chains: Vec<Chain>, checkpoint: Option<u64> },
}

impl Evidence {
    /// Whether the claim is false of every honest run. That a box opens, for one, is true of honest boxes too.
    pub fn shows_a_fault(&self) -> bool {
        !matches!(
            self,
            Self::Hash { used: None, .. }
                | Self::Note { plaintext: Some(_), expected: None, .. }
                | Self::SealedBox { content: Some(_), .. }
        )
    }

    /// Whether it gives a key that opens a note or a box.
    pub(crate) fn holds_a_secret(&self) -> bool {
        matches!(
            self,
            Self::Note { .. } | Self::SealedBox { .. } | Self::Disclosure { .. } | Self::Relay { .. }
        )
    }

    /// What this evidence claims and, where that is not plain, how an honest run differs.
    pub fn claim(&self) -> String {
        match self {
            Self::Hash { about, used: Some(_), .. } => {
                format!("{about}: the text has this SHA-256, and the target used another.")
            }
            Self::Hash { about, .. } => format!("{about}: the text has this SHA-256."),
            Self::Note { about, plaintext: None, .. } => {
                format!("{about}: the note does not open under the notebook's key.")
            }
            Self::Note { about, expected: Some(_), .. } => {
                format!("{about}: the note opens to another plaintext than it was to hold.")
            }
            Self::Note { about, .. } => format!("{about}: the note opens to this plaintext."),
            Self::TwoKeys { .. } => {
                "One note opens under two keys, to two texts. An honest note opens under one key only.".into()
            }
            Self::RepeatedNonce { .. } => {
                "Two different encryptions share one nonce. Random nonces of 12 bytes do not meet by chance."
                    .into()
            }
            Self::Forgery { .. } => {
                "One GHASH key, the secret behind AES-GCM's tags, explains the tags of two \
                 notes with one nonce, and of a forged third."
                    .into()
            }
            Self::SealedBox { about, content: Some(_), .. } => {
                format!("{about}: the box opens to this content.")
            }
            Self::SealedBox { about, .. } => format!("{about}: the box does not open under this key."),
            Self::RepeatedEphemeralKey { .. } => {
                "Two different boxes begin with the same 32 bytes, a key that must be new for each box."
                    .into()
            }
            Self::WrongKey { .. } => {
                "A box for the recipient opens under a key that is not the recipient's.".into()
            }
            Self::Disclosure { .. } => {
                "What the sender sealed to the recipient is also in an answer that opens \
                 under a third key. In an honest handshake the answer opens under the sender's."
                    .into()
            }
            Self::Relay { verified, owner, .. } => format!(
                "{}he same bytes are in three boxes: the challenge, sealed to the owner's key; the answer, sealed \
                 to a third key, the attacker's; and the reply, sealed to the victim's. In an honest handshake \
                 they are only ever sealed to the keys of its two parties.",
                if verified.id == owner.id { "T" } else { "Two ids have one public key, and t" }
            ),
            Self::Chains { .. } => {
                "Each history is linked from entry to entry, and the second does not continue \
                 the first. An honest history only grows."
                    .into()
            }
        }
    }

    /// The values that travelled between the actors, each with the name that a story gives it.
    pub(crate) fn landmarks(&self) -> Vec<(String, &str)> {
        let named: Vec<(&str, &String)> = match self {
            _ if !self.shows_a_fault() => Vec::new(),
            Self::Hash { sha256, used, .. } => [("right hash", sha256)]
                .into_iter()
                .chain(used.iter().map(|used| ("hash used", used)))
                .collect(),
            Self::Note { note, .. } | Self::TwoKeys { note, .. } => {
                vec![("note ciphertext", &note.ciphertext)]
            }
            Self::RepeatedNonce { first, second } => vec![
                ("nonce", &first.nonce),
                ("first ciphertext", &first.ciphertext),
                ("second ciphertext", &second.ciphertext),
            ],
            Self::Forgery { forged, .. } => vec![("forged ciphertext", &forged.ciphertext)],
            Self::SealedBox { sealed, .. } => vec![("box", sealed)],
            Self::RepeatedEphemeralKey { first, second } => {
                vec![("first box", first), ("second box", second)]
            }
            Self::WrongKey { recipient, sent } => {
                vec![("recipient's id", &recipient.id), ("box", &sent.sealed)]
            }
            Self::Disclosure { sender, sent, answer, .. } => {
                vec![("sender's id", &sender.id), ("box", &sent.sealed), ("answer", &answer.sealed)]
            }
            Self::Relay { verified, owner, challenge, answer, reply, .. } => vec![
                ("owner's id", &owner.id),
                ("owner's key", &owner.key),
                ("impostor's id", &verified.id),
                ("challenge", &challenge.sealed),
                ("answer", &answer.sealed),
                ("reply", &reply.sealed),
            ],
            Self::Chains { chains, .. } => {
                let heads = chains.iter().filter_map(|chain| Some((&chain.label, chain.links.last()?)));
                return heads.map(|(label, head)| (format!("head of {label}"), head.hash.as_str())).collect();
            }
        };
        named.into_iter().map(|(name, value)| (name.to_owned(), value.as_str())).collect()
    }

    /// The values that the claim is about, each with its name.
    pub(crate) fn values(&self) -> Vec<(String, String)> {
        let one = |name: &str, value: &String| vec![(name.to_owned(), value.clone())];
        let optional =
            |name, value: &Option<String>| value.iter().flat_map(|value| one(name, value)).collect();
        let values = match self {
            Self::Hash { preimage, sha256, used, .. } => {
                vec![one("text", preimage), one("sha256", sha256), optional("hash used", used)]
            }
            Self::Note { key, note, plaintext, expected, .. } => vec![
                one("key", key),
                note.values("note"),
                optional("plaintext", plaintext),
                optional("expected plaintext", expected),
            ],
            Self::TwoKeys { note, first_key, second_key } => {
                vec![note.values("note"), one("first key", first_key), one("second key", second_key)]
            }
            Self::RepeatedNonce { first, second } => vec![first.values("first"), second.values("second")],
            Self::Forgery { first, second, hash_key, forged } => vec![
                first.values("first"),
                second.values("second"),
                forged.values("forged"),
                one("GHASH key", hash_key),
            ],
            Self::SealedBox { secret_key, sealed, content, .. } => {
                vec![one("secret key", secret_key), one("box", sealed), optional("content", content)]
            }
            Self::RepeatedEphemeralKey { first, second } => {
                vec![one("first box", first), one("second box", second)]
            }
            Self::WrongKey { recipient, sent } => vec![recipient.values("recipient"), sent.values("box")],
            Self::Disclosure { sender, recipient, sent, answer } => vec![
                sender.values("sender"),
                recipient.values("recipient"),
                sent.values("box"),
                answer.values("answer"),
            ],
            Self::Relay { victim, verified, owner, challenge, answer, reply } => vec![
                victim.values("victim"),
                owner.values("owner"),
                if verified == owner { Vec::new() } else { verified.values("impostor") },
                challenge.values("challenge"),
                answer.values("answer"),
                reply.values("reply"),
            ],
            Self::Chains { chains, checkpoint } => {
                let sequences = telling_sequences(chains, *checkpoint);
                vec![
                    chains.iter().map(|chain| (chain.label.clone(), chain.outline(&sequences))).collect(),
                    optional("checkpoint", &checkpoint.map(|sequence| format!("entry {sequence}"))),
                ]
            }
        };
        values.concat()
    }
}

/// An agent of the handshake, and its public key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    pub id: String,
    pub key: String,
}

impl Agent {
    fn values(&self, name: &str) -> Vec<(String, String)> {
        vec![(format!("{name}'s id"), self.id.clone()), (format!("{name}'s key"), self.key.clone())]
    }
}

/// A sealed box, and a secret key that opens it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Opened {
    pub sealed: String,
    pub secret_key: String,
}

impl Opened {
    fn values(&self, name: &str) -> Vec<(String, String)> {
        vec![
            (name.to_owned(), self.sealed.clone()),
            (format!("secret that opens {name}"), self.secret_key.clone()),
        ]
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

impl Encryption {
    fn values(&self, which: &str) -> Vec<(String, String)> {
        let parts = [("aad", &self.aad), ("nonce", &self.nonce), ("ciphertext", &self.ciphertext)];
        parts.into_iter().map(|(name, value)| (format!("{which} {name}"), value.clone())).collect()
    }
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
    for chain in chains.iter().take(CHAINS_SHOWN) {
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
