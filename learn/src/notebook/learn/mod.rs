//! Works a template out of sample replies. A field gets a hole by having its name, or else by holding its values.

mod clues;
mod fit;
mod forms;

use std::collections::{BTreeMap, BTreeSet};

use sealcheck_protocol::binding::Values;
use serde_json::Value;

pub use self::clues::words;
use self::fit::Fit;
pub use self::forms::{Form, NOTE, PAGE, RECEIPT, SUMMARY};
use crate::{json, values};

/// One reply, with what each hole would hold if the server were right.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The body, as [`json::as_literal`] spells it.
    pub body: Value,
    pub truth: Values,
    /// The reply to a repeated call tells look-alike fields apart, and does not shape the template.
    pub is_repeat: bool,
}

impl Sample {
    /// Such a reply has no head to speak of, and may leave it out.
    fn is_of_an_empty_notebook(&self) -> bool {
        self.truth.get("head_sequence").is_some_and(|sequence| sequence == 0)
    }
}

/// A template, as JSON.
#[derive(Debug, Default)]
pub struct Learned {
    pub template: Value,
    /// The JSON pointer at which each hole is read.
    pub places: BTreeMap<&'static str, String>,
    /// The holes whose place did not always hold the right value, each with that place.
    pub doubtful: Vec<(&'static str, String)>,
    /// The holes with no place, each with a field that may be meant for it.
    pub suspects: Vec<(&'static str, String)>,
    /// The fields that differ between replies, and are no hole.
    pub unexplained: Vec<String>,
}

/// Gives each hole of `form` the field that claims it, or else the one that fits it best.
pub fn learn(samples: &[Sample], form: &Form) -> Learned {
    let firsts: Vec<&Sample> = samples.iter().filter(|sample| !sample.is_repeat).collect();
    let example = firsts.iter().fold(Value::Null, |example, sample| json::merged(example, &sample.body));
    let fields = json::fields(&example);
    let mut fits: Vec<Fit> = fields
        .iter()
        .flat_map(|(pointer, value)| {
            form.holes.iter().map(|hole| Fit::new(pointer, value, *hole, form, samples))
        })
        .collect();
    fits.sort_by_key(Fit::rank);

    let mut learned = Learned::default();
    let mut spellings = BTreeMap::new();
    for fit in claims(&fits).chain(fits.iter().filter(|fit| fit.is_plausible())) {
        if spellings.contains_key(fit.pointer) || learned.places.contains_key(fit.hole.name) {
            continue;
        }
        spellings.insert(fit.pointer, fit.spelling(false));
        if !fit.hole.is_echo {
            learned.places.insert(fit.hole.name, fit.pointer.into());
            learned.doubtful.extend((!fit.is_perfect()).then(|| (fit.hole.name, fit.pointer.into())));
        }
    }
    for fit in &fits {
        if fit.is_a_copy() {
            spellings.entry(fit.pointer).or_insert_with(|| fit.spelling(true));
        }
    }
    let is_loose =
        |fit: &&Fit| !spellings.contains_key(fit.pointer) && !learned.places.contains_key(fit.hole.name);
    let suspects = fits.iter().filter(is_loose).filter(|fit| fit.is_suspect());
    learned.suspects = suspects.map(|fit| (fit.hole.name, fit.pointer.into())).collect();

    let mut template = example.clone();
    for (pointer, value) in &fields {
        let varies = firsts.iter().any(|sample| sample.body.pointer(pointer) != Some(value));
        let spelling = spellings.get(pointer.as_str()).map(String::as_str).or(values::made_up(value, varies));
        match (spelling, template.pointer_mut(pointer)) {
            (Some(spelling), Some(field)) => *field = spelling.into(),
            _ => learned.unexplained.extend(varies.then(|| pointer.clone())),
        }
    }
    learned.template = Marker { firsts, places: &learned.places, form }.marked(template, "");
    learned
}

/// The claims that stand. None gives way to a field that another hole has claimed, as a swapped one has.
fn claims<'f, 'a>(fits: &'f [Fit<'a>]) -> impl Iterator<Item = &'f Fit<'a>> {
    let claims = || fits.iter().filter(|fit| fit.is_claim());
    let claimed: BTreeSet<&str> = claims().map(|fit| fit.pointer).collect();
    let is_free = move |fit: &Fit| fit.is_claim() || !claimed.contains(fit.pointer);
    claims().filter(move |claim| !fits.iter().any(|other| claim.yields_to(other) && is_free(other)))
}

/// Puts the `?` on keys.
struct Marker<'a> {
    firsts: Vec<&'a Sample>,
    places: &'a BTreeMap<&'static str, String>,
    form: &'a Form,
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
        let (with, without): (Vec<&Sample>, Vec<_>) =
            self.firsts.iter().partition(|it| has(&it.body, pointer));
        let without = Vec::from_iter(without.into_iter().filter(|sample| has(&sample.body, parent)));
        // Any other absence is a value that went missing, which a run must not overlook.
        let is_no_head_yet = without.iter().all(|sample| sample.is_of_an_empty_notebook())
            && self.holes_under(pointer).all(|hole| hole != "notebook_id");
        let is_excused = is_no_head_yet
            || (!with.is_empty()
                && self.holes_under(pointer).all(|hole| self.form.occasional.contains(&hole)));
        let is_ever_absent = !without.is_empty() && is_excused;
        let is_outermost = parent.is_empty() || !self.reads_only_optional_holes(parent);
        self.holes_under(pointer).next().is_some()
            && (is_ever_absent || (is_outermost && self.reads_only_optional_holes(pointer)))
    }

    fn reads_only_optional_holes(&self, pointer: &str) -> bool {
        self.holes_under(pointer).all(|hole| self.form.optional.contains(&hole))
    }

    fn holes_under(&self, pointer: &str) -> impl Iterator<Item = &'static str> {
        let places = self.places.iter();
        places.filter(move |(_, place)| json::is_within(place, pointer)).map(|(hole, _)| *hole)
    }
}
