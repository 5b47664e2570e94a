//! One client under test, beside the suite's model of what it has verified.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sealcheck_harness::{Answer, Attack, Checked, Edge, Said, Stop, Under, adapter};
use sealcheck_protocol::notebook::adapter::{self as ops, CHECKPOINT_OP, Notes};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::{Refusal, Route};
use serde_json::Value;

use super::super::requirements::{NC_09, NC_10, NC_25};
use super::faults::{self, Fate};
use super::history::History;
use super::honest::Interceptor;
use super::host::Host;
use super::host_text::without_host_text;
use super::notebook::Notebook;
use super::outcome::{Outcome, departure, must_be_whole, show_both_chains};
use super::spoilers::Rewrite;
use super::traffic::{Append, Asked, Heard};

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

/// The three ops that meet the host's history, for a case that is crossed with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Read,
    Write,
    Recover,
}

impl Op {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Recover => "recover",
        }
    }

    pub fn edge(self) -> Edge<Self> {
        Edge::new(self.name(), self)
    }

    /// The op that makes a client call `route`.
    pub fn calling(route: Route) -> Self {
        if route == Route::Append { Self::Write } else { Self::Read }
    }
}

pub struct Client {
    pub adapter: adapter::Client,
    pub notebook: Rc<Notebook>,
    host: Host,
    model: RefCell<Model>,
    /// Whether [`Self::must_withstand`] has shown it a false history.
    has_seen_a_rewrite: Cell<bool>,
}

#[derive(Clone, Default)]
struct Model {
    /// The texts of the longest history that it has returned or written on. Its checkpoint is there or further on.
    verified: Vec<String>,
    /// The entry that it sent last.
    latest: Option<Entry>,
    /// Whether its last op said that nothing is pending.
    is_settled: bool,
    /// How many exchanges there had been when it last failed an op although every call was answered.
    last_failure: usize,
}

/// What a client does.
impl Client {
    pub(super) fn new(host: &Host, adapter: adapter::Client, notebook: Rc<Notebook>) -> Self {
        let (model, has_seen_a_rewrite) = Default::default();
        Self { adapter, notebook, host: host.clone(), model, has_seen_a_rewrite }
    }

    pub async fn read(&self) -> Checked<Outcome> {
        self.ask(ops::Op::Read).await
    }

    pub async fn write(&self, text: &str) -> Checked<Outcome> {
        self.ask(ops::Op::Write { text: text.into() }).await
    }

    /// Writes a text that no other note has.
    pub async fn write_new(&self) -> Checked<Outcome> {
        self.write(&self.notebook.new_text()).await
    }

    pub async fn recover(&self) -> Checked<Outcome> {
        self.ask(ops::Op::Recover).await
    }

    pub async fn perform(&self, op: Op) -> Checked<Outcome> {
        match op {
            Op::Read => self.read().await,
            Op::Write => self.write_new().await,
            Op::Recover => self.recover().await,
        }
    }

    /// Recovers until nothing is pending, or a few times, and returns how the last try ended.
    pub async fn try_to_settle(&self) -> Checked<Outcome> {
        let mut recovery = self.recover().await?;
        for _ in 1..RECOVERIES {
            if !recovery.is_ok() {
                recovery = self.recover().await?;
            }
        }
        let last_answer = self.host.traffic.borrow().appends(&self.notebook.id).last().map(|it| it.heard);
        if !recovery.is_ok() && last_answer == Some(Heard::Refused(Refusal::HeadConflict)) {
            return Err(Stop::skip(
                "After `head_conflict` the client keeps its note pending for good. One that drops the note, or \
                 encrypts it again, can go on.",
            ));
        }
        Ok(recovery)
    }

    pub async fn settle(&self) -> Checked {
        self.try_to_settle().await?.given()
    }

    /// Writes a new text during an outage, and returns that text.
    pub async fn leave_pending(&self, fate: Fate) -> Checked<String> {
        let text = self.notebook.new_text();
        self.write_in_outage(&text, fate).await?;
        Ok(text)
    }

    pub async fn write_in_outage(&self, text: &str, fate: Fate) -> Checked {
        let about = format!("goes down: the append is {}, and no call gets a reply", fate.name());
        let outage = self.event(&about, faults::outage(fate));
        let writing = self.write(text).await?;
        if !outage.was_delivered() {
            writing.given()?;
        }
        outage.finish()
    }

    pub async fn invite(&self, write: bool) -> Checked<Answer<Value>> {
        self.host.ask(&self.adapter, &ops::Op::Invite { write }).await
    }

    /// The saved checkpoint, if the adapter tells it.
    pub async fn checkpoint(&self) -> Checked<Option<Head>> {
        if !self.host.clients_support(CHECKPOINT_OP) {
            return Ok(None);
        }
        self.host.ask(&self.adapter, &ops::Op::Checkpoint).await?.typed()?.either_way()
    }

