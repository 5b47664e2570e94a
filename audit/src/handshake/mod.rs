//! The handshake, as recordings show it.

mod boxes;
mod client;
mod heard;
mod keys;
mod rooms;
mod seen;
mod with_key;

use sealcheck_reports::{CaseResult, Role};

pub use self::seen::Seen;
use crate::{Audit, check};

pub fn judge(audit: &Audit, seen: &Seen) -> Vec<CaseResult> {
    let server: Vec<_> = keys::checks().into_iter().chain(rooms::checks()).collect();
    let client: Vec<_> = client::checks().into_iter().chain(with_key::checks()).collect();
    let of_server = check::judge(audit, Role::HandshakeServer, &server, seen);
    [of_server, check::judge(audit, Role::HandshakeClient, &client, seen)].concat()
}
