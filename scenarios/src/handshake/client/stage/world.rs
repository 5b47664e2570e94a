//! The host of one scene, and everything that it has seen.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use sealcheck_harness::http::{Action as Served, Request};
use sealcheck_harness::{Context, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Inbox, Refusal, Reply, Route};
use sealcheck_protocol::handshake::host::{Host, Rule};
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey};
use sealcheck_reports::Mark;

use super::Stage;
use super::script::{Interceptor, Turn};
use super::talk::Talk;

/// How many bytes of distinct requests the monitors get to read.
const REQUEST_BYTES: usize = 4 << 20;

/// A client under test, as the host knows it.
pub struct Enrolled {
    pub name: &'static str,
    /// The key of its enrolment, once that has succeeded.
    pub key: Option<PublicKey>,
    /// Each key that it has asked the host to publish, with the position of that call in the transcript.
    pub published: BTreeMap<String, usize>,
}

pub struct World {
    pub stage: Stage,
    pub host: Host,
    /// By agent id.
    pub clients: BTreeMap<String, Enrolled>,
    /// Every pair that the suite has made, oldest first.
    pub keys: Vec<KeyPair>,
    /// The agents that pass every trust check.
    pub trusted: Vec<String>,
    pub talks: Vec<Rc<RefCell<Talk>>>,
    pub interceptor: Option<Interceptor>,
    /// Each distinct request as bytes, with its first position in the transcript.
    pub requests: BTreeMap<Vec<u8>, usize>,
    request_bytes: usize,
    /// The latest request that is no call of the binding, or that has no known credential.
    pub unknown_request: Option<String>,
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl World {
    pub fn new(stage: &Stage) -> Self {
        let mut host = Host::new(stage.cx.bytes(), stage.binding.handshake.habits());
        // The protocol asks for neither, and a client's bad key is for the cases to judge.
        host.remove(Rule::KeyIsUnique);
        host.remove(Rule::KeyIsWellFormed);
        Self {
            stage: stage.clone(),
            host,
            clients: BTreeMap::new(),
            keys: Vec::new(),
            trusted: Vec::new(),
            talks: Vec::new(),
            interceptor: None,
            requests: BTreeMap::new(),
            request_bytes: 0,
            unknown_request: None,
        }
    }

    pub fn serve(&mut self, request: &Request) -> Served {
        let Stage { cx, binding, .. } = self.stage.clone();
        let call = binding.handshake.parse(request);
        let caller = call.as_ref().ok().and_then(|call| self.host.authenticate(call)).map(str::to_owned);
        let name = caller.as_ref().and_then(|id| self.clients.get(id)).map_or("client", |client| client.name);
        let step = cx.request(name, "host", request);
        self.keep(request, step);

        let (served, attack) = match (call, caller) {
            (Ok(call), Some(caller)) => self.answer(request, &call, &caller, step),
            (call, _) => {
                self.unknown_request = Some(format!("{} {}", request.method(), request.uri()));
                let refusal = Reply::Refused(call.err().unwrap_or(Refusal::Unauthorized));
                (Served::Reply(binding.handshake.render(request, &refusal)), None)
            }
        };
        if let Some(about) = &attack {
            cx.attack("host", about);
        }
        record(&cx, name, &served, attack.is_some());
        served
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

    /// What the client gets and, if that is the interceptor's doing, what the interceptor does.
    fn answer(
        &mut self,
        request: &Request,
        call: &Call,
        caller: &str,
        step: usize,
    ) -> (Served, Option<String>) {
        let binding = Arc::clone(&self.stage.binding);
        let render = |reply: &Reply| Served::Reply(binding.handshake.render(request, reply));
        let talk = self.talk_of(caller, &call.action);
        let mut talk = talk.as_ref().map(|talk| talk.borrow_mut());

        let (mut meaning, mut is_open_to_attack) = (None, talk.as_ref().is_none_or(|talk| !talk.has_ended));
        match (&call.action, &mut talk) {
            (Action::Publish { key }, _) => {
                if let Some(client) = self.clients.get_mut(caller).filter(|client| client.published.len() < 8)
                {
                    client.published.entry(key.clone()).or_insert(step);
                }
            }
            (Action::Key { agent } | Action::History { agent } | Action::Trust { agent }, Some(talk)) => {
                is_open_to_attack = *agent == talk.peer.id;
                if is_open_to_attack {
                    talk.looked_up(call.action.route());
                }
            }
            (Action::Post { envelopes, .. }, Some(talk)) => {
                for (to, text) in envelopes.iter().take(8) {
                    meaning = Some(talk.hear(to, text, &self.keys, step));
                }
            }
            (Action::Inbox { .. }, Some(talk)) if talk.is_room_closed() => {
                self.stage.cx.act("host", "closes the room, since the peer has nothing more to send");
                return (render(&Reply::Refused(Refusal::NotFound)), None);
            }
            (Action::Inbox { .. }, Some(talk)) => talk.release(&mut self.host),
            _ => {}
        }

        let (binding, host) = (&binding.handshake, &mut self.host);
        let mut turn = Turn { meaning, request, call, binding, host, now: now(), handled: None };
        let interceptor = self.interceptor.as_mut().filter(|_| is_open_to_attack);
        let intercepted = interceptor.and_then(|it| Some(((it.intercept)(&mut turn)?, it.about.clone())));
        let (served, attack) = match intercepted {
            Some((served, about)) => (served, Some(about)),
            None => (turn.rewrite(|reply| vouch(reply, &call.action, &self.trusted)), None),
        };

        if let Some(talk) = &mut talk {
            if attack.is_some() {
                talk.is_told_truth &= turn.route() == Route::Post;
                talk.interception.clone_from(&attack);
                talk.changed.notify_one();
            }
            match (&call.action, &turn.handled) {
                (Action::Post { envelopes, .. }, Some(Reply::Stored { .. })) => {
                    envelopes.iter().for_each(|(to, text)| talk.stored(to, text));
                }
                (_, Some(Reply::Inbox(inbox))) => talk.polled(inbox),
                (Action::Inbox { .. }, _) if attack.is_none() => talk.polled(&Inbox::default()),
                (action, reply) if attack.is_some() || matches!(reply, Some(Reply::Refused(_))) => {
                    talk.hindered(action.route())
                }
                _ => {}
            }
        }
        (served, attack)
    }

    /// The handshake that a call belongs to. A call for an earlier room may still be on its way when the next begins.
    fn talk_of(&self, caller: &str, action: &Action) -> Option<Rc<RefCell<Talk>>> {
        let is_it = |talk: &Talk| match action {
            Action::Post { room, .. } | Action::Inbox { room: Some(room), .. } => talk.room == *room,
            _ => !talk.has_ended,
        };
        self.talks.iter().rfind(|talk| talk.borrow().client_id == caller && is_it(&talk.borrow())).cloned()
    }

    fn keep(&mut self, request: &Request, step: usize) {
        let mut bytes = request.uri().to_string().into_bytes();
        for part in request.headers().values().map(|value| value.as_bytes()).chain([&request.body()[..]]) {
            bytes.push(b'\n');
            bytes.extend(part);
        }
        if self.request_bytes < REQUEST_BYTES && !self.requests.contains_key(&bytes) {
            self.request_bytes += bytes.len();
            self.requests.insert(bytes, step);
        }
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

fn record(cx: &Context, client: &str, served: &Served, is_attack: bool) {
    let step = cx.action("host", client, served);
    if is_attack {
        cx.mark(step, Mark::Attack);
    }
}
