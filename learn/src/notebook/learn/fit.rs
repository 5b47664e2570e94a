//! How well one field of the samples fits one hole, by its values and by its name.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sealcheck_protocol::binding::{Hole, Kind};
use sealcheck_protocol::encoding::from_base64;
use serde_json::Value;

use super::{Form, Sample, clues};
use crate::values::is_junk;

pub struct Fit<'a> {
    pub pointer: &'a str,
    pub hole: Hole,
    hits: usize,
    misses: usize,
    misses_outside_repeats: usize,
    /// The hits are of different values, or of one that is too long to be there by chance.
    is_telling: bool,
    is_number_as_text: bool,
    /// The field is where the default binding has the hole.
    is_at_usual_place: bool,
    is_ever_junk: bool,
    /// Each miss is the right value in another spelling.
    is_respelled: bool,
    /// The field is a head that is null, and only ever seen in an empty notebook.
    is_yet_to_be_filled: bool,
    name: clues::Name,
}

impl<'a> Fit<'a> {
    pub fn new(pointer: &'a str, example: &Value, hole: Hole, form: &Form, samples: &[Sample]) -> Self {
        let (mut hits, mut misses, mut misses_outside_repeats) = (0, 0, 0);
        let (mut values_hit, mut respelled) = (BTreeSet::new(), 0);
        for sample in samples {
            let Some(truth) = sample.truth.get(hole.name) else { continue };
            let found = sample.body.pointer(pointer).unwrap_or(&Value::Null);
            if is_same(found, truth) {
                hits += 1;
                values_hit.insert(truth.to_string());
            } else if !found.is_null() {
                misses += 1;
                misses_outside_repeats += usize::from(!sample.is_repeat);
                respelled += usize::from(is_respelling(found, truth));
            }
        }
        let filled = samples.iter().filter(|sample| !sample.is_of_an_empty_notebook());
        Self {
            pointer,
            hole,
            hits: if example.is_null() || values_hit.iter().all(|value| value == "null") { 0 } else { hits },
            misses,
            misses_outside_repeats,
            is_telling: values_hit.len() > 1 || values_hit.iter().any(|value| value.len() > 8),
            is_number_as_text: hole.kind == Kind::Number && example.is_string(),
            is_at_usual_place: form.usual_places.contains(&(hole.name, pointer)),
            is_ever_junk: filled.clone().any(|sample| sample.body.pointer(pointer).is_some_and(is_junk)),
            is_respelled: misses > 0 && respelled == misses,
            is_yet_to_be_filled: hole.name.starts_with("head_") && example.is_null() && filled.count() == 0,
            name: (form.name)(pointer, hole.name),
        }
    }

    pub fn is_perfect(&self) -> bool {
        self.hits > 0 && self.misses == 0
    }

    fn is_no_accident(&self) -> bool {
        self.is_telling || self.name.likeness > 0
    }

    fn is_a_meter(&self) -> bool {
        self.hole.kind == Kind::Number && self.name.is_of_a_meter && !self.is_at_usual_place
    }

    /// Whether the field says that it is the hole's. It then is, whatever it holds, and a run judges that.
    pub fn is_claim(&self) -> bool {
        let is_named = self.name.is_exact || (self.name.is_short_for_it && self.is_ever_junk);
        let is_claim = self.is_at_usual_place || (is_named && !self.is_respelled && !self.is_a_meter());
        is_claim && !self.hole.is_echo && !self.is_yet_to_be_filled
    }

    /// Whether this claim gives way to `other`. A server may have ids and hashes of its own beside the protocol's.
    pub fn yields_to(&self, other: &Self) -> bool {
        let is_ambiguous =
            self.hole.name.ends_with("id") || (self.hole.name == "hash" && !self.is_at_usual_place);
        is_ambiguous
            && !self.is_perfect()
            && other.hole == self.hole
            && other.is_perfect()
            && !other.name.suggests_another
    }

    /// Whether the field may be meant for the hole, though neither its values nor its name say so plainly.
    pub fn is_suspect(&self) -> bool {
        !self.hole.is_echo && self.misses > 0 && (self.name.is_exact || self.name.is_short_for_it)
    }

    /// Whether the field's values show that it is the hole's.
    pub fn is_plausible(&self) -> bool {
        let is_mostly_right = self.hits > self.misses && !self.name.suggests_another;
        if self.hole.is_echo {
            return (self.is_perfect() || is_mostly_right) && self.is_no_accident();
        }
        // What is wrong only on a late retry may be the notebook's head, and a small number may be any counter.
        let needs_a_name = self.misses_outside_repeats == 0 || self.hole.kind == Kind::Number;
        let is_meant = is_mostly_right && (self.name.likeness > 0 || !needs_a_name);
        !self.is_a_meter() && (self.is_perfect() || is_meant)
    }

    pub fn is_a_copy(&self) -> bool {
        self.hits > 0 && self.misses_outside_repeats == 0 && self.is_no_accident()
    }

    pub fn rank(&self) -> impl Ord + use<> {
        let score = self.hits.cast_signed() - self.misses.cast_signed();
        Reverse((self.is_at_usual_place && self.is_claim(), self.is_perfect(), score, self.name.likeness))
    }

    pub fn spelling(&self, is_copy: bool) -> String {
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

/// Whether `found` is `truth` in capitals, in base64 or with something around it, as `sha256:…` and `v1` are.
fn is_respelling(found: &Value, truth: &Value) -> bool {
    let Some(found) = found.as_str() else { return false };
    match truth {
        Value::String(truth) => {
            found.to_lowercase().contains(&truth.to_lowercase())
                || from_base64(found).is_some_and(|bytes| hex::encode(bytes) == *truth)
        }
        _ => found.trim_start_matches(char::is_alphabetic).parse().is_ok_and(|number: u64| *truth == number),
    }
}
