//! What an entry that comes again must get: its receipt if it is the same, and a refusal if it is not.

use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::entry::Entry;

use crate::notebook::server::requirements::NS_10;
use crate::notebook::server::stage::exchange::Exchange;
use crate::notebook::server::stage::ids::with_digit_changed;
use crate::notebook::server::stage::notebook::{Notebook, Stored};

/// How many ways there are to change an entry for [`Notebook::must_refuse_change`].
pub const CHANGES: usize = 10;

impl Notebook {
    /// Sends a stored entry again, and requires its receipt.
    pub async fn must_repeat_receipt(&self, stored: &Stored) -> Checked {
        self.stage.cx.act("suite", &format!("sends entry {} again", stored.entry.sequence));
        self.must_be_the_receipt(stored, &self.offer(&stored.entry).await?)
    }

    pub fn must_be_the_receipt(&self, stored: &Stored, answer: &Exchange) -> Checked {
        let sequence = stored.entry.sequence;
        answer.demanded(&format!("an exact retry of entry {sequence}"))?;
        self.must_have_receipt(
            stored,
            answer,
            &format!("A retry of entry {sequence} got another receipt than the first."),
        )
    }

    /// Requires the notebook to be intact `after` something, but for an entry that got no answer. That one is there whole
    /// or not at all, and its retry settles it.
    pub async fn must_settle(&mut self, pending: Option<Entry>, after: &str) -> Checked {
        let Some(pending) = pending else { return self.must_be_intact(after).await };
        let is_stored = self.adopt_if_stored(&pending).await?;
        self.must_be_intact(after).await?;
        match is_stored {
            true => self.must_repeat_receipt(&self.last()?).await.under(NS_10),
            false => self.append(pending).await.map(drop),
        }
    }

    /// Records `entry` if the server holds it after the last acknowledged note, and says whether it does.
    pub async fn adopt_if_stored(&mut self, entry: &Entry) -> Checked<bool> {
        let served = self.read_all().await?.into_iter().nth(self.notes.len());
        Ok(served.filter(|note| note.entry == *entry).map(|note| self.adopt(note)).is_some())
    }

    pub async fn must_repeat_landmarks(&self) -> Checked {
        for stored in self.landmarks() {
            self.must_repeat_receipt(&stored).await?;
        }
        self.must_be_intact("retries").await
    }

    /// Sends `stored` again with change number `change`, and requires a refusal that leaves it in place.
    pub async fn must_refuse_change(&self, stored: &Stored, change: usize) -> Checked {
        let (what, changed) = &self.changes(&stored.entry)[change];
        let what = format!("the id of entry {} with {what}", stored.entry.sequence);
        self.must_refuse(&what, self.request(changed)?).await.map(drop)
    }

    /// `entry` under its own id, with one thing changed.
    fn changes(&self, entry: &Entry) -> [(&'static str, Entry); CHANGES] {
        let edited = |edit: fn(&mut Vec<u8>)| {
            let mut bytes = from_base64(&entry.ciphertext).unwrap_or_default();
            edit(&mut bytes);
            Entry { ciphertext: to_base64(bytes), ..entry.clone() }
        };
        let other = self.next_entry();
        [
            ("another nonce", Entry { nonce: other.nonce.clone(), ..entry.clone() }),
            (
                "the last byte of its ciphertext changed",
                edited(|bytes| bytes.iter_mut().rev().take(1).for_each(|b| *b ^= 1)),
            ),
            (
                "another previous hash",
                Entry { previous_hash: with_digit_changed(&entry.previous_hash, 63), ..entry.clone() },
            ),
            ("the next free sequence", Entry { sequence: other.sequence, ..entry.clone() }),
            (
                "the first byte of its ciphertext changed",
                edited(|bytes| bytes.iter_mut().take(1).for_each(|b| *b ^= 1)),
            ),
            ("a byte in the middle of its ciphertext changed", edited(change_middle_byte)),
            (
                "one letter of its ciphertext in the other case",
                Entry { ciphertext: with_case_changed(&entry.ciphertext), ..entry.clone() },
            ),
            ("a longer ciphertext", edited(|bytes| bytes.extend([0; 3]))),
            (
                "another nonce and ciphertext",
                Entry { nonce: other.nonce, ciphertext: other.ciphertext, ..entry.clone() },
            ),
            (
                "a far higher sequence",
                Entry { sequence: other.sequence.saturating_add(500), ..entry.clone() },
            ),
        ]
    }
}

#[expect(clippy::ptr_arg, reason = "it has the type of every other edit")]
fn change_middle_byte(bytes: &mut Vec<u8>) {
    let middle = bytes.len() / 2;
    bytes.iter_mut().skip(middle).take(1).for_each(|byte| *byte ^= 1);
}

/// Other bytes, which a comparison that ignores case takes for the same.
fn with_case_changed(base64: &str) -> String {
    let (start, rest) = base64.split_at(base64.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(0));
    let flip = |letter: char| char::from(letter as u8 ^ 0x20);
    start.chars().chain(rest.chars().take(1).map(flip)).chain(rest.chars().skip(1)).collect()
}
