//! The four published calls, and their spelling as HTTP requests.

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, Method};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Request;
use crate::notebook::entry::Entry;
use crate::notebook::limits;
use crate::notebook::reply::{Refusal, Route};

/// The three fields that create a notebook.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    pub id: String,
    pub read_hash: String,
    pub write_hash: String,
}

/// A request of the right shape. Its values are not yet known to be valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Create(Registration),
    Metadata { notebook_id: String, capability: Option<String> },
    Read { notebook_id: String, capability: Option<String>, after: u64, limit: u64 },
    Append { notebook_id: String, capability: Option<String>, entry: Entry },
}

impl Call {
    /// Reads a request to a host whose routes start at `base_path`.
    pub fn parse(request: &Request, base_path: &str) -> Result<Self, Refusal> {
        let path = request.uri().path().strip_prefix(base_path).ok_or(Refusal::NotFound)?;
        let capability = bearer(request.headers());
        match (request.method(), path.split('/').collect::<Vec<_>>().as_slice()) {
            (&Method::POST, ["", "v1", "notebooks"]) => Ok(Self::Create(json_object(request.body())?)),
            (&Method::GET, ["", "v1", "notebooks", id]) => {
                Ok(Self::Metadata { notebook_id: id.to_string(), capability })
            }
            (&Method::GET, ["", "v1", "notebooks", id, "notes"]) => Ok(Self::Read {
                notebook_id: id.to_string(),
                capability,
                after: query_number(request, "after")?.unwrap_or(0),
                limit: query_number(request, "limit")?.unwrap_or(limits::PAGE as u64),
            }),
            (&Method::POST, ["", "v1", "notebooks", id, "notes"]) => Ok(Self::Append {
                notebook_id: id.to_string(),
                capability,
                entry: json_object(request.body())?,
            }),
            _ => Err(Refusal::NotFound),
        }
    }

    /// The request that makes this call. It fails on an id or a capability that HTTP cannot carry.
    pub fn to_request(&self, base_path: &str) -> http::Result<Request> {
        let (path, body) = match self {
            Self::Create(registration) => (String::new(), Some(json!(registration))),
            Self::Metadata { notebook_id, .. } => (format!("/{notebook_id}"), None),
            Self::Read { notebook_id, after, limit, .. } => {
                (format!("/{notebook_id}/notes?after={after}&limit={limit}"), None)
            }
            Self::Append { notebook_id, entry, .. } => (format!("/{notebook_id}/notes"), Some(json!(entry))),
        };
        let mut request = http::Request::builder().uri(format!("{base_path}/v1/notebooks{path}"));
        if let Some(capability) = self.capability() {
            request = request.header(AUTHORIZATION, format!("Bearer {capability}"));
        }
        match body {
            Some(body) => request
                .method(Method::POST)
                .header(CONTENT_TYPE, "application/json")
                .body(body.to_string().into()),
            None => request.body(Default::default()),
        }
    }

    pub fn route(&self) -> Route {
        match self {
            Self::Create(_) => Route::Create,
            Self::Metadata { .. } => Route::Metadata,
            Self::Read { .. } => Route::Read,
            Self::Append { .. } => Route::Append,
        }
    }

    pub fn notebook_id(&self) -> &str {
        match self {
            Self::Create(Registration { id: notebook_id, .. })
            | Self::Metadata { notebook_id, .. }
            | Self::Read { notebook_id, .. }
            | Self::Append { notebook_id, .. } => notebook_id,
        }
    }

    pub fn capability(&self) -> Option<&str> {
        match self {
            Self::Create(_) => None,
            Self::Metadata { capability, .. }
            | Self::Read { capability, .. }
            | Self::Append { capability, .. } => capability.as_deref(),
        }
    }
}

/// The token in the `Authorization` header.
pub fn bearer(headers: &HeaderMap) -> Option<String> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then(|| token.to_owned())
}

/// A derived struct refuses missing, repeated and mistyped fields, but would take an array for an object.
fn json_object<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Refusal::InvalidRequest);
    }
    serde_json::from_slice(body).map_err(|_| Refusal::InvalidRequest)
}

fn query_number(request: &Request, name: &str) -> Result<Option<u64>, Refusal> {
    url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes())
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.parse().map_err(|_| Refusal::InvalidRequest))
        .transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::notebook::entry::Head;

    #[test]
    fn every_call_survives_its_spelling() {
        let (notebook_id, capability) = ("n".to_owned(), Some("c".to_owned()));
        let entry = Entry::seal("n", &[1; 32], &Head::initial(), "e".into(), &[2; 12], b"text");
        for call in [
            Call::Create(Registration { id: "n".into(), read_hash: "r".into(), write_hash: "w".into() }),
            Call::Metadata { notebook_id: notebook_id.clone(), capability: None },
            Call::Read {
                notebook_id: notebook_id.clone(),
                capability: capability.clone(),
                after: 9,
                limit: 3,
            },
            Call::Append { notebook_id, capability, entry },
        ] {
            let request = call.to_request("/base").unwrap();
            assert_eq!(Call::parse(&request, "/base"), Ok(call));
            assert_eq!(Call::parse(&request, "/other"), Err(Refusal::NotFound));
        }
    }

    #[test]
    fn a_body_is_an_object_with_each_field_once() {
        for body in [
            r#"["n","r","w"]"#,
            r#"{"id":"n","read_hash":"r"}"#,
            r#"{"id":1,"read_hash":"r","write_hash":"w"}"#,
            r#"{"id":"n","id":"n","read_hash":"r","write_hash":"w"}"#,
        ] {
            let request = http::Request::post("/v1/notebooks").body(body.into()).unwrap();
            assert_eq!(Call::parse(&request, ""), Err(Refusal::InvalidRequest), "{body}");
        }
    }
}
