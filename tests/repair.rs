//! The same attacks, against version 1 and against the proposed repair.

mod common;

use common::{Sandbox, reference};
use sealcheck_reports::{Evidence, Report, Role, Verdict};
use sealcheck_scenarios::verify::recompute;

const REPAIRED: [&str; 3] = ["HW-01", "HW-02", "HW-03"];

fn attack(flags: &str) -> Report {
    let client = reference(Role::HandshakeClient, flags);
    let (finished, report) = Sandbox::new().run(Role::HandshakeClient, &client, &["--only", "HW-*"]);
    assert_eq!(finished.status, Some(0), "{}", finished.stdout);
    for requirement in REPAIRED.into_iter().chain(["HW-04"]) {
        assert!(report.cases.iter().any(|case| case.requirement == requirement), "{requirement}");
    }
    report
}

#[test]
fn version_1_falls_to_every_attack_and_each_leaves_evidence_that_holds() {
    for case in attack("").cases {
        assert_eq!((case.verdict, case.delivered), (Verdict::Weakness, Some(true)), "{}", case.id);
        // That a history was cut cannot be shown from what is left of it, nor who passed on an honest box.
        let is_provable = !case.id.contains("erased-key-change") && !case.id.contains("forwarded");
        assert_eq!(case.evidence.iter().any(Evidence::shows_a_fault), is_provable, "{}", case.id);
        assert!(case.evidence.iter().all(|evidence| recompute(evidence).is_ok()), "{}", case.id);
    }
}

#[test]
fn the_bound_dialect_is_dealt_the_same_attacks_and_falls_only_to_a_lying_host() {
    let report = attack("--dialect bound");
    assert_eq!(report.targets[0].dialect.as_deref(), Some("bound"));
    for case in report.cases {
        let due =
            if REPAIRED.contains(&case.requirement.as_str()) { Verdict::Pass } else { Verdict::Weakness };
        assert_eq!((case.verdict, case.delivered), (due, Some(true)), "{}: {}", case.id, case.message);
    }
}

/// The attacks pass for the binding in the reply, and not because the dialect keeps them from running.
#[test]
fn a_bound_client_that_ignores_the_reply_falls_again() {
    let report = attack("--dialect bound --defect accepts-any-reply");
    for case in report.cases.iter().filter(|case| ["HW-01", "HW-03"].contains(&case.requirement.as_str())) {
        assert_eq!(case.verdict, Verdict::Weakness, "{}: {}", case.id, case.message);
    }
}
