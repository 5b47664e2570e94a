//! Recorded HTTP traffic, read from HAR 1.2.

mod entry;
mod file;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use file::{MAX_BYTES, load};

use crate::http::{Request, Response};

/// Why a file cannot be used. No message quotes the file, which may hold credentials.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("it is larger than {} MiB. Record less, or filter the recording by host", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is compressed or in UTF-16. Save it as plain UTF-8")]
    Packed,
    #[error("it ends in the middle of its JSON, at line {0}. Let the recorder finish, and save it again")]
    Cut(usize),
    #[error("it is not JSON, from line {0}, column {1}")]
    NotJson(usize, usize),
    #[error("it is not a HAR file, since it has no list `log.entries`")]
    NotHar,
}

/// One request, and what came back.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// Its position among the file's entries, from 1.
    pub number: usize,
    /// The scheme, host and port, as in `https://example.org`.
    pub origin: String,
    /// Its body is decoded, and empty unless `request_kept`.
    pub request: Request,
    /// Whether the recording has all of the request's body.
    pub request_kept: bool,
    /// `None` if no answer came. Its body is decoded, and empty unless `response_kept`.
    pub response: Option<Response>,
    /// Whether the recording has all of the response's body.
    pub response_kept: bool,
    /// Whether the answer came from a cache, so that it may be older than the request.
    pub cached: bool,
    /// Microseconds since 1970, by the recorder's clock, rounded down.
    pub started: i64,
    /// When the answer was complete, rounded up. `i64::MAX` if that is not known.
    pub ended: i64,
}

impl Exchange {
    /// Whether this was certainly answered before `other` began. Both must come from one recording.
    pub fn precedes(&self, other: &Exchange) -> bool {
        self.ended <= other.started
    }

    /// The request, with `to` in place of `from` at the start of its path.
    pub fn moved(&self, from: &str, to: &str) -> Option<Request> {
        let mut request = self.request.clone();
        let rest = self.request.uri().path_and_query()?.as_str().strip_prefix(from)?;
        *request.uri_mut() = format!("{to}{rest}").parse().ok()?;
        Some(request)
    }

    /// What stands before the first of `routes` in the request's path, if one is there.
    pub fn base_path(&self, routes: &[&str]) -> Option<&str> {
        let path = self.request.uri().path();
        routes.iter().filter_map(|route| path.find(route)).min().map(|start| &path[..start])
    }

    /// The response, if the recording has the whole of it and of the request.
    pub fn whole(&self) -> Option<&Response> {
        self.response.as_ref().filter(|_| self.request_kept && self.response_kept)
    }
}

/// The HTTP exchanges of one file.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// In the order in which they began.
    pub exchanges: Vec<Exchange>,
    /// How many entries are no HTTP exchange, such as `data:` URLs, or lack a method, a URL or a time.
    pub unreadable: usize,
}

impl Recording {
    /// Reads the HAR file at `path`.
    pub fn read(path: &Path) -> Result<Recording, Error> {
        Recording::parse(&load(path)?)
    }

    /// Reads what [`load`] gave.
    pub fn parse(json: &[u8]) -> Result<Recording, Error> {
        let mut recording = file::entries(json)?;
        recording.exchanges.sort_by_key(|exchange| exchange.started);
        Ok(recording)
    }
}
