//! Defects in which a refused request leaves something behind.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::{self, OpenOptions};
use std::io::Write;

use futures_util::FutureExt;
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::handshake::call::{Action, Call, Refusal, Reply, Route};

use super::Row;
use crate::handshake::server::{Exchange, Server, Settings};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect(
            "refused-key-stays-reserved",
            "HS-01",
            "reserves a key before it looks at the credential",
            |s| s.intercept(reserve_first()),
        ),
        Row::defect(
            "malformed-key-replayed",
            "HS-20",
            "takes a refused key from its log at a restart",
            |s| replay_refused(s, Route::Publish, Refusal::InvalidRequest),
        ),
        Row::defect(
            "copied-key-replayed",
            "HS-21",
            "takes a refused copy of a key from its log at a restart",
            |s| replay_refused(s, Route::Publish, Refusal::KeyInUse),
        ),
        Row::defect(
            "refused-post-replayed",
            "HS-27",
            "delivers a refused post from its log at a restart",
            |s| replay_refused(s, Route::Post, Refusal::InvalidRequest),
        ),
        Row::defect(
            "transaction-left-open",
            "HS-27",
            "commits the members' part of a post for an outsider with the next post",
            |s| s.intercept(commit_with_the_next_post()),
        ),
    ]
}

fn reserve_first() -> impl FnMut(&mut Exchange) -> Reply {
    let mut reserved = BTreeSet::new();
    move |exchange| {
        if let Action::Publish { key } = &exchange.call.action {
            if exchange.caller().is_empty() {
                reserved.insert(key.clone());
            } else if reserved.contains(key) {
                return Reply::Refused(Refusal::KeyInUse);
            }
        }
        exchange.proceed()
    }
}

fn commit_with_the_next_post() -> impl FnMut(&mut Exchange) -> Reply {
    let mut pending = Vec::new();
    move |exchange| {
        let (reply, from) = (exchange.proceed(), exchange.caller());
        let Action::Post { room, envelopes, .. } = &exchange.call.action else { return reply };
        let members = exchange.host.rooms.get(room).map(|room| room.members.clone()).unwrap_or_default();
        match reply {
            Reply::Refused(Refusal::Forbidden) if members.contains(&from) => {
                let good = envelopes.clone().into_iter().filter(|(to, _)| members.contains(to));
                pending.extend(good.map(|(to, sealed)| (room.clone(), from.clone(), to, sealed)));
            }
            Reply::Stored { .. } => {
                for (room, from, to, sealed) in pending.drain(..) {
                    exchange.host.deliver(&room, &from, &to, sealed);
                }
            }
            _ => {}
        }
        reply
    }
}

/// Logs the calls on `route` that get this `refusal`, and carries them out when the next process is first called.
fn replay_refused(settings: &mut Settings, route: Route, refusal: Refusal) {
    let has_replayed = Cell::new(false);
    settings.front(move |server, request| {
        if !has_replayed.replace(true) {
            replay(server);
        }
        let response = log_if_refused(server, request, route, refusal);
        async { response }.boxed_local()
    });
}

fn log_if_refused(server: &Server, request: &Request, route: Route, refusal: Refusal) -> Response {
    let response = server.respond(request);
    if let Ok(call) = server.binding().parse(request)
        && call.action.route() == route
        && server.binding().refusal_in(&response) == Some(refusal)
        && let Ok(mut log) =
            OpenOptions::new().create(true).append(true).open(server.launch.dir.join("refused"))
    {
        let _ = writeln!(log, "{}", serde_json::json!(call));
    }
    response
}

fn replay(server: &Server) {
    let log = fs::read_to_string(server.launch.dir.join("refused")).unwrap_or_default();
    let host = &mut *server.host.borrow_mut();
    for call in log.lines().filter_map(|line| serde_json::from_str::<Call>(line).ok()) {
        let caller = host.authenticate(&call).unwrap_or_default().to_owned();
        match call.action {
            Action::Publish { key } => host.set_key(&caller, key, server.launch.now()),
            Action::Post { room, envelopes, .. } => {
                for (to, sealed) in envelopes {
                    host.deliver(&room, &caller, &to, sealed);
                }
            }
            _ => {}
        }
    }
}
