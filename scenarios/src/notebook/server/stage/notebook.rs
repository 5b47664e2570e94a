//! A notebook on the server, beside our own record of what it must hold.

use bytes::Bytes;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Allowance, Checked, Stop, Under};
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::{Note, Receipt, Refusal, Route};

use super::calls::{Stage, request};
use super::exchange::Exchange;
use crate::notebook::checks;
use crate::notebook::server::requirements::{NS_03, NS_06, NS_09};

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

pub struct Notebook {
    pub stage: Stage,
    pub credentials: Credentials,
    /// The head before the first of `notes`. It is the initial one, except in a notebook from an earlier run.
    pub start: Head,
    pub notes: Vec<Stored>,
    /// How many more appends the case has declared that it would send.
    pub appends: Allowance,
    /// The reply to its create, if this run made it.
    pub created: Option<Exchange>,
}

impl Notebook {
    pub fn empty(stage: &Stage, credentials: Credentials) -> Self {
        let (notes, appends, created) = Default::default();
        Self { stage: stage.clone(), credentials, start: Head::initial(), notes, appends, created }
    }

    /// Takes up what the server holds after `start`, if that is an unbroken chain.
    pub async fn resume(stage: &Stage, credentials: Credentials, start: Head) -> Checked<Option<Self>> {
        let mut notebook = Self { start, ..Self::empty(stage, credentials) };
        for note in notebook.read_all().await.under(NS_03)? {
            if !note.entry.follows(&notebook.head()) {
                return Ok(None);
            }
            notebook.adopt(note);
        }
        Ok(Some(notebook))
    }

    /// Holds the case to the appends that it has declared.
    pub fn allowing(self, appends: Option<usize>) -> Self {
        Self { appends: Allowance::of(appends), ..self }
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
        self.appends.spend()?;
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
    pub async fn offer(&self, entry: &Entry) -> Checked<Exchange> {
        self.stage.send(Route::Append, self.request(entry)?).await
    }

    /// Appends `entry`, which the server must accept.
    pub async fn append(&mut self, entry: Entry) -> Checked<Exchange> {
        let answer = self.offer(&entry).await?;
        self.expect_stored(entry, &answer)?;
        Ok(answer)
    }

    /// Appends an ordinary note.
    pub async fn add(&mut self) -> Checked<Exchange> {
        self.append(self.next_entry()).await.under(NS_06)
    }

    /// Appends an ordinary note where a quota may stand in the way, and says whether it was accepted.
    pub async fn try_add(&mut self) -> Checked<bool> {
        self.try_append(self.next_entry()).await
    }

    /// Appends `entry`, which the server may refuse, and says whether it was accepted.
    pub async fn try_append(&mut self, entry: Entry) -> Checked<bool> {
        let answer = self.offer(&entry).await?;
        self.record_if_stored(entry, &answer)
    }

    /// Takes any refusal but a conflict for a quota's, since the protocol gives that no code.
    pub fn record_if_stored(&mut self, entry: Entry, answer: &Exchange) -> Checked<bool> {
        if answer.refusal().is_some_and(|refusal| refusal != Refusal::HeadConflict) {
            return self.stage.cx.checked(Ok(false));
        }
        self.expect_stored(entry, answer).under(NS_06).map(|()| true)
    }

    /// Requires `answer` to acknowledge `entry`, which follows the head, and records it.
    pub fn expect_stored(&mut self, entry: Entry, answer: &Exchange) -> Checked {
        if answer.refusal() == Some(Refusal::HeadConflict)
            && let Some(last) = self.notes.last()
        {
            self.must_have_hash(&last.entry, &last.hash, "its receipt").under(NS_09)?;
        }
        answer.demanded("a well-formed append that continues its head")?;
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
        checks::names(receipt, &stored.entry, self.id())
            && receipt.hash.as_ref().is_none_or(|hash| *hash == stored.hash)
    }

    pub fn must_have_receipt(&self, stored: &Stored, answer: &Exchange, accusation: &str) -> Checked {
        let is_right = answer.receipt()?.is_some_and(|receipt| self.is_receipt_for(stored, receipt));
        self.stage.cx.expect(is_right, || {
            let Stored { entry: Entry { id, sequence, .. }, hash } = stored;
            let expected = format!(
                "a receipt for entry {id} of notebook {}, sequence {sequence}, hash {hash}",
                self.id()
            );
            Stop::accuse(accusation).expected(expected).received(answer)
        })
    }

    /// Requires `hash`, which the server gave in `place`, to be the published hash of `entry`.
    pub fn must_have_hash(&self, entry: &Entry, hash: &str, place: &str) -> Checked {
        self.stage.cx.checked(checks::has_hash(entry, self.id(), hash, place))
    }

    /// Sends an append that the server must refuse, and checks that it has changed nothing.
    pub async fn must_refuse(&self, what: &str, request: Request) -> Checked<Exchange> {
        let answer =
            self.stage.attack(&format!("sends {what}"), self.stage.send(Route::Append, request)).await?;
        answer.forbidden(what)?;
        self.must_be_intact(&format!("it refused {what}")).await?;
        Ok(answer)
    }
}
