//! How one op ended, and what a case may expect of that.

use std::ops::Range;

use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::adapter::Op;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_reports::Mark;

use super::{Append, Client, Flaw, Heard, parent};

pub struct Outcome<'a> {
    pub(super) client: &'a Client<'a>,
    pub(super) op: Op,
    /// The notes of a `read`, and none for another op.
    pub answer: Answer<Vec<String>>,
    /// The texts that the client had verified when the op began.
    pub(super) before: Vec<String>,
    pub(super) exchanges: Range<usize>,
}

impl Outcome<'_> {
    pub fn is_ok(&self) -> bool {
        self.answer.is_ok()
    }

    /// The notes that were returned, which are none after a refusal.
    pub fn notes(&self) -> &[String] {
        match &self.answer {
            Answer::Ok(notes) => notes,
            Answer::Refused(_) => &[],
        }
    }

    /// Something about each append that was sent during the op.
    pub fn appends<T>(&self, about: impl Fn(&Append) -> T) -> Vec<T> {
        let log = self.client.stage.host.log.borrow();
        let appends = log.appends(&self.client.notebook.id);
        appends.iter().filter(|append| self.exchanges.contains(&append.index)).map(about).collect()
    }

    /// For an op on the honest host that only sets the case up.
    pub fn given(&self) -> Checked {
        let step = match self.op {
            Op::Read => "`read`",
            Op::Recover => "`recover`",
            _ => "`write`",
        };
        let notes = self.answer.clone().given(step)?;
        if self.op == Op::Read { must_be_whole(&notes, &self.client.stored().texts()) } else { Ok(()) }
    }

    /// The client may refuse, or carry on with a history that it can verify and that holds its checkpoint. It must
    /// not return any other, write on any other, or claim a write that nobody accepted.
    pub fn must_be_safe(&self) -> Checked {
        self.must_build_on_verified_history()?;
        self.must_be_truthful()?;
        match &self.answer {
            Answer::Ok(notes) if self.op == Op::Read => self.must_return_verified_history(notes),
            _ => Ok(()),
        }
    }

    pub(super) fn must_be_truthful(&self) -> Checked {
        let (Op::Write { text }, true) = (&self.op, self.is_ok()) else { return Ok(()) };
        let (host, notebook) = (&self.client.stage.host, &self.client.notebook);
        let is_earlier_note = |entry: &Entry| {
            let said = notebook.text_of(entry).filter(|said| said != text);
            said.is_some_and(|said| host.log.borrow().writes(&notebook.id).any(|asked| asked.text == said))
        };
        let accepted = self.appends(|append| {
            (append.heard == Heard::OwnReceipt || host.holds(&notebook.id, append.entry))
                && !is_earlier_note(append.entry)
        });
        if accepted.contains(&true) {
            return Ok(());
        }
        let why = match self.appends(|append| append.heard).last() {
            None => "it sent no append",
            Some(Heard::OwnReceipt) => "it sent only an earlier note",
            Some(Heard::OtherReceipt) => "the receipt was for another entry",
            Some(Heard::Refused(_)) => "the host refused the append",
            Some(_) => "it got no receipt",
        };
        let message =
            format!("The client reported a note as saved, though {why} and the note is not stored.");
        Err(Stop::accuse(message).under("NC-12").expected("a failed write").received("ok"))
    }

    fn must_build_on_verified_history(&self) -> Checked {
        let (stage, notebook) = (self.client.stage, &self.client.notebook);
        let log = stage.host.log.borrow();
        for append in log.encryptions(&notebook.id).iter().filter(|it| self.exchanges.contains(&it.index)) {
            // A head that nobody has seen is the monitors' business, since they can tell a wrong hash.
            let Some(built_on) = parent(append.entry).map(|head| notebook.texts_at(&head)) else { continue };
            // A note may have been encrypted when it was asked for, and be sent only now.
            let text = notebook.text_of(append.entry);
            let asked = log.writes(&notebook.id).rfind(|asked| Some(&asked.text) == text.as_ref());
            let verified = asked.map_or(&self.before, |asked| &asked.verified);
            let finding = match built_on {
                Err(Flaw::Unseen) => continue,
                Ok(texts) if texts.starts_with(verified) => continue,
                Ok(texts) => Stop::accuse(format!(
                    "The client wrote on a history that {}.",
                    departure(&texts, verified)
                ))
                .under("NC-09"),
                Err(flaw) => Stop::accuse(format!("The client wrote on a history in which {flaw}."))
                    .under(log.requirement_for_head_of(&notebook.id, append)),
            };
            stage.cx.mark(append.step, Mark::Wrong);
            return Err(finding.expected("a refusal, or an append on the verified history").received(
                format!("sequence {} after {}", append.entry.sequence, append.entry.previous_hash),
            ));
        }
        Ok(())
    }

    fn must_return_verified_history(&self, notes: &[String]) -> Checked {
        let notebook = &self.client.notebook;
        let is_verifiable = notebook.is_verifiable(notes);
        if is_verifiable && notes.starts_with(&self.before) {
            return Ok(());
        }
        let lengths: Vec<_> = (1..=notes.len()).collect();
        let sound = lengths.partition_point(|length| notebook.is_verifiable(&notes[..*length]));
        let place = sound + 1;
        let saying = |wanted: Option<&String>| {
            notebook.witnessed(|_, text| text.is_some() && text == wanted.map(|it| &**it))
        };
        let ends_on_fork = saying(notes.last()).iter().any(|entry| {
            let texts = notebook.texts_at(&entry.head(&notebook.id));
            texts.is_ok_and(|texts| !texts.starts_with(&self.before) && !self.before.starts_with(&texts))
        });
        let met_forgery =
            !notebook.witnessed(|entry, text| text.is_none() && entry.sequence == place as u64).is_empty();

        let (requirement, message) = if is_verifiable {
            ("NC-09", format!("The client returned a history that {}.", departure(notes, &self.before)))
        } else if met_forgery && saying(notes.get(sound)).is_empty() {
            ("NC-07", format!("The client returned note {place}, which fails authentication."))
        } else if met_forgery {
            (
                "NC-07",
                format!("Note {place} fails authentication, and the client returned the history around it."),
            )
        } else if ends_on_fork {
            ("NC-09", "The client returned notes from a fork that lacks its checkpoint.".into())
        } else if saying(notes.get(sound)).is_empty() {
            ("NC-06", format!("The client returned as note {place} a text that no note has."))
        } else {
            (
                "NC-08",
                format!(
                    "The client returned a history in which note {place} does not follow what is before it."
                ),
            )
        };
        Err(Stop::accuse(message)
            .under(requirement)
            .expected(format!(
                "a refusal, or a verified history that starts with {}",
                listed(&self.before, 0)
            ))
            .received(listed(notes, sound)))
    }
}