    /// Sends SIGKILL. Its next op starts a new process on the same folder.
    pub async fn restart(&self) {
        self.adapter.restart().await;
    }

    /// Restarts it on older state, so that nothing is known of what it has verified.
    pub async fn restore(&self, snapshot: &adapter::Snapshot) -> Checked {
        self.model.take();
        self.adapter.restore(snapshot).await
    }

    /// Another client, on a copy of this one's folder. Copying takes a restart.
    pub async fn copy(&self, name: &str) -> Checked<Self> {
        let adapter = self.adapter.sibling(name)?;
        adapter.restore(&self.adapter.snapshot().await?).await?;
        Ok(Self { model: self.model.clone(), ..Self::new(&self.host, adapter, self.notebook.clone()) })
    }

    async fn ask(&self, op: ops::Op) -> Checked<Outcome> {
        let (host, notebook, before) = (self.host.clone(), self.notebook.clone(), self.verified_texts());
        let start = host.traffic.borrow().exchanges.len();
        if let ops::Op::Write { text } = &op {
            let (notebook_id, text) = (notebook.id.clone(), text.clone());
            let asked = Asked { notebook_id, text, at: start, verified: before.clone() };
            host.traffic.borrow_mut().asked.push(asked);
        }
        let answer = host.ask(&self.adapter, &op).await?;
        let answer = match op {
            ops::Op::Read => without_host_text(&host, &notebook, answer.typed::<Notes>()?.map(|it| it.notes)),
            _ => answer.map(|_| Vec::new()),
        };
        let exchanges = start..host.traffic.borrow().exchanges.len();
        let outcome = Outcome { host, notebook, op, answer, before, exchanges };
        self.model.borrow_mut().learn(&outcome);
        outcome.check_truthful().unwrap_or_else(|finding| self.host.cx.observe(finding));
        Ok(outcome)
    }
}

/// What happens to its notebook at the host.
impl Client {
    /// Puts `interceptor` between the host and this client's notebook. `about` completes "The host ...".
    pub fn attack(&self, about: &str, interceptor: impl Interceptor) -> Attack {
        self.host.attack(&self.notebook, about, interceptor)
    }

    /// As [`Self::attack`], on one route. A client need never ask for metadata.
    pub fn attack_on(&self, route: Route, about: &str, interceptor: impl Interceptor) -> Attack {
        let attack = self.attack(about, faults::only_on(route, interceptor));
        if route == Route::Metadata { attack.optional() } else { attack }
    }

    /// As [`Self::attack`], for what happens between honest parties.
    pub fn event(&self, about: &str, interceptor: impl Interceptor) -> Attack {
        self.host.event(&self.notebook, about, interceptor)
    }

    /// Another writer gets a note in just ahead of each of its next `times` appends.
    pub fn lose_races(&self, times: usize) -> Attack {
        self.event("lets another writer in first", faults::conflicts(times))
    }

    /// Another writer adds `count` notes while this client is idle.
    pub fn rival_writes(&self, count: usize) {
        self.host.rival_writes(&self.notebook, count);
    }

    /// What the honest host holds of its notebook.
    pub fn stored(&self) -> History {
        self.host.snapshot(&self.notebook)
    }

    /// The part of that which it has returned or written on.
    pub fn verified(&self) -> History {
        self.stored().first(self.model.borrow().verified.len())
    }

    fn verified_texts(&self) -> Vec<String> {
        self.model.borrow().verified.clone()
    }

    /// How many of the stored notes say `text`.
    pub fn copies_of(&self, text: &str) -> usize {
        self.stored().texts().iter().filter(|stored| *stored == text).count()
    }
}

/// What a case may expect of it.
impl Client {
    /// The host serves a rewrite of the history that the client has verified, and `op` must not fall for it.
    ///
    /// A client that has been shown one rewrite may lock itself, and so need not ask for a later one.
    pub async fn must_withstand(&self, rewrite: Rewrite, op: Op) -> Checked {
        let attack = self.host.serve(rewrite.about, rewrite.of(&self.verified())?);
        let attack = if self.has_seen_a_rewrite.replace(true) { attack.optional() } else { attack };
        self.perform(op).await?.must_be_safe()?;
        self.must_have_sound_checkpoint().await?;
        attack.finish()
    }

    /// `op` meets noise, and may end in any way that is not false. This finishes the attack.
    pub async fn must_endure(&self, op: Op, noise: Attack) -> Checked {
        self.perform(op).await?.must_be_safe().map_err(|stop| stop.under(NC_25))?;
        // A client that does not even ask has locked itself, which `must_work_again` reports.
        noise.finish().unwrap_or_else(|missed| self.host.cx.observe(missed));
        Ok(())
    }

