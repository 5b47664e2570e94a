//! The texts that no output of a run may hold.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Clones share one set, since a host that plays two roles may show one's secret in the other.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Arc<Mutex<BTreeSet<String>>>);

impl Secrets {
    pub fn add(&self, secret: String) {
        if !secret.is_empty() {
            self.lock().insert(secret);
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.lock().iter().cloned().collect()
    }

    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in self.lock().iter() {
            if text.contains(secret) {
                text = text.replace(secret, "[masked]").into();
            }
        }
        text
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
