//! What a field's name says about its meaning. A field that has a hole's usual name is that hole's, whatever it holds.

use crate::json;

/// The words that go with one hole.
struct Clue {
    hole: &'static str,
    /// The usual name: one word of each group, the last of them in the field's own key.
    usual: &'static [&'static [&'static str]],
    related: &'static [&'static str],
    /// Words that point to another meaning.
    against: &'static [&'static str],
}

const SEQUENCE: &[&str] = &["sequence", "seq"];
const HASH: &[&str] = &["hash", "digest"];
const HEAD: &[&str] = &["head", "tip"];
const POSITION: &[&str] = &["receipt", "position", "index", "number", "height", "length", "n"];
const NOT_THE_ENTRY: &[&str] = &[
    "head",
    "tip",
    "latest",
    "current",
    "previous",
    "prev",
    "next",
    "last",
    "count",
    "total",
    "notebook",
    "chain",
    "state",
    "request",
    "content",
    "body",
    "ciphertext",
    "signature",
];
const NOT_THE_HEAD: &[&str] = &["next", "cursor", "after", "initial", "previous", "prev"];

/// Numbers that keep step with the sequence in a new server's first notebook, and nowhere else.
const METERS: &[&str] = &["quota", "rate", "used", "hour", "day", "today", "global", "id", "rowid"];

/// Words that a usual name may have besides its own.
const FILLERS: &[&str] = &["entry", "note", "number", "in"];

const CLUES: &[Clue] = &[
    Clue {
        hole: "version",
        usual: &[&["version"]],
        related: &["v", "ver", "format"],
        against: &["meta", "api", "server", "row"],
    },
    Clue {
        hole: "id",
        usual: &[&["receipt", "entry", "note"], &["id"]],
        related: &[],
        against: &["request", "notebook"],
    },
    Clue { hole: "notebook_id", usual: &[&["notebook"], &["id"]], related: &[], against: &["request"] },
    Clue { hole: "sequence", usual: &[SEQUENCE], related: POSITION, against: NOT_THE_ENTRY },
    Clue { hole: "hash", usual: &[HASH], related: &["receipt"], against: NOT_THE_ENTRY },
    Clue { hole: "previous_hash", usual: &[&["previous", "prev"], HASH], related: &[], against: &[] },
    Clue { hole: "nonce", usual: &[&["nonce"]], related: &[], against: &[] },
    Clue { hole: "head_sequence", usual: &[HEAD, SEQUENCE], related: POSITION, against: NOT_THE_HEAD },
    Clue { hole: "head_hash", usual: &[HEAD, HASH], related: &[], against: NOT_THE_HEAD },
    Clue { hole: "ciphertext", usual: &[&["ciphertext"]], related: &[], against: &[] },
    Clue { hole: "blessing_kind", usual: &[&["blessing"], &["kind", "type"]], related: &[], against: &[] },
    Clue {
        hole: "stored_in_note",
        usual: &[&["stored"], &["in"], &["note"]],
        related: &["blessing"],
        against: &[],
    },
    Clue { hole: "limit", usual: &[&["limit"]], related: &[], against: &["max"] },
    Clue {
        hole: "is_repeat",
        usual: &[],
        related: &["duplicate", "replay", "replayed", "retry", "repeat"],
        against: &[],
    },
    Clue { hole: "is_new", usual: &[], related: &["created", "new", "fresh"], against: &[] },
];

/// How a field's name relates to one hole.
#[derive(Default)]
pub struct Name {
    pub likeness: isize,
    pub is_exact: bool,
    /// The key is one word of the usual name, as `id` or `tip` is.
    pub is_short_for_it: bool,
    pub suggests_another: bool,
    pub is_of_a_meter: bool,
}

impl Name {
    /// As [`Self::of`], in a reply that is about nothing but the notebook, where the head need not be called so.
    pub fn in_summary(pointer: &str, hole: &str) -> Self {
        let key = words(pointer.rsplit('/').next().unwrap_or_default());
        let is_plain = key
            .iter()
            .all(|word| [SEQUENCE, HASH, &["last", "latest", "current"]].concat().contains(&&**word));
        let is_exact = |pointer: &str| Self::of(pointer, hole).is_exact;
        let as_head =
            key.last().filter(|_| is_plain).map(|word| format!("{}/head_{word}", json::above(pointer)));
        Self {
            is_exact: is_exact(pointer) || as_head.as_deref().is_some_and(is_exact),
            ..Self::of(pointer, hole)
        }
    }

    pub fn of(pointer: &str, hole: &str) -> Self {
        let Some(clue) = CLUES.iter().find(|clue| clue.hole == hole) else { return Self::default() };
        let (path, key) = (words(pointer), words(pointer.rsplit('/').next().unwrap_or_default()));
        let count = |words: &[String], among: &[&str]| {
            words.iter().filter(|word| among.contains(&word.as_str())).count().cast_signed()
        };
        let groups_met = clue.usual.iter().filter(|group| count(&path, group) > 0).count();
        let objections = count(&path, clue.against);
        let is_exact = objections == 0
            && groups_met == clue.usual.len()
            && clue.usual.last().is_some_and(|group| count(&key, group) > 0)
            && count(&key, &[&clue.usual.concat(), FILLERS].concat()) == key.len().cast_signed();
        let is_the_servers_own = key == ["receipt", "id"];
        let likeness = 3 * groups_met.cast_signed() + count(&path, clue.related) - 2 * objections;
        Self {
            likeness: likeness + isize::from(is_exact),
            is_exact: is_exact && !is_the_servers_own,
            is_short_for_it: objections == 0 && key.len() == 1 && count(&key, &clue.usual.concat()) == 1,
            suggests_another: objections > 0,
            is_of_a_meter: count(&path, METERS) > 0,
        }
    }
}

/// The lowercase words of a name in snake case, camel case or any other.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, character) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        if before.is_lowercase() && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
