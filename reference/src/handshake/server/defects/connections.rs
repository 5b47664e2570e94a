//! Defects in how connections are read.

use super::Row;
use crate::handshake::server::serve_http;
use crate::relay::{Flaw, relay};

pub fn all() -> Vec<Row> {
    vec![
        Row::defect(
            "reset-ends-process",
            "HS-26",
            "exits when a caller resets a connection before the reply",
            |s| s.serve = |listener, server| serve_http(relay(listener, Flaw::DiesAtAReset), server),
        ),
        Row::defect(
            "waiting-request-blocks",
            "HS-26",
            "answers 500 while another request is half read",
            |s| s.serve = |listener, server| serve_http(relay(listener, Flaw::FailsWhileOneWaits), server),
        ),
        Row::defect("request-read-once", "HS-26", "answers 500 to a request that comes in pieces", |s| {
            s.serve = |listener, server| serve_http(relay(listener, Flaw::FailsOnPieces), server)
        }),
    ]
}
