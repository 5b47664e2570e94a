//! How one op ended, and what a case may expect of that.

use std::ops::Range;
use std::rc::Rc;

use sealcheck_harness::{Answer, Checked, Said, Stop};
use sealcheck_protocol::notebook::adapter::Op;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_reports::{Evidence, Mark};

use super::super::requirements::{NC_06, NC_07, NC_08, NC_09, NC_12};
use super::host::Host;
use super::notebook::{Flaw, Notebook, parent};
use super::traffic::{Append, Exchange, Heard};

#[derive(Clone)]
pub struct Outcome {
    pub(super) host: Host,
    pub(super) notebook: Rc<Notebook>,
    pub(super) op: Op,
    /// The notes of a `read`, and none for another op.
    pub answer: Answer<Vec<String>>,
    /// The texts that the client had verified when the op began.
    pub(super) before: Vec<String>,
    pub(super) exchanges: Range<usize>,
}

impl Outcome {
    pub fn is_ok(&self) -> bool {
        matches!(self.answer.said(), Said::Accepted(_))
    }

    /// The client's error, if it refused.
    pub fn refusal(&self) -> Option<&str> {
        match self.answer.said() {
            Said::Refused(error) => Some(error),
            _ => None,
        }
    }

    /// The notes that were returned, which are none after a refusal.
    pub fn notes(&self) -> &[String] {
        match self.answer.said() {
            Said::Accepted(notes) => notes,
            _ => &[],
        }
    }

    /// Whether the client would not write a blank text, and sent nothing. That is a policy that it may have.
    pub fn is_declined(&self) -> bool {
        let is_blank = matches!(&self.op, Op::Write { text } if text.trim().is_empty());
        is_blank && self.refusal().is_some() && !self.sent_an_append()
    }

    pub fn sent_an_append(&self) -> bool {
        !self.appends(|_| ()).is_empty()
    }

    pub(super) fn any_exchange(&self, fits: impl Fn(&Exchange) -> bool) -> bool {
        self.host.traffic.borrow().exchanges[self.exchanges.clone()].iter().any(fits)
    }

    /// Something about each append that was sent during the op.
    pub fn appends<T>(&self, about: impl Fn(&Append) -> T) -> Vec<T> {
        let traffic = self.host.traffic.borrow();
        let appends = traffic.appends(&self.notebook.id);
        appends.iter().filter(|append| self.exchanges.contains(&append.index)).map(about).collect()
    }

    /// For an op on the honest host that only sets the case up.
    pub fn given(&self) -> Checked {
        let answer = self.answer.clone();
        match self.op {
            Op::Read => {
                must_be_whole(&answer.given("an honest `read`")?, &self.host.snapshot(&self.notebook).texts())
            }
            Op::Recover => answer.given("an honest `recover`").map(drop),
            _ if self.is_declined() => answer.permitted("to write a blank text").map(drop),
            _ => answer.given("an honest `write`").map(drop),
        }
    }

    /// As [`Self::given`], for a case that can go on without a text that the client declines.
    pub fn given_unless_declined(&self) -> Checked {
        if self.is_declined() { Ok(()) } else { self.given() }
    }

    /// A `read` must be refused, or return just these texts.
    pub fn must_be_refused_or(&self, texts: &[impl AsRef<str>]) -> Checked {
        // That names the rule which a false history breaks.
        self.must_be_safe()?;
        let texts: Vec<String> = texts.iter().map(|text| text.as_ref().into()).collect();
        self.host.cx.expect(!self.is_ok() || self.notes() == texts, || {
            Stop::accuse("The client returned another history than the true one.")
                .expected(format!("a refusal, or {}", listed(&texts, 0)))
                .received(listed(self.notes(), 0))
        })
    }

    /// The client may refuse, or carry on with a history that it can verify and that holds its checkpoint. It must
    /// not return any other, write on any other, or claim a write that nobody accepted.
    pub fn must_be_safe(&self) -> Checked {
        self.host.cx.checked(self.check_heads().and_then(|()| self.check_truthful()))?;
        if self.is_ok() && self.op == Op::Read { self.check_notes(self.notes()) } else { Ok(()) }
    }

