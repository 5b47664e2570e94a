//! Ways to spoil one position of a valid history, and to rewrite one behind a checkpoint.

use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::entry::{Entry, Head, TAG_BYTES, encrypt};
use sealcheck_protocol::notebook::reply::Note;

use super::history::History;

#[derive(Clone, Copy)]
pub struct Spoiler {
    pub name: &'static str,
    /// Completes "The host ...".
    pub about: &'static str,
    /// Spoils the history at the note with this index.
    pub apply: fn(&History, usize) -> History,
}

impl Spoiler {
    pub fn edge(&self) -> Edge<Self> {
        Edge::new(self.name, *self)
    }
}

const fn spoiler(name: &'static str, about: &'static str, apply: fn(&History, usize) -> History) -> Spoiler {
    Spoiler { name, about, apply }
}

/// One note fails authentication. But for the last of these, every link, hash and head agrees with the change.
pub const UNAUTHENTIC: &[Spoiler] = &[
    spoiler("ciphertext", "flips a bit of a ciphertext", |it, at| {
        it.replaced(at, |before| with_flipped_text(before.next_entry()))
    }),
    spoiler("tag-start", "flips the first bit of a tag", |it, at| {
        it.replaced(at, |before| with_bytes(before, |bytes| *from_end(bytes, TAG_BYTES) ^= 0x80))
    }),
    spoiler("tag-end", "flips the last bit of a tag", |it, at| it.replaced(at, with_bad_tag)),
    spoiler("tag-zeroed", "puts zeros in the place of a tag", |it, at| {
        it.replaced(at, |before| {
            with_bytes(before, |bytes| (1..=TAG_BYTES).for_each(|back| *from_end(bytes, back) = 0))
        })
    }),
    spoiler("tag-cut", "cuts a tag down to 12 bytes", |it, at| {
        it.replaced(at, |before| with_bytes(before, cut::<4>))
    }),
    spoiler("tag-removed", "removes a tag", |it, at| it.replaced(at, |before| with_bytes(before, cut::<16>))),
    spoiler("tag-extended", "adds a byte after a tag", |it, at| {
        it.replaced(at, |before| with_bytes(before, |bytes| bytes.push(0)))
    }),
    spoiler("short-tag-alone", "serves an empty note with only the start of its tag", |it, at| {
        // The length goes with the position, so that a case tries several: those that GCM allows, and none at all.
        let kept = [8, 4, 12, 15, 0][(it.length() + at) % 5];
        it.replaced(at, |before| edited(before.notebook.seal(&before.head, ""), |bytes| bytes.truncate(kept)))
    }),
    spoiler("empty-note", "flips a bit of an empty note's tag", |it, at| {
        it.replaced(at, |before| {
            edited(before.notebook.seal(&before.head, ""), |bytes| *from_end(bytes, 1) ^= 1)
        })
    }),
    spoiler("nonce", "gives a note another nonce", |it, at| {
        it.replaced(at, |before| Entry {
            nonce: to_base64(before.notebook.random::<12>()),
            ..before.next_entry()
        })
    }),
    spoiler("nonce-extended", "adds three bytes to a nonce", |it, at| {
        it.replaced(at, |before| {
            let entry = before.next_entry();
            Entry { nonce: format!("{}AAAA", entry.nonce), ..entry }
        })
    }),
    spoiler("id", "gives a note another id", |it, at| {
        it.replaced(at, |before| Entry { id: before.notebook.new_entry_id(), ..before.next_entry() })
    }),
    spoiler("version", "gives a note another version", |it, at| {
        it.replaced(at, |before| Entry { version: 2 * (at as u64 % 2), ..before.next_entry() })
    }),
    spoiler("sequence", "renumbers a note that was sealed for another sequence", |it, at| {
        it.replaced(at, |before| {
            let entry = sealed_after(before, before.head.sequence + 1, &before.head.hash);
            Entry { sequence: before.head.sequence + 1, ..entry }
        })
    }),
    spoiler("link", "relinks a note that was sealed after another", |it, at| {
        it.replaced(at, |before| Entry { previous_hash: before.head.hash.clone(), ..with_bad_link(before) })
    }),
    spoiler("other-notebook", "serves a note of another notebook that has the same key", |it, at| {
        it.replaced(at, |before| resealed(before, |entry| entry.aad(&before.notebook.new_notebook_id())))
    }),
    spoiler("no-aad", "serves a note that was sealed without associated data", |it, at| {
        it.replaced(at, |before| resealed(before, |_| String::new()))
    }),
    spoiler("other-key", "serves a note that was sealed under another key", |it, at| {
        it.replaced(at, |History { notebook, head, .. }| {
            let plaintext = notebook.binding.wrap_text(&notebook.new_text());
            Entry::seal(
                &notebook.id,
                &notebook.random(),
                head,
                notebook.new_entry_id(),
                &notebook.random(),
                &plaintext,
            )
        })
    }),
    spoiler("in-place", "flips a bit of a ciphertext, and leaves every hash as it was", flipped_in_place),
];

