//! Keeps a user's secrets out of every output.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::Report;
use crate::spellings::each_reading;

/// What stands in the place of a secret.
pub const MASKED: &str = "[masked]";

/// This many bytes of a secret in a row are masked, in either letter case. Matching whole secrets only would
/// let through the near misses that cases send, and copies cut off where a long body was shortened.
const FRAGMENT_BYTES: usize = 12;

/// The fields of a report that hold the suite's own words, which programs read. All other text is masked, so a new
/// field is safe until it is listed here.
const OWN_FIELDS: [&str; 11] = [
    "about",
    "case",
    "family",
    "id",
    "only",
    "required",
    "requirement",
    "requirements",
    "seed",
    "sha256",
    "version",
];

/// The names of verdicts, roles and the like, without which a report could not be read again.
static KEYWORDS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut keywords = BTreeSet::new();
    let mut collect = RecursiveTransform(|schema: &mut Schema| {
        let listed = schema.get("enum").and_then(Value::as_array).into_iter().flatten();
        keywords.extend(listed.chain(schema.get("const")).filter_map(Value::as_str).map(str::to_owned));
    });
    collect.transform(&mut schemars::schema_for!(Report));
    keywords
});

/// Secrets, ready to be blanked out of any text in any [spelling](crate::spellings).
#[derive(Clone, Default)]
pub struct Mask {
    fragments: HashSet<[u8; FRAGMENT_BYTES]>,
    /// The secrets that are shorter than a fragment.
    short: BTreeSet<Vec<u8>>,
}

impl Mask {
    pub fn add(&mut self, secret: &str) {
        let as_form_field = secret.replace(' ', "+");
        let behind_hex = hex::decode(secret).ok().filter(|bytes| bytes.len() >= FRAGMENT_BYTES);
        for bytes in [secret.as_bytes(), as_form_field.as_bytes()].into_iter().chain(behind_hex.as_deref()) {
            let bytes = bytes.to_ascii_lowercase();
            self.fragments.extend(bytes.array_windows::<FRAGMENT_BYTES>());
            if (1..FRAGMENT_BYTES).contains(&bytes.len()) {
                self.short.insert(bytes);
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.fragments.is_empty() && self.short.is_empty()
    }

    /// `text` with [`MASKED`] for each secret. A run of hex or base64 that holds one goes whole.
    pub fn apply<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut places = self.places(text);
        if places.is_empty() {
            return text.into();
        }
        places.sort_by_key(|place| place.start);
        let (mut masked, mut done) = (String::new(), 0);
        for place in places {
            let start = text.floor_char_boundary(place.start);
            if start > done || masked.is_empty() {
                masked.extend([&text[done..start], MASKED]);
            }
            done = done.max(text.ceil_char_boundary(place.end));
        }
        (masked + &text[done..]).into()
    }

    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        if self.is_empty() {
            return places;
        }
        each_reading(text.as_bytes(), &mut |bytes, _, _, origin| {
            let bytes = bytes.to_ascii_lowercase();
            for secret in &self.short {
                places.extend(memmem::find_iter(&bytes, secret).map(|at| origin(at..at + secret.len())));
            }
            let windows = bytes.array_windows::<FRAGMENT_BYTES>().enumerate();
            let fragments = windows.filter(|(_, window)| self.fragments.contains(*window));
            places.extend(fragments.map(|(at, _)| origin(at..at + FRAGMENT_BYTES)));
        });
        places
    }

    /// Masks all text in a report, or in a part of one, that came from a user or a target.
    pub fn apply_to<T: Serialize + DeserializeOwned>(&self, part: &mut T) {
        let mut value = json!(part);
        if self.apply_to_json(&mut value) {
            *part = serde_json::from_value(value).expect("only free text has changed");
        }
    }

    /// Whether anything was masked.
    fn apply_to_json(&self, value: &mut Value) -> bool {
        let inner: Vec<_> = match value {
            Value::String(text) if !KEYWORDS.contains(text) => {
                let Cow::Owned(masked) = self.apply(text) else { return false };
                *text = masked;
                return true;
            }
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => {
                let free = fields.iter_mut().filter(|(name, _)| !OWN_FIELDS.contains(&name.as_str()));
                free.map(|(_, value)| value).collect()
            }
            _ => Vec::new(),
        };
        inner.into_iter().fold(false, |masked, value| masked | self.apply_to_json(value))
    }
}

impl<S: AsRef<str>> FromIterator<S> for Mask {
    fn from_iter<I: IntoIterator<Item = S>>(secrets: I) -> Self {
        let mut mask = Self::default();
        secrets.into_iter().for_each(|secret| mask.add(secret.as_ref()));
        mask
    }
}

impl Report {
    /// Masks `secrets` in all text that came from a user or a target.
    ///
    /// Evidence that holds a secret is dropped, since it could not be recomputed once masked.
    pub fn mask(&mut self, secrets: &[String]) {
        let mask = Mask::from_iter(secrets);
        if mask.is_empty() {
            return;
        }
        // One case at a time, so that the whole report is never in memory twice.
        let mut cases = std::mem::take(&mut self.cases);
        for case in &mut cases {
            let mut evidence = std::mem::take(&mut case.evidence);
            evidence.retain(|evidence| mask.places(&json!(evidence).to_string()).is_empty());
            mask.apply_to(case);
            case.evidence = evidence;
        }
        mask.apply_to(self);
        self.cases = cases;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPABILITY: &str = "5f1c9a7be3d04286c1aa90f37d5e6b48";

    fn masked(secret: &str, text: &str) -> String {
        Mask::from_iter([secret, ""]).apply(text).into_owned()
    }

    #[test]
    fn masks_whole_cut_and_nearly_right_copies() {
        assert_eq!(masked(CAPABILITY, &format!("Bearer {CAPABILITY}.")), "Bearer [masked].");
        assert_eq!(masked(CAPABILITY, &format!("{}…", &CAPABILITY[..20])), "[masked]…");
        assert_eq!(masked(CAPABILITY, &format!("{}0", &CAPABILITY[..31])), "[masked]");
        assert_eq!(masked(CAPABILITY, &CAPABILITY.to_uppercase()), "[masked]");
    }

    #[test]
    fn masks_short_secrets_and_their_json_spellings() {
        assert_eq!(masked("pä\"ss", r#"pä"ss {"k":"pä\"ss"}"#), r#"[masked] {"k":"[masked]"}"#);
        assert_eq!(masked("a/b/c", r"a\/b\/c"), "[masked]");
    }

    #[test]
    fn masks_a_secret_that_was_encoded_or_escaped() {
        assert_eq!(masked("open sesame", "Basic YWxpOm9wZW4gc2VzYW1l."), "Basic [masked].");
        assert_eq!(masked("open sesame", "?a=open%20sesame&b=open+sesame"), "?a=[masked]&b=[masked]");
        assert_eq!(masked(CAPABILITY, "raw: Xxyae+PQQobBqpDzfV5rSA=="), "raw: [masked]==");
    }

    #[test]
    fn leaves_other_text_alone() {
        assert_eq!(masked(CAPABILITY, "sequence 5f1c, née 90f3"), "sequence 5f1c, née 90f3");
    }
}
