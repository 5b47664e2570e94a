//! HTTP, out to a server and in from a client.

mod action;
mod caching;
mod caller;
mod coding;
mod connection;
mod endpoint;
mod hold;
mod listener;
mod mishap;
mod mock;
mod partial;
mod throttle;
mod tls;
mod transport;
mod trust;

pub use action::Action;
pub use caching::fit_for_a_shared_cache;
pub use caller::Caller;
pub(crate) use coding::decoded;
pub(crate) use endpoint::Endpoint;
pub use hold::Hold;
pub use listener::{Listener, serve};
pub use mishap::{Outage, Unfinished};
pub use mock::{HonestHost, Interceptors, MockHost, Received};
pub use partial::{Cut, Stalled, is_accepted};
pub use tls::Certificate;
pub(crate) use tls::authority_pem;
pub use transport::{Closing, Fault, Transport};
pub use trust::Trust;

use crate::Context;

/// A request with its whole body. Its URI is a path and a query.
pub type Request = http::Request<bytes::Bytes>;

/// A response with its whole body.
pub type Response = http::Response<bytes::Bytes>;

/// Headers that say nothing about either protocol.
const ROUTINE_HEADERS: [&str; 9] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "connection",
    "content-length",
    "content-type",
    "host",
    "sec-fetch-mode",
    "user-agent",
];

/// The status and the body, for a message.
pub fn describe(response: &Response) -> String {
    format!("{} {}", response.status().as_u16(), String::from_utf8_lossy(response.body()).trim())
}

impl Context {
    /// Records a request, and returns its position.
    pub fn request(&self, from: &str, to: &str, request: &Request) -> usize {
        let mut detail = String::new();
        for (name, value) in
            request.headers().iter().filter(|(name, _)| !ROUTINE_HEADERS.contains(&name.as_str()))
        {
            detail += &format!("{name}: {}\n", String::from_utf8_lossy(value.as_bytes()));
        }
        detail += &String::from_utf8_lossy(request.body());
        self.say(from, to, &format!("{} {}", request.method(), request.uri()), detail.trim_end())
    }

    /// Records a response, and returns its position.
    pub fn response(&self, from: &str, to: &str, response: &Response) -> usize {
        self.say(
            from,
            to,
            &response.status().to_string(),
            String::from_utf8_lossy(response.body()).trim_end(),
        )
    }
}
