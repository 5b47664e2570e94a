//! A notebook on the server, beside our own record of what it must hold.

use std::cell::Cell;

use bytes::Bytes;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::{Note, Receipt, Refusal, Route};

use super::{Answer, Attribution, Bulk, Credentials, Quota, Stage, request};
use crate::notebook::diagnosis;

/// How many notes a notebook is given in one hour of the server's clock, which keeps clear of the hourly quota.
const NOTES_PER_HOUR: usize = 50;

/// An entry that the server has acknowledged.
#[derive(Clone, Debug)]
pub struct Stored {
    pub entry: Entry,
    /// The hash that the server gave. Later entries link to it, so a wrong way of hashing fails NS-09 alone.
    pub hash: String,
}

impl Stored {
    pub fn head(&self) -> Head {
        Head { sequence: self.entry.sequence, hash: self.hash.clone() }
    }
}

pub struct Notebook<'s> {
    pub stage: &'s Stage,
    pub credentials: Credentials,
    /// The head before the first of `notes`. It is the initial one, except in a notebook from an earlier run.
    pub start: Head,
    pub notes: Vec<Stored>,
    /// How many more appends the case has declared that it would send.
    allowance: Cell<Option<usize>>,
}

impl<'s> Notebook<'s> {
    pub fn empty(stage: &'s Stage, credentials: Credentials) -> Self {
        Self { stage, credentials, start: Head::initial(), notes: Vec::new(), allowance: Cell::new(None) }
    }

    /// Takes up what the server holds after `start`, if that is an unbroken chain.
    pub async fn resume(stage: &'s Stage, credentials: Credentials, start: Head) -> Checked<Option<Self>> {
        let mut notebook = Self { start, ..Self::empty(stage, credentials) };
        for note in notebook.read_all().await.under("NS-03")? {
            if !note.entry.follows(&notebook.head()) {
                return Ok(None);
            }
            notebook.adopt(note);
        }
        Ok(Some(notebook))
    }

    /// Holds the case to the appends that it has declared.
    pub fn allowing(self, appends: Option<usize>) -> Self {
        self.allowance.set(appends);
        self
    }

    pub fn id(&self) -> &str {
        &self.credentials.id
    }

    pub fn head(&self) -> Head {
        self.notes.last().map_or_else(|| self.start.clone(), Stored::head)
    }

    /// Every head before the present one, oldest first.
    pub fn earlier_heads(&self) -> Vec<Head> {
        let heads = [self.start.clone()].into_iter().chain(self.notes.iter().map(Stored::head));
        heads.take(self.notes.len()).collect()
    }

    /// The first, the middle and the last note, each once.
    pub fn landmarks(&self) -> Vec<Stored> {
        let mut positions = vec![0, self.notes.len() / 2, self.notes.len().saturating_sub(1)];
        positions.dedup();
        positions.into_iter().filter_map(|position| self.notes.get(position).cloned()).collect()
    }

    pub fn last(&self) -> Checked<Stored> {
        self.notes.last().cloned().ok_or_else(|| Stop::inconclusive("The notebook has no note to work with."))
    }

    /// The request that appends `entry` under `capability`. Each one is counted against the case's declared cost.
    pub fn append_request(&self, capability: Option<&str>, entry: &Entry) -> Checked<Request> {
        let overspent =
            || Stop::inconclusive("The case was about to send more appends than it had declared.");
        let left = self.allowance.get().map(|left| left.checked_sub(1).ok_or_else(overspent)).transpose()?;
        self.allowance.set(left);
        Ok(request(&self.credentials.append(capability, entry)))
    }

    /// The request that appends `entry` under the write capability.
    pub fn request(&self, entry: &Entry) -> Checked<Request> {
        self.append_request(Some(&self.credentials.write), entry)
    }

    /// An append under the write capability, with any body.
    pub fn request_with(&self, body: impl Into<Bytes>) -> Checked<Request> {
        Ok(self.request(&self.next_entry())?.map(|_| body.into()))
    }

    /// Sends `entry`, and expects nothing.
    pub async fn offer(&self, entry: &Entry) -> Checked<Answer> {
        self.stage.send(Route::Append, self.request(entry)?).await
    }

    /// Appends `entry`, which the server must accept.
    pub async fn append(&mut self, entry: Entry) -> Checked<Answer> {
        let answer = self.offer(&entry).await?;
        self.expect_stored(entry, &answer)?;
        Ok(answer)
    }

