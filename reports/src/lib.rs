//! What a run found, and every way of showing it.

mod evidence;
mod report;
mod requirement;
mod role;
mod transcript;
mod verdict;

pub use evidence::{Chain, Encryption, Evidence, Link};
pub use report::{BindingUsed, CaseResult, Obstacle, REPORT_FORMAT, Report, Selection, Shard, TargetUsed};
pub use requirement::{Level, Requirement};
pub use role::Role;
pub use transcript::{Mark, Step};
pub use verdict::{RunResult, Verdict};
