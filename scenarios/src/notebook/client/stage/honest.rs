//! The honest host, and the moves with which an interceptor may answer in its place.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use sealcheck_harness::Context;
use sealcheck_harness::http::{Action, HonestHost, Interceptors};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::document;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{self as model, Call, Caller, Quotas, Rule};
use sealcheck_protocol::notebook::reply::{Refusal, Reply};
use sealcheck_protocol::{Request, Response};
use tokio::sync::Notify;

use super::history::History;
use super::notebook::Notebook;
use super::traffic::{Exchange, Heard, Traffic};

/// What an interceptor does with one call.
pub enum Move {
    Say(Reply),
    /// A reply that only leads up to the attack or the event, and so does not deliver it.
    Prepare(Reply),
    /// Says the reply in other bytes than the binding's own.
    Respell(Reply, Action),
    /// Leaves the client unsure whether the call took effect.
    Fail(Action),
    /// Sends something that is no reply of this protocol.
    Garble(Action),
    /// Holds the call, and has the client killed while it waits.
    Kill,
}

impl Move {
    fn delivers(&self) -> bool {
        !matches!(self, Self::Prepare(_))
    }
}

/// Sees each call before the honest host does, and returns `None` to let it pass.
pub trait Interceptor: FnMut(&Turn) -> Option<Move> + 'static {}

impl<F: FnMut(&Turn) -> Option<Move> + 'static> Interceptor for F {}

/// One call that is waiting for its answer.
pub struct Turn<'a> {
    pub call: &'a Call,
    pub request: &'a Request,
    pub notebook: &'a Rc<Notebook>,
    host: &'a Honest,
}

impl Turn<'_> {
    /// The entry, if the call is an append.
    pub fn entry(&self) -> Option<&Entry> {
        match self.call {
            Call::Append { entry, .. } => Some(entry),
            _ => None,
        }
    }

    /// Lets the honest host handle the call, and returns what it would answer.
    pub fn honest(&self) -> Reply {
        self.honest_to(self.call)
    }

    pub fn honest_to(&self, call: &Call) -> Reply {
        self.host.state.borrow_mut().handle(call, Caller::default())
    }

    /// The reply that acknowledges `entry`, stored or not.
    pub fn receipt_for(&self, entry: &Entry) -> Reply {
        self.host.state.borrow().acknowledge(&self.notebook.id, entry, false)
    }

    pub fn render(&self, reply: &Reply) -> Response {
        self.notebook.binding.render(self.request, reply)
    }

    pub fn stored(&self) -> History {
        self.host.snapshot(self.notebook)
    }

    pub fn store(&self, history: &History) {
        self.host.store(history);
    }

    /// Another writer gets `count` authentic notes in first.
    pub fn rival_writes(&self, count: usize) {
        self.host.rival_writes(self.notebook, count);
    }
}

pub struct Honest {
    pub cx: Context,
    pub binding: NotebookBinding,
    pub state: RefCell<model::Host>,
    pub traffic: RefCell<Traffic>,
    /// Every notebook whose secrets the suite knows.
    pub notebooks: RefCell<Vec<Rc<Notebook>>>,
    /// The name of the client whose op is running.
    pub(super) caller: RefCell<String>,
    /// Signals [`Move::Kill`].
    pub(super) kill: Notify,
    /// Known once the host has a port.
    pub(super) origin: OnceCell<String>,
}

impl Honest {
    pub(super) fn new(cx: &Context, binding: &NotebookBinding) -> Self {
        let mut state = model::Host::new(binding.clone(), Quotas::OFF);
        // Equal capabilities are the client's mistake, and can be shown only if its create goes through.
        state.rules.remove(Rule::DistinctCapabilities);
        Self {
            cx: cx.clone(),
            binding: binding.clone(),
            state: state.into(),
            traffic: RefCell::default(),
            notebooks: RefCell::default(),
            caller: RefCell::default(),
            kill: Notify::new(),
            origin: OnceCell::new(),
        }
    }

    /// What the host holds of a notebook at this moment.
    pub fn snapshot(&self, notebook: &Rc<Notebook>) -> History {
        let state = self.state.borrow();
        let entries = state.notebooks.get(&notebook.id).map(|kept| kept.entries.as_slice());
        History::of(notebook, entries.unwrap_or_default().iter().cloned())
    }

