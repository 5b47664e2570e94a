//! What the client remembers about its notebook.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use sealcheck_protocol::notebook::adapter::Invitation;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use serde::{Deserialize, Serialize};

use super::Settings;
use crate::adapter::{load_state, save_state};

#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub url: String,
    pub invitation: Invitation,
    pub checkpoint: Head,
    /// The verified entries, for a client that fetches only what is new.
    pub kept: Vec<Entry>,
    pub pending: Option<Pending>,
}

/// An append whose fate is not known yet.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    pub entry: Entry,
    pub text: String,
}

impl State {
    pub fn new(url: String, invitation: Invitation) -> Self {
        Self { url, invitation, checkpoint: Head::initial(), kept: Vec::new(), pending: None }
    }
}

/// The state files, with the one that was saved last kept in memory too.
#[derive(Default)]
pub struct Store {
    latest: RefCell<Option<(PathBuf, State)>>,
}

impl Store {
    pub fn load(&self, dir: &Path) -> anyhow::Result<State> {
        match &*self.latest.borrow() {
            Some((folder, state)) if folder == dir => Ok(state.clone()),
            _ => load_state(dir),
        }
    }

    pub fn save(&self, dir: &Path, state: &State, settings: &Settings) -> anyhow::Result<()> {
        let mut on_disk = state.clone();
        (settings.on_save)(&mut on_disk);
        save_state(dir, &on_disk, settings.file_mode)?;
        self.latest.replace(Some((dir.into(), state.clone())));
        Ok(())
    }
}
