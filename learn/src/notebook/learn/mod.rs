//! Works a template out of sample replies, by finding in them the values that are known to belong there.

mod clues;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use sealcheck_protocol::binding::{Hole, Kind, Values};
use sealcheck_protocol::encoding::is_lower_hex;
use serde_json::Value;

pub use self::clues::words;
use crate::json;

/// One reply, with what each hole would hold if the server were right.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The body, as [`json::as_literal`] spells it.
    pub body: Value,
    pub truth: Values,
    /// The reply to a repeated call tells look-alike fields apart, and does not shape the template.
    pub is_repeat: bool,
}

/// A template, as JSON.
#[derive(Debug, Default)]
pub struct Learned {
    pub template: Value,
    /// The JSON pointer at which each hole is read.
    pub places: BTreeMap<&'static str, String>,
    /// The holes whose place did not always hold the right value.
    pub doubtful: Vec<&'static str>,
    /// The fields that differ between replies, and are no hole.
    pub unexplained: Vec<String>,
}

/// How well one field of the samples fits one hole.
struct Fit<'a> {
    pointer: &'a str,
    hole: Hole,
    hits: usize,
    misses: usize,
    misses_outside_repeats: usize,
    /// The hits are of different values, or of one that is too long to be there by chance.
    is_telling: bool,
    is_number_as_text: bool,
    is_lookalike: bool,
    name: clues::Name,
}

impl<'a> Fit<'a> {
    fn new(pointer: &'a str, example: &Value, hole: Hole, samples: &[Sample]) -> Self {
        let (mut hits, mut misses, mut misses_outside_repeats) = (0, 0, 0);
        let (mut values_hit, mut is_lookalike) = (BTreeSet::new(), false);
        for sample in samples {
            let Some(truth) = sample.truth.get(hole.name) else { continue };
            let found = sample.body.pointer(pointer).unwrap_or(&Value::Null);
            if is_same(found, truth) {
                hits += 1;
                values_hit.insert(truth.to_string());
            } else if !found.is_null() {
                misses += 1;
                misses_outside_repeats += usize::from(!sample.is_repeat);
                is_lookalike |= looks_alike(found, truth, hole);
            }
        }
        Self {
            pointer,
            hole,
            hits: if example.is_null() || values_hit.iter().all(|value| value == "null") { 0 } else { hits },
            misses,
            misses_outside_repeats,
            is_telling: values_hit.len() > 1 || values_hit.iter().any(|value| value.len() > 8),
            is_number_as_text: hole.kind == Kind::Number && example.is_string(),
            is_lookalike,
            name: clues::Name::of(pointer, hole.name),
        }
    }

    fn is_perfect(&self) -> bool {
        self.hits > 0 && self.misses == 0
    }

    fn is_no_accident(&self) -> bool {
        self.is_telling || self.name.likeness > 0
    }

    /// A field with wrong values is still bound if it is plainly meant for the hole, so that a run judges them.
    fn is_plausible(&self) -> bool {
        let is_mostly_right = self.hits > self.misses && !self.name.suggests_another;
        if self.hole.is_echo {
            return (self.is_perfect() || is_mostly_right) && self.is_no_accident();
        }
        // What is wrong only on a late retry may be the notebook's head, and a small number may be any counter.
        let needs_a_name = self.misses_outside_repeats == 0 || self.hole.kind == Kind::Number;
        let is_meant = is_mostly_right && (self.name.likeness > 0 || !needs_a_name);
        let is_a_meter = self.hole.kind == Kind::Number && self.name.is_of_a_meter;
        !is_a_meter && (self.is_perfect() || is_meant || (self.name.is_exact && self.is_lookalike))
    }

    fn is_a_copy(&self) -> bool {
        self.hits > 0 && self.misses_outside_repeats == 0 && self.is_no_accident()
    }

    fn rank(&self) -> impl Ord + use<> {
        Reverse((self.is_perfect(), self.hits.cast_signed() - self.misses.cast_signed(), self.name.likeness))
    }

    fn spelling(&self, is_copy: bool) -> String {
        let text = if self.is_number_as_text { ":text" } else { "" };
        let copy = if is_copy && !self.hole.is_echo { ":copy" } else { "" };
        format!("${}{text}{copy}", self.hole.name)
    }
}

/// A run of zeros is a hash, so only a number's own spelling counts as that number.
fn number_in(json: &Value) -> Option<f64> {
    let spelled = |text: &str| text.parse::<i64>().ok().filter(|number| number.to_string() == text);
    json.as_f64().or_else(|| spelled(json.as_str()?).map(|number| number as f64))
}

