//! The reference handshake server.

use crate::{Launch, Mode};

#[derive(Default)]
pub struct Settings;

pub fn modes() -> Vec<Mode<Settings>> {
    Vec::new()
}

pub async fn run(_launch: Launch, _settings: Settings) -> anyhow::Result<()> {
    anyhow::bail!("this role has no reference yet")
}
