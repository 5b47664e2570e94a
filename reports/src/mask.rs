//! Keeps a user's secrets out of every output.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use crate::{Evidence, Report};

const MASK: &str = "[masked]";

/// This many bytes of a secret in a row are masked, in either letter case. Matching whole secrets only would
/// let through the near misses that cases send, and copies cut off where a long body was shortened.
const FRAGMENT_BYTES: usize = 12;

impl Report {
    /// Masks `secrets` in all text that came from a user or a target.
    ///
    /// Evidence that holds a secret is dropped, since it could not be recomputed once masked.
    pub fn mask(&mut self, secrets: &[String]) {
        let secrets = Secrets::new(secrets);
        let mut texts: Vec<&mut String> = Vec::new();
        for target in &mut self.targets {
            texts.push(&mut target.target);
            texts.extend(&mut target.name);
        }
        for obstacle in &mut self.obstacles {
            texts.extend(obstacle.texts_mut());
        }
        for case in &mut self.cases {
            case.evidence.retain(|evidence| !secrets.are_in(evidence));
            texts.extend([&mut case.message, &mut case.rerun]);
            texts.extend([&mut case.expected, &mut case.received, &mut case.diagnosis].into_iter().flatten());
            texts.extend(&mut case.stderr);
            for step in &mut case.transcript {
                texts.push(&mut step.summary);
                texts.extend(&mut step.detail);
            }
        }
        texts.into_iter().for_each(|text| secrets.mask(text));
    }
}

impl crate::Obstacle {
    /// Masks `secrets`, for an obstacle that is shown outside a report.
    pub fn mask(&mut self, secrets: &[String]) {
        let secrets = Secrets::new(secrets);
        self.texts_mut().for_each(|text| secrets.mask(text));
    }

    fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let optional = [&mut self.expected, &mut self.received, &mut self.advice].into_iter().flatten();
        optional.chain([&mut self.message]).chain(&mut self.stderr)
    }
}

struct Secrets {
    fragments: HashSet<Vec<u8>>,
    lengths: BTreeSet<usize>,
}

impl Secrets {
    fn new(secrets: &[String]) -> Self {
        let mut fragments = HashSet::new();
        for secret in secrets.iter().filter(|secret| !secret.is_empty()) {
            let quoted = json!(secret).to_string();
            for spelling in [secret, &quoted[1..quoted.len() - 1], &secret.replace('/', "\\/")] {
                let bytes = spelling.as_bytes().to_ascii_lowercase();
                fragments.extend(bytes.windows(FRAGMENT_BYTES.min(bytes.len())).map(<[u8]>::to_vec));
            }
        }
        Self { lengths: fragments.iter().map(Vec::len).collect(), fragments }
    }

    /// For each byte of `text`, whether it is part of a secret.
    fn coverage(&self, text: &str) -> Vec<bool> {
        let bytes = text.as_bytes().to_ascii_lowercase();
        let mut covered = vec![false; bytes.len()];
        for &length in &self.lengths {
            for (start, window) in bytes.windows(length).enumerate() {
                if self.fragments.contains(window) {
                    covered[start..start + length].fill(true);
                }
            }
        }
        covered
    }

    fn mask(&self, text: &mut String) {
        let covered = self.coverage(text);
        let mut masked = String::with_capacity(text.len());
        let mut inside = false;
        for (start, character) in text.char_indices() {
            match (covered[start], inside) {
                (false, _) => masked.push(character),
                (true, false) => masked.push_str(MASK),
                (true, true) => {}
            }
            inside = covered[start];
        }
        *text = masked;
    }

    fn are_in(&self, evidence: &Evidence) -> bool {
        let value: Value = json!(evidence);
        self.coverage(&value.to_string()).contains(&true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAPABILITY: &str = "5f1c9a7be3d04286c1aa90f37d5e6b48";

    fn masked(secret: &str, text: &str) -> String {
        let mut text = text.to_owned();
        Secrets::new(&[secret.to_owned(), String::new()]).mask(&mut text);
        text
    }

    #[test]
    fn masks_whole_cut_and_nearly_right_copies() {
        assert_eq!(masked(CAPABILITY, &format!("Bearer {CAPABILITY}.")), "Bearer [masked].");
        assert_eq!(masked(CAPABILITY, &format!("{}…", &CAPABILITY[..20])), "[masked]…");
        assert_eq!(masked(CAPABILITY, &format!("{}0", &CAPABILITY[..31])), "[masked]0");
        assert_eq!(masked(CAPABILITY, &CAPABILITY.to_uppercase()), "[masked]");
    }

    #[test]
    fn masks_short_secrets_and_their_json_spellings() {
        assert_eq!(masked("pä\"ss", r#"pä"ss {"k":"pä\"ss"}"#), r#"[masked] {"k":"[masked]"}"#);
        assert_eq!(masked("a/b/c", r"a\/b\/c"), "[masked]");
    }

    #[test]
    fn leaves_other_text_alone() {
        assert_eq!(masked(CAPABILITY, "sequence 5f1c, née 90f3"), "sequence 5f1c, née 90f3");
    }
}
