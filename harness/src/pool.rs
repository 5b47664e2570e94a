//! Things that are slow to start, lent to one case at a time.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use crate::Checked;

pub struct Pool<T> {
    idle: Rc<RefCell<Vec<Rc<T>>>>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { idle: Rc::default() }
    }
}

impl<T> Pool<T> {
    /// Lends an idle item that `fits`, or else a new one from `make`.
    pub async fn lease(
        &self,
        fits: impl Fn(&T) -> bool,
        make: impl AsyncFnOnce() -> Checked<T>,
    ) -> Checked<Lease<T>> {
        let found = self.idle.borrow_mut().extract_if(.., |item| fits(item)).next();
        let item = match found {
            Some(item) => item,
            None => Rc::new(make().await?),
        };
        Ok(Lease { item, idle: Rc::clone(&self.idle), reusable: Cell::new(true) })
    }

    /// Drops every idle item but those to `keep`.
    pub fn retain(&self, keep: impl Fn(&T) -> bool) {
        self.idle.borrow_mut().retain(|item| keep(item));
    }
}

/// The sole use of an item, which goes back to its pool when this is dropped.
pub struct Lease<T> {
    item: Rc<T>,
    idle: Rc<RefCell<Vec<Rc<T>>>>,
    reusable: Cell<bool>,
}

impl<T> Lease<T> {
    /// Keeps the item from any later case.
    pub fn discard(&self) {
        self.reusable.set(false);
    }
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.item
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        if self.reusable.get() {
            self.idle.borrow_mut().push(Rc::clone(&self.item));
        }
    }
}
