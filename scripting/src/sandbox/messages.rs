//! What the two processes tell each other, as lines of JSON.

use serde::{Deserialize, Serialize};

use crate::value::Value;

/// Set in the environment of a process that is to run a script.
pub const VARIABLE: &str = "SEALCHECK_RUNS_A_SCRIPT";

/// The first line that the script's process writes. A test's `main` may have printed other things before.
pub const GREETING: &str = "sealcheck runs a script";

/// The first line that it reads. Each later one is the [`Value`] that answers a call.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub source: String,
    pub functions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Said {
    Call { function: String, arguments: Vec<Value>, line: Option<usize> },
    Mistake { text: String, line: Option<usize> },
    Done,
}
