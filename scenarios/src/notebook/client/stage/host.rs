//! The hostile host: the honest host, behind whatever interceptors a case puts in its way.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sealcheck_harness::http::{self as web, Action};
use sealcheck_harness::{Checked, Context};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{self as honest, Call, Caller, Quotas, Rule};
use sealcheck_protocol::notebook::reply::Reply;
use sealcheck_protocol::{Request, Response};
use tokio::sync::Notify;

use super::log::{Exchange, Heard, Log, Sent};
use super::{History, Notebook};

const NAME: &str = "host";

/// What an interceptor does with one call.
pub enum Move {
    Say(Reply),
    /// A reply that does not hold the tampered data yet, and so delivers no attack.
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

/// Sees each call before the honest host does, and returns `None` to let it pass.
pub trait Interceptor: FnMut(&Turn) -> Option<Move> + 'static {}

impl<F: FnMut(&Turn) -> Option<Move> + 'static> Interceptor for F {}

/// One call that is waiting for its answer.
pub struct Turn<'a> {
    pub call: &'a Call,
    pub request: &'a Request,
    pub notebook: &'a Rc<Notebook>,
    host: &'a Desk,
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
        self.host.honest.borrow_mut().handle(call, Caller::default())
    }

    /// The reply that acknowledges `entry`, stored or not.
    pub fn receipt_for(&self, entry: &Entry) -> Reply {
        self.host.honest.borrow().acknowledge(&self.notebook.id, entry, false)
    }

    pub fn render(&self, reply: &Reply) -> Response {
        self.notebook.binding.render(self.request, reply)
    }

    pub fn stored(&self) -> History {
        self.host.stored(self.notebook)
    }

    pub fn store(&self, history: &History) {
        self.host.store(history);
    }

    /// Another writer gets `count` authentic notes in first.
    pub fn rival_writes(&self, count: usize) {
        self.host.rival_writes(self.notebook, count);
    }
}

struct Installed {
    about: String,
    notebook: Rc<Notebook>,
    interceptor: RefCell<Box<dyn Interceptor>>,
    delivered: Cell<bool>,
}

/// An interceptor at work. Dropping this makes the host honest again.
#[must_use]
pub struct Attack {
    installed: Rc<Installed>,
    host: Rc<Desk>,
}

impl Attack {
    pub fn was_delivered(&self) -> bool {
        self.installed.delivered.get()
    }
}

impl Drop for Attack {
    fn drop(&mut self) {
        self.host.attacks.borrow_mut().retain(|other| !Rc::ptr_eq(other, &self.installed));
        self.host.cx.delivered(self.was_delivered());
    }
}

/// All of the host but its socket.
pub struct Desk {
    cx: Context,
    binding: NotebookBinding,
    pub honest: RefCell<honest::Host>,
    pub log: RefCell<Log>,
    /// Every notebook whose secrets the suite knows.
    pub notebooks: RefCell<Vec<Rc<Notebook>>>,
    /// The name of the client whose op is running.
    pub caller: RefCell<String>,
    /// Signals [`Move::Kill`].
    pub kill: Notify,
    attacks: RefCell<Vec<Rc<Installed>>>,
}

impl Desk {
    /// Starts a host on a port of its own, which stays open as long as the second value lives.
    pub async fn open(cx: &Context, binding: &NotebookBinding) -> Checked<(Rc<Self>, web::Host)> {
        let mut honest = honest::Host::new(binding.clone(), Quotas::OFF);
        // Equal capabilities are the client's mistake, and can be shown only if its create goes through.
        honest.rules.remove(Rule::DistinctCapabilities);
        let desk = Rc::new(Self {
            cx: cx.clone(),
            binding: binding.clone(),
            honest: honest.into(),
            log: RefCell::default(),
            notebooks: RefCell::default(),
            caller: RefCell::default(),
            kill: Notify::new(),
            attacks: RefCell::default(),
        });
        let serving = desk.clone();
        let socket = web::Host::start(async move |request, _| match serving.answer(&request) {
            Some(action) => action,
            None => std::future::pending().await,
        });
        Ok((desk, socket.await?))
    }

    /// Puts `interceptor` in front of earlier ones, for calls about `notebook`. `about` completes "The host ...".
    pub fn attack(
        self: &Rc<Self>,
        notebook: &Rc<Notebook>,
        about: &str,
        interceptor: impl Interceptor,
    ) -> Attack {
        let installed = Rc::new(Installed {
            about: about.to_owned(),
            notebook: notebook.clone(),
            interceptor: RefCell::new(Box::new(interceptor)),
            delivered: Cell::new(false),
        });
        self.attacks.borrow_mut().push(installed.clone());
        Attack { installed, host: self.clone() }
    }

