//! No target can make a run pass by being broken, or leave anything behind.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;

use std::process::Stdio;

use common::{Sandbox, in_repository, quote, reference, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use sealcheck_reports::Role;

fn broken(role: Role, habit: &str) -> String {
    let kind = if role.is_server() { "server" } else { "adapter" };
    format!("python3 {} {kind} {habit}", in_repository("tests/broken_targets/target.py"))
}

/// How many processes inherited the sandbox's environment.
fn processes(sandbox: &Sandbox) -> usize {
    let marker = format!("TMPDIR={}\0", sandbox.path("tmp").display());
    let environments =
        std::fs::read_dir("/proc").unwrap().flat_map(|entry| std::fs::read(entry?.path().join("environ")));
    environments.filter(|environment| String::from_utf8_lossy(environment).contains(&marker)).count()
}

fn assert_nothing_is_left(sandbox: &Sandbox) {
    assert_eq!(processes(sandbox), 0, "a process survived");
    assert_eq!(std::fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0, "a folder survived");
}

/// The habit halts every role with one message, which holds the role's cause.
fn halts_every_role(habit: &str, flags: &[&str], [server_cause, client_cause]: [&str; 2]) {
    for role in Role::ALL {
        let sandbox = Sandbox::new();
        let (finished, report) = sandbox.run(role, &broken(role, habit), flags);
        assert_eq!((finished.status, report.obstacles.len()), (Some(2), 1), "{role}: {}", finished.stdout);
        let cause = if role.is_server() { server_cause } else { client_cause };
        assert!(finished.stdout.contains(cause), "{role}: {}", finished.stdout);
        assert_eq!(finished.stderr, "", "{role}");
        assert_nothing_is_left(&sandbox);
    }
}

#[test]
fn a_target_that_exits_at_once() {
    halts_every_role("exits", &[], ["cannot find my settings"; 2]);
}

#[test]
fn a_target_that_says_nothing() {
    halts_every_role(
        "silent",
        &["--request-deadline=1s", "--start-deadline=5s"],
        ["no whole reply", "did not answer"],
    );
}

#[test]
fn a_target_that_sends_without_end() {
    halts_every_role("endless", &[], ["past 8 MiB", "past 16 MiB"]);
}

#[test]
fn a_target_that_says_no_to_everything() {
    halts_every_role("no", &[], ["refused"; 2]);
}

#[test]
fn a_target_that_says_yes_to_everything() {
    halts_every_role("yes", &[], ["inconclusive"; 2]);
}

/// The message that halts a handshake client with this habit.
fn halt_of_stalling(habit: &str, flags: &[&str]) -> String {
    let client = format!("python3 {} {habit}", in_repository("tests/broken_targets/stalling.py"));
    let (finished, report) = Sandbox::new().run(Role::HandshakeClient, &client, flags);
    assert_eq!((finished.status, report.obstacles.len()), (Some(2), 1), "{}", finished.stdout);
    format!("{:?}", report.obstacles[0])
}

#[test]
fn a_stuck_client_is_told_why_and_a_slow_one_is_given_longer() {
    let short: &[&str] = &["--op-deadline=3s"];
    let habits = [
        ("deaf", short, "never read its inbox"),
        ("lost", short, "did not understand `GET /api/v1/rooms/"),
        ("skips", short, "As responder, the client never fetched an envelope"),
        ("tires", short, "stopped polling"),
        ("slow", &[], "32000 ms were not enough"),
    ];
    std::thread::scope(|scope| {
        for (habit, flags, cause) in habits {
            scope.spawn(move || {
                let halt = halt_of_stalling(habit, flags);
                assert!(halt.contains(cause), "{habit}: {halt}");
            });
        }
    });
}

#[test]
fn a_noisy_stubborn_target_is_judged_as_usual() {
    for (role, requirement) in Role::ALL.into_iter().zip(["NS-01", "NC-02", "HS-01", "HC-01"]) {
        let sandbox = Sandbox::new();
        let script = format!(
            "trap '' TERM; head -c 30000000 /dev/zero >&2; sleep 600 & setsid sleep 600 & exec {}",
            reference(role, "").replace("{clock}", "\"$0\"")
        );
        let (finished, _) = sandbox.run(
            role,
            &format!("sh -c {} {{clock}}", quote(&script)),
            &["--quick", "--only", requirement],
        );
        assert_eq!(finished.status, Some(0), "{role}: {}", finished.stdout);
        assert_nothing_is_left(&sandbox);
    }
}

#[test]
fn an_interrupted_run_cleans_up_and_writes_what_it_has() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        let (server, client) =
            (broken(Role::NotebookServer, "silent"), broken(Role::HandshakeClient, "silent"));
        let flags = ["run", "--notebook-server", &server, "--handshake-client", &client, "--out", "out"];
        let mut run = sandbox.command(&flags).stdout(Stdio::null()).spawn().unwrap();
        wait_until("both targets and the keeper have started", || processes(&sandbox) >= 4);

        kill_process(Pid::from_child(&run), signal).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(2));
        assert!(!sandbox.report("out").complete);
        assert_nothing_is_left(&sandbox);
    }
}

#[test]
fn a_failure_in_one_role_ends_the_others_under_fail_fast() {
    let sandbox = Sandbox::new();
    let server = broken(Role::NotebookServer, "silent");
    let flags = [
        "--notebook-server",
        &server,
        "--request-deadline=5m",
        "--fail-fast",
        "--only=NC-04",
        "--only=NS-01",
    ];
    let client = reference(Role::NotebookClient, "--defect conflict-keeps-nonce");
    let (finished, report) = sandbox.run(Role::NotebookClient, &client, &flags);
    assert_eq!((finished.status, report.complete), (Some(1), false), "{}", finished.stdout);
    assert_eq!(report.obstacles.len(), 0, "the silent server was waited for");
    assert_nothing_is_left(&sandbox);
}
