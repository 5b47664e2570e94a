//! A server with one state, which only its restart and reset commands control, is judged as a launched one is.
#![cfg(target_os = "linux")]

mod common;

use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

use common::{Finished, Sandbox, in_repository, with_verdict};
use sealcheck_reports::Report;
use sealcheck_reports::Role::{self, HandshakeServer, NotebookServer};
use sealcheck_reports::Verdict::{self, Fail, Skip, Warn};

/// The folder of a server, which is stopped on drop.
struct Service(Sandbox);

fn control() -> String {
    format!("sh {}", in_repository("examples/owned/control"))
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &(control() + " stop")]).current_dir(self.0.path("")).status();
    }
}

fn run(role: Role, mode: &str, flags: &[&str]) -> (Finished, Report) {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let (protocol, base) =
        if role == NotebookServer { ("notebook", "/stray-agents") } else { ("handshake", "") };
    let server = format!("sealcheck reference {role} --port {port} --clock clock {mode}");
    let [restart, reset] =
        ["restart", "reset"].map(|job| format!("--{protocol}-{job}={} {job} {server}", control()));
    let controls = [&restart[..], &reset, &format!("--{protocol}-clock=clock")];
    Service(Sandbox::new()).0.run(
        role,
        &format!("http://127.0.0.1:{port}{base}"),
        &[&controls, flags].concat(),
    )
}

/// Only a process that sealcheck has launched can be given a full disk.
fn gets_every_case(role: Role, also_skipped: &[&str]) {
    let (finished, report) = run(role, "", &["--strict"]);
    assert_eq!(finished.status, Some(0), "{}", finished.stdout);
    for case in with_verdict(&report, &[Skip]) {
        let is_expected = case.id.contains("disk") || also_skipped.contains(&&*case.requirement);
        assert!(is_expected, "{}: {}", case.id, case.message);
    }
}

fn is_caught(role: Role, defect: &str, cases: &str, verdict: Verdict, requirement: &str) {
    let (finished, report) = run(role, &format!("--defect {defect}"), &["--only", cases]);
    let alarms = with_verdict(&report, &[verdict]);
    assert!(alarms.iter().any(|case| case.requirement == requirement), "{defect}: {}", finished.stdout);
}

#[test]
fn the_sound_notebook_server_gets_every_case() {
    // NS-28 needs the URL of the server's document, whoever launches it.
    gets_every_case(NotebookServer, &["NS-28"]);
}

#[test]
fn the_sound_handshake_server_gets_every_case() {
    gets_every_case(HandshakeServer, &[]);
}

#[test]
fn a_race_is_caught() {
    is_caught(NotebookServer, "append-race", "NS-08", Fail, "NS-08");
    is_caught(HandshakeServer, "racing-keys-lost", "*/racing-keys/*", Fail, "HS-03");
}

#[test]
fn a_loss_at_a_restart_is_caught() {
    is_caught(NotebookServer, "late-write", "*/kill", Fail, "NS-12");
    is_caught(HandshakeServer, "last-write-lost", "*/restart/twice", Warn, "HS-25");
}

#[test]
fn a_defect_that_takes_time_is_caught() {
    is_caught(NotebookServer, "hour-of-a-day", "*/quota/hourly-appends/frees", Fail, "NS-15");
    is_caught(HandshakeServer, "age-rounded", "*/thirty-days/edge", Fail, "HS-04");
}
