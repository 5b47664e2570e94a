//! One ciphertext that is authentic under two keys, and reads as different text under each.
//!
//! The top three bits of a byte say what it is in UTF-8: printable ASCII, the start of a two-byte character, or its
//! end. A search over nonces finds key streams for which those bits can be chosen to suit both readings. Both tags
//! are linear in the five bits that are left in each byte, so these are solved for to make the tags equal.

use aes_gcm::aes::Aes256;
use aes_gcm::aes::cipher::KeyInit;
use rand::Rng;

use super::{BLOCK_BYTES, encrypt_block, evaluate, hash_key_of, polynomial};
use crate::encoding::{random_bytes, to_base64};
use crate::notebook::entry::{Entry, Head, Key, NONCE_BYTES, Nonce};

/// Long enough to have a few more free bits than a tag has bits.
const TEXT_BYTES: usize = 27;
const FREE_BITS: usize = 5;
/// Some hundred times what the search needs on average.
const MOST_NONCES: usize = 2_000_000;

type Text = [u8; TEXT_BYTES];

/// The entry after `head` that opens under both keys, to two different texts without control characters.
///
/// The texts are not chosen: one that had to start alike under both keys, as JSON does, would cost a factor of 256
/// for each such byte. Equal keys have no such entry.
pub fn seal_under_two_keys(
    notebook_id: &str,
    keys: [&Key; 2],
    head: &Head,
    id: String,
    rng: &mut (impl Rng + ?Sized),
) -> Option<Entry> {
    if keys[0] == keys[1] {
        return None;
    }
    let blank = Entry::seal(notebook_id, keys[0], head, id, &[0; NONCE_BYTES], b"");
    let aad = blank.aad(notebook_id);
    let ciphers = keys.map(|key| Aes256::new(key.into()));
    let hash_keys = keys.map(|key| u128::from_be_bytes(hash_key_of(key)));

    (0..MOST_NONCES).find_map(|_| {
        let nonce: Nonce = random_bytes(rng);
        let outline = outline(&ciphers, &nonce)?;
        let tags = [0, 1].map(|reader| {
            let mask = u128::from_be_bytes(counter_block(&ciphers[reader], &nonce, 1));
            let aad = aad.as_bytes();
            move |body: &Text| evaluate(&polynomial(aad, body, mask), hash_keys[reader])
        });
        let body = solve(outline, |body| tags[0](body) ^ tags[1](body))?;
        let ciphertext = to_base64([&body[..], &tags[0](&body).to_be_bytes()].concat());
        let entry = Entry { nonce: to_base64(nonce), ciphertext, ..blank.clone() };
        keys.iter().all(|key| entry.open(notebook_id, key).is_some_and(is_printable)).then_some(entry)
    })
}

fn is_printable(text: Vec<u8>) -> bool {
    String::from_utf8(text).is_ok_and(|text| !text.contains(char::is_control))
}

/// Block 1 masks the tag, and the key stream starts at block 2.
fn counter_block(cipher: &Aes256, nonce: &Nonce, counter: u8) -> [u8; BLOCK_BYTES] {
    let mut block = [0; BLOCK_BYTES];
    block[..NONCE_BYTES].copy_from_slice(nonce);
    block[BLOCK_BYTES - 1] = counter;
    encrypt_block(cipher, block)
}

/// A ciphertext whose top bits give both readings the shape of UTF-8, if this nonce allows one.
fn outline(ciphers: &[Aes256; 2], nonce: &Nonce) -> Option<Text> {
    // One ciphertext so far for each state, which has a bit for each reading that is inside a character.
    let mut by_state: [Option<Text>; 4] = [Some([0; TEXT_BYTES]), None, None, None];
    let mut pads = [[0; BLOCK_BYTES]; 2];
    for position in 0..TEXT_BYTES {
        let offset = position % BLOCK_BYTES;
        if offset == 0 {
            let counter = 2 + (position / BLOCK_BYTES) as u8;
            pads = ciphers.each_ref().map(|cipher| counter_block(cipher, nonce, counter));
        }
        let mut next = [None; 4];
        for (state, text) in by_state.into_iter().enumerate() {
            let Some(mut text) = text else { continue };
            for top_bits in 0..8 {
                text[position] = top_bits << FREE_BITS;
                let first = is_inside_after(state & 1 != 0, text[position] ^ pads[0][offset]);
                let second = is_inside_after(state & 2 != 0, text[position] ^ pads[1][offset]);
                if let (Some(first), Some(second)) = (first, second) {
                    next[usize::from(first) + 2 * usize::from(second)].get_or_insert(text);
                }
            }
        }
        if next == [None; 4] {
            return None;
        }
        by_state = next;
    }
    by_state[0]
}

/// Whether a reading is inside a character after `byte`, if that byte can come next at all.
fn is_inside_after(inside: bool, byte: u8) -> Option<bool> {
    match (inside, byte) {
        (false, 0x20..=0x7f) | (true, 0x80..=0xbf) => Some(false),
        (false, 0xc0..=0xdf) => Some(true),
        _ => None,
    }
}

/// Flips free bits of `start` until the affine function `gap` is zero, by Gaussian elimination.
fn solve(start: Text, gap: impl Fn(&Text) -> u128) -> Option<Text> {
    // Each pivot is a change in the gap and the flips that cause it. No two changes have the same top bit.
    let mut pivots: Vec<(u128, Text)> = Vec::new();
    let reduce = |pivots: &[(u128, Text)], mut value: u128, mut text: Text| {
        for (change, flips) in pivots {
            if value ^ change < value {
                value ^= change;
                text.iter_mut().zip(flips).for_each(|(byte, flip)| *byte ^= flip);
            }
        }
        (value, text)
    };
    let at_zero = gap(&[0; TEXT_BYTES]);
    for bit in 0..TEXT_BYTES * FREE_BITS {
        let mut flips = [0; TEXT_BYTES];
        flips[bit / FREE_BITS] = 1 << (bit % FREE_BITS);
        pivots.push(reduce(&pivots, gap(&flips) ^ at_zero, flips));
    }
    let (rest, text) = reduce(&pivots, gap(&start), start);
    (rest == 0).then_some(text)
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn both_keys_read_different_text_from_one_entry() {
        for seed in 0..3 {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            let keys: [Key; 2] = [random_bytes(rng), random_bytes(rng)];
            let entry =
                seal_under_two_keys("book", keys.each_ref(), &Head::initial(), "id".into(), rng).unwrap();
            let [first, second] =
                keys.map(|key| String::from_utf8(entry.open("book", &key).unwrap()).unwrap());
            assert!(entry.follows(&Head::initial()));
            assert_ne!(first, second);
        }
    }
}
