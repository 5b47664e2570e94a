//! A conformance and adversarial test suite for a sealed-box handshake between agents, and for hash-chained private
//! notebooks.
//!
//! The product is the `sealcheck` command. This library lets a Rust project run the same suite from `cargo test`.

mod assignment;
mod cargo_test;
mod commands;
mod config;
mod nextest;
mod output;
mod targets;

use std::process::ExitCode;

pub use cargo_test::test;

/// The `sealcheck` command, with this process's arguments.
pub fn main() -> ExitCode {
    let _orphans = sealcheck_harness::Orphans::adopt();
    finish(config::parse(std::env::args_os().collect()).and_then(commands::Cli::run))
}

/// Bad usage, and any trouble that is not a verdict, exit with 2.
fn finish(outcome: anyhow::Result<u8>) -> ExitCode {
    ExitCode::from(outcome.unwrap_or_else(|error| {
        anstream::eprintln!("error: {error:#}");
        2
    }))
}
