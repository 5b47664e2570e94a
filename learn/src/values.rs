//! What a value looks like, where nothing is known of what it should be.

use serde_json::Value;

/// What languages print in place of a value that went missing.
const ACCIDENTS: [&str; 9] =
    ["", "undefined", "null", "none", "nil", "nan", "invalid date", "[object object]", "[object promise]"];

/// Whether `value` is what a bug leaves behind, and no value of any kind.
pub fn is_junk(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => ACCIDENTS.contains(&text.to_lowercase().as_str()),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

/// The form in which `value` is a time, as `history.times` names it. A number is one from the year 2001 to 2286.
pub fn time_form(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => {
            (text.get(4..5) == Some("-") && text.get(13..14) == Some(":")).then_some("text")
        }
        _ if (1e12..1e13).contains(&value.as_f64()?) => Some("milliseconds"),
        _ => (1e9..1e10).contains(&value.as_f64()?).then_some("seconds"),
    }
}

/// The hole that makes up a value like `example`, if that is a time, or else a word that `varies`.
pub fn made_up(example: &Value, varies: bool) -> Option<&'static str> {
    match time_form(example) {
        Some("text") => Some("$now"),
        Some("seconds") => Some("$now_seconds"),
        Some(_) => Some("$now_milliseconds"),
        None => {
            let word =
                example.as_str().filter(|text| varies && text.len() >= 8 && !text.contains([' ', '$']))?;
            let is_uuid = word.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
            Some(if is_uuid { "$fresh_uuid" } else { "$fresh_id" })
        }
    }
}
