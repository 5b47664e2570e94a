//! How many of a role's cases run at once. The suite must not be what makes a target slow.

use std::cell::Cell;

/// An honest call that takes less than this share of its deadline is no cause to back off.
const HARMLESS_STRAIN: f32 = 0.1;
/// Nor is one that takes less than this many times as long as the slowest of the walk, which ran alone.
const CLIMB: f32 = 3.0;

/// Halves when the target's latency climbs, and grows by one after as many calm cases as it allows.
#[derive(Default)]
pub(super) struct Width {
    allowed: Cell<Option<f32>>,
    strain_alone: Cell<f32>,
}

impl Width {
    pub fn calibrate(&self, strain_alone: f32) {
        self.strain_alone.set(strain_alone);
    }

    pub fn within(&self, most: usize) -> usize {
        self.allowed.get().map_or(most, |allowed| most.min(allowed as usize))
    }

    /// Takes in a case that has ended.
    pub fn adapt(&self, most: usize, strain: f32, was_disturbed: bool) {
        let allowed = self.allowed.get().unwrap_or(f32::MAX).min(most as f32);
        let has_climbed = strain > HARMLESS_STRAIN.max(CLIMB * self.strain_alone.get());
        let next = if has_climbed || was_disturbed { allowed / 2.0 } else { allowed + 1.0 / allowed };
        self.allowed.set(Some(next.max(1.0)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_backs_off_when_latency_climbs_and_not_for_a_target_that_is_always_slow() {
        let width = Width::default();
        width.calibrate(0.2);
        width.adapt(8, 0.3, false);
        assert_eq!(width.within(8), 8);
        width.adapt(8, 0.7, false);
        assert_eq!(width.within(8), 4);
        (0..5).for_each(|_| width.adapt(8, 0.0, true));
        assert_eq!(width.within(8), 1);
        (0..40).for_each(|_| width.adapt(8, 0.2, false));
        assert_eq!(width.within(8), 8);
    }
}
