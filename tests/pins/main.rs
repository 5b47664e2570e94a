//! What must not change by accident: the catalogue of cases, and everything that a release named or stored.

mod catalog;
#[path = "../common/mod.rs"]
mod common;
mod stored;

use std::path::{Path, PathBuf};

/// A file that release 0.1.0 wrote. These are never written again.
fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pins/0.1.0").join(name)
}

fn read_released(name: &str) -> String {
    std::fs::read_to_string(released(name)).unwrap()
}
