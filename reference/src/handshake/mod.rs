//! The reference for the handshake.

pub mod client;
pub mod server;
