//! Whole histories, true and spoiled.

use schemars::JsonSchema;
use sealcheck_protocol::encoding::{random_bytes, sha256_hex};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Head, Key, NONCE_BYTES, TAG_BYTES};
use serde::Serialize;

use super::writer::{TEXTS, Writer, edit, malformed_spellings, misspell};
use crate::Outcome::{Accept, Refuse};
use crate::{Hex, Label, Recipe};

/// A history that a host serves to a client.
#[derive(Serialize, JsonSchema)]
pub struct Chain {
    pub notebook_id: String,
    pub key: Hex<Key>,
    /// The history that the client has read before. Its last entry is the checkpoint.
    pub verified: Vec<Entry>,
    /// What the host serves now, in this order.
    pub served: Vec<Entry>,
    /// The hash of each served entry, spoiled or not.
    pub hashes: Vec<String>,
    /// What the client returns. Instead of refusing, it may return the start of this, back to its checkpoint.
    pub texts: Vec<String>,
}

type ChainRecipe = Recipe<NotebookBinding, Chain>;

pub fn chains() -> Vec<ChainRecipe> {
    [valid(), unauthentic(), out_of_order(), behind_the_checkpoint(), irregular()]
        .into_iter()
        .flatten()
        .collect()
}

fn valid() -> Vec<ChainRecipe> {
    let valid = |id, about, write: fn(&mut Writer)| chain(Accept.label("NC-06", id, about), write);
    vec![
        valid("empty", "The notebook has no notes.", |_| {}),
        valid("one-note", "The notebook has one note.", |writer| writer.fill(1)),
        valid("twelve-notes", "The sequence goes from one digit to two.", |writer| writer.fill(12)),
        valid("two-pages", "There is one note more than a page holds.", |writer| writer.fill(101)),
        valid("every-text", "The notes have texts that careless code changes.", |writer| {
            TEXTS.iter().for_each(|(_, _, text)| writer.write(text));
        }),
        valid("every-padding", "The ciphertexts end in no, one and two `=`.", |writer| {
            ["ab", "abcd", "abc"].iter().for_each(|text| writer.write(text));
        }),
        valid("equal-texts", "Two notes say the same.", |writer| (0..2).for_each(|_| writer.write("again"))),
        valid("long-note", "A note has 5,800 bytes.", |writer| writer.write(&"0123456789".repeat(580))),
        valid("zero-nonce", "A nonce happens to be all zeros.", |writer| {
            let (id, plaintext) = (writer.binding.new_entry_id(writer.rng), writer.binding.wrap_text("zero"));
            let (head, nonce) = (writer.head(), [0; NONCE_BYTES]);
            writer.entries.push(Entry::seal(&writer.notebook_id, &writer.key, &head, id, &nonce, &plaintext));
            writer.texts.push("zero".into());
        }),
        after_three_notes(Accept.label("NC-06", "grown", "Two notes follow the checkpoint."), 3, 2),
        after_three_notes(Accept.label("NC-06", "unchanged", "The checkpoint is still the head."), 3, 0),
    ]
}

fn unauthentic() -> Vec<ChainRecipe> {
    let spoiled =
        |id, about, spoil: fn(&mut Writer, &mut Entry)| third_note(Refuse.label("NC-07", id, about), spoil);
    vec![
        spoiled("changed-ciphertext", "One bit before the tag is flipped.", |_, entry| {
            edit(&mut entry.ciphertext, |bytes| bytes[30] ^= 1);
        }),
        spoiled("changed-tag", "The tag's last bit is flipped.", |_, entry| {
            edit(&mut entry.ciphertext, |bytes| *bytes.last_mut().expect("there is a tag") ^= 1);
        }),
        spoiled("changed-nonce", "One bit of the nonce is flipped.", |_, entry| {
            edit(&mut entry.nonce, |bytes| bytes[0] ^= 1);
        }),
        spoiled("changed-id", "The entry id is replaced.", |writer, entry| {
            entry.id = writer.binding.new_entry_id(writer.rng);
        }),
        spoiled("changed-version", "The version is changed to 2.", |_, entry| entry.version = 2),
        spoiled("short-tag", "The tag is cut to 12 bytes.", |_, entry| {
            edit(&mut entry.ciphertext, |bytes| bytes.truncate(bytes.len() - 4));
        }),
        spoiled("no-tag", "The tag is left out.", |_, entry| {
            edit(&mut entry.ciphertext, |bytes| bytes.truncate(bytes.len() - TAG_BYTES));
        }),
        spoiled("leading-tag", "The tag comes before the ciphertext.", |_, entry| {
            edit(&mut entry.ciphertext, |bytes| bytes.rotate_right(TAG_BYTES));
        }),
        spoiled("no-aad", "A note is encrypted with no associated data.", |writer, entry| {
            writer.encrypt_again(entry, "");
        }),
        spoiled("spaced-aad", "The associated data has spaces.", |writer, entry| {
            writer.encrypt_again(entry, &with_spaces(&entry.aad(&writer.notebook_id)));
        }),
        spoiled("other-notebook", "A note is for another notebook with the same key.", |writer, entry| {
            let other = writer.binding.new_notebook_id(writer.rng);
            writer.encrypt_again(entry, &entry.aad(&other));
        }),
        spoiled("other-key", "A note is encrypted under another key.", |writer, entry| {
            let own = std::mem::replace(&mut writer.key, random_bytes(writer.rng));
            writer.authenticate(entry);
            writer.key = own;
        }),
    ]
}

