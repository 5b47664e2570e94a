//! The notebooks that earlier runs made on a running server.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;

use sealcheck_harness::{Checked, Context, StateFile};
use sealcheck_protocol::encoding::is_lower_hex;
use sealcheck_reports::Role;
use url::Url;

use crate::notebook::server::Credentials;

/// The private state file for one URL, locked against other runs until this is dropped.
pub struct SavedNotebooks {
    file: StateFile,
    slots: RefCell<BTreeMap<usize, Credentials>>,
    _lock: File,
}

impl SavedNotebooks {
    pub fn open(cx: &Context, url: &Url) -> Checked<Self> {
        let file = StateFile::new(cx.options(), Role::NotebookServer, url)?;
        let lock = file.lock()?;
        let mut slots: BTreeMap<usize, Credentials> = file.load()?;
        slots.retain(|_, saved| is_usable(saved));
        for saved in slots.values() {
            cx.conceal(&saved.read);
            cx.conceal(&saved.write);
        }
        Ok(Self { file, slots: slots.into(), _lock: lock })
    }

    pub fn get(&self, slot: usize) -> Option<Credentials> {
        self.slots.borrow().get(&slot).cloned()
    }

    /// Saves a notebook in place of the one that `slot` had.
    pub fn put(&self, slot: usize, credentials: &Credentials) -> Checked {
        self.slots.borrow_mut().insert(slot, credentials.clone());
        self.file.save(&*self.slots.borrow())
    }
}

/// The file can be edited, and what it holds goes into requests.
fn is_usable(saved: &Credentials) -> bool {
    is_lower_hex(&saved.read, 64)
        && is_lower_hex(&saved.write, 64)
        && saved.metadata(None).to_request("").is_ok()
}