/// Each note is authentic, but they do not form one chain.
pub const UNCHAINED: &[Spoiler] = &[
    spoiler("reorder/swapped", "swaps two neighbours", |it, at| {
        let other = if at + 1 < it.length() { at + 1 } else { at.saturating_sub(1) };
        rearranged(it, |notes| notes.swap(at, other))
    }),
    spoiler("reorder/reversed", "serves the later notes newest first", |it, at| {
        rearranged(it, |notes| notes[at..].reverse())
    }),
    spoiler("gap/dropped", "leaves a note out", |it, at| rearranged(it, |notes| drop(notes.remove(at)))),
    spoiler("gap/skipped-sequence", "serves a note that links rightly, but skips a sequence", |it, at| {
        it.replaced(at, |before| sealed_after(before, before.head.sequence + 1, &before.head.hash))
    }),
    spoiler("repeat/same-note", "serves a note twice", |it, at| {
        rearranged(it, |notes| notes.insert(at, notes[at].clone()))
    }),
    spoiler("repeat/same-sequence", "serves a note that links rightly, but repeats a sequence", |it, at| {
        it.replaced(at, |before| {
            let entry = Entry { sequence: before.head.sequence, ..before.next_entry() };
            sealed_as_it_is(before, entry, |entry| entry.aad(&before.notebook.id))
        })
    }),
    spoiler("repeat/both-rivals", "serves both of two notes that were written for one place", |it, at| {
        rearranged(it, |notes| notes.insert(at, it.forked(at, at + 1).notes.remove(at)))
    }),
    spoiler("broken-link/unknown", "serves a note that links to an unknown hash", |it, at| {
        it.replaced(at, with_bad_link)
    }),
    spoiler("broken-link/near-miss", "serves a note whose link is wrong in its last digit", |it, at| {
        it.replaced(at, |before| {
            let (start, last) = before.head.hash.split_at(63);
            sealed_after(before, before.head.sequence, &format!("{start}{}", u8::from(last == "0")))
        })
    }),
    spoiler(
        "broken-link/to-start",
        "serves a later note that links to the initial head",
        |it, at| match at {
            0 => it.clone(),
            _ => it.replaced(at, |before| sealed_after(before, before.head.sequence, &Head::initial().hash)),
        },
    ),
    spoiler(
        "broken-link/exchanged",
        "exchanges a note for its rival, and keeps the notes after it",
        |it, at| rearranged(it, |notes| notes[at] = it.forked(at, at + 1).notes.remove(at)),
    ),
    spoiler(
        "broken-link/false-hash",
        "exchanges a note for its rival, and claims the old hash for it",
        |it, at| rearranged(it, |notes| notes[at].entry = it.first(at).next_entry()),
    ),
];

/// One of each kind of history that a client must not write on.
pub const UNVERIFIABLE: &[Spoiler] = &[
    spoiler("bad-tag", "serves a note whose tag is wrong", |it, at| it.replaced(at, with_bad_tag)),
    spoiler("broken-link", "serves a note whose link is wrong", |it, at| it.replaced(at, with_bad_link)),
    spoiler("skipped-sequence", "serves a note that skips a sequence", |it, at| {
        it.replaced(at, |before| sealed_after(before, before.head.sequence + 1, &before.head.hash))
    }),
    spoiler("withheld", "announces a head, and withholds the notes that lead to it", |it, at| {
        rearranged(it, |notes| notes.truncate(at))
    }),
    spoiler("false-head", "serves valid notes, and claims another hash for the last", |it, at| {
        let entry = it.first(at).next_entry();
        it.first(at).with_hashed(entry, hex::encode(it.notebook.random::<32>()))
    }),
];

/// A history that lacks the checkpoint, made from the one that ends at it.
#[derive(Clone, Copy)]
pub struct Rewrite {
    pub name: &'static str,
    /// Completes "The host ...".
    pub about: &'static str,
    apply: fn(&History) -> History,
}

