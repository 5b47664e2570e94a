//! A conformance and adversarial test suite for a sealed-box handshake between agents, and for hash-chained private
//! notebooks.
//!
//! The product is the `sealcheck` command. This library lets a Rust project run the same suite from `cargo test`.
#![deny(clippy::disallowed_methods)]

mod cargo_test;
mod catalog;
mod commands;
mod config;
mod controls;
mod gate;
mod nextest;
mod output;
mod progress;
mod rerun;
mod role_plan;
mod targets;

use std::process::ExitCode;

pub use cargo_test::test;

/// The `sealcheck` command, with this process's arguments.
pub fn main() -> ExitCode {
    if let Some(status) = sealcheck_scripting::serve_if_asked() {
        return status;
    }
    gate::catch_panics();
    let _orphans = sealcheck_harness::Orphans::adopt();
    let words: Vec<_> = std::env::args_os().collect();
    output::withdraw_earlier(&words);
    finish(config::parse(words).and_then(commands::Cli::run))
}

/// Bad usage, lost output and any other trouble that is not a verdict exit with 2.
fn finish(outcome: anyhow::Result<u8>) -> ExitCode {
    let outcome = outcome.or_else(|error| match error.downcast::<clap::Error>()? {
        usage if usage.use_stderr() => {
            gate::warn(&usage.render().ansi().to_string());
            Ok(2)
        }
        help => {
            gate::print(&help.render().ansi().to_string());
            Ok(0)
        }
    });
    let outcome = outcome.and_then(|status| gate::all_was_printed().map(|()| status));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        gate::warn(&format!("error: {error:#}\n"));
        2
    }))
}
