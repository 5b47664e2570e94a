//! What the client keeps in its folder.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Context;
use crypto_box::SecretKey;
use sealcheck_protocol::handshake::call::Credentials;
use sealcheck_protocol::handshake::sealed::{PublicKey, key_from_base64};
use serde::{Deserialize, Serialize};

use super::directory::Listing;
use crate::adapter::{load_state, save_state};

#[derive(Serialize, Deserialize)]
pub struct State {
    pub identity: Identity,
    /// What the host showed of each peer at first contact, or at the operator's last approval.
    pub pins: BTreeMap<String, Listing>,
    /// The hash of every challenge that was issued or answered, oldest first.
    pub challenges: Vec<String>,
}

impl State {
    pub fn new(identity: Identity) -> Self {
        Self { identity, pins: BTreeMap::new(), challenges: Vec::new() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub url: String,
    pub credentials: Credentials,
    /// In base64.
    pub secret: String,
}

impl Identity {
    pub fn keys(&self) -> anyhow::Result<(SecretKey, PublicKey)> {
        let secret = SecretKey::from(key_from_base64(&self.secret).context("the stored secret is damaged")?);
        let public = secret.public_key().to_bytes();
        Ok((secret, public))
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
