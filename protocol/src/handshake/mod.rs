//! The sealed-box handshake between agents.

pub mod adapter;
pub mod binding;
pub mod call;
pub mod dialect;
pub mod host;
pub mod key_search;
pub mod sealed;