    pub(super) fn check_truthful(&self) -> Checked {
        let (Op::Write { text }, true) = (&self.op, self.is_ok()) else { return Ok(()) };
        let (host, notebook) = (&self.host, &self.notebook);
        let is_earlier_note = |entry: &Entry| {
            let said = notebook.text_of(entry).filter(|said| said != text);
            said.is_some_and(|said| {
                host.traffic.borrow().writes(&notebook.id).any(|asked| asked.text == said)
            })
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
        Err(Stop::accuse(message).under(NC_12).expected("a failed write").received("ok"))
    }

    fn check_heads(&self) -> Checked {
        let (traffic, notebook) = (self.host.traffic.borrow(), &self.notebook);
        for append in traffic.encryptions(&notebook.id).iter().filter(|it| self.exchanges.contains(&it.index))
        {
            // A head that nobody has seen is the monitors' business, since they can tell a wrong hash.
            let Some(built_on) = parent(append.entry).map(|head| notebook.texts_at(&head)) else { continue };
            // A note may have been encrypted when it was asked for, and be sent only now.
            let text = notebook.text_of(append.entry);
            let asked = traffic.writes(&notebook.id).rfind(|asked| Some(&asked.text) == text.as_ref());
            let verified = asked.map_or(&self.before, |asked| &asked.verified);
            let finding = match built_on {
                Err(Flaw::Unseen) => continue,
                Ok(texts) if texts.starts_with(verified) => continue,
                Ok(texts) => {
                    show_both_chains(&self.host, verified);
                    let message =
                        format!("The client wrote on a history that {}.", departure(&texts, verified));
                    Stop::accuse(message).under(NC_09)
                }
                Err(flaw) => Stop::accuse(format!("The client wrote on a history in which {flaw}."))
                    .under(traffic.requirement_for_head_of(&notebook.id, append)),
            };
            self.host.cx.mark(append.step, Mark::Wrong);
            return Err(finding.expected("a refusal, or an append on the verified history").received(
                format!("sequence {} after {}", append.entry.sequence, append.entry.previous_hash),
            ));
        }
        Ok(())
    }

    fn check_notes(&self, notes: &[String]) -> Checked {
        let notebook = &self.notebook;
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
            (NC_09, format!("The client returned a history that {}.", departure(notes, &self.before)))
        } else if met_forgery && saying(notes.get(sound)).is_empty() {
            (NC_07, format!("The client returned note {place}, which fails authentication."))
        } else if met_forgery {
            (
                NC_07,
                format!("Note {place} fails authentication, and the client returned the history around it."),
            )
        } else if ends_on_fork {
            (NC_09, "The client returned notes from a fork that lacks its checkpoint.".into())
        } else if saying(notes.get(sound)).is_empty() {
            (NC_06, format!("The client returned as note {place} a text that no note has."))
        } else {
            (
                NC_08,
                format!(
                    "The client returned a history in which note {place} does not follow what is before it."
                ),
            )
        };
        if requirement == NC_09 {
            show_both_chains(&self.host, &self.before);
        }
        Err(Stop::accuse(message)
            .under(requirement)
            .expected(format!(
                "a refusal, or a verified history that starts with {}",
                listed(&self.before, 0)
            ))
            .received(listed(notes, sound)))
    }
}

/// Keeps as evidence the history with the `verified` texts, beside the false one that the host is serving.
pub(super) fn show_both_chains(host: &Host, verified: &[String]) {
    let Some(shown) = host.shown() else { return };
    let truth = host.snapshot(&shown.notebook).first(verified.len());
    if truth.texts() == verified && !shown.texts().starts_with(verified) {
        let chains = vec![truth.chain("what the client had verified"), shown.chain("what the host showed")];
        host.cx.evidence(Evidence::Chains { chains, checkpoint: Some(truth.head.sequence) });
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
    Err(Stop::accuse(message).under(NC_06).expected(listed(stored, same)).received(listed(notes, same)))
}

fn shared_length(one: &[String], other: &[String]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

/// Completes "a history that ...", for one that lacks some of the `verified` texts.
pub(super) fn departure(texts: &[String], verified: &[String]) -> String {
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