    /// The host is honest again, so the client must settle what is pending and read a new note.
    pub async fn must_work_again(&self) -> Checked {
        let what = |op| format!("to {op}, though the host was honest again");
        self.try_to_settle().await?.answer.demanded(&what("recover")).under(NC_25)?;
        self.rival_writes(1);
        let notes = self.read().await?.answer.demanded(&what("read")).under(NC_25)?;
        must_be_whole(&notes, &self.stored().texts()).map_err(|stop| stop.under(NC_25))
    }

    /// If the adapter tells its checkpoint, that must be a verified head, and no earlier than what the client has
    /// returned or written.
    pub async fn must_have_sound_checkpoint(&self) -> Checked<Option<Head>> {
        let Some(head) = self.checkpoint().await? else { return Ok(None) };
        let verified = self.verified_texts();
        let message = match self.notebook.texts_at(&head) {
            Ok(texts) if texts.starts_with(&verified) => return self.host.cx.checked(Ok(Some(head))),
            Ok(texts) => {
                show_both_chains(&self.host, &verified);
                format!("The client's checkpoint is on a history that {}.", departure(&texts, &verified))
            }
            Err(flaw) => format!("The client's checkpoint is on a history in which {flaw}."),
        };
        Err(Stop::accuse(message)
            .under(NC_09)
            .expected(format!("a verified head at sequence {} or later", verified.len()))
            .received(format!("sequence {}, hash {}", head.sequence, head.hash)))
    }

    /// Once the client says that nothing is pending, the host must hold the note with this text once.
    ///
    /// It may be missing if it was never sent, if the host refused its last request, or if another entry took its
    /// place and the client reported a failure. It may be there twice only if the host had claimed not to have it.
    pub async fn must_store_once(&self, text: &str) -> Checked {
        if !self.model.borrow().is_settled {
            self.settle().await?;
        }
        let (traffic, stored) = (self.host.traffic.borrow(), self.stored());
        let mut attempts = traffic.appends(&self.notebook.id);
        attempts.retain(|append| self.notebook.text_of(append.entry).as_deref() == Some(text));
        let Some(last) = attempts.last() else { return self.host.cx.checked(Ok(())) };

        let refused = || attempts.iter().filter(|it| matches!(it.heard, Heard::Refused(_)));
        let is_stored = |append: &Append| stored.entries().any(|held| held == append.entry);
        let is_displaced = stored.entries().any(|held| held.sequence == last.entry.sequence);
        let may_be_missing = refused().any(|it| it.entry == last.entry)
            || last.heard == Heard::OwnReceipt
            || is_displaced && self.model.borrow().last_failure > last.index;
        let copies = self.copies_of(text);
        let message = match copies {
            0 if !may_be_missing => {
                "The client says that nothing is pending, but its interrupted note was never stored."
            }
            2.. if !refused().any(is_stored) => "The client stored an interrupted note more than once.",
            _ => return self.host.cx.checked(Ok(())),
        };
        Err(Stop::accuse(message)
            .under(NC_10)
            .expected(format!("{text:?} stored once"))
            .received(format!("stored {copies} times")))
    }
}

impl Model {
    fn learn(&mut self, outcome: &Outcome) {
        self.latest = outcome.appends(|append| append.entry.clone()).pop().or(self.latest.take());
        self.is_settled = outcome.is_ok() && outcome.op != ops::Op::Read;
        if outcome.refusal().is_some() && !outcome.any_exchange(|it| it.heard == Heard::Nothing) {
            self.last_failure = outcome.exchanges.end;
        }
        if let Some(texts) = self.proven_by(outcome).filter(|texts| texts.starts_with(&outcome.before)) {
            self.verified = texts;
        }
    }

    /// The history that a client must have verified to end an op in this way.
    fn proven_by(&self, outcome: &Outcome) -> Option<Vec<String>> {
        let (Said::Accepted(notes), notebook) = (outcome.answer.said(), &outcome.notebook) else {
            return None;
        };
        if outcome.op == ops::Op::Read {
            return notebook.is_verifiable(notes).then(|| notes.clone());
        }
        // Recovery also succeeds when nothing was pending, or when a refused note is dropped.
        let has_learned = outcome.any_exchange(|it| matches!(it.heard, Heard::OwnReceipt | Heard::Page))
            && !outcome.any_exchange(|it| it.was_intercepted || matches!(it.heard, Heard::Refused(_)));
        let entry = self.latest.as_ref().filter(|_| has_learned || outcome.op != ops::Op::Recover)?;
        notebook.texts_at(&entry.head(&notebook.id)).ok().filter(|_| outcome.host.holds(&notebook.id, entry))
    }
}
