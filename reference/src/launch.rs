//! What the command line gives a reference implementation.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Context;
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::dialect::Dialect;
use tokio::net::TcpListener;

pub struct Launch {
    pub binding: Binding,
    /// For a server, the port to listen on. With 0 the system picks one.
    pub port: u16,
    /// For a server, the folder for all its state.
    pub dir: PathBuf,
    /// For a server, a file with the number of seconds to add to the real time.
    pub clock: Option<PathBuf>,
    /// For the handshake client.
    pub dialect: Dialect,
}

impl Launch {
    /// Opens the server's port on loopback, and tells the user its base URL.
    pub(crate) async fn listen(&self, base_path: &str) -> anyhow::Result<TcpListener> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port)).await;
        let listener = listener.with_context(|| format!("cannot listen on port {}", self.port))?;
        eprintln!("listening at http://{}{base_path}", listener.local_addr()?);
        Ok(listener)
    }

    /// Seconds since 1970 by the server's clock.
    pub(crate) fn now(&self) -> u64 {
        let offset =
            self.clock.as_ref().and_then(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
        let real = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        real.saturating_add(offset.unwrap_or(0))
    }
}
