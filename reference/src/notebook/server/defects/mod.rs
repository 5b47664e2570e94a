//! The planted defects, each one row.

mod access;
mod hardenings;
mod history;
mod limits;

use super::Settings;
use crate::Mode;

pub fn all() -> Vec<Mode<Settings>> {
    [access::all(), history::all(), limits::all(), hardenings::all()].into_iter().flatten().collect()
}
