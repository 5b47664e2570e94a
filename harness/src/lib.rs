//! Runs cases against real processes and real HTTP. It knows neither protocol.
//!
//! A role stays on one thread, inside [`block_on`], so state is shared with `Rc` and `RefCell`.

pub mod adapter;
mod budget;
mod case;
mod context;
mod explore;
mod folder;
pub mod http;
mod options;
mod pool;
mod process;
mod record;
pub mod run;
pub mod secrets;
mod server;
mod state;
mod stop;
mod target;
mod threads;

pub use budget::Budget;
pub use case::{Case, CaseInfo, Subject};
pub use context::{Context, Random};
pub use explore::explore;
pub use options::{Deadlines, Options};
pub use pool::{Lease, Pool};
pub use process::Orphans;
pub use secrets::Secrets;
pub use server::Server;
pub use state::StateFile;
pub use stop::{Checked, Kind, Reason, Stop};
pub use target::{CommandLine, Target};
pub use threads::{Ending, block_on, interruption, side_by_side};
