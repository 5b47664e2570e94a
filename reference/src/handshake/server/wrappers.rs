//! Wrapped stores, for legal variants and planted defects alike.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::Result;

use super::Settings;
use super::store::{Event, Store};

type Edit = fn(Vec<Event>, u64) -> Vec<Event>;

struct Edited(Box<dyn Store>, Edit);

impl Store for Edited {
    fn recall(&mut self, now: u64) -> Vec<Event> {
        self.1(self.0.recall(now), now)
    }

    fn record(&self, event: &Event) -> Result<()> {
        self.0.record(event)
    }
}

struct Unfailing(Box<dyn Store>, Rc<Cell<bool>>);

impl Store for Unfailing {
    fn recall(&mut self, now: u64) -> Vec<Event> {
        crate::journal::outlive_a_full_disk();
        self.0.recall(now)
    }

    fn record(&self, event: &Event) -> Result<()> {
        self.1.set(self.0.record(event).is_err());
        Ok(())
    }
}

impl Settings {
    /// `edit` makes what a start is given of the events that were recorded, and of the time.
    pub(super) fn recall(&mut self, edit: Edit) {
        self.wrap_store(move |inner| Edited(inner, edit));
    }

    /// Lets the server outlive a failed write. The result says whether the latest one failed.
    pub(super) fn outlive_failed_writes(&mut self) -> Rc<Cell<bool>> {
        let has_failed = Rc::default();
        let shared = Rc::clone(&has_failed);
        self.wrap_store(move |inner| Unfailing(inner, Rc::clone(&shared)));
        has_failed
    }
}
