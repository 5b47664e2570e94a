//! Each role's cases and plans, as snapshots, and the names that a release has published.

use std::collections::BTreeSet;
use std::fmt::Write;

use sealcheck_reference::modes;
use sealcheck_reports::{Role, Verdict};
use sealcheck_scenarios::suite;

use crate::common::{Running, Sandbox};
use crate::read_released;

fn assert_snapshot(role: Role, topic: &str, text: String) {
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(format!("{role}-{topic}"), text);
    });
}

/// One line for each case, in the order of the ids. `"` repeats the description above.
fn pin_cases(role: Role) {
    let mut cases = suite(role).cases();
    cases.sort_by(|one, other| one.id.cmp(&other.id));
    let (mut text, mut above) = (String::new(), String::new());
    for case in cases {
        let about = case.about.split_whitespace().collect::<Vec<_>>().join(" ");
        let quick = if case.quick { " quick" } else { "" };
        let unstable = if case.unstable { " unstable" } else { "" };
        let shown = if about == above { "\"" } else { &about };
        writeln!(text, "{} {}{quick}{unstable}: {shown}", case.id, case.requirement).unwrap();
        above = about;
    }
    assert_snapshot(role, "cases", text);
}

/// What `--dry-run` promises to a running server, and the cases on which a run then spends its budget.
fn pin_plans(role: Role, base_path: &str) {
    let sandbox = Sandbox::new();
    let server = Running::start(sandbox.command(&["reference", role.name(), "--dir", "data"]));
    let (flag, url) = (format!("--{role}"), format!("{}{base_path}", server.origin));
    let mut text = String::new();
    for flags in [&["--dry-run"][..], &["--dry-run", "--quick"], &["--dry-run", "--disposable"]] {
        let plan = sandbox.sealcheck(&[&["run", &flag, &url], flags].concat()).stdout;
        writeln!(text, "{}\n{}", flags.join(" "), plan.replace(&url, "URL")).unwrap();
    }
    text.push_str("Judged within the budget\n");
    let (_, report) = sandbox.run(role, &url, &["--seed", "1"]);
    let judged = report.cases.iter().filter(|case| case.verdict != Verdict::Skip);
    text.extend(judged.map(|case| format!("{} {}\n", case.id, case.verdict)).collect::<BTreeSet<_>>());
    assert_snapshot(role, "plans", text);
}

#[test]
fn notebook_server_cases() {
    pin_cases(Role::NotebookServer);
}

#[test]
fn notebook_server_plans() {
    pin_plans(Role::NotebookServer, "/stray-agents");
}

#[test]
fn notebook_client_cases() {
    pin_cases(Role::NotebookClient);
}

#[test]
fn handshake_server_cases() {
    pin_cases(Role::HandshakeServer);
}

#[test]
fn handshake_server_plans() {
    pin_plans(Role::HandshakeServer, "");
}

#[test]
fn handshake_client_cases() {
    pin_cases(Role::HandshakeClient);
}

#[test]
fn every_released_name_still_exists() {
    let mut names = BTreeSet::new();
    for role in Role::ALL {
        names.extend(suite(role).requirements().iter().map(|it| format!("requirement {}", it.id)));
        names.extend(suite(role).cases().iter().map(|case| format!("case {}", case.id)));
        for mode in modes(role) {
            names.insert(format!("{role} {} {}", mode.breaks.map_or("--variant", |_| "--defect"), mode.name));
        }
    }
    let released = read_released("names.txt");
    let gone: Vec<_> = released.lines().filter(|name| !names.contains(*name)).collect();
    assert!(gone.is_empty(), "users' scripts and baselines may name these: {gone:#?}");
}
