//! The settings that every case of a run shares.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sealcheck_reports::Role;

use crate::{CommandLine, Jobs, Secrets};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub seed: u64,
    pub deadlines: Deadlines,
    /// How long each generated case searches, beyond its small fixed budget.
    pub fuzz: Option<Duration>,
    pub quick: bool,
    pub jobs: Jobs,
    /// For each server that something else owns, the means to restart it, empty it and move its clock.
    pub controls: BTreeMap<Role, Controls>,
    /// Where the notebook server serves its own copy of the document: a URL, or a path on the server itself.
    pub notebook_document: Option<String>,
    /// Lifts the budget for a running server that the user can throw away.
    pub disposable: bool,
    /// In PEM, the authorities to trust in place of the system's.
    pub ca_cert: Option<Vec<u8>>,
    /// Where to keep what was made on running servers, in place of the user's state folder.
    pub state_dir: Option<PathBuf>,
    /// The credentials that the user supplied, and those that the cases conceal.
    pub secrets: Secrets,
}

#[derive(Clone, Debug, Default)]
pub struct Controls {
    /// Kills the server and starts it again on the same data.
    pub restart: Option<CommandLine>,
    /// Removes all of the server's data.
    pub reset: Option<CommandLine>,
    /// The file that the server reads as a launched one reads `{clock}`.
    pub clock: Option<PathBuf>,
}

/// Neither protocol sets a time limit, so these are generous.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadlines {
    /// For a server to answer its first request, or an adapter to answer `hello`.
    pub start: Duration,
    pub request: Duration,
    /// For an adapter op, beyond the time that the op itself allows.
    pub op: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { start: Duration::from_secs(30), request: Duration::from_secs(10), op: Duration::from_secs(15) }
    }
}
