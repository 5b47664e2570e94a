//! The handshake's cases.

pub(crate) mod client;
pub mod diagnosis;
pub mod init;
pub(crate) mod server;
