//! Holding a case to what it has declared that it would spend on a server that is not ours.

use std::cell::Cell;

use crate::{Checked, Stop};

/// The default has no limit.
#[derive(Default)]
pub struct Allowance(Cell<Option<usize>>);

impl Allowance {
    pub fn of(limit: Option<usize>) -> Self {
        Self(limit.into())
    }

    /// Call it before the request leaves, since one that is refused or lost may count too.
    pub fn spend(&self) -> Checked {
        let overdrawn =
            || Stop::inconclusive("The case would spend more than it declared. Please report it.");
        self.0.set(self.0.get().map(|left| left.checked_sub(1).ok_or_else(overdrawn)).transpose()?);
        Ok(())
    }

    /// Makes room for a call that the stage needs, and that the case could not have declared.
    pub fn grant(&self) {
        self.0.update(|left| left.map(|left| left + 1));
    }
}
