//! Studies a client by what it sends. What it expects back cannot be seen, only whether it is content.

use std::cell::RefCell;
use std::rc::Rc;

use sealcheck_harness::adapter::{Adapters, Reply as Answer};
use sealcheck_harness::http::{self, Request};
use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{self, Enroll, Handshake, REQUIRED_OPS, Side};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Credentials, Reply, Route};
use sealcheck_protocol::handshake::host::Host;
use sealcheck_protocol::handshake::sealed::{KeyPair, key_from_base64, seal};

use crate::Setup;
use crate::draft::{Draft, OPTIONS};

const REQUESTS_KEPT: usize = 200;
const PATIENCE_MS: u64 = 1500;

/// A host that takes every request as the client's, whatever credential it carries, and keeps them.
struct Listener {
    binding: HandshakeBinding,
    host: Host,
    client: Credentials,
    /// Each request, with its route if the binding has one for it.
    heard: Vec<(Request, Option<Route>)>,
}

impl Listener {
    fn answer(&mut self, request: Request) -> http::Action {
        if self.heard.len() >= REQUESTS_KEPT {
            return http::Action::HangUp;
        }
        let action = self.binding.parse(&request).map(|call| call.action);
        let route = action.as_ref().ok().map(|action| action.route());
        let reply =
            action.map_or_else(Reply::Refused, |action| self.host.handle(&self.client.call(action), 0));
        let response = self.binding.render(&request, &reply);
        self.heard.push((request, route));
        http::Action::Reply(response)
    }
}

/// The client enrols, and is then asked to answer a challenge that waits for it. With `has_server`, the draft
/// describes a server already, and this only checks that the client understands it.
pub async fn study(setup: &Setup, draft: &mut Draft, has_server: bool) -> Checked {
    let cx = Context::new(&setup.options, "handshake/init", false);
    let adapters = Adapters::new(setup.adapter_command()?);
    adapters.greet(&cx, &REQUIRED_OPS, &[]).await?;
    let binding = draft.binding()?.handshake;
    let mut host = Host::new(cx.bytes(), binding.habits());
    let (me, peer) = (host.add_agent(), host.add_agent());
    host.set_key(&peer.agent_id, to_base64(KeyPair::generate(&mut cx.secrets()).public), 0);
    let room = host.add_room([&me.agent_id, &peer.agent_id]);
    let base_path = binding.base_path().to_owned();
    let listener = Rc::new(RefCell::new(Listener { binding, host, client: me.clone(), heard: Vec::new() }));
    let shared = Rc::clone(&listener);
    let site = http::Listener::start(async move |request, _| shared.borrow_mut().answer(request)).await?;

    let client = adapters.client(&cx, "client")?;
    let Credentials { agent_id, api_key } = me.clone();
    let enroll = Enroll { url: site.origin() + &base_path, agent_id, api_key, secret_key: None };
    let mut answer = client.call(&adapter::Request::Enroll(enroll)).await?;
    let key = listener.borrow().host.agents[&me.agent_id].key().and_then(key_from_base64);
    let Some(key) = key else {
        let said = if let Answer::Refused(error) = answer { error } else { String::new() };
        return Err(Stop::inconclusive("The client's `enroll` published no key at /api/v1/agents/key.")
            .received(said)
            .diagnosis(
                "The client must put `/api/v1/agents/key` after the `url` of the op, as it is given.",
            ));
    };
    if !has_server {
        describe_credential(draft, &listener.borrow().heard, &me);
    }
    if answer.is_ok() {
        let challenge = seal(&key, &cx.bytes::<32>(), &mut cx.secrets()).unwrap_or_default();
        listener.borrow_mut().host.deliver(&room, &peer.agent_id, &me.agent_id, to_base64(challenge));
        let handshake = Handshake {
            room_id: room.clone(),
            peer_id: peer.agent_id,
            side: Side::Responder,
            timeout_ms: PATIENCE_MS,
        };
        answer = client.call(&adapter::Request::Handshake(handshake)).await?;
    }

    let heard = &listener.borrow().heard;
    if heard.iter().any(|(_, route)| *route == Some(Route::Post)) {
        draft.guessed(OPTIONS, "the client understands these replies, since it answered a challenge");
        return Ok(());
    }
    let error = if let Answer::Refused(error) = answer { error } else { String::new() };
    draft.unknown(OPTIONS, format!("why the client answered no challenge: {error:.200}"));
    if !has_server {
        describe_inbox_call(draft, heard, &base_path, &room, &me);
        for route in [Route::Publish, Route::Key, Route::History, Route::Post, Route::Inbox] {
            let remark = format!(
                "the {} reply that the client expects, or add `--handshake-server` with its server",
                route.name()
            );
            draft.fill_in(route.name(), "body", remark);
        }
    }
    Ok(())
}

fn describe_credential(draft: &mut Draft, heard: &[(Request, Option<Route>)], me: &Credentials) {
    let Some((request, _)) = heard.iter().find(|(_, route)| *route == Some(Route::Publish)) else { return };
    // A numeric id could be part of anything.
    let id = (me.agent_id.len() > 8).then_some((me.agent_id.clone(), "$agent_id"));
    let holes: Vec<_> =
        [(me.basic(), "$basic"), (me.api_key.clone(), "$api_key")].into_iter().chain(id).collect();
    let mut lines = Vec::new();
    for (name, value) in request.headers() {
        let sent = value.to_str().unwrap_or_default();
        let line = holes.iter().fold(sent.to_owned(), |line, (value, hole)| line.replace(value, hole));
        if line != sent {
            lines.push(format!(
                "{}: {line}",
                if name == "authorization" { "Authorization" } else { name.as_str() }
            ));
        }
    }
    match &lines[..] {
        _ if !lines.iter().any(|line| line.contains("$api_key") || line.contains("$basic")) => {
            draft.fill_in(
                OPTIONS,
                "credential",
                "`credential`, since no header of the client's held its key",
            );
        }
        [line] => draft.set(OPTIONS, "credential", line.as_str()),
        _ => draft.set(OPTIONS, "credential", lines),
    }
}

/// The first call that the binding has no route for is taken to be the one that reads the inbox.
fn describe_inbox_call(
    draft: &mut Draft,
    heard: &[(Request, Option<Route>)],
    base_path: &str,
    room: &str,
    me: &Credentials,
) {
    if heard.iter().any(|(_, route)| *route == Some(Route::Inbox)) {
        return;
    }
    let Some((request, _)) = heard.iter().find(|(_, route)| route.is_none()) else {
        return draft.fill_in(
            "inbox",
            "call",
            "the call that reads envelopes, which the client did not get as far as",
        );
    };
    let target = request.uri().to_string();
    let target = target.strip_prefix(base_path).unwrap_or(&target);
    let words = target.split_inclusive(['/', '?', '&', '=']).map(|word| {
        let (bare, mark) = word.split_at(word.trim_end_matches(['/', '?', '&', '=']).len());
        let hole = [(room, "$room_id"), (&me.agent_id, "$caller"), ("0", "$after")]
            .into_iter()
            .find(|(value, _)| *value == bare);
        format!("{}{mark}", hole.map_or(bare, |(_, hole)| hole))
    });
    let call = format!("{} {}", request.method(), words.collect::<String>());
    let mut trial = draft.clone();
    trial.set("inbox", "call", call.as_str());
    if trial.binding().is_ok() {
        *draft = trial;
        draft.guessed("inbox", "`call`, from the client's first request that is not published");
    } else {
        draft.fill_in(
            "inbox",
            "call",
            format!("the call that reads envelopes; the client sent `{call:.200}`"),
        );
    }
}
