//! Where the server keeps the calls that it has accepted.

use std::mem::take;
use std::path::Path;

use anyhow::Result;
use sealcheck_protocol::handshake::call::Call;
use serde::{Deserialize, Serialize};

use crate::journal::Journal;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The first event: what the host's ids and credentials derive from.
    Secret([u8; 32]),
    Accepted {
        call: Call,
        at: u64,
    },
}

pub trait Store {
    /// What earlier processes recorded. It is asked once, at the start, and `now` is the time of that.
    fn recall(&mut self, now: u64) -> Vec<Event>;

    fn record(&self, event: &Event) -> Result<()>;
}

pub fn journal_in(folder: &Path) -> Result<Box<dyn Store>> {
    Ok(Box::new(Journal::open(&folder.join("handshake.sqlite"))?))
}

impl Store for (Journal<Event>, Vec<Event>) {
    fn recall(&mut self, _now: u64) -> Vec<Event> {
        take(&mut self.1)
    }

    fn record(&self, event: &Event) -> Result<()> {
        self.0.record(event)
    }
}
