//! Names the usual mistake that reproduces a target's hash or ciphertext.
//!
//! A diagnosis explains a failure and never decides one. It searches, so it belongs on the failure path only.

mod encryption;
mod json;

use std::fmt;

use sealcheck_protocol::encoding::{sha256, sha256_hex, to_base64};
use sealcheck_protocol::notebook::entry::Entry;

pub use self::encryption::encryption;
use self::json::{Draft, SLIPS};

/// Longer bytes are shown by their start and their end.
const SHOWN_CHARACTERS: usize = 600;

/// What went wrong, beside the exact bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The mistake that reproduces the target's bytes, if a usual one does.
    pub mistake: Option<String>,
    /// What `ours` and `theirs` are.
    subject: &'static str,
    ours: String,
    theirs: Option<String>,
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.mistake {
            Some(mistake) => write!(f, "Cause: {mistake}.")?,
            None => write!(f, "None of the usual mistakes reproduces it.")?,
        }
        write!(f, "\nThe right {}: {}", self.subject, shortened(&self.ours))?;
        match &self.theirs {
            Some(theirs) => write!(f, "\nThe target's {}: {}", self.subject, shortened(theirs)),
            None => Ok(()),
        }
    }
}

fn shortened(text: &str) -> String {
    let characters: Vec<char> = text.replace('\n', "\\n").chars().collect();
    let Some(left_out @ 1..) = characters.len().checked_sub(SHOWN_CHARACTERS) else {
        return String::from_iter(characters);
    };
    let (start, rest) = characters.split_at(SHOWN_CHARACTERS / 2);
    format!("{}[{left_out} characters]{}", String::from_iter(start), String::from_iter(&rest[left_out..]))
}

/// Why a target has `their_hash` for `entry`.
pub fn hash(entry: &Entry, notebook_id: &str, their_hash: &str) -> Diagnosis {
    let ours = entry.hash_preimage(notebook_id);
    let digest = sha256(&ours);
    let respelled = [
        ("the digest is right, but not in lowercase hex", hex::encode_upper(digest)),
        ("the digest is right, but in base64 and not hex", to_base64(digest)),
    ];
    let (mistake, theirs) = match respelled.into_iter().find(|(_, spelling)| spelling == their_hash) {
        Some((mistake, _)) => (Some(mistake.to_owned()), None),
        None => Draft::of_hash(entry, notebook_id)
            .find_slips(|text| sha256_hex(text) == their_hash)
            .map(|(slips, text)| (format!("the hashed JSON {slips}"), text))
            .unzip(),
    };
    Diagnosis { mistake, subject: "text to hash", ours, theirs }
}

/// One wrong way to hash an entry. A client that has it refuses a true history, and accepts one hashed its own way.
#[derive(Clone, Copy)]
pub struct HashMistake(&'static json::Slip);

impl HashMistake {
    pub fn all() -> impl Iterator<Item = Self> {
        SLIPS.iter().map(Self)
    }

    pub fn hash(self, entry: &Entry, notebook_id: &str) -> String {
        sha256_hex(Draft::of_hash(entry, notebook_id).with(&[self.0]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RIGHT: &str = concat!(
        r#"{"ciphertext":"+/8=","id":"e","nonce":"AA==","notebook_id":"n","#,
        r#""previous_hash":"p","sequence":2,"version":1}"#,
    );

    fn entry() -> Entry {
        let [id, previous_hash, nonce, ciphertext] = ["e", "p", "AA==", "+/8="].map(String::from);
        Entry { version: 1, id, sequence: 2, previous_hash, nonce, ciphertext }
    }

    fn assert_named(hashed: &str, words: &str) {
        let diagnosis = hash(&entry(), "n", &sha256_hex(hashed));
        assert_eq!(diagnosis.mistake, Some(format!("the hashed JSON {words}")));
        assert_eq!((diagnosis.ours.as_str(), diagnosis.theirs.as_deref()), (RIGHT, Some(hashed)));
    }

    #[test]
    fn names_each_slip_in_the_hashed_text() {
        let unsorted = concat!(
            r#"{"version":1,"id":"e","sequence":2,"previous_hash":"p","#,
            r#""nonce":"AA==","ciphertext":"+/8=","notebook_id":"n"}"#,
        );
        assert_named(unsorted, "has unsorted keys, with `notebook_id` last");
        assert_named(&RIGHT.replace(',', ", ").replace(':', ": "), "has a space after each `,` and `:`");
        assert_named(&format!("{RIGHT}\n"), "ends in a newline");
        assert_named(&RIGHT.replace('/', r"\/"), r"escapes `/` as `\/`");
        assert_named(&RIGHT.replace('=', r"\u003d"), r"escapes `=` as `\u003d`");
        assert_named(&RIGHT.replace('+', r"\u002B"), r"escapes `+` as `\u002B`");
        assert_named(&RIGHT.replace(r#""notebook_id":"n","#, ""), "lacks `notebook_id`");
        assert_named(&RIGHT.replace(r#","version":1"#, ""), "lacks `version`");
        assert_named(&RIGHT.replace(":2", r#":"2""#).replace(":1", r#":"1""#), "has its numbers as strings");
        assert_named(&RIGHT.replace(":2", ":2.0").replace(":1", ":1.0"), "has its numbers as `1.0`");
        assert_named(&RIGHT.replace("+/", "-_"), "has URL-safe base64");
    }

    #[test]
    fn names_slips_that_come_together() {
        let hashed = RIGHT.replace(r#""notebook_id":"n","#, "").replace("+/", "-_").replace('=', "");
        assert_named(&hashed, "lacks `notebook_id`, and has URL-safe base64, and has base64 without padding");
    }

    #[test]
    fn names_a_respelled_digest() {
        let diagnosis = hash(&entry(), "n", &sha256_hex(RIGHT).to_uppercase());
        assert_eq!(diagnosis.mistake.unwrap(), "the digest is right, but not in lowercase hex");
    }

    #[test]
    fn every_listed_mistake_gives_a_wrong_hash_that_is_diagnosed() {
        for mistake in HashMistake::all() {
            let wrong = mistake.hash(&entry(), "n");
            assert_ne!(wrong, sha256_hex(RIGHT));
            assert!(hash(&entry(), "n", &wrong).mistake.is_some());
        }
    }

    #[test]
    fn an_unknown_mistake_still_shows_the_right_bytes() {
        assert_eq!(
            hash(&entry(), "n", "nonsense").to_string(),
            format!("None of the usual mistakes reproduces it.\nThe right text to hash: {RIGHT}")
        );
    }

    #[test]
    fn long_bytes_keep_both_ends() {
        let shown = shortened(&format!("<{}>", "é".repeat(700)));
        assert_eq!(shown, format!("<{0}[102 characters]{0}>", "é".repeat(299)));
    }
}
