//! sealcheck loses no file, leaks no secret, and passes nothing that it did not test.

#[path = "../common/mod.rs"]
mod common;
mod files;
mod gate;
mod runs;
mod secrets;

use common::{Finished, Sandbox, reference};
use sealcheck_reports::Role;

const SERVER: Role = Role::NotebookServer;

fn sound() -> String {
    reference(SERVER, "")
}

/// A server that fails NS-07.
fn faulty() -> String {
    reference(SERVER, "--defect vague-conflict")
}

/// Runs a command line, in which each `§` stands for the next of `targets`.
fn sealcheck(sandbox: &Sandbox, line: &str, targets: &[&str]) -> Finished {
    let mut targets = targets.iter().copied();
    let words = line.split(' ').map(|word| if word == "§" { targets.next().unwrap() } else { word });
    sandbox.sealcheck(&words.collect::<Vec<_>>())
}

#[track_caller]
fn assert_ends(finished: &Finished, status: i32, saying: &str) {
    let output = format!("{}{}", finished.stdout, finished.stderr);
    let unwrapped = output.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(finished.status == Some(status) && unwrapped.contains(saying), "{:?}\n{output}", finished.status);
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}
