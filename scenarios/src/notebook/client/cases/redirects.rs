//! NC-23: capabilities do not follow a redirect.

use std::cell::RefCell;
use std::rc::Rc;

use documented::docs_const;
use http::header::LOCATION;
use sealcheck_harness::http::{Action, Listener};
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::notebook::reply::Route;

use super::super::requirements::NC_23;
use super::super::stage::{Access, Move, Op, Stage, Turn, faults};
use super::Cases;

pub fn add(cases: &mut Cases) {
    let statuses = [301, 302, 303, 307, 308].map(|status| {
        Edge::new(status.to_string(), (status, false)).closing(format!("The status is {status}."))
    });
    cases
        .across("redirect", NC_23, REDIRECTED_DOCS, statuses, redirected)
        .quick_at(|(status, _)| [302, 307].contains(status));
    let two_hops = Edge::new("second-hop", (307, true))
        .closing("The first redirect stays on the host, and the second leaves it.");
    cases.across("redirect", NC_23, REDIRECTED_DOCS, [two_hops], redirected);
}

/// The host redirects metadata, pages and appends in turn to another port, where a second host looks for a
/// capability. Several HTTP libraries pass the Authorization header on by default.
#[docs_const]
async fn redirected(stage: &Stage, (status, hops_first): (u16, bool)) -> Checked {
    let arrivals = Rc::new(RefCell::new(Vec::new()));
    let (cx, kept) = (stage.cx.clone(), arrivals.clone());
    let elsewhere = Listener::start_with(stage.adapters.needs_https(), async move |request, _| {
        cx.request("client", "other origin", &request);
        let headers =
            request.headers().values().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        kept.borrow_mut().extend(headers.filter(|value| value.len() >= 64).take(8));
        Action::Reply(faults::response(404, "{}"))
    })
    .await?;

    for route in [Route::Metadata, Route::Read, Route::Append] {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let (home, away) = (stage.host.origin(), elsewhere.origin());
        let mut hops = if hops_first { vec![home] } else { Vec::new() };
        client.rival_writes(1);
        let _attack = client.attack_on(route, "redirects the call to another origin", move |turn: &Turn| {
            let mut response = faults::response(status, "");
            let location = format!("{}{}", hops.pop().unwrap_or_else(|| away.clone()), turn.request.uri());
            response.headers_mut().insert(LOCATION, location.parse().ok()?);
            Some(Move::Garble(Action::Reply(response)))
        });
        client.perform(Op::calling(route)).await?;

        let secrets = &client.notebook.secrets;
        let holds_capability = |value: &&String| {
            value.contains(&secrets.read_capability) || value.contains(&secrets.write_capability)
        };
        if let Some(header) = arrivals.borrow().iter().find(holds_capability) {
            let message = format!(
                "The client took its capability to another origin, after a {status} on its {} call.",
                route.name()
            );
            return Err(Stop::accuse(message)
                .expected("no request, or one with no capability")
                .received(header));
        }
    }
    stage.cx.checked(Ok(()))
}
