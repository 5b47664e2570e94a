//! The notebook vectors.

mod appends;
mod chains;
mod encodings;
mod entries;
mod writer;

use sealcheck_protocol::notebook::binding::NotebookBinding;

pub use self::appends::{Append, appends};
pub use self::chains::{Chain, chains};
pub(crate) use self::encodings::{Base64, CanonicalJson};
pub use self::entries::{WorkedEntry, entries};
pub(crate) use crate::format::{File, Vectors};
use crate::recipe::make_all;

pub(crate) fn files() -> Vec<(&'static str, File)> {
    let binding = &NotebookBinding::default();
    vec![
        (
            "notebook-canonical-json.json",
            File::new(
                "The JSON that associated data and entry hashes are made from.",
                Vectors::CanonicalJson(encodings::canonical_json()),
            ),
        ),
        (
            "notebook-base64.json",
            File::new("The one spelling of a nonce or a ciphertext.", Vectors::Base64(encodings::base64())),
        ),
        (
            "notebook-entries.json",
            File::new(
                "Single entries, with every step from the text to the hash.",
                Vectors::Entry(make_all(entries::entries(), binding)),
            ),
        ),
        (
            "notebook-chains.json",
            File::new(
                "Histories that a host serves to a client.",
                Vectors::Chain(make_all(chains(), binding)),
            ),
        ),
        (
            "notebook-appends.json",
            File::new(
                "Appends that a client sends to a server.",
                Vectors::Append(make_all(appends(), binding)),
            ),
        ),
    ]
}
