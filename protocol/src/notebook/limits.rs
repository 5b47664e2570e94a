//! The limits that the protocol publishes under `/limits`.

pub const NOTEBOOKS_TOTAL: usize = 256;
pub const NOTEBOOKS_PER_ADDRESS_PER_DAY: usize = 5;
pub const NOTEBOOKS_PER_DAY: usize = 50;
pub const NOTES_PER_NOTEBOOK: usize = 1000;
pub const APPENDS_PER_NOTEBOOK_PER_HOUR: usize = 60;
pub const APPENDS_PER_DAY: usize = 10_000;
pub const CIPHERTEXT_BYTES: usize = 8192;
pub const PAGE: usize = 100;

pub const HOUR_SECONDS: u64 = 3600;
pub const DAY_SECONDS: u64 = 24 * HOUR_SECONDS;
