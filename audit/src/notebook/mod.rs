//! The notebook protocol, as recordings and saved pages show it.

mod access;
mod chain;
mod client;
mod forks;
mod heard;
mod record;
mod seen;
mod with_key;

use sealcheck_reports::{CaseResult, Role};

pub use self::seen::Seen;
use crate::{Audit, check};

pub fn judge(audit: &Audit, seen: &Seen) -> Vec<CaseResult> {
    let server: Vec<_> = [chain::checks(), forks::checks(), access::checks()].into_iter().flatten().collect();
    let client: Vec<_> = [client::checks(), with_key::checks()].into_iter().flatten().collect();
    let of_server = check::judge(audit, Role::NotebookServer, &server, seen);
    [of_server, check::judge(audit, Role::NotebookClient, &client, seen)].concat()
}
