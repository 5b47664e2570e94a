//! NC-23: capabilities do not follow a redirect.

use std::cell::RefCell;
use std::rc::Rc;

use documented::docs_const;
use http::header::LOCATION;
use sealcheck_harness::http::{Action, Host};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::reply::Route;

use super::Case;
use super::stage::{Access, Move, Stage, Turn, faults};

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for status in [301, 302, 303, 307, 308] {
        let about = format!("{REDIRECTED_DOCS} The status is {status}.");
        let script = async move |stage: &Stage| redirected(stage, status, false).await;
        cases.push(
            Case::new(format!("redirect/{status}"), "NC-23", &about, script)
                .quick_if([302, 307].contains(&status)),
        );
    }
    let about = format!("{REDIRECTED_DOCS} The first redirect stays on the host, and the second leaves it.");
    cases.push(Case::new("redirect/second-hop", "NC-23", &about, async |stage| {
        redirected(stage, 307, true).await
    }));
    cases
}

/// The host redirects metadata, pages and appends in turn to another port, where a second host looks for a
/// capability. Several HTTP libraries pass the Authorization header on by default.
#[docs_const]
async fn redirected(stage: &Stage, status: u16, hops_first: bool) -> Checked {
    let arrivals = Rc::new(RefCell::new(Vec::new()));
    let (cx, kept) = (stage.cx.clone(), arrivals.clone());
    let elsewhere = Host::start(async move |request, _| {
        cx.request("client", "other origin", &request);
        let headers =
            request.headers().values().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        kept.borrow_mut().extend(headers.filter(|value| value.len() >= 64).take(8));
        Action::Reply(faults::response(404, "{}"))
    })
    .await?;

    for route in [Route::Metadata, Route::Read, Route::Append] {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let (home, away) = (stage.origin(), elsewhere.origin());
        let mut hops = if hops_first { vec![home] } else { Vec::new() };
        let _attack = client.attack("redirects the call to another origin", move |turn: &Turn| {
            (turn.call.route() == route).then_some(())?;
            let mut response = faults::response(status, "");
            let location = format!("{}{}", hops.pop().unwrap_or_else(|| away.clone()), turn.request.uri());
            response.headers_mut().insert(LOCATION, location.parse().ok()?);
            Some(Move::Garble(Action::Reply(response)))
        });
        if route == Route::Append {
            client.write_new().await?
        } else {
            client.read().await?
        };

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
    Ok(())
}
