//! The choices that the protocol leaves open and that a server cannot be asked for, most likely first.

use std::collections::VecDeque;

use sealcheck_protocol::Response;
use sealcheck_protocol::binding::excerpt;
use sealcheck_protocol::notebook::binding::IdForm;

use crate::base_path::mentioned_base_path;

const USUAL_ID_FORMS: [&str; 9] =
    ["{hex:32}", "{uuid}", "{hex:64}", "{hex:24}", "{hex:16}", "{hex:40}", "{hex:48}", "{ulid}", "{text:22}"];

const USUAL_BASE_PATHS: [&str; 9] = [
    "/stray-agents",
    "",
    "/api",
    "/api/stray-agents",
    "/stray-agents/api",
    "/notebooks",
    "/notebook",
    "/stray",
    "/stray_agents",
];

/// A server's hints add at most this many forms.
const HINTED_FORMS: usize = 12;

/// The id forms that are yet to be tried.
pub struct IdGuesses {
    pending: VecDeque<IdForm>,
    tried: Vec<IdForm>,
    hints_left: usize,
}

impl IdGuesses {
    /// `first`, then the usual forms, then hex of every other length.
    pub fn new(first: impl IntoIterator<Item = IdForm>) -> Self {
        let rare = (8..=128).map(|length| format!("{{hex:{length}}}"));
        let others =
            USUAL_ID_FORMS.map(String::from).into_iter().chain(rare).filter_map(|form| form.parse().ok());
        Self {
            pending: first.into_iter().chain(others).collect(),
            tried: Vec::new(),
            hints_left: HINTED_FORMS,
        }
    }

    pub fn usual() -> impl Iterator<Item = IdForm> {
        USUAL_ID_FORMS.into_iter().filter_map(|form| form.parse().ok())
    }

    /// The form to try now.
    pub fn current(&self) -> Option<&IdForm> {
        self.pending.front()
    }

    pub fn tried(&self) -> &[IdForm] {
        &self.tried
    }

    /// Moves on from the current form, to any that the words of `refusal` describe.
    pub fn reject(&mut self, refusal: &Response) {
        self.tried.extend(self.pending.pop_front());
        let hinted = forms_described_in(&excerpt(refusal.body()), refusal.status().as_str());
        let hinted = hinted.into_iter().filter(|form| {
            !self.tried.contains(form) && !self.pending.iter().take(1).any(|next| next == form)
        });
        let hinted: Vec<IdForm> = hinted.take(self.hints_left).collect();
        self.hints_left -= hinted.len();
        self.pending = hinted
            .into_iter()
            .chain(self.pending.drain(..))
            .filter(|form| !self.tried.contains(form))
            .collect();
    }
}

/// Reads messages such as "id must be a UUID" and "id must match ^nb_[0-9a-f]{20}$".
fn forms_described_in(message: &str, status: &str) -> Vec<IdForm> {
    let tokens = || message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let lowercase = message.to_lowercase();
    let is_hex = ["hex", "a-f"].iter().any(|mark| lowercase.contains(mark));
    let lengths = tokens().filter(|token| *token != status && token.parse::<u8>().is_ok());
    let sized = lengths.map(|length| format!("{{{}:{length}}}", if is_hex { "hex" } else { "text" }));
    let named = ["uuid", "ulid"]
        .into_iter()
        .filter(|name| lowercase.contains(name))
        .map(|name| format!("{{{name}}}"));
    let prefix = tokens().find(|token| token.len() > 1 && token.ends_with('_')).unwrap_or_default();
    let otherwise = (!prefix.is_empty()).then(|| "{hex:32}".to_owned());
    named
        .chain(sized)
        .chain(otherwise)
        .filter_map(|random| format!("{prefix}{random}").parse().ok())
        .collect()
}

/// The base paths that `pages` mention, as a served copy of the protocol does, and then the usual ones.
pub fn base_paths(pages: &[Response]) -> Vec<String> {
    let mentioned = pages.iter().filter_map(|page| mentioned_base_path(page.body(), "/v1/notebooks"));
    mentioned.chain(USUAL_BASE_PATHS.map(String::from)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(body: &'static str) -> Response {
        http::Response::builder().status(400).body(body.into()).unwrap()
    }

    #[test]
    fn a_refusal_that_describes_the_form_is_tried_next() {
        for (message, next) in [
            (r#"{"status": 400, "error": "bad_id"}"#, "{uuid}"),
            ("id must be 28 hex digits", "{hex:28}"),
            ("id does not match ^nb_[0-9a-f]{20}$", "nb_{hex:20}"),
            ("not a ULID", "{ulid}"),
        ] {
            let mut guesses = IdGuesses::new([]);
            guesses.reject(&response(message));
            assert_eq!(guesses.current().unwrap().to_string(), next);
        }
    }

    #[test]
    fn a_mentioned_route_gives_its_base_path() {
        let pages = [
            response(r#"{"url": "http:\/\/a.example:8\/x\/y\/v1\/notebooks"}"#),
            response("POST /z/v1/notebooks"),
        ];
        assert_eq!(base_paths(&pages)[..3], ["/x/y", "/z", "/stray-agents"]);
    }
}
