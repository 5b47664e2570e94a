//! Canonical JSON and base64, on their own.

use schemars::JsonSchema;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::canonical;
use serde::Serialize;

use super::writer::malformed_spellings;
use crate::Hex;
use crate::Outcome::{Accept, Either, Refuse};
use crate::format::Vector;

/// A JSON text and its canonical form.
#[derive(Serialize, JsonSchema)]
pub struct CanonicalJson {
    /// Any spelling of a JSON value.
    input: &'static str,
    /// The same value in ASCII, with sorted keys and no white space.
    canonical: String,
}

/// Text in the place of a nonce or a ciphertext.
#[derive(Serialize, JsonSchema)]
pub struct Base64 {
    text: String,
    /// What `text` decodes to, and what encodes to `text`. Absent when it is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<Hex>,
}

pub fn canonical_json() -> Vec<Vector<CanonicalJson>> {
    let rows = [
        (Accept, "sorted-keys", "Keys are sorted.", r#"{"version":1,"id":"a","sequence":2}"#),
        (
            Accept,
            "shared-prefix",
            "`nonce` sorts before `notebook_id`.",
            r#"{"notebook_id":"a","nonce":"b","ciphertext":"c"}"#,
        ),
        (
            Accept,
            "white-space",
            "White space goes, except in a string.",
            "{ \"id\" :\t\"a b\",\r\n \"version\": 1 }\n",
        ),
        (Accept, "base64-symbols", "`/`, `+` and `=` are not escaped.", r#"{"ciphertext":"a/b+cw=="}"#),
        (Accept, "needless-escapes", "Needless escapes go.", r#"{"\u0069d":"\/\u002B\u003d"}"#),
        (
            Accept,
            "integers",
            "Integers have no point, exponent or separator.",
            r#"{"sequence":1000,"version":1}"#,
        ),
        (Accept, "needed-escapes", "A quote and a backslash keep their escapes.", r#"{"id":"\u0022\u005c"}"#),
        (
            Either,
            "beyond-ascii",
            "Other characters are UTF-16 escapes in lowercase hex. Only an id could hold one.",
            r#"{"id":"é🦀\u007F\u000a\u0001"}"#,
        ),
    ];
    let vector = |(outcome, id, about, input): (crate::Outcome, &str, &str, &'static str)| {
        let value = serde_json::from_str(input).expect("the input is JSON");
        let data = CanonicalJson { input, canonical: canonical::canonical_json(value) };
        Vector { label: outcome.label("NC-05", id, about), data }
    };
    rows.map(vector).into()
}

pub fn base64() -> Vec<Vector<Base64>> {
    let long = [0xfb, 0xff].repeat(29);
    let valid = [
        ("no-padding", "Twelve bytes, like a nonce, need no padding.", &long[..12]),
        ("one-pad", "Seventeen bytes end in one `=`.", &long[..17]),
        ("two-pads", "Sixteen bytes, like a tag, end in two `=`.", &long[..16]),
        ("zeros", "Zero bytes at both ends are kept.", &[0, 0, 1, 0, 0]),
        ("long", "Long base64 stays on one line.", &long),
    ];
    let valid = valid.map(|(id, about, bytes)| Vector {
        label: Accept.label("NC-03", id, about),
        data: Base64 { text: to_base64(bytes), bytes: Some(Hex(bytes.to_vec())) },
    });
    let invalid = malformed_spellings().map(|spelling| Vector {
        label: Refuse.label("NC-22", spelling.name(), format!("It is {}.", spelling.description())),
        data: Base64 {
            text: spelling.spell(&long).expect("these bytes show every misspelling"),
            bytes: None,
        },
    });
    valid.into_iter().chain(invalid).collect()
}
