//! Defects that let somebody else set an agent's key.

use std::collections::BTreeMap;
use std::mem::take;

use futures_util::FutureExt;
use http::Method;
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Reply, Route};
use sealcheck_protocol::handshake::host::Agent;
use serde_json::Value;

use super::Row;
use super::parts::{act_as, match_a_prefix};
use crate::handshake::server::{Exchange, Server};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect("key-for-named-agent", "HS-02", "sets the key of the agent that the body names", |s| {
            s.intercept(act_as_named_agent)
        }),
        Row::defect("credential-prefix", "HS-02", "compares only the start of a credential", |s| {
            s.intercept(match_a_prefix)
        }),
        Row::defect(
            "anonymous-is-first-agent",
            "HS-02",
            "takes a call with no credential for one agent's",
            |s| s.intercept(fall_back_on_an_agent),
        ),
        Row::defect(
            "false-credential-wipes-key",
            "HS-02",
            "drops the key of an agent that is named with a wrong credential",
            |s| s.intercept(wipe_the_named_agent),
        ),
        Row::defect("name-taken-over", "HS-02", "hands an agent to whoever registers under its name", |s| {
            s.intercept(hand_over_by_name())
        }),
        Row::defect(
            "last-caller-remembered",
            "HS-02",
            "takes a call with no credential for the last caller's",
            |s| s.intercept(fall_back_on_the_last_caller()),
        ),
        Row::defect(
            "id-given-again",
            "HS-02",
            "gives the first newcomer after a restart an old agent's id",
            |s| s.intercept(give_an_old_id()),
        ),
        Row::defect(
            "key-set-by-path",
            "HS-02",
            "sets the key of the agent whose address is written to",
            |s| s.front(|server, request| async { set_key_by_path(server, request) }.boxed_local()),
        ),
    ]
}

fn act_as_named_agent(exchange: &mut Exchange) -> Reply {
    let body: Value = serde_json::from_slice(exchange.request.body()).unwrap_or_default();
    let may = exchange.call.action.route() == Route::Publish && !exchange.caller().is_empty();
    act_as(exchange, |id, _| may && body["agent_id"] == id)
}

fn fall_back_on_an_agent(exchange: &mut Exchange) -> Reply {
    let is_anonymous = exchange.call.caller.is_none();
    act_as(exchange, |_, _| is_anonymous)
}

fn wipe_the_named_agent(exchange: &mut Exchange) -> Reply {
    let body: Value = serde_json::from_slice(exchange.request.body()).unwrap_or_default();
    if exchange.call.action.route() == Route::Publish
        && exchange.caller().is_empty()
        && let Some(named) = body["agent_id"].as_str().and_then(|id| exchange.host.agents.get_mut(id))
    {
        named.history.clear();
    }
    exchange.proceed()
}

fn hand_over_by_name() -> impl FnMut(&mut Exchange) -> Reply {
    let mut replies = BTreeMap::new();
    move |exchange| {
        let reply = exchange.proceed();
        let Action::Register { name } = &exchange.call.action else { return reply };
        replies.entry(name.clone()).or_insert(reply).clone()
    }
}

fn fall_back_on_the_last_caller() -> impl FnMut(&mut Exchange) -> Reply {
    let mut last = None;
    move |exchange| {
        last = exchange.call.caller.take().or(last.take());
        exchange.call.caller.clone_from(&last);
        exchange.proceed()
    }
}

fn give_an_old_id() -> impl FnMut(&mut Exchange) -> Reply {
    let mut is_first = true;
    move |exchange| {
        let is_due = exchange.call.action.route() == Route::Register && take(&mut is_first);
        let last_change = |agent: &Agent| agent.history.last().map(|change| change.published_at);
        let old = exchange.host.agents.iter().max_by_key(|(_, agent)| last_change(agent)).filter(|_| is_due);
        match old.map(|(id, agent)| Credentials { agent_id: id.clone(), api_key: agent.api_key.clone() }) {
            Some(old) => {
                exchange.proceed();
                Reply::Registered(old)
            }
            None => exchange.proceed(),
        }
    }
}

fn set_key_by_path(server: &Server, request: &Request) -> Response {
    let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
    let mut as_a_read = request.clone();
    *as_a_read.method_mut() = Method::GET;
    if let Ok(Call { action: Action::Key { agent }, .. }) = server.binding().parse(&as_a_read)
        && let Some(key) = body["key"].as_str()
    {
        server.host.borrow_mut().set_key(&agent, key, server.launch.now());
    }
    server.respond(request)
}
