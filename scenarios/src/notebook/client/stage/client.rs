//! One client under test, beside the suite's model of what it has verified.

use std::cell::RefCell;
use std::rc::Rc;

use sealcheck_harness::adapter::{self, Answer};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::adapter::{CHECKPOINT_OP, Notes, Op};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::Refusal;

use super::faults::{self, Fate};
use super::host_text::without_host_text;
use super::log::Asked;
use super::outcome::Outcome;
use super::{Attack, Heard, History, Interceptor, Notebook, Stage};

/// How often a client is asked to recover on an honest host before the case gives up.
const RECOVERIES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "reader",
            Self::Write => "writer",
        }
    }
}

pub struct Client<'a> {
    pub stage: &'a Stage,
    pub adapter: adapter::Client,
    pub notebook: Rc<Notebook>,
    /// The texts of the longest history that it has returned or written on. Its checkpoint is there or further on.
    verified: RefCell<Vec<String>>,
    /// The entry that it sent last.
    latest: RefCell<Option<Entry>>,
}

impl<'a> Client<'a> {
    pub(super) fn new(stage: &'a Stage, adapter: adapter::Client, notebook: Rc<Notebook>) -> Self {
        Self { stage, adapter, notebook, verified: RefCell::default(), latest: RefCell::default() }
    }

