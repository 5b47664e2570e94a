//! Key pairs, and public keys good and bad.

use schemars::JsonSchema;
use sealcheck_protocol::encoding::{random_bytes, to_base64};
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey, SecretKey, low_order_keys};
use serde::Serialize;

use crate::Outcome::{Accept, Either, Refuse};
use crate::recipe::Random;
use crate::{Hex, Label, Misspelling, Recipe};

/// An X25519 key pair.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Pair {
    /// A raw secret, not a seed. X25519 clamps it.
    pub secret_key: Hex<SecretKey>,
    /// The public key as it is published, in base64.
    pub public_key: String,
}

impl From<&KeyPair> for Pair {
    fn from(pair: &KeyPair) -> Self {
        Self { secret_key: Hex(pair.secret), public_key: to_base64(pair.public) }
    }
}

/// A request to publish a key.
#[derive(Serialize, JsonSchema)]
pub struct PublishedKey {
    /// The request's `key`.
    pub text: String,
    /// The key that other agents then fetch. Absent when it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Hex<PublicKey>>,
}

/// A key to seal to.
#[derive(Serialize, JsonSchema)]
pub struct RecipientKey {
    pub key: Hex<PublicKey>,
}

pub fn key_pairs() -> Vec<Recipe<(), Pair>> {
    let pair = |id, about, make: fn(&mut Random) -> KeyPair| {
        Recipe::new(Accept.label("HC-01", id, about), move |(), rng| Pair::from(&make(rng)))
    };
    vec![
        pair("base64-symbols", "The public key's base64 has `+` and `/`.", KeyPair::generate_with_symbols),
        pair("clamped", "The secret is already clamped.", |rng| with_ends(rng, 0xf8, 0x7f)),
        pair("unclamped", "Every bit of the secret that clamping fixes is wrong.", |rng| {
            with_ends(rng, 0x07, 0x80)
        }),
        pair("zeros-in-secret", "The secret starts and ends with a zero byte.", |rng| with_ends(rng, 0, 0)),
        pair("leading-zero", "The public key starts with a zero byte.", |rng| with_zero_at(rng, 0)),
        pair("trailing-zero", "The public key ends with a zero byte.", |rng| with_zero_at(rng, 31)),
    ]
}

fn with_ends(rng: &mut Random, first: u8, last: u8) -> KeyPair {
    let mut secret: SecretKey = random_bytes(rng);
    (secret[0], secret[31]) = (first, last);
    KeyPair::from_secret(secret)
}

fn with_zero_at(rng: &mut Random, position: usize) -> KeyPair {
    loop {
        let pair = KeyPair::generate(rng);
        if pair.public[position] == 0 {
            return pair;
        }
    }
}

pub fn published_keys() -> Vec<Recipe<(), PublishedKey>> {
    let plain = |id, about, make: fn(&mut Random) -> KeyPair| {
        Recipe::new(Accept.label("HS-01", id, about), move |(), rng| {
            let key = make(rng).public;
            PublishedKey { text: to_base64(key), key: Some(Hex(key)) }
        })
    };
    let malformed =
        |id, about, spell: fn(&PublicKey) -> String| respelled(Refuse.label("HS-20", id, about), spell);
    let mut recipes = vec![
        plain("base64-symbols", "The base64 has `+`, `/` and `=`.", KeyPair::generate_with_symbols),
        plain("leading-zero", "The key starts with a zero byte.", |rng| with_zero_at(rng, 0)),
        plain("trailing-zero", "The key ends with a zero byte.", |rng| with_zero_at(rng, 31)),
        malformed("empty", "The key is empty.", |_| String::new()),
        malformed("short", "The key has 31 bytes, in as many characters as 32 take.", |key| {
            to_base64(&key[1..])
        }),
        malformed("long", "The key has 33 bytes, in as many characters as 32 take.", |key| {
            to_base64([&key[..], &[0]].concat())
        }),
        malformed("hex", "The key is in hex.", |key| hex::encode(key)),
        malformed("encoded-twice", "The key is base64-encoded twice.", |key| to_base64(to_base64(key))),
        malformed("not-base64", "One character is in no base64 alphabet.", |key| {
            format!("!{}", &to_base64(key)[1..])
        }),
    ];
    let lenient =
        [Misspelling::UrlSafe, Misspelling::Unpadded, Misspelling::SpareBits, Misspelling::TrailingNewline];
    recipes.extend(lenient.map(|spelling| {
        let label =
            Either.label("HS-20", spelling.name(), format!("The key is in {}.", spelling.description()));
        respelled(label, move |key| spelling.spell(key).expect("the key has symbols and padding"))
    }));
    recipes
}

fn respelled(label: Label, spell: impl Fn(&PublicKey) -> String + 'static) -> Recipe<(), PublishedKey> {
    let is_stored = label.outcome != Refuse;
    Recipe::new(label, move |(), rng| {
        let key = KeyPair::generate_with_symbols(rng).public;
        PublishedKey { text: spell(&key), key: is_stored.then_some(Hex(key)) }
    })
}

pub fn recipient_keys() -> Vec<Recipe<(), RecipientKey>> {
    let ordinary = Recipe::new(Accept.label("HC-06", "ordinary", "An ordinary public key."), |(), rng| {
        RecipientKey { key: Hex(KeyPair::generate_with_symbols(rng).public) }
    });
    let low_order = low_order_keys().into_iter().map(|(name, key)| {
        let about = format!("The key is the low-order point `{name}`, so anyone could open the box.");
        Recipe::new(Refuse.label("HC-07", name, about), move |(), _| RecipientKey { key: Hex(key) })
    });
    [ordinary].into_iter().chain(low_order).collect()
}
