//! A sound server and client for each protocol, with their planted defects and legal variants.
#![allow(clippy::print_stderr, reason = "the reference is a target, and logs as one does")]

mod adapter;
mod connection;
mod handshake;
mod journal;
mod launch;
mod mode;
mod notebook;
mod relay;

use sealcheck_reports::Role;

pub use launch::Launch;
use mode::Mode;
pub use mode::ModeInfo;

/// The planted defects and legal variants of one role.
pub fn modes(role: Role) -> Vec<ModeInfo> {
    match role {
        Role::NotebookServer => mode::describe(notebook::server::modes()),
        Role::NotebookClient => mode::describe(notebook::client::modes()),
        Role::HandshakeServer => mode::describe(handshake::server::modes()),
        Role::HandshakeClient => mode::describe(handshake::client::modes()),
    }
}

/// Plays `role` with the named modes applied: a server until it is killed, a client until its input ends.
pub async fn play(role: Role, launch: Launch, names: &[String]) -> anyhow::Result<()> {
    match role {
        Role::NotebookServer => {
            notebook::server::run(launch, mode::apply(notebook::server::modes(), names)).await
        }
        Role::NotebookClient => {
            notebook::client::run(launch, mode::apply(notebook::client::modes(), names)).await
        }
        Role::HandshakeServer => {
            handshake::server::run(launch, mode::apply(handshake::server::modes(), names)).await
        }
        Role::HandshakeClient => {
            handshake::client::run(launch, mode::apply(handshake::client::modes(), names)).await
        }
    }
}