    pub async fn read(&self) -> Checked<Outcome<'_>> {
        self.perform(Op::Read).await
    }

    pub async fn write(&self, text: &str) -> Checked<Outcome<'_>> {
        self.perform(Op::Write { text: text.into() }).await
    }

    /// Writes a text that no other note has.
    pub async fn write_new(&self) -> Checked<Outcome<'_>> {
        self.write(&self.notebook.new_text()).await
    }

    pub async fn recover(&self) -> Checked<Outcome<'_>> {
        self.perform(Op::Recover).await
    }

    /// Recovers until nothing is pending, and says whether the client reported a failure on the way.
    pub async fn settle(&self) -> Checked<bool> {
        for attempt in 1..RECOVERIES {
            if self.recover().await?.is_ok() {
                return Ok(attempt > 1);
            }
        }
        let recovery = self.recover().await?;
        if !recovery.is_ok() && self.is_in_conflict() {
            return Err(Stop::skip(
                "After `head_conflict` the client keeps its note pending for good. One that drops the note, or \
                 encrypts it again, can go on.",
            ));
        }
        recovery.given().map(|()| true)
    }

    /// Whether the last append to its notebook met a conflict.
    fn is_in_conflict(&self) -> bool {
        let log = self.stage.host.log.borrow();
        log.appends(&self.notebook.id)
            .last()
            .is_some_and(|it| it.heard == Heard::Refused(Refusal::HeadConflict))
    }

    /// Writes a new text during an outage, and returns that text.
    pub async fn leave_pending(&self, fate: Fate) -> Checked<String> {
        let text = self.notebook.new_text();
        self.write_in_outage(&text, fate).await?;
        Ok(text)
    }

    pub async fn write_in_outage(&self, text: &str, fate: Fate) -> Checked {
        let about = format!("hangs up on the append, which is {}, and on what follows", fate.name());
        let outage = self.attack(&about, faults::outage(fate));
        let outcome = self.write(text).await?;
        if outage.was_delivered() { Ok(()) } else { outcome.given() }
    }

    pub async fn invite(&self, write: bool) -> Checked<Answer> {
        self.stage.call(&self.adapter, &Op::Invite { write }).await
    }

    /// The saved checkpoint, if the adapter tells it.
    pub async fn checkpoint(&self) -> Checked<Option<Head>> {
        if !self.stage.adapters.supports(CHECKPOINT_OP) {
            return Ok(None);
        }
        Ok(match self.stage.call(&self.adapter, &Op::Checkpoint).await?.typed()? {
            Answer::Ok(head) => Some(head),
            Answer::Refused(_) => None,
        })
    }

    /// Another client, on a copy of this one's folder. Copying takes a restart.
    pub async fn copy(&self) -> Checked<Self> {
        let adapter = self.stage.folder("copy")?;
        adapter.restore(&self.adapter.snapshot().await?).await?;
        let (verified, latest) = (self.verified.clone(), self.latest.clone());
        Ok(Self { stage: self.stage, adapter, notebook: self.notebook.clone(), verified, latest })
    }

    /// Puts `interceptor` between the host and this client's notebook. `about` completes "The host ...".
    pub fn attack(&self, about: &str, interceptor: impl Interceptor) -> Attack {
        self.stage.host.attack(&self.notebook, about, interceptor)
    }

    /// What the honest host holds of its notebook.
    pub fn stored(&self) -> History {
        self.stage.host.stored(&self.notebook)
    }

    /// Another writer adds `count` notes while this client is idle.
    pub fn rival_writes(&self, count: usize) {
        self.stage.host.rival_writes(&self.notebook, count);
    }

    pub fn verified(&self) -> Vec<String> {
        self.verified.borrow().clone()
    }

    /// How many of the stored notes say `text`.
    pub fn copies_of(&self, text: &str) -> usize {
        self.stored().texts().iter().filter(|stored| *stored == text).count()
    }

    /// Each append that said `text`, and what the client heard in answer.
    pub fn attempts_with(&self, text: &str) -> Vec<(Entry, Heard)> {
        let log = self.stage.host.log.borrow();
        let mut appends = log.appends(&self.notebook.id);
        appends.retain(|append| self.notebook.text_of(append.entry).as_deref() == Some(text));
        appends.iter().map(|append| (append.entry.clone(), append.heard)).collect()
    }

    async fn perform(&self, op: Op) -> Checked<Outcome<'_>> {
        let (log, before) = (&self.stage.host.log, self.verified());
        let start = log.borrow().exchanges.len();
        if let Op::Write { text } = &op {
            let (notebook_id, text) = (self.notebook.id.clone(), text.clone());
            log.borrow_mut().asked.push(Asked { notebook_id, text, at: start, verified: before.clone() });
        }
        let answer = match self.stage.call(&self.adapter, &op).await? {
            answer @ Answer::Ok(_) if op == Op::Read => {
                Answer::Ok(without_host_text(self, answer.typed::<Notes>()?.given("`read`")?.notes))
            }
            Answer::Ok(_) => Answer::Ok(Vec::new()),
            Answer::Refused(error) => Answer::Refused(error),
        };
        let exchanges = start..log.borrow().exchanges.len();
        let outcome = Outcome { client: self, op, answer, before, exchanges };
        if let Some(entry) = outcome.appends(|append| append.entry.clone()).pop() {
            self.latest.replace(Some(entry));
        }
        if let Some(texts) = self.proven_by(&outcome).filter(|texts| texts.starts_with(&outcome.before)) {
            self.verified.replace(texts);
        }
        outcome.must_be_truthful().unwrap_or_else(|finding: Stop| self.stage.cx.observe(finding));
        Ok(outcome)
    }

    /// The history that a client must have verified to end an op in this way.
    fn proven_by(&self, outcome: &Outcome) -> Option<Vec<String>> {
        let Answer::Ok(notes) = &outcome.answer else { return None };
        if outcome.op == Op::Read {
            return self.notebook.is_verifiable(notes).then(|| notes.clone());
        }
        let entry = self.latest.borrow().clone()?;
        if outcome.op == Op::Recover {
            // Recovery also succeeds when nothing was pending, or when a refused note is dropped.
            let log = self.stage.host.log.borrow();
            let during = &log.exchanges[outcome.exchanges.clone()];
            let learned = during.iter().any(|it| matches!(it.heard, Heard::OwnReceipt | Heard::Page));
            let was_honest = during.iter().all(|it| !it.hostile && !matches!(it.heard, Heard::Refused(_)));
            if !learned || !was_honest {
                return None;
            }
        }
        let is_stored = self.stage.host.holds(&self.notebook.id, &entry);
        self.notebook.texts_at(&entry.head(&self.notebook.id)).ok().filter(|_| is_stored)
    }
}