fn is_same(found: &Value, truth: &Value) -> bool {
    found == truth || (truth.is_number() && number_in(found) == truth.as_f64())
}

/// Whether `found` could be a wrong value of the same kind as `truth`, rather than another spelling of the right one.
fn looks_alike(found: &Value, truth: &Value, hole: Hole) -> bool {
    match (found, truth) {
        (Value::String(found), Value::String(truth)) => {
            let is_a_hash = hole.name.ends_with("hash") && is_lower_hex(found, found.len());
            (is_a_hash || found.len() == truth.len()) && !found.eq_ignore_ascii_case(truth)
        }
        (_, Value::Number(_)) => number_in(found).is_some(),
        _ => found.is_boolean() && truth.is_boolean(),
    }
}

/// Gives each of `holes` the field that fits it best. The parts that hold only `optional` holes may be absent.
pub fn learn(samples: &[Sample], holes: &[Hole], optional: &[&str]) -> Learned {
    let firsts: Vec<&Value> =
        samples.iter().filter(|sample| !sample.is_repeat).map(|sample| &sample.body).collect();
    let example = firsts.iter().fold(Value::Null, |example, body| json::merged(example, body));
    let fields = json::leaves(&example);
    let mut fits: Vec<Fit> = fields
        .iter()
        .flat_map(|(pointer, value)| holes.iter().map(|hole| Fit::new(pointer, value, *hole, samples)))
        .collect();
    fits.sort_by_key(Fit::rank);

    let mut learned = Learned::default();
    let mut spellings = BTreeMap::new();
    for fit in fits.iter().filter(|fit| fit.is_plausible()) {
        if spellings.contains_key(fit.pointer) || learned.places.contains_key(fit.hole.name) {
            continue;
        }
        spellings.insert(fit.pointer, fit.spelling(false));
        if !fit.hole.is_echo {
            learned.places.insert(fit.hole.name, fit.pointer.into());
            learned.doubtful.extend((!fit.is_perfect()).then_some(fit.hole.name));
        }
    }
    for fit in fits.iter().filter(|fit| fit.is_a_copy()) {
        spellings.entry(fit.pointer).or_insert_with(|| fit.spelling(true));
    }

    let mut template = example.clone();
    for (pointer, value) in &fields {
        match (spellings.get(pointer.as_str()), template.pointer_mut(pointer)) {
            (Some(spelling), Some(field)) => *field = spelling.as_str().into(),
            _ if firsts.iter().any(|body| body.pointer(pointer) != Some(value)) => {
                learned.unexplained.push(pointer.clone())
            }
            _ => {}
        }
    }
    learned.template = Marker { firsts, places: &learned.places, optional }.marked(template, "");
    learned
}

/// Puts the `?` on keys.
struct Marker<'a> {
    firsts: Vec<&'a Value>,
    places: &'a BTreeMap<&'static str, String>,
    optional: &'a [&'a str],
}

impl Marker<'_> {
    fn marked(&self, part: Value, pointer: &str) -> Value {
        match part {
            Value::Object(members) => {
                let mark = |(key, member): (String, Value)| {
                    let inner = json::below(pointer, &key);
                    let mark =
                        if key != json::EMBEDDED && self.is_optional(pointer, &inner) { "?" } else { "" };
                    (format!("{key}{mark}"), self.marked(member, &inner))
                };
                members.into_iter().map(mark).collect()
            }
            Value::Array(items) => {
                let mark = |(index, item)| self.marked(item, &format!("{pointer}/{index}"));
                items.into_iter().enumerate().map(mark).collect()
            }
            leaf => leaf,
        }
    }

    fn is_optional(&self, parent: &str, pointer: &str) -> bool {
        let has = |body: &Value, pointer| body.pointer(pointer).is_some_and(|found| !found.is_null());
        let is_ever_absent = self.firsts.iter().any(|body| has(body, parent) && !has(body, pointer));
        let is_outermost = parent.is_empty() || !self.reads_only_optional_holes(parent);
        self.holes_under(pointer).next().is_some()
            && (is_ever_absent || (is_outermost && self.reads_only_optional_holes(pointer)))
    }

    fn reads_only_optional_holes(&self, pointer: &str) -> bool {
        self.holes_under(pointer).all(|hole| self.optional.contains(&hole))
    }

    fn holes_under(&self, pointer: &str) -> impl Iterator<Item = &'static str> {
        let places = self.places.iter();
        places.filter(move |(_, place)| json::is_within(place, pointer)).map(|(hole, _)| *hole)
    }
}
