//! The planted defects, each one row.

mod access;
mod hardenings;
mod history;
mod isolation;
mod limits;
mod surroundings;

use super::Settings;
use crate::Mode;

pub fn all() -> Vec<Mode<Settings>> {
    [access::all(), isolation::all(), history::all(), limits::all(), hardenings::all(), surroundings::all()]
        .into_iter()
        .flatten()
        .collect()
}
