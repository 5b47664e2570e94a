//! Tests that run as cargo-nextest runs them, in a process each and several at once, share a running server's budget.

mod common;

use std::process::{Command, ExitCode, Stdio};

use common::{Running, Sandbox, with_verdict};
use libtest_mimic::{Arguments, Trial};
use sealcheck_reports::{Role, Verdict};

/// With this set, the program is a user's test target for the server at that URL.
const URL: &str = "NOTEBOOK_SERVER_UNDER_TEST";

fn main() -> ExitCode {
    if let Ok(url) = std::env::var(URL) {
        return sealcheck::test(["--notebook-server", &url]);
    }
    let trial = Trial::test("processes_share_one_budget", || {
        processes_share_one_budget();
        Ok(())
    });
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit_code()
}

fn processes_share_one_budget() {
    let sandbox = Sandbox::new();
    let running = Running::start(sandbox.command(&["reference", "notebook-server"]));
    let url = format!("{}/stray-agents", running.origin);
    let (_, whole_run) = sandbox.run(Role::NotebookServer, &url, &[]);
    let mut cases = with_verdict(&whole_run, &[Verdict::Pass]);
    // Only the run that makes a notebook can judge its create.
    cases.retain(|case| case.requirement != "NS-01");
    cases.extend(with_verdict(&whole_run, &[Verdict::Skip]).into_iter().take(2));

    // The server's hourly quota has room for three budgets, and not for one to each process.
    for run_id in ["first", "second"] {
        let start = |id: &str| {
            let mut test = Command::new(std::env::current_exe().unwrap());
            test.args(["--exact", id]).current_dir(sandbox.path("")).stdout(Stdio::piped());
            test.env(URL, &url).env("NEXTEST_RUN_ID", run_id).env("XDG_STATE_HOME", sandbox.path("state"));
            test.spawn().unwrap()
        };
        for batch in cases.chunks(6) {
            for (case, test) in batch.iter().zip(Vec::from_iter(batch.iter().map(|case| start(&case.id)))) {
                let printed = String::from_utf8(test.wait_with_output().unwrap().stdout).unwrap();
                let tally =
                    if case.verdict == Verdict::Pass { "ok. 1 passed" } else { "0 failed; 1 ignored" };
                assert!(printed.contains(tally), "{}: {printed}", case.id);
            }
        }
    }
}
