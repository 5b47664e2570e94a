//! `sealcheck init`: works a binding out of a server, a client or a recording.
//!
//! A binding says where a value stands and how it is spelled, and never that a wrong value is right.

mod base_path;
mod draft;
pub mod handshake;
mod json;
pub mod notebook;
mod recorded;
#[cfg(test)]
mod testing;
mod values;

use std::sync::Arc;

use sealcheck_harness::{Checked, CommandLine, Options, StateFile, Stop, Target};
use sealcheck_protocol::binding::Binding;
use sealcheck_reports::Role;

pub use self::draft::Draft;
pub use self::recorded::Recorded;

/// A server or a client to study.
pub struct Setup {
    pub target: Target,
    /// The first guess.
    pub binding: Arc<Binding>,
    pub options: Arc<Options>,
}

impl Setup {
    fn adapter_command(&self) -> Checked<CommandLine> {
        match &self.target {
            Target::Command(command) => Ok(command.clone()),
            Target::Url(_) => Err(Stop::wiring("A client is studied through its adapter, and has no URL.")),
        }
    }

    /// The file in which `init` keeps what only it needs to know about the server at `url`.
    fn memory(&self, role: Role, url: &url::Url) -> Checked<StateFile> {
        let mut name = url.clone();
        name.set_path(url.path().trim_end_matches('/'));
        name.set_fragment(Some("init"));
        StateFile::new(&self.options, role, &name)
    }

    /// The URL of a server on which what is spent stays spent.
    fn budgeted_url(&self) -> Option<&url::Url> {
        self.target.url().filter(|_| !self.options.disposable)
    }
}
