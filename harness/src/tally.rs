//! What a case has really tested. The judge passes no case without it.

use std::collections::BTreeSet;

use crate::{Checked, Context, RequirementId, Stop};

#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    /// Whether the target accepted an honest step.
    pub control_held: bool,
    /// Whether an expectation ran, and since the first attack began if there was one.
    pub has_expected: bool,
    /// The requirements whose monitors had traffic to look at.
    pub monitored: BTreeSet<RequirementId>,
    /// How many attacks began.
    pub attacks: usize,
    pub delivered: usize,
    /// The first attack or event that never reached the target, and was not shown to be needless.
    pub missed: Option<String>,
}

impl Context {
    /// States what must hold, and accuses the target unless it does.
    pub fn expect(&self, holds: bool, accusation: impl FnOnce() -> Stop) -> Checked {
        self.checked(if holds { Ok(()) } else { Err(accusation()) })
    }

    /// Counts the outcome of a check that could have accused the target as an expectation, and hands it on.
    pub fn checked<T>(&self, outcome: Checked<T>) -> Checked<T> {
        self.tally().has_expected = true;
        outcome
    }

    /// Takes what a monitor made of traffic that it had something to look for in. That is an expectation in the
    /// cases of its own requirement, and a finding in any.
    pub fn monitor(&self, requirement: RequirementId, outcome: Checked) {
        self.tally().monitored.insert(requirement);
        if let Err(finding) = outcome {
            self.observe(finding.or_under(requirement));
        }
    }

    /// Records that the target accepted an honest step. An [`Answer`](crate::Answer) does so by itself.
    pub fn control_held(&self) {
        self.tally().control_held = true;
    }

    /// Whether attacks began, and the target asked for none of them, as it was free not to.
    pub fn has_only_needless_attacks(&self) -> bool {
        let tally = self.tally();
        tally.attacks > 0 && tally.missed.is_none() && !self.is_hostile()
    }

    /// Forgets what the case has tested so far, for one that tells its story again from the start.
    pub fn start_over(&self) {
        *self.tally() = Tally::default();
        self.set_hostile(false);
    }
}
