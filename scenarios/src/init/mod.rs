//! What `init` needs for either protocol.

pub mod draft;
pub mod json;
