//! The subcommands, one to a file.

mod audit;
mod compare;
mod doctor;
mod examples;
mod explain;
pub mod init;
mod list;
#[cfg(feature = "reference")]
mod reference;
mod replay;
mod report;
pub mod run;
mod script;
mod search;
#[cfg(feature = "reference")]
mod selftest;
mod vectors;
mod verify;

use anyhow::anyhow;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use sealcheck_reports::Role;

use crate::gate::print;

const EXAMPLES: &str = "\
Examples:
  sealcheck run                                             test the built-in reference
  sealcheck init --notebook-server './serve {port} {dir}' --out binding.toml
  sealcheck run --notebook-server './serve {port} {dir}' --binding binding.toml
  sealcheck run --handshake-client 'python3 adapter.py' --out report
  sealcheck explain NC-09";

/// Tests servers and clients of a2a-handshake-v1 and of Stray Agents notebooks
#[derive(Parser)]
#[command(name = "sealcheck", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    Run(run::Args),
    Audit(audit::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    List(list::Args),
    Explain(explain::Args),
    Report(report::Args),
    Compare(compare::Args),
    Replay(replay::Args),
    Verify(verify::Args),
    Script(script::Args),
    Search(search::Args),
    Examples(examples::Args),
    Vectors(vectors::Args),
    #[cfg(feature = "reference")]
    Reference(reference::Args),
    #[cfg(feature = "reference")]
    Selftest(selftest::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(sealcheck completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Cli {
    /// Gives the exit status.
    pub fn run(self) -> anyhow::Result<u8> {
        match self.command {
            Command::Run(args) => run::run(args),
            Command::Audit(args) => audit::run(args),
            Command::Init(args) => init::run(args),
            Command::Doctor(args) => doctor::run(args),
            Command::List(args) => list::run(args),
            Command::Explain(args) => explain::run(args),
            Command::Report(args) => report::run(args),
            Command::Compare(args) => compare::run(args),
            Command::Replay(args) => replay::run(args),
            Command::Verify(args) => verify::run(args),
            Command::Script(args) => script::run(args),
            Command::Search(args) => search::run(args),
            Command::Examples(args) => examples::run(args),
            Command::Vectors(args) => vectors::run(args),
            #[cfg(feature = "reference")]
            Command::Reference(args) => reference::run(args),
            #[cfg(feature = "reference")]
            Command::Selftest(args) => selftest::run(args),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "sealcheck", &mut script);
                print(&String::from_utf8_lossy(&script));
                Ok(0)
            }
        }
    }
}

/// The valid name that is most like a mistyped one.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let typed = typed.to_lowercase();
    names
        .into_iter()
        .min_by_key(|name| strsim::damerau_levenshtein(&typed, &name.to_lowercase()))
        .unwrap_or_default()
}

fn role_parser() -> impl TypedValueParser<Value = Role> {
    one_of(&Role::ALL, Role::name)
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&it| name(it)))
        .map(move |typed| *all.iter().find(|&&it| name(it) == typed).expect("clap has checked the name"))
}

/// Runs `work` on this thread, and drops it, with its processes and folders, at an interruption.
pub fn interruptible<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    sealcheck_harness::block_on(async {
        let interrupted = sealcheck_harness::interruption();
        tokio::select! {
            outcome = work => outcome,
            () = interrupted => Err(anyhow!("interrupted")),
        }
    })
}
