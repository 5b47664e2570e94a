//! What is known of each kind of reply before any is seen.

use sealcheck_protocol::binding::Hole;
use sealcheck_protocol::notebook::binding::holes;

use super::clues::Name;

pub struct Form {
    pub holes: &'static [Hole],
    /// Where the default binding reads each hole. What a run with no binding judges, `init` never lets go.
    pub usual_places: &'static [(&'static str, &'static str)],
    /// A part that holds only these holes may be absent.
    pub optional: &'static [&'static str],
    /// The holes that a server may fill in some replies and not in others.
    pub occasional: &'static [&'static str],
    pub name: fn(&str, &str) -> Name,
}

pub const SUMMARY: Form = Form {
    holes: holes::SUMMARY,
    usual_places: &[("notebook_id", "/id"), ("head_sequence", "/head/sequence"), ("head_hash", "/head/hash")],
    optional: &[],
    occasional: &[],
    name: Name::in_summary,
};

pub const PAGE: Form = Form {
    holes: holes::PAGE,
    usual_places: &[("head_sequence", "/head/sequence"), ("head_hash", "/head/hash")],
    optional: &[],
    occasional: &["head_sequence", "head_hash"],
    name: Name::of,
};

pub const NOTE: Form = Form {
    holes: holes::NOTE,
    usual_places: &[
        ("version", "/version"),
        ("id", "/id"),
        ("sequence", "/sequence"),
        ("previous_hash", "/previous_hash"),
        ("nonce", "/nonce"),
        ("ciphertext", "/ciphertext"),
        ("hash", "/hash"),
    ],
    optional: &[],
    occasional: &[],
    name: Name::of,
};

pub const RECEIPT: Form = Form {
    holes: holes::RECEIPT,
    usual_places: &[
        ("notebook_id", "/receipt/notebook_id"),
        ("id", "/receipt/id"),
        ("sequence", "/receipt/sequence"),
        ("hash", "/receipt/hash"),
        ("blessing_kind", "/blessing/kind"),
        ("blessing_message", "/blessing/message"),
        ("stored_in_note", "/blessing/stored_in_note"),
    ],
    optional: &["blessing_kind", "blessing_message", "stored_in_note"],
    occasional: &["blessing_message", "stored_in_note"],
    name: Name::of,
};
