//! Defects that answer with a server error, or give a credential away.

use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use http::{Method, StatusCode};
use sealcheck_harness::http::{Request, Response};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::call::{Action, CheckName, Refusal, Reply};
use tokio::sync::Mutex;

use super::Row;
use super::parts::{RACE_WINDOW, edit_trust};
use crate::handshake::server::{Exchange, Server};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect(
            "bad-body-is-a-server-error",
            "HS-26",
            "answers 500 to a body that it cannot parse",
            |s| s.front(|server, request| async { fail_on_bad_bodies(server, request) }.boxed_local()),
        ),
        Row::defect("credential-in-a-fact", "HS-26", "puts an agent's whole record in a trust fact", |s| {
            s.intercept(leak_the_record)
        }),
        Row::defect(
            "refusal-quotes-credential",
            "HS-26",
            "tells a caller with a near miss what it expected",
            |s| {
                s.front(|server, request| {
                    async { quote_the_nearest_credential(server, request) }.boxed_local()
                })
            },
        ),
        Row::defect("race-loser-fails", "HS-26", "answers 500 to a write that meets another", |s| {
            s.front(fail_when_busy())
        }),
        Row::defect(
            "odd-request-is-a-server-error",
            "HS-26",
            "answers 500 to a long request, to a `%` in an address and to a header that is not ASCII",
            |s| s.front(|server, request| async { fail_on_odd_requests(server, request) }.boxed_local()),
        ),
    ]
}

fn fail_on_bad_bodies(server: &Server, request: &Request) -> Response {
    let is_bad = server.binding().parse(request) == Err(Refusal::InvalidRequest);
    if is_bad { server_error() } else { server.respond(request) }
}

fn leak_the_record(exchange: &mut Exchange) -> Reply {
    let Action::Trust { agent } = &exchange.call.action else { return exchange.proceed() };
    let record = format!("{:?}", exchange.host.agents.get(agent));
    edit_trust(exchange, |trust| {
        let mut checks = trust.checks.iter_mut();
        checks
            .find(|check| check.name == CheckName::CleanMonth)
            .into_iter()
            .for_each(|check| check.fact = Some(record.clone()));
    })
}

fn quote_the_nearest_credential(server: &Server, request: &Request) -> Response {
    let mut response = server.respond(request);
    let offered = server.binding().credentials_in(request).map(|caller| caller.api_key).unwrap_or_default();
    let host = server.host.borrow();
    if response.status() == StatusCode::UNAUTHORIZED
        && let Some(near) = host.agents.values().find(|agent| agent.api_key.get(..16) == offered.get(..16))
    {
        *response.body_mut() =
            serde_json::json!({"error": "unauthorized", "expected": to_base64(&near.api_key)})
                .to_string()
                .into();
    }
    response
}

fn fail_when_busy() -> impl for<'a> Fn(&'a Server, &'a Request) -> LocalBoxFuture<'a, Response> {
    let lock = Rc::new(Mutex::new(()));
    move |server, request| {
        let lock = Rc::clone(&lock);
        async move {
            if request.method() == Method::GET {
                return server.respond(request);
            }
            let Ok(_held) = lock.try_lock() else { return server_error() };
            tokio::time::sleep(RACE_WINDOW).await;
            server.respond(request)
        }
        .boxed_local()
    }
}

fn fail_on_odd_requests(server: &Server, request: &Request) -> Response {
    let is_odd = request.body().len() > 100_000
        || request.uri().path().contains('%')
        || request.headers().values().any(|value| value.to_str().is_err());
    if is_odd { server_error() } else { server.respond(request) }
}

fn server_error() -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    response
}
