//! What a case acts on: one server, the notebooks on it, and the means to kill it or move its clock.
//!
//! A [`Stage`] makes calls, each of which gives an [`Exchange`]. A [`Notebook`] keeps our own record of what the
//! server has acknowledged, and its `must_…` methods hold the server to that.

mod bulk;
mod calls;
mod entries;
mod exchange;
mod expect;
mod ids;
mod needs;
mod notebook;
mod notebooks;
mod quotas;
mod target;

pub use sealcheck_protocol::notebook::credentials::Credentials;

pub use self::bulk::Bulk;
pub use self::calls::{Stage, readdressed, request};
pub use self::exchange::Exchange;
pub use self::expect::{CHANGES, STRANGERS};
pub use self::ids::{numeric_looking, with_digit_changed};
pub use self::needs::{Cost, Monitor, Needs};
pub use self::notebook::{Notebook, Stored};
pub use self::notebooks::SEED_NOTES;
pub use self::quotas::{Quota, Usage};
pub use self::target::{Shared, Target};
