//! What the cases for a handshake client make of clients that `selftest` does not try on them.

mod common;

use common::{Sandbox, reference};
use sealcheck_reports::{Role, Verdict};

const ROLE: Role = Role::HandshakeClient;

#[test]
fn an_attack_that_never_arrives_is_not_vouched_for_by_those_that_do() {
    // This client never fetches a history, so it meets the redirects of its other calls and not that one.
    let client = reference(ROLE, "--defect skips-history");
    let (finished, report) = Sandbox::new().run(ROLE, &client, &["--only", "*/redirect/initiator"]);
    let [case] = &report.cases[..] else { panic!("{}", finished.stdout) };
    assert_eq!(case.verdict, Verdict::Inconclusive);
    assert!(case.message.contains("redirects the `history` call"), "{}", case.message);
}
