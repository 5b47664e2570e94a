//! Where an exchange stands in the files, and what was certainly known before it.

use std::fmt;
use std::ops::Deref;

use sealcheck_harness::recording::Exchange;

use crate::File;

/// One exchange of one file.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub file: &'a File,
    pub exchange: &'a Exchange,
}

impl<'a> Moment<'a> {
    pub fn each_in(file: &'a File) -> impl Iterator<Item = Self> {
        file.exchanges.iter().map(move |exchange| Self { file, exchange })
    }

    pub fn status(&self) -> Option<http::StatusCode> {
        self.response.as_ref().map(http::Response::status)
    }

    /// Whether the reply is a success that is whole, and JSON. The binding should be able to read that.
    pub fn is_a_json_success(&self) -> bool {
        self.whole().is_some_and(|response| {
            response.status().is_success()
                && serde_json::from_slice::<serde_json::Value>(response.body()).is_ok()
        })
    }

    /// The reply's headers and body, to be searched.
    pub fn reply_bytes(&self) -> Vec<u8> {
        let Some(response) = &self.response else { return Vec::new() };
        let headers = response.headers().values().map(http::HeaderValue::as_bytes);
        Vec::from_iter(headers.chain([response.body().as_ref()])).join(&b'\n')
    }
}

impl Deref for Moment<'_> {
    type Target = Exchange;

    fn deref(&self) -> &Exchange {
        self.exchange
    }
}

impl fmt::Display for Moment<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = if self.file.is_export { "page" } else { "exchange" };
        write!(f, "{noun} {} of {}", self.number, self.file.name)
    }
}

/// Facts from one recording, in the order in which their replies were complete.
pub struct Timeline<T>(Vec<(i64, T)>);

impl<T: Copy> Timeline<T> {
    pub fn of<'a>(facts: impl IntoIterator<Item = (Moment<'a>, T)>) -> Self {
        let mut facts: Vec<_> = facts.into_iter().map(|(moment, fact)| (moment.ended, fact)).collect();
        facts.sort_by_key(|(ended, _)| *ended);
        Self(facts)
    }

    /// Keeps only the facts that outrank all before them.
    pub fn peaks<Rank: Ord>(mut self, rank: impl Fn(&T) -> Rank) -> Self {
        self.0.dedup_by(|(_, later), (_, kept)| rank(later) <= rank(kept));
        self
    }

    /// The last fact that was known before `moment` began. A cached reply may be older than any.
    pub fn before(&self, moment: &Moment) -> Option<T> {
        let known = self.0.partition_point(|(ended, _)| *ended <= moment.started);
        Some(self.0.get(known.checked_sub(1)?)?.1).filter(|_| !moment.cached)
    }
}
