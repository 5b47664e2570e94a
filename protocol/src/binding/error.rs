//! What goes wrong with a binding file, and with a reply that a binding does not describe.

/// A binding file that cannot be used.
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

/// The end of a message about the unknown name `typed`: the nearest of `valid`, and all of them.
pub(super) fn suggestion(typed: &str, valid: &[String]) -> String {
    let likeness = |name: &&String| strsim::jaro_winkler(typed, name);
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("the nearest is `{nearest}` (valid here: {})", valid.join(", ")),
        None => "none is valid here".into(),
    }
}
