//! Real nginx, with `limit_req` and gzip, causes no alarm and hides no defect.

mod common;

use common::{Sandbox, in_repository, reference, with_verdict};
use sealcheck_reports::Role::{self, HandshakeServer, NotebookServer};
use sealcheck_reports::Verdict::{self, Fail, Inconclusive, Pass, Warn};

fn proxied(role: Role, flags: &str) -> String {
    format!("sh {} {}", in_repository("examples/proxy/behind-nginx"), reference(role, flags))
}

fn draws_no_alarm(role: Role) {
    let (finished, report) = Sandbox::new().run(role, &proxied(role, ""), &["--strict"]);
    assert_eq!(finished.status, Some(0), "{}", finished.stdout);
    assert!(with_verdict(&report, &[Fail, Warn, Inconclusive]).is_empty(), "{}", finished.stdout);
    assert!(with_verdict(&report, &[Pass]).len() * 10 > report.cases.len() * 9, "{}", finished.stdout);
}

fn is_caught(role: Role, defect: &str, cases: &str, verdict: Verdict, requirement: &str) {
    let server = proxied(role, &format!("--defect {defect}"));
    let (finished, report) = Sandbox::new().run(role, &server, &["--only", cases]);
    let alarms = with_verdict(&report, &[verdict]);
    assert!(alarms.iter().any(|case| case.requirement == requirement), "{defect}: {}", finished.stdout);
}

#[test]
fn the_sound_notebook_server_draws_no_alarm() {
    draws_no_alarm(NotebookServer);
}

#[test]
fn the_sound_handshake_server_draws_no_alarm() {
    draws_no_alarm(HandshakeServer);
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
fn a_wrong_quota_is_told_from_the_limiter() {
    is_caught(NotebookServer, "hour-of-a-day", "*/quota/hourly-appends/frees", Fail, "NS-15");
}
