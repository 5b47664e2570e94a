//! The usual slips in writing the canonical JSON of an entry.

use std::collections::HashSet;

use sealcheck_protocol::notebook::canonical::canonical_json;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;

/// A JSON object on its way to being text.
#[derive(Clone)]
pub struct Draft {
    /// Names and JSON values, in the order in which the protocol lists them.
    fields: Vec<(&'static str, String)>,
    sorted: bool,
    /// What opens the object, follows a name, separates two fields and closes the object.
    punctuation: [&'static str; 4],
}

pub struct Slip {
    /// Completes the sentence "The JSON ...".
    words: &'static str,
    apply: fn(&mut Draft),
}

const fn slip(words: &'static str, apply: fn(&mut Draft)) -> Slip {
    Slip { words, apply }
}

pub static SLIPS: [Slip; 19] = [
    slip("lacks `notebook_id`", |draft| draft.remove(&["notebook_id"])),
    slip("lacks `version`", |draft| draft.remove(&["version"])),
    slip("lacks `id`", |draft| draft.remove(&["id"])),
    slip("lacks `sequence`", |draft| draft.remove(&["sequence"])),
    slip("lacks `previous_hash`", |draft| draft.remove(&["previous_hash"])),
    slip("lacks `nonce`", |draft| draft.remove(&["nonce"])),
    slip("lacks `nonce` and `ciphertext`", |draft| draft.remove(&["nonce", "ciphertext"])),
    slip("has unsorted keys, with `notebook_id` first", |draft| draft.sorted = false),
    slip("has unsorted keys, with `notebook_id` last", |draft| {
        draft.sorted = false;
        draft.fields.sort_by_key(|(name, _)| *name == "notebook_id");
    }),
    slip("has a space after each `,` and `:`", |draft| {
        draft.punctuation[1..3].copy_from_slice(&[": ", ", "])
    }),
    slip("is indented", |draft| draft.punctuation = ["{\n  ", ": ", ",\n  ", "\n}"]),
    slip("ends in a newline", |draft| draft.punctuation[3] = "}\n"),
    slip("has its numbers as strings", |draft| draft.edit(NUMBERS, |number| format!("\"{number}\""))),
    slip("has its numbers as `1.0`", |draft| draft.edit(NUMBERS, |number| format!("{number}.0"))),
    slip("has URL-safe base64", |draft| draft.edit(BASE64, |text| text.replace('+', "-").replace('/', "_"))),
    slip("has base64 without padding", |draft| draft.edit(BASE64, |text| text.replace('=', ""))),
    slip(r"escapes `/` as `\/`", |draft| draft.edit(BASE64, |text| text.replace('/', r"\/"))),
    slip(r"escapes `=` as `\u003d`", |draft| draft.edit(BASE64, |text| text.replace('=', r"\u003d"))),
    slip(r"escapes `+` as `\u002B`", |draft| draft.edit(BASE64, |text| text.replace('+', r"\u002B"))),
];

const NUMBERS: [&str; 2] = ["version", "sequence"];
const BASE64: [&str; 2] = ["nonce", "ciphertext"];

impl Draft {
    pub fn of_hash(entry: &Entry, notebook_id: &str) -> Self {
        let text = |text: &str| canonical_json(text.into());
        let fields = vec![
            ("notebook_id", text(notebook_id)),
            ("version", entry.version.to_string()),
            ("id", text(&entry.id)),
            ("sequence", entry.sequence.to_string()),
            ("previous_hash", text(&entry.previous_hash)),
            ("nonce", text(&entry.nonce)),
            ("ciphertext", text(&entry.ciphertext)),
        ];
        Self { fields, sorted: true, punctuation: ["{", ":", ",", "}"] }
    }

    pub fn of_aad(entry: &Entry, notebook_id: &str) -> Self {
        let mut draft = Self::of_hash(entry, notebook_id);
        draft.remove(&BASE64);
        draft
    }

    /// The text that these slips lead to.
    pub fn with(&self, slips: &[&Slip]) -> String {
        let mut draft = self.clone();
        slips.iter().for_each(|slip| (slip.apply)(&mut draft));
        if draft.sorted {
            draft.fields.sort();
        }
        let [open, colon, comma, close] = draft.punctuation;
        let fields: Vec<_> =
            draft.fields.iter().map(|(name, value)| format!("\"{name}\"{colon}{value}")).collect();
        format!("{open}{}{close}", fields.join(comma))
    }

    /// The fewest slips, three at most, that lead to a text that `is_theirs`: in words, and that text.
    pub fn find_slips(&self, is_theirs: impl Fn(&str) -> bool) -> Option<(String, String)> {
        let right = self.with(&[]);
        if right.len() > 2 * CIPHERTEXT_BYTES {
            return None;
        }
        let slips: Vec<_> = SLIPS.iter().filter(|slip| self.with(&[slip]) != right).collect();
        let mut tried = HashSet::from([right]);
        (1..=3).flat_map(|count| combinations(&slips, count)).find_map(|chosen| {
            let text = self.with(&chosen);
            let words = || chosen.iter().map(|slip| slip.words).collect::<Vec<_>>().join(", and ");
            (tried.insert(text.clone()) && is_theirs(&text)).then(|| (words(), text))
        })
    }

    fn remove(&mut self, names: &[&str]) {
        self.fields.retain(|(name, _)| !names.contains(name));
    }

    fn edit(&mut self, names: [&str; 2], edit: fn(&str) -> String) {
        for (_, value) in self.fields.iter_mut().filter(|(name, _)| names.contains(name)) {
            *value = edit(value);
        }
    }
}

fn combinations<T: Copy>(items: &[T], count: usize) -> Vec<Vec<T>> {
    let Some(others) = count.checked_sub(1) else { return vec![Vec::new()] };
    let starting_at = |first: usize| {
        combinations(&items[first + 1..], others)
            .into_iter()
            .map(move |rest| [&[items[first]], &rest[..]].concat())
    };
    (0..items.len()).flat_map(starting_at).collect()
}
