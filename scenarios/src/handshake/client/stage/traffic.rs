//! The honest host of one case, and everything that it has seen.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use sealcheck_harness::http::{Action as Served, HonestHost, Interceptors, Request};
use sealcheck_harness::{Context, Stop};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::call::{Action, Call, Inbox, Refusal, Reply, Route};
use sealcheck_protocol::handshake::host::{Host as State, Rule};
use sealcheck_protocol::handshake::sealed::KeyPair;

use super::enrolled::Enrolled;
use super::handshake::Handshake;
use super::incoming::{Incoming, Interceptor};

pub struct Traffic {
    cx: Context,
    binding: Arc<Binding>,
    pub state: State,
    /// By agent id.
    pub clients: BTreeMap<String, Enrolled>,
    /// Every pair that the suite has made, oldest first.
    pub keys: Vec<KeyPair>,
    /// The agents that pass every trust check.
    pub trusted: Vec<String>,
    pub handshakes: Vec<Rc<RefCell<Handshake>>>,
    /// The latest request that is no call of the binding, or that has no known credential.
    pub unknown_request: Option<String>,
}

pub struct Serving(pub(super) RefCell<Traffic>);

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl HonestHost for Serving {
    type Interceptor = dyn Interceptor;

    fn caller(&self, request: &Request) -> String {
        let traffic = self.0.borrow();
        let call = traffic.binding.handshake.parse(request).ok();
        call.and_then(|call| traffic.client_of(&call)).map_or("client", |(_, client)| client.name).into()
    }

    fn answer(&self, request: &Request, step: usize, interceptors: &Interceptors<dyn Interceptor>) -> Served {
        let mut traffic = self.0.borrow_mut();
        let call = traffic.binding.handshake.parse(request);
        let caller = call.as_ref().ok().and_then(|call| traffic.client_of(call)).map(|(id, _)| id.clone());
        match (call, caller) {
            (Ok(call), Some(caller)) => traffic.answer(request, &call, &caller, step, interceptors),
            (call, _) => {
                traffic.unknown_request = Some(format!("{} {}", request.method(), request.uri()));
                let refusal = Reply::Refused(call.err().unwrap_or(Refusal::Unauthorized));
                Served::Reply(traffic.binding.handshake.render(request, &refusal))
            }
        }
    }
}

impl Traffic {
    pub(super) fn new(cx: &Context, binding: &Arc<Binding>) -> Self {
        let mut state = State::new(cx.bytes(), binding.handshake.habits());
        // The protocol asks for neither, and a client's bad key is for the cases to judge.
        state.remove(Rule::KeyIsUnique);
        state.remove(Rule::KeyIsWellFormed);
        Self {
            cx: cx.clone(),
            binding: Arc::clone(binding),
            state,
            clients: BTreeMap::new(),
            keys: Vec::new(),
            trusted: Vec::new(),
            handshakes: Vec::new(),
            unknown_request: None,
        }
    }

    /// Adds the likeliest cause to the failure of an honest step.
    pub fn explain(&self, stop: Stop) -> Stop {
        let advice = "If the client was written for a host with other calls or replies, `sealcheck init` with the \
                      same target drafts a binding for it: see docs/handshake-bindings.md.";
        stop.diagnosis(match &self.unknown_request {
            Some(request) => format!("The host did not understand `{request}`, or its credential. {advice}"),
            None => advice.into(),
        })
    }

    /// The client whose credential `call` carries, with its id.
    fn client_of(&self, call: &Call) -> Option<(&String, &Enrolled)> {
        let offered = &call.caller.as_ref()?.api_key;
        self.clients
            .iter()
            .find(|(id, _)| self.state.agents.get(*id).is_some_and(|it| it.api_key == *offered))
    }

