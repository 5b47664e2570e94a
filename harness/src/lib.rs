//! Runs cases against real processes and real HTTP. It knows neither protocol.
//!
//! Everything here runs on one thread, inside [`block_on`], so state is shared with `Rc` and `RefCell`.

pub mod adapter;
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
mod server;
mod state;
mod stop;
mod target;

pub use case::{Case, CaseInfo, Subject};
pub use context::{Context, Random};
pub use explore::explore;
pub use options::{Deadlines, Options};
pub use pool::{Lease, Pool};
pub use process::Orphans;
pub use server::Server;
pub use state::StateFile;
pub use stop::{Checked, Kind, Reason, Stop};
pub use target::{CommandLine, Target};

/// Runs `future` to its end. Every task that it spawned is dropped on return, and every process with it.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("the operating system provides an event queue");
    let output = tokio::task::LocalSet::new().block_on(&runtime, future);
    // A name look-up or a read of standard input cannot be cancelled, and must not delay the exit.
    runtime.shutdown_background();
    output
}
