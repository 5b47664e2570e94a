//! What both protocols need in order to learn from a recording.

use std::collections::BTreeMap;

use sealcheck_harness::http::{Request, Response};
use sealcheck_harness::recording::Exchange;
use sealcheck_reports::text::counted;

use crate::draft::{Draft, OPTIONS};

/// So many entries are named in a remark.
const NUMBERS_TOLD: usize = 5;

/// Traffic to study.
pub struct Recorded<'a> {
    pub exchanges: &'a [Exchange],
    /// Is given every credential that the traffic shows.
    pub conceal: &'a dyn Fn(&str),
}

/// An exchange that was kept whole. The request's path is relative to the service's base path.
pub struct Recall<'a> {
    pub number: usize,
    pub request: Request,
    pub response: &'a Response,
}

impl<'a> Recorded<'a> {
    /// The base path and the exchanges of the service that has the most calls that are `telling`.
    pub(crate) fn service(
        &self,
        routes: &[&str],
        telling: impl Fn(&Recall) -> bool,
    ) -> Option<(&'a str, Vec<Recall<'a>>)> {
        let recall = |exchange: &'a Exchange, base: &str| {
            let (request, response) = (exchange.moved(base, "")?, exchange.whole()?);
            Some(Recall { number: exchange.number, request, response })
        };
        let mut counts = BTreeMap::<_, usize>::new();
        for exchange in self.exchanges {
            let Some(base) = exchange.base_path(routes) else { continue };
            if recall(exchange, base).is_some_and(|recall| telling(&recall)) {
                *counts.entry((&exchange.origin, base)).or_default() += 1;
            }
        }
        let ((origin, base), _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
        let own = self.exchanges.iter().filter(|exchange| exchange.origin == *origin);
        Some((base, own.filter_map(|exchange| recall(exchange, base)).collect()))
    }
}

/// Writes down how the draft fared against the recording: for each reply, its entry's number and whether it was read.
pub fn tell_check(draft: &mut Draft, replies: impl Iterator<Item = (usize, bool)>) {
    let (read, unread): (Vec<_>, Vec<_>) = replies.partition(|(_, is_read)| *is_read);
    let total = counted(read.len() + unread.len(), "recorded exchange");
    draft.seen(OPTIONS, format!("this binding reads {} of {total} of this protocol", read.len()));
    if !unread.is_empty() {
        let numbers = Vec::from_iter(unread.iter().take(NUMBERS_TOLD).map(|(number, _)| number.to_string()));
        draft.unknown(OPTIONS, format!("how to read the others, such as entry {}", numbers.join(", ")));
    }
}
