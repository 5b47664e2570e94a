//! What the cases for a handshake server make of servers that `selftest` does not try on them.

#[path = "../common/mod.rs"]
mod common;

use common::{Sandbox, in_repository, reference, with_verdict};
use sealcheck_reports::Verdict::{Fail, Inconclusive, Pass, Skip, Warn};
use sealcheck_reports::{Report, Role, Verdict};

const ROLE: Role = Role::HandshakeServer;

fn behind(habit: &str, flags: &str) -> String {
    format!(
        "python3 -B {} {habit} {}",
        in_repository("tests/handshake_server/front.py"),
        reference(ROLE, flags)
    )
}

fn only(server: &str, cases: &[&str]) -> Report {
    let globs = Vec::from_iter(cases.iter().map(|case| format!("--only=handshake/server/{case}")));
    Sandbox::new().run(ROLE, server, &Vec::from_iter(globs.iter().map(String::as_str))).1
}

/// Every case has `verdict`, for a reason that holds `words`.
#[track_caller]
fn assert_all(report: &Report, verdict: Verdict, words: &str) {
    assert!(report.obstacles.is_empty() && !report.cases.is_empty(), "{:?}", report.obstacles);
    for case in &report.cases {
        assert!(
            case.verdict == verdict && case.message.contains(words),
            "{}: {} {}",
            case.id,
            case.verdict,
            case.message
        );
    }
}

#[test]
fn a_run_that_a_rate_limit_cuts_short_does_not_pass() {
    let flags = ["--quick", "--jobs=1", "--request-deadline=2s"];
    let (finished, report) =
        Sandbox::new().run(ROLE, &behind("runs-out", "").replace(" --clock {clock}", ""), &flags);
    assert_eq!(finished.status, Some(2), "{}", finished.stdout);
    assert!(
        !with_verdict(&report, &[Pass]).is_empty(),
        "the limit was met before any case: {}",
        finished.stdout
    );
    assert!(with_verdict(&report, &[Fail, Warn]).is_empty(), "{}", finished.stdout);
    assert!(with_verdict(&report, &[Skip]).iter().all(|case| case.message.contains("{clock}")));
}

#[test]
fn a_429_is_not_the_refusal_under_test() {
    let cases = ["malformed-key/length", "copied-key/exact", "false-credential/guessed", "outsider-posts"];
    assert_all(&only(&behind("refuses-with-429", ""), &cases), Inconclusive, "A limit of the server's own");
}

#[test]
fn a_key_that_cannot_be_looked_up_is_not_an_unchanged_one() {
    let server = behind("hides-keys", "--defect key-for-named-agent");
    assert_all(
        &only(&server, &["key-for-another/*", "false-credential/guessed"]),
        Inconclusive,
        "no change to it",
    );
}

#[test]
fn odd_values_that_cannot_be_sent_do_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("roomless.toml", "[handshake.create_room]\ncall = ''");
    let flags = ["--binding=roomless.toml", "--only=*/odd-value/post"];
    assert_all(&sandbox.run(ROLE, &reference(ROLE, ""), &flags).1, Skip, "cannot be made");
}

#[test]
fn a_server_error_in_a_race_counts_though_a_retry_would_succeed() {
    let report =
        only(&reference(ROLE, "--defect race-loser-fails"), &["racing-*", "*/racing", "race-loser/*"]);
    assert_all(&report, Warn, "In a race");
    assert!(report.cases.iter().all(|case| case.requirement == "HS-26"));
}

#[test]
fn the_report_names_the_policies_that_a_server_has_and_no_others() {
    let cases = ["whole-handshake", "several-recipients", "thirty-days/edge"];
    let report = only(&reference(ROLE, "--variant cautious"), &cases);
    assert_all(&report, Pass, "");
    let traits = report.targets[0].traits.join("\n");
    for policy in ["an hour after another", "one unread envelope", "one recipient", "by the date"] {
        assert!(traits.contains(policy), "{policy}: {traits}");
    }
    assert_eq!(only(&reference(ROLE, ""), &cases).targets[0].traits, [""; 0]);
}

#[test]
fn a_policy_hides_no_defect() {
    for (defect, case) in [
        ("age-from-first-sighting", "thirty-days/change-back"),
        ("shared-keys", "copied-key/exact"),
        ("outsider-may-post", "outsider-posts"),
    ] {
        let report = only(&reference(ROLE, &format!("--variant cautious --defect {defect}")), &[case]);
        assert_eq!(with_verdict(&report, &[Fail, Warn]).len(), 1, "{defect}");
    }
}

#[test]
fn data_outside_the_folder_draws_no_alarm_in_a_second_run_with_the_same_seed() {
    let (sandbox, server) = (Sandbox::new(), reference(ROLE, "--dir database"));
    for _ in 0..2 {
        let (_, report) =
            sandbox.run(ROLE, &server, &["--seed=1", "--only=*/key-*", "--only=*/vector/transcript/*"]);
        assert_all(&report, Pass, "");
        assert!(report.targets[0].traits[0].contains("share their data"));
    }
}
