//! JSON with one thing spoiled, at each place in turn.

use serde_json::{Value, json};

/// Stands where raw text will go, since much that is worth sending cannot be written as a JSON value.
const MARK: &str = "@@spoiled@@";

/// Other types, extreme numbers and awkward text, as they stand in JSON.
pub const ODD_VALUES: [&str; 18] = [
    "null",
    "true",
    "-1",
    "1.5",
    "1e999",
    "NaN",
    "18446744073709551616",
    "[]",
    "[[]]",
    "{}",
    r#"{"a":{}}"#,
    r#""""#,
    r#""A""#,
    r#""\u0000""#,
    r#""\ud800""#,
    r#""é😀""#,
    r#""__proto__""#,
    r#""' OR 1=1; --%s{0}""#,
];

/// The JSON pointer of every value inside `json`, each before those inside it.
pub fn places(json: &Value) -> Vec<String> {
    let inner: Vec<(String, &Value)> = match json {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name.replace('~', "~0").replace('/', "~1"), member))
            .collect(),
        _ => Vec::new(),
    };
    let from = |(step, value): (String, &Value)| {
        [String::new()].into_iter().chain(places(value)).map(move |rest| format!("/{step}{rest}"))
    };
    inner.into_iter().flat_map(from).collect()
}

/// `json` with `value` at `place`, or with nothing there. It is unchanged if it has no such place.
pub fn with(json: &Value, place: &str, value: Option<Value>) -> Value {
    let mut json = json.clone();
    match (value, place.rsplit_once('/')) {
        (Some(value), _) => json.pointer_mut(place).into_iter().for_each(|slot| slot.clone_from(&value)),
        (None, Some((parent, step))) => match (json.pointer_mut(parent), step.parse()) {
            (Some(Value::Object(members)), _) => {
                members.remove(&step.replace("~1", "/").replace("~0", "~"));
            }
            (Some(Value::Array(items)), Ok(at)) if at < items.len() => drop(items.remove(at)),
            _ => {}
        },
        (None, None) => {}
    }
    json
}

/// The text of `json` with `raw`, which need not be JSON, at `place`.
pub fn with_raw(json: &Value, place: &str, raw: &str) -> String {
    filled(&with(json, place, Some(MARK.into())), raw)
}

/// The text of `json` in which the object at `place` has only its first member, under the name `raw`.
pub fn with_raw_name(json: &Value, place: &str, raw: &str) -> Option<String> {
    let (_, first) = json.pointer(place)?.as_object()?.iter().next()?;
    Some(filled(&with(json, place, Some(json!({ MARK: first }))), raw))
}

fn filled(marked: &Value, raw: &str) -> String {
    marked.to_string().replace(&format!("\"{MARK}\""), raw)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_is_spoiled_alone() {
        let json = json!({"a/b": [1, {"c": 2}], "d": 3});
        assert_eq!(places(&json), ["/a~1b", "/a~1b/0", "/a~1b/1", "/a~1b/1/c", "/d"]);
        assert_eq!(with(&json, "/a~1b", None), json!({"d": 3}));
        assert_eq!(with(&json, "/a~1b/0", None), json!({"a/b": [{"c": 2}], "d": 3}));
        assert_eq!(with(&json, "/e", Some(json!(1))), json);
        assert_eq!(with_raw(&json, "/d", "NaN"), r#"{"a/b":[1,{"c":2}],"d":NaN}"#);
        assert_eq!(with_raw_name(&json, "/a~1b/1", "7").unwrap(), r#"{"a/b":[1,{7:2}],"d":3}"#);
    }
}
