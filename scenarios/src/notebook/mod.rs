//! The notebook protocol's cases.

pub mod client;
pub mod diagnosis;
pub mod server;
