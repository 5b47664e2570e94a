//! `sealcheck script`.

use std::path::PathBuf;

use sealcheck_reports::Role;
use sealcheck_scripting::{function_list, starter};

use super::role_parser;
use crate::gate::{self, print};
use crate::targets::quoted;

const EXAMPLES: &str = "\
Examples:
  sealcheck script notebook-client --out my-attack.rhai
  sealcheck run --scenario my-attack.rhai --only '*/own/*'
  sealcheck script notebook-client --functions";

/// Write a working, commented script to start an attack of your own from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What the script tests
    #[arg(value_parser = role_parser())]
    role: Role,
    /// The file to write, which must not exist
    #[arg(long, value_name = "FILE", default_value = "attack.rhai")]
    out: PathBuf,
    /// List the functions that such a script can call, and write nothing
    #[arg(long, conflicts_with = "out")]
    functions: bool,
}

pub fn run(Args { role, out, functions }: Args) -> anyhow::Result<u8> {
    if functions {
        print(&function_list(&[role]));
        return Ok(0);
    }
    anyhow::ensure!(out.symlink_metadata().is_err(), "{} exists; pass another `--out`", out.display());
    gate::write_fixed(&out, starter(role))?;
    let path = quoted(&[out.display().to_string()]);
    print(&format!(
        "Wrote {path}. Try it on the reference, or add --{role} with your target:\n  \
         sealcheck run --scenario {path} --only '*/own/*'\n"
    ));
    Ok(0)
}
