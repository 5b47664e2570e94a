//! The handshake's cases.

pub(crate) mod client;
pub(crate) mod server;
