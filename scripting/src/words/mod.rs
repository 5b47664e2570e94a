//! The vocabulary: a thin layer over each role's stage.

pub mod common;
pub mod faults;
mod handshake_client;
mod handshake_server;
mod notebook_client;
mod notebook_server;
pub mod requests;
