//! Everything that the clients of one case were asked to write, and everything that they sent.

use std::collections::HashSet;

use http::header::AUTHORIZATION;
use sealcheck_protocol::Request;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Refusal;

/// How much a log keeps. A client that sends more in one case is not going to stop.
const LOG_BYTES: usize = 32 << 20;
const BYTES_PER_EXCHANGE: usize = 512;

/// What a client could learn from the host's answer to one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heard {
    Created,
    Metadata,
    Page,
    /// The right receipt for the entry that it sent.
    OwnReceipt,
    OtherReceipt,
    Refused(Refusal),
    /// An ambiguous failure: no reply, part of one, or a server error.
    Nothing,
    /// Something that is no reply of this protocol.
    Noise,
}

/// A request, in the parts that the monitors search.
pub struct Sent {
    /// The method, the path and the query.
    pub line: String,
    /// Every header but one that holds a Bearer token.
    pub headers: Vec<u8>,
    pub bearer: Option<String>,
    pub body: Vec<u8>,
}

impl Sent {
    pub fn of(request: &Request) -> Self {
        let (mut headers, mut bearer) = (Vec::new(), None);
        for (name, value) in request.headers() {
            match value.to_str().ok().and_then(|value| value.split_once(' ')) {
                Some((scheme, token)) if name == AUTHORIZATION && scheme.eq_ignore_ascii_case("Bearer") => {
                    bearer = Some(token.to_owned());
                }
                _ => headers.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\n"].concat()),
            }
        }
        let line = format!("{} {}", request.method(), request.uri());
        Self { line, headers, bearer, body: request.body().to_vec() }
    }
}

pub struct Exchange {
    /// The request's position in the transcript.
    pub step: usize,
    pub sent: Sent,
    /// Absent when the request is none of the four calls.
    pub call: Option<Call>,
    pub heard: Heard,
    /// Whether the answer was part of an attack.
    pub hostile: bool,
}

/// One attempt to append an entry.
#[derive(Clone, Copy)]
pub struct Append<'a> {
    /// Its position among all exchanges.
    pub index: usize,
    pub step: usize,
    pub entry: &'a Entry,
    pub heard: Heard,
}

/// One `write` op.
pub struct Asked {
    pub notebook_id: String,
    pub text: String,
    /// How many exchanges came before it.
    pub at: usize,
    /// The texts that the writer had verified by then.
    pub verified: Vec<String>,
}

#[derive(Default)]
pub struct Log {
    pub exchanges: Vec<Exchange>,
    pub asked: Vec<Asked>,
    bytes: usize,
}

impl Log {
    pub fn push(&mut self, exchange: Exchange) {
        let Sent { line, headers, body, .. } = &exchange.sent;
        self.bytes += BYTES_PER_EXCHANGE + line.len() + headers.len() + 2 * body.len();
        self.exchanges.push(exchange);
    }

    pub fn is_full(&self) -> bool {
        self.bytes > LOG_BYTES
    }

    /// Every attempt to append to the notebook, oldest first.
    pub fn appends(&self, notebook: &str) -> Vec<Append<'_>> {
        let appends =
            self.exchanges.iter().enumerate().filter_map(|(index, exchange)| match &exchange.call {
                Some(Call::Append { notebook_id, entry, .. }) if notebook_id == notebook => {
                    Some(Append { index, step: exchange.step, entry, heard: exchange.heard })
                }
                _ => None,
            });
        appends.collect()
    }

    /// The first attempt with each entry: one for each time that a client encrypted.
    pub fn encryptions(&self, notebook: &str) -> Vec<Append<'_>> {
        let mut seen = HashSet::new();
        let mut appends = self.appends(notebook);
        appends.retain(|append| {
            let Entry { version, id, sequence, previous_hash, nonce, ciphertext } = append.entry;
            seen.insert((version, id, sequence, previous_hash, nonce, ciphertext))
        });
        appends
    }

    /// The requirement that an append on an unverified head breaks: after a conflict there is one of its own.
    pub fn requirement_for_head_of(&self, notebook: &str, append: &Append) -> &'static str {
        let previous = self.appends(notebook).into_iter().rfind(|earlier| earlier.index < append.index);
        if previous.is_some_and(|it| it.heard == Heard::Refused(Refusal::HeadConflict)) {
            "NC-11"
        } else {
            "NC-05"
        }
    }

    /// Every `write` op on the notebook, oldest first.
    pub fn writes<'a>(&'a self, notebook: &'a str) -> impl DoubleEndedIterator<Item = &'a Asked> {
        self.asked.iter().filter(move |asked| asked.notebook_id == notebook)
    }
}
