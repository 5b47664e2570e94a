//! What goes wrong with a binding file, and with a reply that a binding does not describe.

use super::Hole;

/// A binding file that cannot be used. The message never quotes a value, since any may be a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct BindingError {
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// A message in another shape than the binding's. It says nothing about who is right.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mismatch {
    pub message: String,
    pub expected: String,
    pub received: String,
}

const EXCERPT_BYTES: usize = 1000;

/// The start of `body`, short enough for a message.
pub fn excerpt(body: &[u8]) -> String {
    match body.get(..EXCERPT_BYTES) {
        Some(start) if body.len() > EXCERPT_BYTES => {
            format!("{}… ({} bytes)", String::from_utf8_lossy(start), body.len())
        }
        _ => String::from_utf8_lossy(body).into_owned(),
    }
}

/// What a deserializer wanted, without its account of what it found.
pub(super) fn expectation(message: &str) -> String {
    message
        .rsplit_once(", expected ")
        .map_or_else(|| message.into(), |(_, wanted)| format!("expected {wanted}"))
}

/// A message about the unknown hole `typed`. That is quoted only if it is a slip of the pen, and so no password.
pub(crate) fn unknown_hole(typed: &str, holes: &[Hole]) -> String {
    let valid: Vec<String> = holes.iter().map(|hole| format!("${}", hole.name)).collect();
    let is_a_slip = valid.iter().any(|name| strsim::damerau_levenshtein(typed, name) <= 2);
    let quoted = if is_a_slip { format!(" `{typed}`") } else { String::new() };
    format!("unknown hole{quoted}; {}", suggestion(typed, &valid))
}

/// The end of a message about the unknown name `typed`: the nearest of `valid`, and all of them.
pub(super) fn suggestion(typed: &str, valid: &[String]) -> String {
    let likeness = |name: &&String| strsim::jaro_winkler(typed, name);
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("the nearest is `{nearest}` (valid here: {})", valid.join(", ")),
        None => "none is valid here".into(),
    }
}
