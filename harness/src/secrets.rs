//! The texts that no output of a run may hold, and the search for a secret in what a target sends or stores.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use sealcheck_reports::Mask;
pub use sealcheck_reports::spellings::{Haystack, Reading, ReadingKind, TELLING_BYTES};

/// Clones share one set, since a host that plays two roles may show one's secret in the other.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    texts: BTreeSet<String>,
    mask: Mask,
}

impl Secrets {
    pub fn add(&self, secret: String) {
        let mut known = self.lock();
        if !secret.is_empty() && !known.texts.contains(&secret) {
            known.mask.add(&secret);
            known.texts.insert(secret);
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.lock().texts.iter().cloned().collect()
    }

    /// `text` with each secret blanked out, however it is spelled.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.lock().mask.apply(text)
    }

    fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
