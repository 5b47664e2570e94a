//! The handshake's cases.

pub mod client;
pub mod diagnosis;
pub mod server;
