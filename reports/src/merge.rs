//! Puts the shards of one run together again.

use std::collections::BTreeSet;

use crate::text::{log_line, shorten};
use crate::{Report, Role};

/// Why reports do not belong together.
#[derive(Debug, thiserror::Error)]
#[error("cannot merge {0}")]
pub struct MergeError(String);

impl Report {
    /// Merges reports, each with the name to call it by. With a shard missing, the result is incomplete.
    pub fn merge(mut reports: Vec<(String, Self)>) -> Result<Self, MergeError> {
        reports.sort_by_key(|(_, report)| report.selection.shard.map(|shard| shard.index));
        for pair in reports.windows(2) {
            if let [(first_name, first), (second_name, second)] = pair
                && let Some(reason) = disagreement(first, second)
            {
                let reason = log_line(&shorten(&reason, 600));
                return Err(MergeError(format!("{first_name} and {second_name}: {reason}")));
            }
        }
        let given = reports.len();
        let mut reports = reports.into_iter().map(|(_, report)| report);
        let mut merged = reports.next().ok_or_else(|| MergeError("no reports".to_owned()))?;
        if given > 1 {
            let shard = merged.selection.shard.take();
            merged.complete &= shard.is_some_and(|shard| shard.count as usize == given);
            reports.for_each(|report| merged.absorb(report));
            merged.cases.sort_by_cached_key(|case| (Role::of_case(&case.id), case.id.clone()));
        }
        match merged.baseline.take() {
            Some(baseline) => merged.apply_baseline(baseline.name, baseline.known),
            None => merged.conclude(),
        }
        Ok(merged)
    }

    fn absorb(&mut self, shard: Self) {
        self.complete &= shard.complete;
        self.milliseconds = self.milliseconds.max(shard.milliseconds);
        self.cases.extend(shard.cases);
        // A shard with no case for a client never greets its adapter, so knows less about it.
        for (ours, theirs) in self.targets.iter_mut().zip(shard.targets) {
            ours.name = ours.name.take().or(theirs.name);
            ours.dialect = ours.dialect.take().or(theirs.dialect);
            if ours.traits.is_empty() {
                ours.traits = theirs.traits;
            }
        }
        for obstacle in shard.obstacles {
            if !self.obstacles.iter().any(|known| known.role == obstacle.role) {
                self.obstacles.push(obstacle);
            }
        }
    }
}

fn disagreement(first: &Report, second: &Report) -> Option<String> {
    let mut settings = settings(first).into_iter().zip(settings(second));
    if let Some(((what, a), (_, b))) = settings.find(|(a, b)| a != b) {
        return Some(format!("they differ in {what} ({a} and {b})"));
    }
    let known = |report: &Report| report.baseline.clone().map(|baseline| baseline.known);
    if known(first) != known(second) {
        return Some("they were run with different baselines".to_owned());
    }
    let (Some(a), Some(b)) = (first.selection.shard, second.selection.shard) else {
        return Some("only runs made with --shard can be merged".to_owned());
    };
    if a.count != b.count {
        return Some(format!("one is a shard of {}, and the other of {}", a.count, b.count));
    }
    if a.index == b.index {
        return Some(format!("both are shard {}/{}", a.index, a.count));
    }
    let ids: BTreeSet<_> = first.cases.iter().map(|case| &case.id).collect();
    second
        .cases
        .iter()
        .find(|case| ids.contains(&case.id))
        .map(|case| format!("both hold the case {}", case.id))
}

/// What every shard of one run has in common.
fn settings(report: &Report) -> [(&'static str, String); 8] {
    let targets: Vec<_> =
        report.targets.iter().map(|used| format!("--{} {:?}", used.role, used.target)).collect();
    [
        ("the version of sealcheck", report.version.clone()),
        ("the seed", report.seed.clone()),
        ("their targets", targets.join(" ")),
        ("the binding's SHA-256", report.binding.sha256.clone()),
        ("--strict", report.strict.to_string()),
        ("--quick", report.selection.quick.to_string()),
        ("--fuzz", format!("{} ms", report.fuzz_milliseconds.unwrap_or(0))),
        ("--only", format!("{:?}", BTreeSet::from_iter(&report.selection.only))),
    ]
}
