//! The one account of what has been made on a running server that deletes nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;

use sealcheck_reports::Role;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::{Checked, Options, StateFile};

/// A fixed number of slots, each for one thing made on the server. Other runs are locked out until this is dropped.
pub struct Budget<T> {
    file: StateFile,
    capacity: usize,
    slots: RefCell<BTreeMap<usize, T>>,
    _lock: File,
}

impl<T: Clone + Serialize + DeserializeOwned> Budget<T> {
    pub fn open(options: &Options, role: Role, url: &Url, capacity: usize) -> Checked<Self> {
        let file = StateFile::new(options, role, url)?;
        let lock = file.lock()?;
        Ok(Self { slots: RefCell::new(file.load()?), file, capacity, _lock: lock })
    }

    pub fn slots(&self) -> Range<usize> {
        0..self.capacity
    }

    pub fn get(&self, slot: usize) -> Option<T> {
        self.slots.borrow().get(&slot).cloned()
    }

    /// Enters `thing` in `slot`, and only then asks the server to `make` it.
    ///
    /// A server may make it and then lose its reply, so the entry stays unless the reply `is_refusal`.
    pub async fn spend<R>(
        &self,
        slot: usize,
        thing: &T,
        make: impl Future<Output = Checked<R>>,
        is_refusal: impl FnOnce(&R) -> bool,
    ) -> Checked<R> {
        assert!(self.slots().contains(&slot), "nothing is made outside the budget");
        let earlier = self.enter(slot, Some(thing.clone()))?;
        let reply = make.await?;
        if is_refusal(&reply) {
            self.enter(slot, earlier)?;
        }
        Ok(reply)
    }

    fn enter(&self, slot: usize, thing: Option<T>) -> Checked<Option<T>> {
        let mut slots = self.slots.borrow_mut();
        let earlier = slots.remove(&slot);
        slots.extend(thing.map(|thing| (slot, thing)));
        self.file.save(&*slots)?;
        Ok(earlier)
    }
}