    fn answer(
        &mut self,
        request: &Request,
        call: &Call,
        caller: &str,
        step: usize,
        interceptors: &Interceptors<dyn Interceptor>,
    ) -> Served {
        let handshake = self.handshake_of(caller, &call.action);
        let mut handshake = handshake.as_ref().map(|handshake| handshake.borrow_mut());

        let (mut meaning, mut is_open_to_attack) =
            (None, handshake.as_ref().is_none_or(|handshake| !handshake.has_ended));
        match (&call.action, &mut handshake) {
            (Action::Publish { key }, _) => {
                if let Some(client) = self.clients.get_mut(caller).filter(|client| client.published.len() < 8)
                {
                    client.published.entry(key.clone()).or_insert(step);
                }
            }
            (
                Action::Key { agent } | Action::History { agent } | Action::Trust { agent },
                Some(handshake),
            ) => {
                is_open_to_attack = *agent == handshake.peer.id;
                if is_open_to_attack {
                    handshake.looked_up(call.action.route());
                }
            }
            (Action::Post { envelopes, .. }, Some(handshake)) => {
                for (to, text) in envelopes.iter().take(8) {
                    meaning = Some(handshake.hear(to, text, &self.keys, step));
                }
            }
            (Action::Inbox { .. }, Some(handshake)) if handshake.is_room_closed() => {
                self.cx.act("host", "closes the room, since the peer has nothing more to send");
                handshake.polls_refused += 1;
                handshake.changed.notify_one();
                return Served::Reply(
                    self.binding.handshake.render(request, &Reply::Refused(Refusal::NotFound)),
                );
            }
            (Action::Inbox { .. }, Some(handshake)) => handshake.release(&mut self.state),
            _ => {}
        }

        let (binding, state) = (&self.binding.handshake, &mut self.state);
        let mut incoming =
            Incoming { meaning, request, call, binding, state, now: now(), handled: None, attack: None };
        let intercepted =
            is_open_to_attack.then(|| interceptors.ask(|it| it(&mut incoming), |_| true)).flatten();
        let is_intercepted = intercepted.is_some();
        let served = intercepted
            .unwrap_or_else(|| incoming.rewrite(|reply| vouch(reply, &call.action, &self.trusted)));

        if let Some(handshake) = &mut handshake {
            handshake.is_told_truth &= !is_intercepted || incoming.route() == Route::Post;
            if let Some(attack) = incoming.attack {
                handshake.interception = Some(attack);
                handshake.changed.notify_one();
            }
            match (&call.action, &incoming.handled) {
                (Action::Post { envelopes, .. }, Some(Reply::Stored { .. })) => {
                    envelopes.iter().for_each(|(to, text)| handshake.stored(to, text));
                }
                (_, Some(Reply::Inbox(inbox))) => handshake.polled(inbox),
                (Action::Inbox { .. }, _) if !is_intercepted => handshake.polled(&Inbox::default()),
                (action, reply) if is_intercepted || matches!(reply, Some(Reply::Refused(_))) => {
                    handshake.hindered(action.route())
                }
                _ => {}
            }
        }
        served
    }

    /// The handshake that a call belongs to. A call for an earlier room may still be on its way when the next begins.
    fn handshake_of(&self, caller: &str, action: &Action) -> Option<Rc<RefCell<Handshake>>> {
        let is_it = |handshake: &Handshake| match action {
            Action::Post { room, .. } | Action::Inbox { room: Some(room), .. } => handshake.room == *room,
            _ => !handshake.has_ended,
        };
        // One agent may be in two at once, and a look-up then belongs to the one with that peer.
        let is_of_peer = |handshake: &Handshake| matches!(action, Action::Key { agent } | Action::History { agent } if *agent == handshake.peer.id);
        let its_own =
            self.handshakes.iter().filter(|it| it.borrow().client_id == caller && is_it(&it.borrow()));
        its_own.max_by_key(|handshake| is_of_peer(&handshake.borrow())).cloned()
    }
}

/// The honest host runs no trial, so a trusted agent's good checks are put in here.
fn vouch(reply: &mut Reply, action: &Action, trusted: &[String]) {
    if let (Reply::Trust(trust), Action::Trust { agent }) = (reply, action)
        && trusted.contains(agent)
    {
        for check in trust.checks.iter_mut().filter(|check| !check.passed) {
            (check.passed, check.fact) = (true, Some("The agent passed.".into()));
        }
    }
}
