//! What is tested: for each role of each protocol, its requirements, a stage and its cases.

mod catalog;
pub mod handshake;
pub mod notebook;
pub mod verify;

use std::sync::Arc;

use sealcheck_harness::{Checked, CommandLine, Options, Stop, Target};
use sealcheck_protocol::binding::{Binding, Mismatch};

pub use catalog::{Catalog, suite};

/// What the user gave for one role.
#[derive(Clone)]
pub struct Setup {
    pub target: Target,
    pub binding: Arc<Binding>,
    pub options: Arc<Options>,
}

impl Setup {
    /// The command of a client's adapter.
    fn adapter_command(&self) -> Checked<CommandLine> {
        match &self.target {
            Target::Command(command) => Ok(command.clone()),
            Target::Url(_) => {
                Err(Stop::wiring("A client is tested through an adapter's command, and has no URL."))
            }
        }
    }
}

/// A reply that the binding cannot read says nothing about the protocol.
fn unreadable(mismatch: Mismatch) -> Stop {
    Stop::inconclusive(mismatch.message).expected(mismatch.expected).received(mismatch.received).diagnosis(
        "The protocol leaves this shape open, so it is no failure. Run `sealcheck init` with the same target to \
         write a binding, and pass that with `--binding`.",
    )
}
