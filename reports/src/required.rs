//! What a run was told that it must judge.

use std::collections::HashMap;

use crate::Report;

/// How many ids the sentence names before it counts the rest.
const IDS_NAMED: usize = 12;

impl Report {
    /// The required ids that were not judged. A shard answers only for those that fell to it.
    pub(crate) fn unmet(&self) -> Vec<&str> {
        let mut is_judged: HashMap<&str, bool> = HashMap::new();
        for case in self.cases.iter().filter(|_| !self.required.is_empty()) {
            is_judged.entry(&case.family).or_default();
            for id in [&case.id, &case.requirement] {
                *is_judged.entry(id).or_default() |= case.verdict.is_judged() && !case.unjudged;
            }
        }
        let is_unmet =
            |id: &&str| is_judged.get(id).map_or(self.selection.shard.is_none(), |is_judged| !is_judged);
        self.required.iter().map(String::as_str).filter(is_unmet).collect()
    }

    /// A sentence that names [`Self::unmet`], if there is any.
    pub(crate) fn unmet_caveat(&self) -> Option<String> {
        let unmet = self.unmet();
        let (named, rest) = unmet.split_at(unmet.len().min(IDS_NAMED));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        (!named.is_empty())
            .then(|| format!("Named by --require, and not judged: {}{more}.", named.join(", ")))
    }
}
