//! What the client remembers about its notebook.

use std::path::Path;

use sealcheck_protocol::notebook::adapter::Invitation;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use serde::{Deserialize, Serialize};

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

pub trait Store {
    fn load(&self, dir: &Path) -> anyhow::Result<State>;
    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()>;
}

/// Keeps the state in one file with these permissions.
pub struct FileStore(pub u32);

impl FileStore {
    pub const PRIVATE: Self = Self(0o600);
}

impl Store for FileStore {
    fn load(&self, dir: &Path) -> anyhow::Result<State> {
        load_state(dir)
    }

    fn save(&self, dir: &Path, state: &State) -> anyhow::Result<()> {
        save_state(dir, state, self.0)
    }
}
