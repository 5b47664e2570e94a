//! What defects of several kinds are made from.

use std::time::Duration;

use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::handshake::call::{Action, Credentials, Envelope, KeyChange, Reply, Route, Trust};
use sealcheck_protocol::handshake::host::Host;

use crate::handshake::server::{Exchange, Server};

/// How long a racy defect lets other requests in.
pub const RACE_WINDOW: Duration = Duration::from_millis(3);

/// The history of the agent that the call is about.
pub fn history_of_subject(exchange: &Exchange) -> Vec<KeyChange> {
    let (Action::Key { agent } | Action::Trust { agent }) = &exchange.call.action else { return Vec::new() };
    exchange.host.agents.get(agent).map(|agent| agent.history.clone()).unwrap_or_default()
}

pub fn edit_trust(exchange: &mut Exchange, edit: impl FnOnce(&mut Trust)) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::Trust(trust) = &mut reply {
        edit(trust);
    }
    reply
}

/// Goes on as the first agent that is `wanted`, if there is one.
pub fn act_as(exchange: &mut Exchange, wanted: impl Fn(&str, &str) -> bool) -> Reply {
    if let Some((id, agent)) = exchange.host.agents.iter().find(|(id, agent)| wanted(id, &agent.api_key)) {
        exchange.call.caller = Some(Credentials { agent_id: id.clone(), api_key: agent.api_key.clone() });
    }
    exchange.proceed()
}

pub fn match_a_prefix(exchange: &mut Exchange) -> Reply {
    let offered = exchange.call.caller.clone().map(|caller| caller.api_key).unwrap_or_default();
    act_as(exchange, |_, api_key| offered.get(..16) == api_key.get(..16))
}

/// Copies the host, and lets other requests in.
pub async fn stale_copy(server: &Server, request: &Request, route: Route) -> Option<Host> {
    server.binding().parse(request).ok().filter(|call| call.action.route() == route)?;
    let copy = server.host.borrow().clone();
    tokio::time::sleep(RACE_WINDOW).await;
    Some(copy)
}

pub async fn lose_updates(server: &Server, request: &Request, route: Route) -> Response {
    if let Some(stale) = stale_copy(server, request, route).await {
        server.host.replace(stale);
    }
    server.respond(request)
}

pub fn edit_inbox(exchange: &mut Exchange, edit: impl FnOnce(&mut Vec<Envelope>)) -> Reply {
    let mut reply = exchange.proceed();
    if let Reply::Inbox(inbox) = &mut reply {
        edit(&mut inbox.envelopes);
    }
    reply
}
