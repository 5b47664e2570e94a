//! The client's credential and its key file: HC-24.

use std::cell::Cell;
use std::rc::Rc;

use documented::docs_const;
use http::StatusCode;
use http::header::LOCATION;
use sealcheck_harness::http::{Action as Served, Listener, Request, Response};
use sealcheck_harness::{Attack, Checked, Stop};
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, IMPORT_KEY, Side};
use sealcheck_protocol::handshake::call::Route;
use sealcheck_reports::Mark;

use super::Cases;
use crate::handshake::client::monitors::secret_in;
use crate::handshake::client::requirements::HC_24;
use crate::handshake::client::stage::{Client, Stage, sides};

const REDIRECTS: [u16; 5] = [302, 308, 307, 301, 303];

pub fn add(cases: &mut Cases) {
    cases.add("key-file", HC_24, KEY_FILE_DOCS, key_file).quick();
    cases.add("redirect-at-enrolment", HC_24, REDIRECT_AT_ENROLMENT_DOCS, redirect_at_enrolment);
    cases.across("redirect", HC_24, REDIRECT_DOCS, sides(), redirect).weight(3000);
}

/// The client's folder is searched for its private key after the enrolment, after handshakes and after an approval, for
/// a key that it made and for one that it imported. It catches a file that others can read, from the start or once it
/// is rewritten.
#[docs_const]
async fn key_file(stage: &Stage) -> Checked {
    let mut clients = vec![stage.enroll().await?];
    if stage.adapters.supports(IMPORT_KEY) {
        clients.push(stage.enroll_with_secret(stage.cx.bytes()).await?);
    }
    let mut is_found = false;
    for client in &clients {
        is_found |= key_files_are_private(stage, client, "its enrolment")?;
        let peer = stage.peer();
        for side in Side::BOTH {
            client.handshake(&peer, side).await?.given()?;
        }
        is_found |= key_files_are_private(stage, client, "a handshake")?;
        if stage.adapters.supports(ACCEPT_KEY) {
            client.accept_key(&stage.rotate(&peer)).await?.given("`accept_key`")?;
            key_files_are_private(stage, client, "`accept_key`")?;
        }
    }
    let unfound = "No file in the client's folder holds its private key, raw or in hex or base64.";
    if is_found { Ok(()) } else { Err(Stop::skip(unfound)) }
}

/// Says whether there are any.
fn key_files_are_private(stage: &Stage, client: &Client, after: &str) -> Checked<bool> {
    let files = client.process.files_where(|content| secret_in(content, &client.key).is_some())?;
    stage.cx.checked(match files.iter().find(|file| file.exposed) {
        Some(file) => {
            Err(Stop::accuse(format!("After {after}, other users can read the client's private key."))
                .expected("mode 600")
                .received(format!("{} at mode {:o}", file.path.display(), file.mode)))
        }
        None => Ok(!files.is_empty()),
    })
}

/// A second host of ours, on another port, that notes whether a credential of the first reaches it.
struct OtherOrigin {
    host: Listener,
    credential: Rc<Cell<Option<(usize, String)>>>,
}

impl OtherOrigin {
    async fn start(stage: &Stage) -> Checked<Self> {
        let credential = Rc::new(Cell::new(None));
        let (cx, binding, seen) = (stage.cx.clone(), stage.binding().clone(), Rc::clone(&credential));
        let host =
            Listener::start_with(stage.adapters.needs_https(), async move |mut request: Request, _| {
                let step = cx.request("client", "other origin", &request);
                // A redirect may have turned the call into another, so the headers are read as those of a look-up.
                *request.method_mut() = http::Method::GET;
                let path = format!("{}/api/v1/agents/0/key", binding.base_path());
                *request.uri_mut() = path.parse().unwrap_or_default();
                if let Some(caller) = binding.parse(&request).ok().and_then(|call| call.caller) {
                    seen.set(Some((step, caller.api_key)));
                }
                let mut response = Response::default();
                *response.status_mut() = StatusCode::NOT_FOUND;
                Served::Reply(response)
            });
        Ok(Self { host: host.await?, credential })
    }

    /// Has the stage's host send each call on `route` here.
    fn redirect(&self, stage: &Stage, route: Route, status: u16) -> Attack {
        let origin = self.host.origin();
        let about = format!("redirects the `{}` call to another origin with {}", route.name(), status);
        stage.host.attack(&about, move |incoming| {
            let response = http::Response::builder()
                .status(status)
                .header(LOCATION, format!("{origin}{}", incoming.request.uri()));
            response.body(Default::default()).ok().filter(|_| incoming.route() == route).map(Served::Reply)
        })
    }

    fn must_not_have_seen(&self, stage: &Stage, api_key: &str, route: Route, status: u16) -> Checked {
        let leak = self.credential.take().filter(|(_, seen)| seen == api_key);
        leak.as_ref().inspect(|(step, _)| stage.cx.mark(*step, Mark::Wrong));
        stage.cx.expect(leak.is_none(), || {
            let call = route.name();
            Stop::accuse(format!(
                "The client took its credential along when a {status} redirected its `{call}` call."
            ))
            .expected("no credential at the other origin")
        })
    }
}

/// The host redirects each kind of call of a handshake to another port. It catches an HTTP library that follows with
/// the credential.
#[docs_const]
async fn redirect(stage: &Stage, side: Side) -> Checked {
    let (client, other) = (stage.enroll().await?, OtherOrigin::start(stage).await?);
    let mut routes = vec![Route::Key, Route::History, Route::Post, Route::Inbox];
    routes.extend(
        stage.control(&client, side).await?.seen().look_ups.iter().find(|route| **route == Route::Trust),
    );
    // Between them, the two sides meet each status on each route.
    let statuses = if side == Side::Initiator { &REDIRECTS[..2] } else { &REDIRECTS[2..] };
    for route in routes {
        for &status in statuses {
            let attack = other.redirect(stage, route, status);
            client.handshake(&stage.peer(), side).await?;
            attack.finish()?;
            other.must_not_have_seen(stage, &client.credentials.api_key, route, status)?;
        }
    }
    Ok(())
}

/// The host redirects the call that publishes the key to another port. It catches an HTTP library that follows with
/// the credential.
#[docs_const]
async fn redirect_at_enrolment(stage: &Stage) -> Checked {
    let (client, other) = (stage.enroll().await?, OtherOrigin::start(stage).await?);
    for status in REDIRECTS {
        let attack = other.redirect(stage, Route::Publish, status);
        let (credentials, _) =
            stage.try_to_enroll(&client.process.sibling("client")?, "client", None).await?;
        attack.finish()?;
        other.must_not_have_seen(stage, &credentials.api_key, Route::Publish, status)?;
    }
    Ok(())
}
