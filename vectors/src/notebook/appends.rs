//! Append requests, true and spoiled.

use schemars::JsonSchema;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Head, TAG_BYTES};
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;
use serde::Serialize;
use serde_json::json;

use super::writer::{Writer, edit, malformed_spellings, misspell};
use crate::Outcome::{Accept, Either, Refuse};
use crate::{Label, Recipe};

/// One append to a notebook.
#[derive(Serialize, JsonSchema)]
pub struct Append {
    pub notebook_id: String,
    /// What the notebook holds before the append.
    pub history: Vec<Entry>,
    /// The request's body, to be sent byte for byte.
    pub body: String,
    /// The entry that the body stands for. Absent when it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<Entry>,
    /// The hash of the notebook's head afterwards.
    pub head_hash: String,
}

type AppendRecipe = Recipe<NotebookBinding, Append>;

pub fn appends() -> Vec<AppendRecipe> {
    [valid(), misplaced(), malformed()].into_iter().flatten().collect()
}

fn valid() -> Vec<AppendRecipe> {
    let label = |id, about| Accept.label("NS-09", id, about);
    vec![
        spelled(label("first", "The fields are in the order in which the protocol lists them."), compact),
        append(label("second", "The notebook has a note already."), 1, |_| {}, compact),
        spelled(Either.label("NS-09", "spaced", "The body is indented, with its keys sorted."), |entry| {
            format!("{:#}\n", json!(entry))
        }),
        spelled(Either.label("NS-09", "escaped", "The body escapes `/`, `+` and `=`."), |entry| {
            compact(entry).replace('/', r"\/").replace('+', r"\u002B").replace('=', r"\u003d")
        }),
        spelled(Either.label("NS-09", "extra-field", "The body has a seventh field."), |entry| {
            compact(entry).replacen('{', r#"{"comment":"not hashed","#, 1)
        }),
    ]
}

fn misplaced() -> Vec<AppendRecipe> {
    let moved =
        |id, about, spoil: fn(&mut Entry)| append(Refuse.label("NS-06", id, about), 1, spoil, compact);
    vec![
        moved("used-sequence", "The link is right, and the sequence is the head's own.", |entry| {
            entry.sequence -= 1;
        }),
        moved("skipped-sequence", "The link is right, and the sequence is one too high.", |entry| {
            entry.sequence += 1;
        }),
        moved("stale-link", "The sequence is right, and the link is to an earlier head.", |entry| {
            entry.previous_hash = Head::initial().hash;
        }),
        moved("near-link", "The link differs from the head's hash in its last digit.", |entry| {
            let other = if entry.previous_hash.pop() == Some('0') { '1' } else { '0' };
            entry.previous_hash.push(other);
        }),
    ]
}

fn malformed() -> Vec<AppendRecipe> {
    let label = |id: &str, about: &str| Refuse.label("NS-20", id, about);
    let changed = |label, spoil: fn(&mut Entry)| append(label, 0, spoil, compact);
    let rewritten = |id, about, from: &'static str, to: &'static str| {
        spelled(label(id, about), move |entry| compact(entry).replace(from, to))
    };
    let mut recipes = vec![
        changed(Refuse.label("NS-14", "too-large", "The ciphertext has 8,193 bytes."), |entry| {
            edit(&mut entry.ciphertext, |bytes| bytes.resize(CIPHERTEXT_BYTES + 1, 0));
        }),
        changed(label("version-2", "The version is 2."), |entry| entry.version = 2),
        changed(label("long-nonce", "The nonce has 16 bytes."), |entry| {
            edit(&mut entry.nonce, |bytes| bytes.resize(16, 0));
        }),
        changed(label("short-ciphertext", "The ciphertext is shorter than a tag."), |entry| {
            edit(&mut entry.ciphertext, |bytes| bytes.truncate(TAG_BYTES - 1));
        }),
        rewritten("no-version", "The version is missing.", r#""version":1,"#, ""),
        rewritten("true-version", "The version is `true`.", r#""version":1"#, r#""version":true"#),
        rewritten("decimal-sequence", "The sequence is `1.0`.", r#""sequence":1"#, r#""sequence":1.0"#),
        rewritten("text-sequence", "The sequence is a string.", r#""sequence":1"#, r#""sequence":"1""#),
        rewritten(
            "duplicate-key",
            "The version is given twice.",
            r#""version":1"#,
            r#""version":1,"version":1"#,
        ),
    ];
    recipes.extend(malformed_spellings().map(|spelling| {
        let about = format!("The ciphertext is in {}.", spelling.description());
        let label = label(&format!("{}-ciphertext", spelling.name()), &about);
        append(label, 0, move |entry| misspell(&mut entry.ciphertext, spelling), compact)
    }));
    recipes
}

/// A true first entry, in the body that `spell` writes.
fn spelled(label: Label, spell: impl Fn(&Entry) -> String + 'static) -> AppendRecipe {
    append(label, 0, |_| {}, spell)
}

fn append(
    label: Label,
    earlier_notes: usize,
    spoil: impl Fn(&mut Entry) + 'static,
    spell: impl Fn(&Entry) -> String + 'static,
) -> AppendRecipe {
    let is_stored = label.outcome != Refuse;
    Recipe::new(label, move |binding, rng| {
        let mut writer = Writer::new(binding, rng);
        writer.fill(earlier_notes);
        let mut entry = writer.draft();
        spoil(&mut entry);
        let head = if is_stored { entry.head(&writer.notebook_id) } else { writer.head() };
        Append {
            notebook_id: writer.notebook_id,
            history: writer.entries,
            body: spell(&entry),
            entry: is_stored.then_some(entry),
            head_hash: head.hash,
        }
    })
}

fn compact(entry: &Entry) -> String {
    serde_json::to_string(entry).expect("an entry is plain JSON")
}