    /// What the honest host holds.
    pub fn stored(&self, notebook: &Rc<Notebook>) -> History {
        let honest = self.honest.borrow();
        let entries = honest.notebooks.get(&notebook.id).map(|kept| kept.entries.as_slice());
        History::of(notebook, entries.unwrap_or_default().iter().cloned())
    }

    pub fn holds(&self, notebook_id: &str, entry: &Entry) -> bool {
        self.honest.borrow().notebooks.get(notebook_id).is_some_and(|kept| kept.entries.contains(entry))
    }

    /// Makes `history` what the honest host holds.
    pub fn store(&self, history: &History) {
        let Notebook { id, secrets, binding, .. } = &*history.notebook;
        let mut honest = self.honest.borrow_mut();
        let kept = honest.notebooks.entry(id.clone()).or_insert_with(|| honest::Notebook {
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
        let stored = self.stored(notebook);
        let length = stored.length() + count;
        self.cx.act(NAME, &format!("takes notes from another writer, up to sequence {length}"));
        self.store(&stored.grown_to(length));
    }

    /// `None` leaves the request unanswered for good.
    fn answer(&self, request: &Request) -> Option<Action> {
        if self.log.borrow().is_full() {
            return Some(Action::HangUp);
        }
        let (caller, binding) = (self.caller.borrow().clone(), &self.binding);
        let step = self.cx.request(&caller, NAME, request);
        let call = Call::parse(request, binding.base_path());
        let chosen = match &call {
            Ok(call) => self.choose(call, request),
            Err(refusal) => Move::Prepare(Reply::Refused(*refusal)),
        };
        let (call, hostile) = (call.ok(), !matches!(chosen, Move::Prepare(_)));
        let (heard, action) = match chosen {
            Move::Say(reply) | Move::Prepare(reply) => {
                (self.hear(call.as_ref(), &reply), Some(Action::Reply(binding.render(request, &reply))))
            }
            Move::Respell(reply, action) => (self.hear(call.as_ref(), &reply), Some(action)),
            Move::Fail(action) => (Heard::Nothing, Some(action)),
            Move::Garble(action) => (Heard::Noise, Some(action)),
            Move::Kill => (Heard::Nothing, None),
        };
        self.log.borrow_mut().push(Exchange { step, sent: Sent::of(request), call, heard, hostile });
        match &action {
            Some(action) => drop(self.cx.action(NAME, &caller, action)),
            None => self.kill.notify_one(),
        }
        action
    }

    fn choose(&self, call: &Call, request: &Request) -> Move {
        if let (Call::Append { entry, .. }, Some(notebook)) = (call, self.notebook(call)) {
            notebook.witness(entry);
        }
        let attacks = self.attacks.borrow();
        for attack in attacks.iter().rev().filter(|attack| attack.notebook.id == call.notebook_id()) {
            let turn = Turn { call, request, notebook: &attack.notebook, host: self };
            let Some(chosen) = attack.interceptor.borrow_mut()(&turn) else { continue };
            if !matches!(chosen, Move::Prepare(_)) && !attack.delivered.replace(true) {
                self.cx.attack(NAME, &attack.about);
            }
            return chosen;
        }
        Move::Prepare(self.honest.borrow_mut().handle(call, Caller::default()))
    }

    fn notebook(&self, call: &Call) -> Option<Rc<Notebook>> {
        self.notebooks.borrow().iter().find(|notebook| notebook.id == call.notebook_id()).cloned()
    }

    fn hear(&self, call: Option<&Call>, reply: &Reply) -> Heard {
        match reply {
            Reply::Created { .. } => Heard::Created,
            Reply::Metadata(_) => Heard::Metadata,
            Reply::Refused(refusal) => Heard::Refused(*refusal),
            Reply::Page(page) => {
                if let Some(notebook) = call.and_then(|call| self.notebook(call)) {
                    page.notes.iter().for_each(|note| notebook.witness_note(note));
                }
                Heard::Page
            }
            Reply::Appended { receipt, .. } => match call {
                Some(Call::Append { notebook_id, entry, .. })
                    if receipt.hash == Some(entry.hash(notebook_id)) =>
                {
                    Heard::OwnReceipt
                }
                _ => Heard::OtherReceipt,
            },
        }
    }
}