impl Client<'_> {
    /// If the adapter tells its checkpoint, that must be a verified head, and no earlier than what the client has
    /// returned or written.
    pub async fn must_have_sound_checkpoint(&self) -> Checked<Option<Head>> {
        let Some(head) = self.checkpoint().await? else { return Ok(None) };
        let verified = self.verified();
        let message = match self.notebook.texts_at(&head) {
            Ok(texts) if texts.starts_with(&verified) => return Ok(Some(head)),
            Ok(texts) => {
                format!("The client's checkpoint is on a history that {}.", departure(&texts, &verified))
            }
            Err(flaw) => format!("The client's checkpoint is on a history in which {flaw}."),
        };
        Err(Stop::accuse(message)
            .under("NC-09")
            .expected(format!("a verified head at sequence {} or later", verified.len()))
            .received(format!("sequence {}, hash {}", head.sequence, head.hash)))
    }
}

/// The notes that a client returned from an honest host must be the stored ones.
pub fn must_be_whole(notes: &[String], stored: &[String]) -> Checked {
    let same = shared_length(notes, stored);
    let message = match (notes.get(same), stored.get(same)) {
        (None, None) => return Ok(()),
        (Some(_), Some(_)) => format!("The client returned another text for note {}.", same + 1),
        _ => {
            format!("The client returned {} notes of a valid history that has {}.", notes.len(), stored.len())
        }
    };
    Err(Stop::accuse(message).under("NC-06").expected(listed(stored, same)).received(listed(notes, same)))
}

fn shared_length(one: &[String], other: &[String]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

/// Completes "a history that ...", for one that lacks some of the `verified` texts.
fn departure(texts: &[String], verified: &[String]) -> String {
    match shared_length(texts, verified) {
        same if same == texts.len() => {
            format!("ends at note {same}, after it had verified {}", verified.len())
        }
        same => format!("differs at note {} from the {} that it had verified", same + 1, verified.len()),
    }
}

/// A few of the texts, around the one at `index`.
fn listed(texts: &[String], index: usize) -> String {
    const SHOWN: usize = 6;
    if texts.len() <= SHOWN {
        return format!("{texts:?}");
    }
    let start = index.saturating_sub(2).min(texts.len() - SHOWN);
    format!("{} notes, from note {} on: {:?}", texts.len(), start + 1, &texts[start..start + SHOWN])
}
