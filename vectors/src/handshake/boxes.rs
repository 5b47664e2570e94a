//! Sealed boxes, sound and damaged.

use schemars::JsonSchema;
use sealcheck_protocol::encoding::{random_bytes, to_base64};
use sealcheck_protocol::handshake::sealed::{
    BoxKey, KEY_BYTES, KeyPair, MAC_BYTES, OVERHEAD, PublicKey, SecretKey, has_base64_symbols,
    low_order_keys, seal_from_low_order, seal_with, seal_with_top_bit,
};
use serde::Serialize;

use super::Pair;
use crate::Outcome::{Accept, Either, Refuse};
use crate::recipe::Random;
use crate::{Hex, Label, Misspelling, Recipe};

/// An envelope for one recipient.
#[derive(Serialize, JsonSchema)]
pub struct SealedBox {
    pub recipient: Pair,
    /// Present when sealing `content` under this ephemeral key gives exactly `envelope`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ephemeral_secret_key: Option<Hex<SecretKey>>,
    /// The text on the wire.
    pub envelope: String,
    /// What the box holds. If it is refused, what it held before it was spoiled.
    pub content: Hex,
}

/// What to use in place of a vector's own values. By default, nothing.
#[derive(Default)]
pub struct Delivery {
    /// The key of a client that cannot import the vector's. It must not have low order.
    pub recipient: Option<PublicKey>,
    /// The challenge that the box is to answer.
    pub content: Option<Vec<u8>>,
}

/// The ingredients of one box.
struct Parts<'a> {
    ephemeral: KeyPair,
    recipient: PublicKey,
    content: Vec<u8>,
    rng: &'a mut Random,
}

impl Parts<'_> {
    fn sealed(&self) -> Vec<u8> {
        seal_with(&self.ephemeral, &self.recipient, &self.content).expect(SOUND_RECIPIENT)
    }

    /// A random nonce, and the `crypto_box` from the ephemeral key under it.
    fn under_random_nonce(&mut self) -> (Vec<u8>, Vec<u8>) {
        let (key, nonce) = (BoxKey::agree(&self.ephemeral.secret, &self.recipient), random_bytes(self.rng));
        (nonce.to_vec(), key.expect(SOUND_RECIPIENT).encrypt(&nonce, &self.content))
    }
}

const SOUND_RECIPIENT: &str = "the recipient's key does not have low order";

type BoxRecipe = Recipe<Delivery, SealedBox>;

pub fn boxes() -> Vec<BoxRecipe> {
    [sound(), unusual(), damaged(), from_low_order()].into_iter().flatten().collect()
}

fn sound() -> Vec<BoxRecipe> {
    let holding = |id, about, content: fn([u8; 32]) -> Vec<u8>| {
        recipe(Accept.label("HC-06", id, about), content, |parts| to_base64(parts.sealed()))
    };
    vec![
        holding("challenge", "The box holds 32 random bytes.", Vec::from),
        holding("leading-zeros", "The content starts with zero bytes.", |random| {
            [&[0; 4], &random[4..]].concat()
        }),
        holding("trailing-zeros", "The content ends with zero bytes.", |random| {
            [&random[4..], &[0; 4]].concat()
        }),
        holding("white-space", "The content has white space at both ends.", |random| {
            [b" \t", &random[4..], b"\r\n"].concat()
        }),
        holding("hex-digits", "The 32 bytes happen to be hex digits.", |random| {
            hex::encode(&random[..16]).into()
        }),
        holding("base64-digits", "The 32 bytes happen to be base64.", |random| {
            to_base64(&random[..24]).into()
        }),
        holding("empty", "The box holds nothing.", |_| Vec::new()),
        holding("several-blocks", "The content spans several Salsa20 blocks.", |random| random.repeat(5)),
    ]
}

