//! Turning a reply into a template, by finding in it the values that we know.

use serde_json::{Value, json};

use crate::json::{above, fields, is_within, leaves};
use crate::values::{is_junk, made_up};

/// The name of the member at `pointer`, in lower case.
pub fn name_at(pointer: &str) -> String {
    pointer.rsplit('/').next().unwrap_or_default().to_lowercase()
}

pub fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    words.iter().any(|word| text.contains(word))
}

/// Text or a number, as text.
pub fn scalar(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// The text and the numbers in `json` with their pointers, those whose names mention a hint first.
pub fn candidates(json: &Value, hints: &[&str]) -> Vec<(String, String)> {
    let mut found: Vec<_> =
        leaves(json).into_iter().filter_map(|(at, leaf)| Some((at, scalar(leaf)?))).collect();
    found.sort_by_key(|(at, _)| {
        hints.iter().position(|hint| name_at(at).contains(hint)).unwrap_or(hints.len())
    });
    found
}

pub fn put(json: &mut Value, pointer: &str, part: impl Into<Value>) {
    if let Some(place) = json.pointer_mut(pointer) {
        *place = part.into();
    }
}

fn is_hole(leaf: &Value) -> bool {
    leaf.as_str().is_some_and(|text| text.starts_with('$'))
}

pub fn has_hole(json: &Value, hole: &str) -> bool {
    leaves(json).iter().any(|(_, leaf)| leaf.as_str().and_then(|text| text.strip_prefix('$')) == Some(hole))
}

/// Gives `hole` to a field that has one of its `names`, whatever that holds, so that a run judges a wrong value.
/// A field with one of its `looser_names` may mean something else, and gets the hole only if it holds junk.
pub fn claim(json: &mut Value, hole: &str, names: &[&str], looser_names: &[&str]) {
    place(json, hole, |name, leaf| {
        let name = name.replace(['_', '-'], "");
        names.contains(&&*name) || (looser_names.contains(&&*name) && is_junk(leaf))
    });
}

/// `template`, with made-up values for its times, and for the words in which it differs from `another` sample.
pub fn make_up(mut template: Value, another: Option<&Value>) -> Value {
    let hole = |(at, leaf): (String, &Value)| {
        let varies = another.is_some_and(|another| another.pointer(&at) != Some(leaf));
        Some((made_up(leaf, varies)?, at))
    };
    for (hole, at) in Vec::from_iter(leaves(&template).into_iter().filter_map(hole)) {
        put(&mut template, &at, hole);
    }
    template
}

/// Puts `hole` at the first value that fits, and a copy of it at the others. Says whether any did.
pub fn place(json: &mut Value, hole: &str, fits: impl Fn(&str, &Value) -> bool) -> bool {
    let is_placed = has_hole(json, hole);
    let places = fields(json).into_iter().filter(|(at, leaf)| !is_hole(leaf) && fits(&name_at(at), leaf));
    let places: Vec<String> = places.map(|(at, _)| at).collect();
    for (index, at) in places.iter().enumerate() {
        put(json, at, format!("${hole}{}", if index == 0 && !is_placed { "" } else { ":copy" }));
    }
    !places.is_empty()
}

pub fn place_text(json: &mut Value, hole: &str, text: &str) -> bool {
    place(json, hole, |_, leaf| leaf == text)
}

/// A small number could be anything, so a numeric id counts only under a name that mentions a hint.
pub fn place_id(json: &mut Value, hole: &str, id: &str, hints: &[&str]) -> bool {
    let is_number = id.parse::<u64>().is_ok();
    place(json, hole, |name, leaf| {
        scalar(leaf).as_deref() == Some(id) && (!is_number || mentions(name, hints))
    })
}

/// Makes every member on the way to `hole` optional, and says whether the hole is there.
pub fn make_optional(json: &mut Value, hole: &str) -> bool {
    let Value::Object(members) = json else {
        return json.as_str().and_then(|text| text.strip_prefix('$')) == Some(hole);
    };
    let Some(key) =
        members.iter_mut().find_map(|(key, member)| make_optional(member, hole).then(|| key.clone()))
    else {
        return false;
    };
    let member = members.remove(&key).unwrap_or_default();
    members.insert(format!("{}?", key.trim_end_matches('?')), member);
    true
}

/// An array in a reply, found by what two of its items hold.
pub struct List {
    pub pointer: String,
    /// The items that hold the older and the newer value. They are the same item if only one was found.
    pub older: Value,
    pub newer: Value,
    /// Absent if only one value was found.
    pub is_newest_first: Option<bool>,
}

impl List {
    pub fn holding(json: &Value, older: &str, newer: &str) -> Option<Self> {
        let arrays_around = |text: &str| {
            let mut found = Vec::new();
            for (pointer, _) in leaves(json).into_iter().filter(|(_, leaf)| *leaf == text) {
                let mut item = pointer.as_str();
                while !item.is_empty() {
                    if json.pointer(above(item)).is_some_and(Value::is_array) {
                        found.push(item.to_owned());
                    }
                    item = above(item);
                }
            }
            found
        };
        let (olders, newers) = (arrays_around(older), arrays_around(newer));
        let sibling =
            |old: &String| newers.iter().find(|new| above(new) == above(old) && !is_within(new, old));
        let both = olders.iter().find_map(|old| Some((old, sibling(old)?)));
        let (old, new) = both.or_else(|| olders.iter().chain(&newers).next().map(|only| (only, only)))?;
        let index = |item: &str| name_at(item).parse::<usize>().ok();
        Some(Self {
            pointer: above(old).into(),
            older: json.pointer(old)?.clone(),
            newer: json.pointer(new)?.clone(),
            is_newest_first: (old != new).then(|| index(new) < index(old)),
        })
    }

    pub fn order(&self) -> Option<&'static str> {
        self.is_newest_first
            .map(|is_newest_first| if is_newest_first { "newest-first" } else { "oldest-first" })
    }

    /// `json` with `item` as the template of this list. `outside` places the holes around it.
    pub fn template(&self, json: &Value, name: &str, item: Value, outside: impl FnOnce(&mut Value)) -> Value {
        let mut template = json.clone();
        put(&mut template, &self.pointer, Value::Null);
        outside(&mut template);
        put(&mut template, &self.pointer, json!([format!("${name}"), item]));
        template
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_the_array_that_parts_two_values() {
        let reply = json!({"current": "b", "log": [["b", 2], ["a", 1]]});
        let list = List::holding(&reply, "a", "b").unwrap();
        assert_eq!(
            (list.pointer.as_str(), &list.older, list.order()),
            ("/log", &json!(["a", 1]), Some("newest-first"))
        );
        assert_eq!(List::holding(&json!([{"k": "a"}]), "a", "b").unwrap().order(), None);
        assert!(List::holding(&json!({"k": "a"}), "a", "b").is_none());
    }

    #[test]
    fn a_numeric_id_is_told_from_an_equal_number_by_its_name() {
        let mut item = json!({"seq": 1, "sender": 1});
        place_id(&mut item, "from", "1", &["sender"]);
        assert_eq!(item, json!({"seq": 1, "sender": "$from"}));
    }
}
