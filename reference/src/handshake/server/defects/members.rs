//! Defects in who may use a room, and in whose name.

use std::mem::take;

use futures_util::FutureExt;
use http::HeaderValue;
use http::header::CACHE_CONTROL;
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::handshake::call::{Action, Reply, Route};
use sealcheck_protocol::handshake::host::{Room, Rule};

use super::Row;
use super::parts::{edit_inbox, match_a_prefix};
use crate::handshake::server::{Exchange, Server};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect("outsider-may-post", "HS-22", "checks the recipients, but not the sender", |s| {
            s.preparations.push(|host| host.remove(Rule::SenderIsMember))
        }),
        Row::defect("outsider-may-be-posted-to", "HS-22", "checks the sender, but not the recipients", |s| {
            s.preparations.push(|host| host.remove(Rule::RecipientsAreMembers))
        }),
        Row::defect("members-read-everything", "HS-22", "serves a member all of a room's envelopes", |s| {
            s.preparations.push(|host| host.remove(Rule::ReaderIsRecipient))
        }),
        Row::defect("anyone-reads-everything", "HS-22", "serves any agent all of a room's envelopes", |s| {
            s.preparations.push(|host| {
                host.remove(Rule::ReaderIsMember);
                host.remove(Rule::ReaderIsRecipient)
            })
        }),
        Row::defect("rooms-made-by-posting", "HS-22", "makes a room when an unknown one is posted to", |s| {
            s.intercept(make_the_room)
        }),
        Row::defect(
            "rooms-take-any-credential",
            "HS-22",
            "checks only the start of a credential in its rooms",
            |s| {
                s.intercept(|x| {
                    if matches!(x.call.action.route(), Route::Post | Route::Inbox) {
                        match_a_prefix(x)
                    } else {
                        x.proceed()
                    }
                })
            },
        ),
        Row::defect("inbox-cached-publicly", "HS-22", "lets a shared cache keep an inbox", |s| {
            s.front(|server, request| async { mark_as_public(server, request) }.boxed_local())
        }),
        Row::defect("sender-from-body", "HS-23", "believes the sender that a post names", |s| {
            s.preparations.push(|host| host.remove(Rule::SenderIsCaller))
        }),
        Row::defect(
            "label-is-latest-sender",
            "HS-23",
            "labels every envelope of an inbox with its latest sender",
            |s| s.intercept(label_with_latest_sender),
        ),
        Row::defect(
            "labels-lost-at-restart",
            "HS-23",
            "labels every envelope as its recipient's after a restart",
            |s| s.intercept(relabel_old_envelopes()),
        ),
    ]
}

fn make_the_room(exchange: &mut Exchange) -> Reply {
    if let Action::Post { room, envelopes, .. } = &exchange.call.action {
        let members = envelopes.keys().cloned().chain([exchange.caller()]).collect();
        exchange.host.rooms.entry(room.clone()).or_insert(Room { members, ..Room::default() });
    }
    exchange.proceed()
}

fn mark_as_public(server: &Server, request: &Request) -> Response {
    let mut response = server.respond(request);
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("s-maxage=5"));
    response
}

fn label_with_latest_sender(exchange: &mut Exchange) -> Reply {
    edit_inbox(exchange, |envelopes| {
        let latest = envelopes.last().and_then(|envelope| envelope.from.clone());
        envelopes.iter_mut().for_each(|envelope| envelope.from.clone_from(&latest));
    })
}

fn relabel_old_envelopes() -> impl FnMut(&mut Exchange) -> Reply {
    let mut is_first = true;
    move |exchange| {
        if take(&mut is_first) {
            let stored = exchange.host.rooms.values_mut().flat_map(|room| &mut room.envelopes);
            stored.for_each(|envelope| envelope.from.clone_from(&envelope.to));
        }
        exchange.proceed()
    }
}
