//! Canonical JSON: ASCII, sorted keys, no whitespace.

use std::fmt::Write;

use serde_json::Value;

/// The canonical form of `value`.
///
/// `serde_json` alone will not do: it leaves DEL and non-ASCII characters raw, and stops sorting keys as soon as
/// any crate in the build turns on its `preserve_order` feature.
pub fn canonical_json(mut value: Value) -> String {
    value.sort_all_objects();
    let text = serde_json::to_string(&value).expect("a value can be written");
    if text.is_ascii() && !text.contains('\u{7f}') {
        return text;
    }
    let mut ascii = String::new();
    for character in text.chars() {
        if character < '\u{7f}' {
            ascii.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(ascii, "\\u{unit:04x}");
            }
        }
    }
    ascii
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sorts_keys_and_escapes_all_but_printable_ascii() {
        let value = json!({"b": "/\u{7f}é😀\n", "a": [1, {"z": 0, "y": null}]});
        assert_eq!(canonical_json(value), r#"{"a":[1,{"y":null,"z":0}],"b":"/\u007f\u00e9\ud83d\ude00\n"}"#);
        assert_eq!(canonical_json(json!("\u{7f}")), r#""\u007f""#);
    }
}
