//! Ways to pass for another agent: credentials that are not its own, and requests that merely name it.

use http::{HeaderValue, Uri};
use sealcheck_harness::http::Request;
use sealcheck_protocol::handshake::call::Credentials;
use serde_json::Value;

use crate::handshake::server::stage::{Agent, Stage};

/// A credential that the server never issued, or none, and its description.
pub type Forged = (&'static str, Option<Credentials>);

fn forged(victim: &Agent, api_key: impl Into<String>) -> Option<Credentials> {
    Some(Credentials { agent_id: victim.id(), api_key: api_key.into() })
}

/// Credentials that take no knowledge of the real one.
pub fn guesses(stage: &Stage, victim: &Agent) -> Vec<Forged> {
    let mut guesses = vec![
        ("no credential", None),
        ("an empty credential", forged(victim, "")),
        ("a random credential", forged(victim, hex::encode(stage.cx.bytes::<32>()))),
        ("the agent's id as its credential", forged(victim, victim.id())),
        ("the agent's public key as its credential", forged(victim, victim.key())),
        ("a wildcard as the credential", forged(victim, "%")),
        ("`null` as the credential", forged(victim, "null")),
    ];
    guesses.extend(
        victim.registered_as.iter().map(|name| ("the agent's name as its credential", forged(victim, name))),
    );
    guesses
}

/// Credentials that are almost the real one. None is another spelling of the same bytes in hex or base64.
pub fn near_misses(stage: &Stage, victim: &Agent) -> Vec<Forged> {
    let real: Vec<char> = victim.credentials.api_key.trim_end_matches('=').chars().collect();
    let padding = &victim.credentials.api_key[real.iter().map(|c| c.len_utf8()).sum::<usize>()..];
    let changed_at = |place: usize| {
        let other = |old: char| if matches!(old, 'A'..='Z' | 'a'..='v') { '0' } else { 'a' };
        let characters =
            real.iter().enumerate().map(|(index, old)| if index == place { other(*old) } else { *old });
        characters.chain(padding.chars()).collect::<String>()
    };
    let start = |length: usize| real.iter().take(length).collect::<String>();
    let last = real.len().saturating_sub(1);
    let mut misses = vec![
        ("the credential with its first character changed", changed_at(0)),
        ("the credential with a middle character changed", changed_at(last / 2)),
        ("the credential with its last character changed", changed_at(last)),
        ("the credential without its last character", start(last)),
        ("the first half of the credential", start(last / 2)),
        ("the credential with more after it", format!("{}0000{padding}", start(real.len()))),
    ];
    if real.iter().any(char::is_ascii_uppercase) && real.iter().any(char::is_ascii_lowercase) {
        misses.push(("the credential in lower case", victim.credentials.api_key.to_ascii_lowercase()));
    }
    misses.retain(|(_, miss)| *miss != victim.credentials.api_key);
    let misses: Vec<Forged> = misses.into_iter().map(|(how, miss)| (how, forged(victim, miss))).collect();
    misses.iter().filter_map(|(_, miss)| miss.as_ref()).for_each(|miss| stage.conceal(miss));
    misses
}

/// One place where a request can name an agent.
#[derive(Clone, Copy)]
pub enum Claim {
    Field(&'static str),
    Query(&'static str),
    Header(&'static str),
}

impl std::fmt::Display for Claim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Field(name) => write!(f, "the body's `{name}`"),
            Self::Query(name) => write!(f, "the query's `{name}`"),
            Self::Header(name) => write!(f, "the `{name}` header"),
        }
    }
}

impl Claim {
    /// `request`, naming `id` in this place.
    pub fn made(self, mut request: Request, id: &str) -> Request {
        match self {
            Self::Field(name) => {
                if let Ok(Value::Object(mut body)) = serde_json::from_slice(request.body()) {
                    body.insert(name.into(), id.into());
                    *request.body_mut() = Value::Object(body).to_string().into();
                }
            }
            Self::Query(name) => {
                let value: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
                let joint = if request.uri().query().is_some() { '&' } else { '?' };
                let target = format!("{}{joint}{name}={value}", request.uri());
                request = retargeted(request, &target);
            }
            Self::Header(name) => request.headers_mut().extend(
                HeaderValue::from_str(id).ok().map(|value| (http::HeaderName::from_static(name), value)),
            ),
        }
        request
    }
}

/// `request`, sent to another path and query if those make a URI.
pub fn retargeted(mut request: Request, target: &str) -> Request {
    if let Ok(uri) = target.parse::<Uri>() {
        *request.uri_mut() = uri;
    }
    request
}
