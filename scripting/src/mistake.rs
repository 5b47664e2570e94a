//! What is wrong with a script, as opposed to what is wrong with its target.

use sealcheck_harness::Stop;

/// Why a script went no further.
pub enum Halt {
    /// The stage ended the case, as it might end any other.
    Stop(Stop),
    /// The script is at fault. The text has no full stop.
    Mistake(String),
}

pub type Played<T = ()> = Result<T, Halt>;

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

pub fn mistake<T>(text: impl Into<String>) -> Played<T> {
    Err(Halt::Mistake(text.into()))
}

/// Says that `typed` is not `what`, as in "a function", and which of `names` is most like it.
pub fn unknown<'a>(typed: &str, what: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let typed = &typed[..typed.floor_char_boundary(60)];
    let distance = |name: &&str| strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase());
    match names.into_iter().min_by_key(distance) {
        Some(nearest) => format!("`{typed}` is not {what}; the nearest is `{nearest}`"),
        None => format!("`{typed}` is not {what}"),
    }
}

/// The one of `choices` that `typed` names.
pub fn choose<T: Copy>(typed: &str, what: &str, choices: &[T], name: fn(T) -> &'static str) -> Played<T> {
    let chosen = choices.iter().copied().find(|choice| name(*choice) == typed);
    chosen.ok_or_else(|| Halt::Mistake(unknown(typed, what, choices.iter().copied().map(name))))
}
