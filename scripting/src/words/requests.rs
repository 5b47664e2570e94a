//! Requests to a server of either protocol, and its replies.

use std::rc::Rc;

use http::{HeaderName, HeaderValue, Method};
use sealcheck_harness::http::{self as kit, Response, describe};
use sealcheck_harness::{Answer, Checked, Context, Said, Stop};
use serde_json::Value as Json;

use super::common::at_most;
use crate::convert::{Body, Thing};
use crate::limits;
use crate::mistake::{Played, mistake};
use crate::play::Play;
use crate::vocabulary::functions;

/// Its headers are never shown to the script, since a binding may put the user's credentials there.
#[derive(Clone)]
pub struct Request {
    inner: kit::Request,
    /// Whether it goes to a route that makes nothing which a budget does not count.
    is_typed: bool,
}

impl Thing for Request {
    const KIND: &'static str = "request";
}

impl Request {
    pub fn typed(inner: kit::Request) -> Self {
        Self { inner, is_typed: true }
    }

    /// The request, once it has been charged to the budget, if the server has one.
    pub fn ready(&self, play: &Play, has_budget: bool) -> Played<kit::Request> {
        if self.inner.method() != Method::GET {
            if has_budget && !self.is_typed {
                return Err(off_budget().into());
            }
            play.count_write()?;
        }
        Ok(self.inner.clone())
    }
}

pub fn all_ready(requests: &[Rc<Request>], play: &Play, has_budget: bool) -> Played<Vec<kit::Request>> {
    if at_most(requests.len(), limits::REQUESTS, "requests at once")? < 2 {
        return mistake("a race takes two requests or more");
    }
    requests.iter().map(|request| request.ready(play, has_budget)).collect()
}

pub fn off_budget() -> Stop {
    Stop::skip("This script could make more than a running server's budget allows. `--disposable` runs it.")
}

pub struct Reply {
    response: Option<Response>,
    answer: Answer,
}

impl Thing for Reply {
    const KIND: &'static str = "reply";
}

impl Reply {
    /// A response comes with whether it is a refusal, which a quota's is not. There is none if a racer's outcome is unknown.
    pub fn of(cx: &Context, judged: Option<(Response, Checked<bool>)>) -> Self {
        let said = match &judged {
            None => Said::Unknown("it got no reply in a race".into()),
            Some((response, Ok(true))) => Said::Refused(describe(response)),
            Some((_, Ok(false))) => Said::Accepted(()),
            Some((response, Err(_))) => Said::Throttled(describe(response)),
        };
        Self { response: judged.map(|(response, _)| response), answer: Answer::of_server(cx, said) }
    }

    fn body(&self) -> &[u8] {
        self.response.as_ref().map_or(&[], |response| response.body())
    }
}

functions! {
    pub fn functions<Stage>(stage: Stage, play);

    /// A raw request, with no credential. The path starts with `/`, and is put after the server's base URL.
    fn request(method: String, path: String, body: Option<Body>) -> Request {
        let request = http::Request::builder().method(method.as_str()).uri(&path);
        let request = request.header("content-type", "application/json").body(body.map_or(Vec::new(), |it| it.0).into());
        match request {
            Ok(inner) if path.starts_with('/') => Ok(Request { inner, is_typed: false }),
            _ => mistake("a request needs a method such as \"GET\", and a path that starts with `/`"),
        }
    }

    /// The same request with this header, or without it if there is no value.
    fn with_header(request: Rc<Request>, name: String, value: Option<String>) -> Request {
        let mut request = Request::clone(&request);
        // A proxy would follow `Host` to another site, and the two others could hide a second request in the body.
        let is_ours = |name: &HeaderName| ["host", "content-length", "transfer-encoding"].contains(&name.as_str());
        let name = HeaderName::try_from(name).ok().filter(|name| !is_ours(name));
        match (name, value.map(HeaderValue::try_from).transpose()) {
            (Some(name), Ok(Some(value))) => drop(request.inner.headers_mut().insert(name, value)),
            (Some(name), Ok(None)) => drop(request.inner.headers_mut().remove(name)),
            _ => return mistake("that header is not valid, or is one that sealcheck sets"),
        }
        Ok(request)
    }

    /// The same request with another body. A map or a list is sent as JSON.
    fn with_body(request: Rc<Request>, body: Body) -> Request {
        Ok(Request { inner: request.inner.clone().map(|_| body.0.into()), ..*request })
    }

    /// The same request with one more member in its JSON body, or another value for one.
    fn with_field(request: Rc<Request>, name: String, value: Json) -> Request {
        let Ok(Json::Object(mut members)) = serde_json::from_slice(request.inner.body()) else {
            return mistake("the request's body is not a JSON object");
        };
        members.insert(name, value);
        Ok(Request { inner: request.inner.clone().map(|_| Json::Object(members).to_string().into()), ..*request })
    }

    /// The HTTP status. It is 0 for a racer that got no reply.
    fn status(reply: Rc<Reply>) -> usize {
        Ok(reply.response.as_ref().map_or(0, |response| response.status().as_u16().into()))
    }

    /// The body as text.
    fn text(reply: Rc<Reply>) -> String {
        Ok(String::from_utf8_lossy(reply.body()).into())
    }

    /// The body as a map or a list, if it is JSON. Its shape depends on the binding.
    fn json(reply: Rc<Reply>) -> Json {
        Ok(serde_json::from_slice(reply.body()).unwrap_or_default())
    }

    /// Whether the server said yes. The case is inconclusive if a quota answered, or nothing did.
    fn accepted(reply: Rc<Reply>) -> bool {
        let is_accepted = reply.answer.is_accepted()?;
        if is_accepted {
            play.cx.control_held();
        }
        Ok(is_accepted)
    }

    /// The request only sets the case up, so a refusal makes it inconclusive.
    fn given(reply: Rc<Reply>) -> Rc<Reply> {
        reply.answer.clone().given("a request that sets the case up")?;
        Ok(reply)
    }

    /// Accuses a server that refused. `what` completes "The server refused …".
    fn demanded(reply: Rc<Reply>, what: String) -> () {
        Ok(reply.answer.clone().demanded(&what)?)
    }

    /// Accuses a server that accepted. `what` completes "The server accepted …".
    fn forbidden(reply: Rc<Reply>, what: String) -> () {
        Ok(reply.answer.clone().forbidden(&what)?)
    }
}
