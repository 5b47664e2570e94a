//! How many cases run at once across all roles.

use std::num::NonZeroU16;
use std::sync::Arc;

use tokio::sync::{Semaphore, SemaphorePermit};

/// Clones share one set of places. The default has more than any run uses.
#[derive(Clone, Debug)]
pub struct Jobs {
    places: Arc<Semaphore>,
    count: u16,
}

impl Default for Jobs {
    fn default() -> Self {
        Self::at_most(NonZeroU16::MAX)
    }
}

impl Jobs {
    pub fn at_most(count: NonZeroU16) -> Self {
        Self { places: Arc::new(Semaphore::new(count.get().into())), count: count.get() }
    }

    /// Waits for a place or, for a case that is to run alone, for all of them. Turns are given in order.
    pub(crate) async fn turn(&self, is_alone: bool) -> SemaphorePermit<'_> {
        let wanted = if is_alone { self.count } else { 1 };
        self.places.acquire_many(wanted.into()).await.expect("the places are never closed")
    }
}
