//! How much a script may use. `docs/scripts.md` has the same figures.

pub const SOURCE_BYTES: usize = 64 << 10;
pub const SCRIPTS: usize = 500;

/// Steps of the language itself.
pub const STEPS: u64 = 500_000;
pub const CPU_SECONDS: u64 = 3;
pub const MEMORY_BYTES: u64 = 256 << 20;
pub const TEXT_BYTES: usize = 1 << 20;
/// For a list, a map and a run of bytes alike.
pub const ITEMS: usize = 20_000;
/// For values and for calls of the script's own functions.
pub const DEPTH: usize = 32;

/// Calls of the vocabulary.
pub const CALLS: usize = 1000;
pub const SECONDS: u64 = 60;
/// What the stage is given or keeps on the script's behalf.
pub const STAGE_BYTES: usize = 32 << 20;
pub const CLIENTS: usize = 8;
pub const NOTES: usize = 300;
/// Requests that are sent at once, and writes to a server that has a budget.
pub const REQUESTS: usize = 16;
/// One step of a server's clock: 400 days.
pub const CLOCK_SECONDS: usize = 400 * 86_400;