fn unusual() -> Vec<BoxRecipe> {
    let about = "The ephemeral key has its top bit set, and the nonce covers that bit.";
    let top_bit = spoiled(Accept.label("HC-26", "top-bit", about), |parts| {
        seal_with_top_bit(&parts.ephemeral, &parts.recipient, &parts.content).expect(SOUND_RECIPIENT)
    });
    let spellings = [Misspelling::UrlSafeUnpadded, Misspelling::TrailingNewline, Misspelling::Wrapped];
    let misspelled = spellings.map(|spelling| {
        let about = format!("The envelope is in {}.", spelling.description());
        recipe(Either.label("HC-06", spelling.name(), about), Vec::from, move |parts| {
            spelling.spell(&parts.sealed()).expect("the box has symbols and is longer than a line")
        })
    });
    [top_bit].into_iter().chain(misspelled).collect()
}

fn damaged() -> Vec<BoxRecipe> {
    let built =
        |id, about, build: fn(&mut Parts) -> Vec<u8>| spoiled(Refuse.label("HC-09", id, about), build);
    let edited = |id, about, edit: fn(&mut Vec<u8>)| {
        spoiled(Refuse.label("HC-09", id, about), move |parts| {
            let mut sealed = parts.sealed();
            edit(&mut sealed);
            sealed
        })
    };
    vec![
        edited("changed-ephemeral-key", "One bit of the ephemeral key is flipped.", |sealed| sealed[0] ^= 1),
        edited("changed-authenticator", "One bit of the authenticator is flipped.", |sealed| {
            sealed[KEY_BYTES + MAC_BYTES - 1] ^= 1;
        }),
        edited("changed-ciphertext", "One bit of the ciphertext is flipped.", |sealed| sealed[OVERHEAD] ^= 1),
        edited("cut", "The last byte is missing.", |sealed| sealed.truncate(sealed.len() - 1)),
        edited("extended", "A zero byte follows the box.", |sealed| sealed.push(0)),
        edited("stump", "The box is too short to hold an authenticator.", |sealed| {
            sealed.truncate(OVERHEAD - 1)
        }),
        built("unsealed", "The content is not sealed at all.", |parts| parts.content.clone()),
        built("other-recipient", "The box is sealed to another key.", |parts| {
            parts.recipient = KeyPair::generate(parts.rng).public;
            parts.sealed()
        }),
        built("random-nonce", "A random nonce follows the ephemeral key.", |parts| {
            let (nonce, boxed) = parts.under_random_nonce();
            [parts.ephemeral.public.to_vec(), nonce, boxed].concat()
        }),
    ]
}

fn from_low_order() -> Vec<BoxRecipe> {
    let from = |(name, key): (String, PublicKey)| {
        let about =
            format!("The ephemeral key is the low-order point `{name}`, and the shared secret is zero.");
        spoiled(Refuse.label("HC-07", format!("from-{name}"), about), move |parts| {
            seal_from_low_order(&key, &parts.recipient, &parts.content)
        })
    };
    low_order_keys().into_iter().map(from).collect()
}

/// A challenge, in the bytes that `build` makes.
fn spoiled(label: Label, build: impl Fn(&mut Parts) -> Vec<u8> + 'static) -> BoxRecipe {
    recipe(label, Vec::from, move |parts| to_base64(build(parts)))
}

fn recipe(
    label: Label,
    content: fn([u8; 32]) -> Vec<u8>,
    envelope: impl Fn(&mut Parts) -> String + 'static,
) -> BoxRecipe {
    Recipe::new(label, move |delivery: &Delivery, rng| {
        let (recipient, own_content) = (KeyPair::generate_with_symbols(rng), content(random_bytes(rng)));
        let mut parts = Parts {
            ephemeral: KeyPair::generate(rng),
            recipient: delivery.recipient.unwrap_or(recipient.public),
            content: delivery.content.clone().unwrap_or(own_content),
            rng,
        };
        while !has_base64_symbols(&parts.sealed()) {
            parts.ephemeral = KeyPair::generate(parts.rng);
        }
        let (exact, envelope) = (to_base64(parts.sealed()), envelope(&mut parts));
        SealedBox {
            recipient: Pair::from(&recipient),
            ephemeral_secret_key: (envelope == exact).then_some(Hex(parts.ephemeral.secret)),
            envelope,
            content: Hex(parts.content),
        }
    })
}
