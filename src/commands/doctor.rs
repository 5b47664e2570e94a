//! `sealcheck doctor`.

use sealcheck_reports::terminal;
use sealcheck_reports::text::log_line;

use super::run::{Prepared, Request};
use super::{interruptible, print};
use crate::targets::TargetArgs;

const EXAMPLES: &str = "\
Exit status: 0 when every step works, 2 at the first that does not.

Examples:
  sealcheck doctor --notebook-client 'python3 adapter.py'
  sealcheck doctor --handshake-server './serve {port} {dir} {clock}' --binding binding.toml";

/// Walk the honest path step by step, and stop at the first problem with its fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    targets: TargetArgs,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    interruptible(async {
        let prepared = Prepared::new(&args.targets, &Request::default())?;
        for plan in prepared.plans {
            let part = plan.open()?;
            print(&format!("{}: {}\n", part.suite.role(), part.target));
            let (milestones, problem) = part.doctor().await;
            for milestone in milestones {
                print(&format!("  ok  {}\n", log_line(&milestone)));
            }
            print("\n");
            if let Some(problem) = problem {
                print(&terminal::obstacle(&problem));
                return Ok(2);
            }
        }
        print("The honest path works. `sealcheck run`, with the same flags, gives the verdicts.\n");
        Ok(0)
    })
}
