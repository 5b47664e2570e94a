//! Each of the five best-known attacks catches a planted defect, and passes the sound reference.

mod common;

use std::process::ExitCode;

use common::{Sandbox, reference, with_verdict};
use libtest_mimic::{Arguments, Trial};
use sealcheck_reports::{Role, Verdict};

/// The role, a case of the attack, and the defect that it must catch.
const ATTACKS: [(Role, &str, &str); 5] = [
    (Role::HandshakeClient, "key-swap/initiator-later", "key-swap"),
    (Role::HandshakeClient, "challenge-replay/responder", "replay"),
    (Role::NotebookClient, "reorder/swapped", "trusts-order"),
    (Role::NotebookClient, "nonce-reuse/conflicts", "conflict-keeps-nonce"),
    (Role::NotebookClient, "fork/equal-on-read", "accepts-fork"),
];

fn main() -> ExitCode {
    let trials = ATTACKS.into_iter().flat_map(|(role, case, defect)| {
        [
            trial(format!("{case} passes the sound reference"), role, case, String::new(), &[Verdict::Pass]),
            trial(
                format!("{case} catches {defect}"),
                role,
                case,
                format!("--defect {defect}"),
                &[Verdict::Fail, Verdict::Warn],
            ),
        ]
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}

fn trial(name: String, role: Role, case: &str, flags: String, verdicts: &'static [Verdict]) -> Trial {
    let id = role.case_prefix() + case;
    Trial::test(name, move || {
        let (finished, report) =
            Sandbox::new().run(role, &reference(role, &flags), &["--seed=1", "--only", &id]);
        match with_verdict(&report, verdicts)[..] {
            [case] if case.requirement == case.family && case.delivered != Some(false) => Ok(()),
            _ => Err(finished.stdout.into()),
        }
    })
}
