//! What a run found, and every way of showing it.

mod baseline;
mod evidence;
pub mod files;
mod finding;
pub mod github;
mod html;
mod input;
mod junit;
pub mod markdown;
mod mask;
mod merge;
mod overview;
mod public;
mod report;
mod requirement;
mod role;
pub mod spellings;
pub mod terminal;
pub mod text;
mod transcript;
mod verdict;

pub use baseline::{AppliedBaseline, Baseline, Known};
pub use evidence::{Agent, Chain, Encryption, Evidence, Link, Opened};
pub use finding::{Fault, Finding, SavedFinding, Verification};
pub use input::InputError;
pub use mask::{MASKED, Mask};
pub use merge::MergeError;
pub use report::{BindingUsed, CaseResult, Obstacle, REPORT_FORMAT, Report, Selection, Shard, TargetUsed};
pub use requirement::{Level, Requirement};
pub use role::Role;
pub use transcript::{Mark, Step};
pub use verdict::{RunResult, Verdict};