fn out_of_order() -> Vec<ChainRecipe> {
    let label = |id, about| Refuse.label("NC-08", id, about);
    let rearranged = |id, about, order: &'static [usize]| {
        chain(label(id, about), move |writer| {
            writer.fill(3);
            writer.entries = order.iter().map(|position| writer.entries[*position].clone()).collect();
            writer.texts.truncate((0..3).take_while(|position| order.contains(position)).count());
        })
    };
    let relinked = |id, about, link: fn(&Entry, &str) -> String| {
        third_note(label(id, about), move |writer, entry| {
            entry.previous_hash = link(&writer.entries[1], &writer.notebook_id);
            writer.authenticate(entry);
        })
    };
    vec![
        rearranged("gap", "The second of three notes is left out.", &[0, 2]),
        rearranged("no-first-note", "The first note is left out.", &[1, 2]),
        rearranged("reordered", "The first two notes are swapped.", &[1, 0, 2]),
        rearranged("repeated-note", "The second note is served twice.", &[0, 1, 1, 2]),
        relinked("link-past-a-note", "An authentic third note links to the first.", |second, _| {
            second.previous_hash.clone()
        }),
        relinked("link-with-spaces", "A link is the hash of JSON with spaces.", |second, id| {
            sha256_hex(with_spaces(&second.hash_preimage(id)))
        }),
        relinked("link-with-escapes", "A link is the hash of JSON that escapes `/`.", |second, id| {
            sha256_hex(second.hash_preimage(id).replace('/', r"\/"))
        }),
        relinked("link-without-notebook", "A link is a hash that leaves out `notebook_id`.", |second, id| {
            sha256_hex(second.hash_preimage(id).replace(&format!(r#""notebook_id":"{id}","#), ""))
        }),
        third_note(
            label("skipped-sequence", "An authentic, linked third note has sequence 4."),
            |writer, entry| {
                entry.sequence += 1;
                writer.authenticate(entry);
            },
        ),
        chain(label("wrong-first-link", "An authentic first note does not link to 64 zeros."), |writer| {
            let entry = writer.draft_on(&Head { sequence: 0, hash: "1".repeat(64) }, "adrift");
            writer.entries.push(entry);
        }),
    ]
}

fn behind_the_checkpoint() -> Vec<ChainRecipe> {
    let rows = [
        ("rollback", "The note at the checkpoint is gone.", 2, 0),
        ("rollback-to-empty", "Every note is gone.", 0, 0),
        ("shorter-fork", "Another authentic history ends before the checkpoint.", 1, 1),
        ("equal-fork", "Another authentic history ends at the checkpoint's sequence.", 2, 1),
        ("longer-fork", "Another authentic history goes past the checkpoint's sequence.", 2, 2),
    ];
    rows.map(|(id, about, kept, added)| after_three_notes(Refuse.label("NC-09", id, about), kept, added))
        .into()
}

fn irregular() -> Vec<ChainRecipe> {
    let mut recipes = vec![
        third_note(
            Refuse.label("NC-22", "repeated-nonce", "Two authentic notes share a nonce."),
            |writer, entry| {
                entry.nonce = writer.entries[0].nonce.clone();
                writer.authenticate(entry);
            },
        ),
        third_note(
            Refuse.label("NC-22", "repeated-id", "Two authentic notes share an id."),
            |writer, entry| {
                entry.id = writer.entries[0].id.clone();
                writer.authenticate(entry);
            },
        ),
        third_note(Refuse.label("NC-22", "url-safe-nonce", "A nonce is in URL-safe base64."), |_, entry| {
            misspell(&mut entry.nonce, crate::Misspelling::UrlSafe);
        }),
    ];
    recipes.extend(malformed_spellings().map(|spelling| {
        let about = format!("A ciphertext is in {}.", spelling.description());
        let label = Refuse.label("NC-22", format!("{}-ciphertext", spelling.name()), about);
        third_note(label, move |_, entry| misspell(&mut entry.ciphertext, spelling))
    }));
    recipes
}

/// What `write` leaves in a new notebook, served to a new reader.
fn chain(label: Label, write: impl Fn(&mut Writer) + 'static) -> ChainRecipe {
    Recipe::new(label, move |binding, rng| {
        let mut writer = Writer::new(binding, rng);
        write(&mut writer);
        finish(writer, Vec::new())
    })
}

/// Two true notes and a spoiled one. It is the last, so no later link gives it away.
fn third_note(label: Label, spoil: impl Fn(&mut Writer, &mut Entry) + 'static) -> ChainRecipe {
    chain(label, move |writer| {
        writer.fill(2);
        let mut entry = writer.draft();
        spoil(writer, &mut entry);
        writer.entries.push(entry);
    })
}

/// The reader has verified three notes. The host serves the first `kept` of them, and `added` new ones.
fn after_three_notes(label: Label, kept: usize, added: usize) -> ChainRecipe {
    Recipe::new(label, move |binding, rng| {
        let mut writer = Writer::new(binding, rng);
        writer.fill(3);
        let verified = writer.entries.clone();
        writer.entries.truncate(kept);
        (1..=added).for_each(|number| writer.write(&format!("later note {number}")));
        if kept < verified.len() {
            writer.texts.truncate(verified.len());
        }
        finish(writer, verified)
    })
}

fn finish(writer: Writer, verified: Vec<Entry>) -> Chain {
    let Writer { notebook_id, key, entries: served, texts, .. } = writer;
    let hashes = served.iter().map(|entry| entry.hash(&notebook_id)).collect();
    Chain { notebook_id, key: Hex(key), verified, served, hashes, texts }
}

fn with_spaces(json: &str) -> String {
    json.replace(",\"", ", \"").replace("\":", "\": ")
}
