//! Private notebooks: AES-256-GCM notes in a hash chain.

pub mod adapter;
pub mod binding;
pub mod budget;
pub mod canonical;
pub mod credentials;
pub mod document;
pub mod entry;
pub mod ghash;
pub mod host;
pub mod limits;
pub mod reply;
