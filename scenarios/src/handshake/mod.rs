//! The handshake's cases.

pub(crate) mod client;
pub mod diagnosis;
pub(crate) mod server;
