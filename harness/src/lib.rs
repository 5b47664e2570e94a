//! The kit that every role is built from. It runs cases against real processes and real HTTP, and knows neither protocol.
//!
//! A role stays on one thread, inside [`block_on`], so state is shared with `Rc` and `RefCell`.

pub mod adapter;
mod allowance;
mod answer;
mod attack;
mod budget;
mod case;
mod context;
mod explore;
mod folder;
pub mod http;
mod jobs;
mod keeper;
pub mod odd;
mod options;
mod pool;
mod process;
mod record;
pub mod recording;
mod requirement;
pub mod run;
pub mod secrets;
pub mod server;
pub mod spoil;
mod state;
mod stop;
mod suite;
mod tally;
mod target;
mod threads;
mod timing;

pub use allowance::Allowance;
pub use answer::{Answer, Said};
pub use attack::{Attack, Delivery};
pub use budget::Budget;
pub use case::{Case, CaseInfo, Cases, Edge, Family, cross};
pub use context::{Context, Random};
pub use explore::explore;
pub use jobs::Jobs;
pub use options::{Controls, Deadlines, Options};
pub use pool::{Lease, Pool};
pub use process::Orphans;
pub use requirement::RequirementId;
pub use secrets::Secrets;
pub use state::StateFile;
pub use stop::{Checked, Kind, Reason, Stop, Under};
pub use suite::Suite;
pub use target::{CommandLine, Target};
pub use threads::{Ending, block_on, interruption, side_by_side};
