//! What sealcheck allows itself on a running server, which deletes nothing.

use std::time::Duration;

use http::header::RETRY_AFTER;

use super::entry::Head;
use super::limits;
use super::reply::Route;
use crate::Response;

/// The most notebooks that all commands together keep on one server.
pub const NOTEBOOKS: usize = 2;
/// The most appends that one command sends to each, refused ones included. Three runs fit in an hour's quota.
pub const APPENDS: usize = 18;

/// Whether a notebook at `head` has room for one more command's appends.
pub fn has_room(head: &Head) -> bool {
    head.sequence <= (limits::NOTES_PER_NOTEBOOK - APPENDS) as u64
}

/// When to try again after a quota has refused a call on `route`.
pub fn quota_advice(route: Route, response: &Response) -> String {
    let asked_for = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    match (asked_for.map(Duration::from_secs), route) {
        (Some(wait), _) => {
            format!("Try again in {} minutes, as the server asks.", wait.as_secs().div_ceil(60))
        }
        (None, Route::Create) => format!(
            "Try again in 24 hours: a server allows {} new notebooks a day from one address, and {} in all. One that \
             holds {} takes no more.",
            limits::NOTEBOOKS_PER_ADDRESS_PER_DAY,
            limits::NOTEBOOKS_PER_DAY,
            limits::NOTEBOOKS_TOTAL,
        ),
        (None, _) => format!(
            "Try again in an hour: a server allows {} appends an hour to each notebook.",
            limits::APPENDS_PER_NOTEBOOK_PER_HOUR
        ),
    }
}