    pub fn holds(&self, notebook_id: &str, entry: &Entry) -> bool {
        self.state.borrow().notebooks.get(notebook_id).is_some_and(|kept| kept.entries.contains(entry))
    }

    /// Makes `history` what the host holds.
    pub fn store(&self, history: &History) {
        let Notebook { id, secrets, binding, .. } = &*history.notebook;
        let mut state = self.state.borrow_mut();
        let kept = state.notebooks.entry(id.clone()).or_insert_with(|| model::Notebook {
            read_hash: binding.capability_hash(&secrets.read_capability),
            write_hash: binding.capability_hash(&secrets.write_capability),
            entries: Vec::new(),
        });
        kept.entries = history.entries().cloned().collect();
    }

    pub fn rival_writes(&self, notebook: &Rc<Notebook>, count: usize) {
        if count == 0 {
            return;
        }
        let stored = self.snapshot(notebook);
        let length = stored.length() + count;
        self.cx.act("host", &format!("takes notes from another writer, up to sequence {length}"));
        self.store(&stored.grown_to(length));
    }

    fn notebook(&self, call: &Call) -> Option<Rc<Notebook>> {
        self.notebooks.borrow().iter().find(|notebook| notebook.id == call.notebook_id()).cloned()
    }

    fn choose(&self, call: &Call, request: &Request, interceptors: &Interceptors<dyn Interceptor>) -> Move {
        let taken = self.notebook(call).and_then(|notebook| {
            let turn = Turn { call, request, notebook: &notebook, host: self };
            turn.entry().inspect(|entry| notebook.witness(entry));
            interceptors.ask(|interceptor| interceptor(&turn), Move::delivers)
        });
        taken.unwrap_or_else(|| Move::Prepare(self.state.borrow_mut().handle(call, Caller::default())))
    }

    /// A request that is none of the four calls may be for the host's copy of the protocol document.
    fn answer_other(&self, request: &Request, refusal: Refusal) -> (Heard, Response) {
        let origin = self.origin.get().map_or("", String::as_str);
        match document::answer(request, origin, self.binding.base_path()) {
            Some(document) => (Heard::Document, document),
            None => (Heard::Refused(refusal), self.binding.render(request, &Reply::Refused(refusal))),
        }
    }

    fn hear(&self, call: &Call, reply: &Reply) -> Heard {
        match (reply, call) {
            (Reply::Created { .. }, _) => Heard::Created,
            (Reply::Metadata(_), _) => Heard::Metadata,
            (Reply::Refused(refusal), _) => Heard::Refused(*refusal),
            (Reply::Page(page), _) => {
                if let Some(notebook) = self.notebook(call) {
                    page.notes.iter().for_each(|note| notebook.witness_note(note));
                }
                Heard::Page
            }
            (Reply::Appended { receipt, .. }, Call::Append { notebook_id, entry, .. })
                if receipt.hash == Some(entry.hash(notebook_id)) =>
            {
                Heard::OwnReceipt
            }
            (Reply::Appended { .. }, _) => Heard::OtherReceipt,
        }
    }
}

impl HonestHost for Honest {
    type Interceptor = dyn Interceptor;

    fn caller(&self, _: &Request) -> String {
        self.caller.borrow().clone()
    }

    fn answer(&self, request: &Request, step: usize, interceptors: &Interceptors<dyn Interceptor>) -> Action {
        let keep = |call, heard, was_intercepted| {
            self.traffic.borrow_mut().exchanges.push(Exchange { step, call, heard, was_intercepted });
        };
        let call = match Call::parse(request, self.binding.base_path()) {
            Ok(call) => call,
            Err(refusal) => {
                let (heard, response) = self.answer_other(request, refusal);
                keep(None, heard, false);
                return Action::Reply(response);
            }
        };
        let chosen = self.choose(&call, request, interceptors);
        let was_intercepted = chosen.delivers();
        let (heard, action) = match chosen {
            Move::Say(reply) | Move::Prepare(reply) => {
                (self.hear(&call, &reply), Action::Reply(self.binding.render(request, &reply)))
            }
            Move::Respell(reply, action) => (self.hear(&call, &reply), action),
            Move::Fail(action) => (Heard::Nothing, action),
            Move::Garble(action) => (Heard::Noise, action),
            Move::Kill => {
                self.kill.notify_one();
                (Heard::Nothing, Action::Stall(Vec::new()))
            }
        };
        keep(Some(call), heard, was_intercepted);
        action
    }
}
