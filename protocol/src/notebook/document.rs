//! A host's own copy of the protocol document. It has the published fields that a program can act on, and its prose
//! is ours.

use http::Method;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::entry::{Head, VERSION};
use super::host::BLESSING;
use super::limits;
use super::reply::BLESSING_KIND;
use crate::encoding::sha256_hex;
use crate::{Request, Response};

/// Where the document says that its client is, under the base URL.
pub const CLIENT_PATH: &str = "/client.py";

/// What is served there. The document must name a file and its hash, and a test host has no client to hand out.
pub const CLIENT_FILE: &str = "raise SystemExit(\"This host is for tests, and hands out no client.\")\n";

/// The document of the host at `base_url`, which has no trailing slash.
pub fn document(base_url: &str) -> Value {
    let notebook = format!("{base_url}/v1/notebooks/{{notebook_id}}");
    json!({
        "name": "sealcheck test host",
        "scope": "private_notebooks",
        "version": VERSION,
        "mode": "encrypted_private_notebooks",
        "client": {"url": format!("{base_url}{CLIENT_PATH}"), "sha256": sha256_hex(CLIENT_FILE)},
        "api": {
            "create": {
                "method": "POST",
                "url": format!("{base_url}/v1/notebooks"),
                "fields": ["id", "read_hash", "write_hash"],
            },
            "metadata": {"method": "GET", "url": notebook},
            "read": {"method": "GET", "url": format!("{notebook}/notes?after=0&limit={}", limits::PAGE)},
            "append": {
                "method": "POST",
                "url": format!("{notebook}/notes"),
                "fields": ["version", "id", "sequence", "previous_hash", "nonce", "ciphertext"],
            },
            "auth": "Send a capability as a Bearer token, and nowhere else. Either one reads, and one appends.",
        },
        "crypto": {"algorithm": "AES-256-GCM", "initial_head": Head::initial()},
        "limits": {
            "notebooks_total": limits::NOTEBOOKS_TOTAL,
            "new_notebooks_per_ip_per_day": limits::NOTEBOOKS_PER_ADDRESS_PER_DAY,
            "new_notebooks_per_day": limits::NOTEBOOKS_PER_DAY,
            "notes_per_notebook": limits::NOTES_PER_NOTEBOOK,
            "appends_per_notebook_per_hour": limits::APPENDS_PER_NOTEBOOK_PER_HOUR,
            "appends_per_day": limits::APPENDS_PER_DAY,
            "ciphertext_bytes_max": limits::CIPHERTEXT_BYTES,
            "read_page_max": limits::PAGE,
            "retention": "Notes are kept for as long as this host is.",
        },
        "after_successful_append": {"kind": BLESSING_KIND, "message": BLESSING, "stored_in_note": false},
    })
}

/// Answers a request for the document or its client, at a host whose routes start at `origin` and `base_path`.
///
/// The protocol does not say where its document is, so this is at the base URL, and at any name that ends in `.json`.
pub fn answer(request: &Request, origin: &str, base_path: &str) -> Option<Response> {
    let path = request.uri().path();
    let (content_type, body) = match path.strip_prefix(base_path) {
        _ if request.method() != Method::GET => return None,
        Some(route) if route.starts_with("/v1/notebooks") => return None,
        Some(CLIENT_PATH) => ("text/plain", CLIENT_FILE.to_owned()),
        route if matches!(route, Some("" | "/")) || path.ends_with(".json") => {
            ("application/json", document(&format!("{origin}{base_path}")).to_string())
        }
        _ => return None,
    };
    http::Response::builder().header(CONTENT_TYPE, content_type).body(body.into()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(path: &str) -> Option<Response> {
        answer(&http::Request::get(path).body("".into()).unwrap(), "http://host", "/base")
    }

    #[test]
    fn the_document_names_this_host_and_its_client() {
        for path in ["/base", "/base/", "/base/protocol.json", "/.well-known/notebooks.json"] {
            let document: Value = serde_json::from_slice(get(path).unwrap().body()).unwrap();
            assert_eq!(document["api"]["create"]["url"], "http://host/base/v1/notebooks");
            assert_eq!(document["client"]["sha256"], sha256_hex(get("/base/client.py").unwrap().body()));
        }
    }

    #[test]
    fn it_takes_no_other_route() {
        for path in ["/base/v1/notebooks", "/base/v1/notebooks/a.json", "/base/other", "/"] {
            assert!(get(path).is_none(), "{path}");
        }
    }
}
