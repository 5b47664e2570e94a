//! The notebook protocol's cases.

pub mod checks;
pub mod client;
pub mod diagnosis;
pub mod server;
