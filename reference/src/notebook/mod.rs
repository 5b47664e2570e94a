//! The reference for notebooks.

pub mod client;
pub mod server;