    /// Appends an ordinary note.
    pub async fn add(&mut self) -> Checked<Answer> {
        self.append(self.next_entry()).await.under("NS-06")
    }

    /// Appends an ordinary note where a quota may stand in the way, and says whether it was accepted.
    pub async fn try_add(&mut self) -> Checked<bool> {
        let entry = self.next_entry();
        let answer = self.offer(&entry).await?;
        self.record_if_stored(entry, &answer)
    }

    /// Takes any refusal but a conflict for a quota's, since the protocol gives that no code.
    pub fn record_if_stored(&mut self, entry: Entry, answer: &Answer) -> Checked<bool> {
        if answer.refusal().is_some_and(|refusal| refusal != Refusal::HeadConflict) {
            return Ok(false);
        }
        self.expect_stored(entry, answer).under("NS-06").map(|()| true)
    }

    /// Appends ordinary notes. For many, it moves the clock as it goes, and leaves the hourly quota unspent.
    pub async fn grow(&mut self, notes: usize) -> Checked {
        let bulk = Bulk::new(self.stage)?;
        for added in 1..=notes {
            bulk.add(self).await?;
            if added % NOTES_PER_HOUR == 0 || (added == notes && notes > NOTES_PER_HOUR) {
                self.stage.pass(Quota::HourlyAppends.clearance())?;
            }
        }
        Ok(())
    }

    /// Requires `answer` to acknowledge `entry`, which follows the head, and records it.
    pub fn expect_stored(&mut self, entry: Entry, answer: &Answer) -> Checked {
        if answer.refusal() == Some(Refusal::HeadConflict)
            && let Some(last) = self.notes.last()
        {
            self.must_have_hash(&last.entry, &last.hash, "its receipt").under("NS-09")?;
        }
        self.stage.must_accept(answer, "a well-formed append that continues its head")?;
        let hash = answer.receipt()?.and_then(|receipt| receipt.hash.clone());
        self.adopt(Note { entry, hash });
        self.must_have_receipt(
            &self.last()?,
            answer,
            "The receipt names another entry than the one that was sent.",
        )
    }

    /// Records a note that the server holds.
    pub fn adopt(&mut self, Note { entry, hash }: Note) {
        let hash = hash.unwrap_or_else(|| entry.hash(self.id()));
        self.notes.push(Stored { entry, hash });
    }

    /// Whether `receipt` is the one for `stored`, in every field that the binding has a place for.
    pub fn is_receipt_for(&self, stored: &Stored, receipt: &Receipt) -> bool {
        receipt.notebook_id.as_ref().is_none_or(|id| id == self.id())
            && receipt.id.as_ref().is_none_or(|id| *id == stored.entry.id)
            && receipt.sequence.is_none_or(|sequence| sequence == stored.entry.sequence)
            && receipt.hash.as_ref().is_none_or(|hash| *hash == stored.hash)
    }

    pub fn must_have_receipt(&self, stored: &Stored, answer: &Answer, accusation: &str) -> Checked {
        if answer.receipt()?.is_some_and(|receipt| self.is_receipt_for(stored, receipt)) {
            return Ok(());
        }
        let Stored { entry: Entry { id, sequence, .. }, hash } = stored;
        let expected =
            format!("a receipt for entry {id} of notebook {}, sequence {sequence}, hash {hash}", self.id());
        Err(Stop::accuse(accusation).expected(expected).received(answer))
    }

    /// Requires `hash`, which the server gave in `place`, to be the published hash of `entry`.
    pub fn must_have_hash(&self, entry: &Entry, hash: &str, place: &str) -> Checked {
        let right = entry.hash(self.id());
        if hash == right {
            return Ok(());
        }
        Err(Stop::accuse(format!("Entry {} has a wrong hash in {place}.", entry.sequence))
            .expected(right)
            .received(hash)
            .diagnosis(diagnosis::hash(entry, self.id(), hash).to_string()))
    }

    /// Sends an append that the server must refuse, and checks that it has changed nothing.
    pub async fn must_refuse(&self, what: &str, request: Request) -> Checked<Answer> {
        self.stage.cx.attack("suite", &format!("sends {what}"));
        let answer = self.stage.send(Route::Append, request).await?;
        answer.must_refuse(what)?;
        self.must_be_intact(&format!("it refused {what}")).await?;
        Ok(answer)
    }
}