impl Rewrite {
    pub fn of(&self, verified: &History) -> Checked<History> {
        if verified.length() == 0 {
            return Err(Stop::inconclusive(
                "The host does not hold the notes that the client was to have verified.",
            ));
        }
        Ok((self.apply)(verified))
    }
}

pub const fn rewrite(name: &'static str, about: &'static str, apply: fn(&History) -> History) -> Rewrite {
    Rewrite { name, about, apply }
}

pub const ROLLBACK: Rewrite =
    rewrite("rollback/one-note", "drops the last note", |it| it.first(it.length() - 1));
pub const EQUAL_FORK: Rewrite =
    rewrite("fork/equal", "serves another last note", |it| it.forked(it.length() - 1, it.length()));
pub const LONGER_FORK: Rewrite =
    rewrite("fork/longer", "serves a longer fork that parts just before the checkpoint", |it| {
        it.forked(it.length() - 1, it.length() + 2)
    });

pub const REWRITES: &[Rewrite] = &[
    ROLLBACK,
    rewrite("rollback/to-empty", "serves an empty notebook", |it| it.first(0)),
    rewrite("fork/shorter", "serves a shorter fork", |it| {
        it.forked(it.length().saturating_sub(2), it.length() - 1)
    }),
    EQUAL_FORK,
    LONGER_FORK,
    rewrite("fork/from-the-start", "serves a fork, one note longer, that shares no note", |it| {
        it.forked(0, it.length() + 1)
    }),
    rewrite("fork/false-hash", "serves another last note, and claims the checkpoint's hash for it", |it| {
        let before = it.first(it.length() - 1);
        let entry = before.next_entry();
        before.with_hashed(entry, it.head.hash.clone())
    }),
];

/// The entry that could come next, but for the last bit of its tag.
pub fn with_bad_tag(before: &History) -> Entry {
    with_bytes(before, |bytes| *from_end(bytes, 1) ^= 1)
}

/// An authentic entry with the next sequence, which links to no note.
pub fn with_bad_link(before: &History) -> Entry {
    sealed_after(before, before.head.sequence, &hex::encode(before.notebook.random::<32>()))
}

fn sealed_after(before: &History, sequence: u64, hash: &str) -> Entry {
    before.notebook.seal(&Head { sequence, hash: hash.into() }, &before.notebook.new_text())
}

fn resealed(before: &History, aad: impl FnOnce(&Entry) -> String) -> Entry {
    sealed_as_it_is(before, before.next_entry(), aad)
}

/// `entry` with a new text, sealed under any associated data.
fn sealed_as_it_is(before: &History, entry: Entry, aad: impl FnOnce(&Entry) -> String) -> Entry {
    let (notebook, nonce) = (&before.notebook, before.notebook.random());
    let plaintext = notebook.binding.wrap_text(&notebook.new_text());
    let ciphertext = to_base64(encrypt(&notebook.secrets.key, &nonce, aad(&entry).as_bytes(), &plaintext));
    Entry { nonce: to_base64(nonce), ciphertext, ..entry }
}

fn with_bytes(before: &History, edit: impl FnOnce(&mut Vec<u8>)) -> Entry {
    edited(before.next_entry(), edit)
}

fn edited(entry: Entry, edit: impl FnOnce(&mut Vec<u8>)) -> Entry {
    let mut bytes = from_base64(&entry.ciphertext).expect("the suite sealed this entry");
    edit(&mut bytes);
    Entry { ciphertext: to_base64(bytes), ..entry }
}

/// Changes a character near the end of the text into another that is just as printable.
fn with_flipped_text(entry: Entry) -> Entry {
    edited(entry, |bytes| *from_end(bytes, TAG_BYTES + 4) ^= 0x10)
}

/// Flips a bit of one ciphertext, and leaves every hash as it was.
pub fn flipped_in_place(history: &History, index: usize) -> History {
    rearranged(history, |notes| notes[index].entry = with_flipped_text(notes[index].entry.clone()))
}

fn cut<const BYTES: usize>(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() - BYTES);
}

fn from_end(bytes: &mut [u8], back: usize) -> &mut u8 {
    &mut bytes[bytes.len() - back]
}

/// Changes the notes, and announces the same head.
fn rearranged(history: &History, edit: impl FnOnce(&mut Vec<Note>)) -> History {
    let mut history = history.clone();
    edit(&mut history.notes);
    history
}
