//! JSON as the raw material of templates.

use sealcheck_protocol::binding::MAX_DEPTH;
use serde_json::Value;

/// The key under which a template has JSON that travels inside a string.
pub const EMBEDDED: &str = "$json";

/// Longer replies are not studied.
const BODY_BYTES: usize = 64 << 10;
const LINE_WIDTH: usize = 96;

/// `body` as a template of literals alone, or `None` if it is not JSON of a modest size.
pub fn as_literal(body: &[u8]) -> Option<Value> {
    let json = serde_json::from_slice(body).ok().filter(|_| body.len() <= BODY_BYTES)?;
    Some(literal(json, 1))
}

fn literal(json: Value, depth: usize) -> Value {
    let escaped = |text: String| if text.starts_with('$') { format!("${text}") } else { text };
    match json {
        _ if depth >= MAX_DEPTH => Value::Null,
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(inner @ Value::Object(_)) => Value::from_iter([(EMBEDDED, literal(inner, depth + 1))]),
            _ => escaped(text).into(),
        },
        Value::Array(items) => items.into_iter().map(|item| literal(item, depth + 1)).collect(),
        Value::Object(members) => members
            .into_iter()
            .filter(|(key, _)| !key.ends_with('?'))
            .map(|(key, member)| (escaped(key), literal(member, depth + 1)))
            .collect(),
        other => other,
    }
}

/// The pointer to `key` in the object at `pointer`.
pub fn below(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The pointer to what holds the value at `pointer`.
pub fn above(pointer: &str) -> &str {
    pointer.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Every value that is no array or object, with its pointer.
pub fn leaves(json: &Value) -> Vec<(String, &Value)> {
    fields(json).into_iter().filter(|(_, field)| !field.is_array() && !field.is_object()).collect()
}

/// Every value with nothing inside it, with its pointer.
pub fn fields(json: &Value) -> Vec<(String, &Value)> {
    let (mut pending, mut leaves) = (vec![(String::new(), json)], Vec::new());
    while let Some((pointer, json)) = pending.pop() {
        match json {
            Value::Array(items) if !items.is_empty() => {
                pending.extend(
                    items.iter().enumerate().rev().map(|(at, item)| (format!("{pointer}/{at}"), item)),
                );
            }
            Value::Object(members) if !members.is_empty() => {
                pending.extend(members.iter().rev().map(|(key, member)| (below(&pointer, key), member)));
            }
            leaf => leaves.push((pointer, leaf)),
        }
    }
    leaves
}

/// Every object, the outermost first.
pub fn objects(json: &Value) -> Vec<&Value> {
    let mut all = vec![json];
    for index in 0.. {
        match all.get(index) {
            Some(Value::Array(items)) => all.extend(items),
            Some(Value::Object(members)) => all.extend(members.values()),
            Some(_) => {}
            None => break,
        }
    }
    all.retain(|value| value.is_object());
    all
}

/// Every string, with its pointer.
pub fn texts(json: &Value) -> Vec<(String, &str)> {
    leaves(json).into_iter().filter_map(|(pointer, leaf)| Some((pointer, leaf.as_str()?))).collect()
}

/// Where `json` has the string `wanted`.
pub fn find(json: &Value, wanted: &str) -> Option<String> {
    texts(json).into_iter().find(|(_, text)| *text == wanted).map(|(pointer, _)| pointer)
}

/// `base`, with whatever it lacks taken from `other`.
pub fn merged(base: Value, other: &Value) -> Value {
    match (base, other) {
        (Value::Null, _) => other.clone(),
        (Value::Object(mut members), Value::Object(others)) => {
            for (key, other) in others {
                let member = members.entry(key).or_insert(Value::Null);
                *member = merged(member.take(), other);
            }
            members.into()
        }
        (base, _) => base,
    }
}

/// `json` as a person would lay it out: whatever fits stays on one line.
pub fn laid_out(json: &Value) -> String {
    layout(json, Some(0))
}

/// With no `indent`, all goes on one line.
fn layout(json: &Value, indent: Option<usize>) -> String {
    let indent = indent.filter(|indent| indent + layout(json, None).len() > LINE_WIDTH);
    match (json, indent) {
        (Value::Array(items), _) => {
            format!("[{}]", items.iter().map(|item| layout(item, indent)).collect::<Vec<_>>().join(", "))
        }
        (Value::Object(members), _) => {
            let inner = indent.map(|indent| indent + 2);
            let member = |(key, member): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), layout(member, inner))
            };
            let members: Vec<String> = members.iter().map(member).collect();
            match indent.map(|indent| format!("\n{}", " ".repeat(indent))) {
                Some(margin) => format!("{{{margin}  {}{margin}}}", members.join(&format!(",{margin}  "))),
                None => format!("{{{}}}", members.join(", ")),
            }
        }
        (leaf, _) => leaf.to_string(),
    }
}
