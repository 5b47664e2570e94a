//! Values as a report may show them. A faulty party can put a secret into any field, so a value is shown only if it
//! has the form that is due there.

use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_vectors::lenient_base64;

/// Tells two values apart, and gives neither away.
pub fn fingerprint(text: &str) -> String {
    format!("‹{} characters, SHA-256 {}…›", text.chars().count(), &sha256_hex(text)[..8])
}

fn if_due(text: &str, is_due: bool) -> String {
    if is_due { text.to_owned() } else { fingerprint(text) }
}

pub fn hash(text: &str) -> String {
    if_due(text, text.len() == 64 && hex::decode(text).is_ok())
}

/// A nonce or a public key, in any kind of base64.
pub fn bytes(text: &str, length: usize) -> String {
    if_due(text, !text.contains(' ') && lenient_base64(text).is_some_and(|bytes| bytes.len() == length))
}

/// The start of an id, since no route gives the id of a notebook or a room away.
pub fn id(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.".contains(character);
    match text.len() {
        _ if !text.chars().all(is_plain) => fingerprint(text),
        ..=12 => text.to_owned(),
        length => format!("{}…{}", &text[..6], &text[length - 4..]),
    }
}

/// The sentence that says how much there was to judge.
pub fn extent(what: String, exchanges: usize, unread: usize) -> Vec<String> {
    let exchanges = sealcheck_reports::text::counted(exchanges, "exchange");
    let rest = match unread {
        0 => String::new(),
        _ => format!(" In {unread} of them the reply is missing, cut or not as the binding has it."),
    };
    vec![format!("The files show {what} in {exchanges}.{rest}")]
}
