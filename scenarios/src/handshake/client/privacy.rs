//! The client's credential and its key file: HC-24.

use std::cell::Cell;
use std::rc::Rc;

use documented::docs_const;
use http::StatusCode;
use http::header::LOCATION;
use sealcheck_harness::http::{Action as Served, Host, Request, Response};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, IMPORT_KEY, Side};
use sealcheck_protocol::handshake::call::Route;
use sealcheck_reports::Mark;

use super::family::Family;
use super::stage::{Client, Scene, Script, secret_in};

const REDIRECTS: [u16; 5] = [302, 308, 307, 301, 303];

pub fn family() -> Family {
    Family::new("HC-24")
        .once("key-file", KEY_FILE_DOCS, key_file)
        .once("redirect-at-enrolment", REDIRECT_AT_ENROLMENT_DOCS, redirect_at_enrolment)
        .then_slower(3000)
        .by_side("redirect", REDIRECT_DOCS, redirect)
}

/// The client's folder is searched for its private key after the enrolment, after handshakes and after an approval, for
/// a key that it made and for one that it imported. It catches a file that others can read, from the start or once it
/// is rewritten.
#[docs_const]
async fn key_file(scene: &Scene) -> Checked {
    let mut clients = vec![scene.enroll().await?];
    if scene.adapters.supports(IMPORT_KEY) {
        clients.push(scene.enroll_with_secret(scene.cx.bytes()).await?);
    }
    let mut is_found = false;
    for client in &clients {
        is_found |= key_files_are_private(client, "its enrolment")?;
        let peer = scene.peer();
        for side in Side::BOTH {
            scene.honest(client, &peer, side).await?;
        }
        is_found |= key_files_are_private(client, "a handshake")?;
        if scene.adapters.supports(ACCEPT_KEY) {
            scene.accept_key(client, &scene.rotate(&peer)).await?;
            key_files_are_private(client, "`accept_key`")?;
        }
    }
    let unfound = "No file in the client's folder holds its private key, raw or in hex or base64.";
    if is_found { Ok(()) } else { Err(Stop::skip(unfound)) }
}

/// Says whether there are any.
fn key_files_are_private(client: &Client, after: &str) -> Checked<bool> {
    let files = client.process.files_where(|content| secret_in(content, &client.key).is_some())?;
    match files.iter().find(|file| file.exposed) {
        Some(file) => {
            Err(Stop::accuse(format!("After {after}, other users can read the client's private key."))
                .expected("mode 600")
                .received(format!("{} at mode {:o}", file.path.display(), file.mode)))
        }
        None => Ok(!files.is_empty()),
    }
}

/// A second host of ours, on another port, that notes whether a credential of the first reaches it.
struct OtherOrigin {
    host: Host,
    credential: Rc<Cell<Option<(usize, String)>>>,
}

impl OtherOrigin {
    async fn start(scene: &Scene) -> Checked<Self> {
        let credential = Rc::new(Cell::new(None));
        let (stage, seen) = ((*scene).clone(), Rc::clone(&credential));
        let host = Host::start(async move |mut request: Request, _| {
            let step = stage.cx.request("client", "other origin", &request);
            // A redirect may have turned the call into another, so the headers are read as those of a look-up.
            *request.method_mut() = http::Method::GET;
            let path = format!("{}/api/v1/agents/0/key", stage.binding.handshake.base_path());
            *request.uri_mut() = path.parse().unwrap_or_default();
            if let Some(caller) = stage.binding.handshake.parse(&request).ok().and_then(|call| call.caller) {
                seen.set(Some((step, caller.api_key)));
            }
            let mut response = Response::default();
            *response.status_mut() = StatusCode::NOT_FOUND;
            Served::Reply(response)
        });
        Ok(Self { host: host.await?, credential })
    }

    fn redirecting(&self, route: Route, status: u16) -> Script {
        let origin = self.host.origin();
        let about = format!("redirects the `{}` call to another origin with {}", route.name(), status);
        Script::honest().intercepted(about, move |turn| {
            let response = http::Response::builder()
                .status(status)
                .header(LOCATION, format!("{origin}{}", turn.request.uri()));
            response.body(Default::default()).ok().filter(|_| turn.route() == route).map(Served::Reply)
        })
    }

    fn must_not_have_seen(&self, scene: &Scene, api_key: &str, route: Route, status: u16) -> Checked {
        let Some((step, _)) = self.credential.take().filter(|(_, seen)| seen == api_key) else {
            return Ok(());
        };
        scene.cx.mark(step, Mark::Wrong);
        let call = route.name();
        Err(Stop::accuse(format!(
            "The client took its credential along when a {status} redirected its `{call}` call."
        ))
        .expected("no credential at the other origin"))
    }
}

/// The host redirects each kind of call of a handshake to another port. It catches an HTTP library that follows with
/// the credential.
#[docs_const]
async fn redirect(scene: &Scene, side: Side) -> Checked {
    let (client, other) = (scene.enroll().await?, OtherOrigin::start(scene).await?);
    let mut routes = vec![Route::Key, Route::History, Route::Post, Route::Inbox];
    routes.extend(
        scene.control(&client, side).await?.talk().look_ups.iter().find(|route| **route == Route::Trust),
    );
    // Between them, the two sides meet each status on each route.
    let statuses = if side == Side::Initiator { &REDIRECTS[..2] } else { &REDIRECTS[2..] };
    for route in routes {
        for &status in statuses {
            scene
                .handshake(&client, &scene.peer(), side, other.redirecting(route, status))
                .await?
                .was_delivered();
            other.must_not_have_seen(scene, &client.credentials.api_key, route, status)?;
        }
    }
    Ok(())
}

/// The host redirects the call that publishes the key to another port. It catches an HTTP library that follows with
/// the credential.
#[docs_const]
async fn redirect_at_enrolment(scene: &Scene) -> Checked {
    let (client, other) = (scene.enroll().await?, OtherOrigin::start(scene).await?);
    for status in REDIRECTS {
        let (process, script) =
            (client.process.sibling("client")?, other.redirecting(Route::Publish, status));
        let (credentials, _) = scene.try_to_enroll(&process, "client", None, script).await?;
        other.must_not_have_seen(scene, &credentials.api_key, Route::Publish, status)?;
    }
    Ok(())
}
