//! `init` loses nothing of its user's, and learns no defect as a dialect.

mod common;

use std::os::unix::fs::PermissionsExt;

use common::{Sandbox, reference, with_verdict};
use sealcheck_reports::{Role, Verdict};

const SERVER: Role = Role::NotebookServer;

fn written(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.path(name)).unwrap()
}

/// A binding with no setting is the default one, under which `selftest` shows the defect to be caught.
fn assert_every_defect_outlives_init(role: Role) {
    let mut studied = 0;
    for mode in sealcheck_reference::modes(role) {
        let Some(requirement) = mode.breaks else { continue };
        let (sandbox, server) = (Sandbox::new(), reference(role, &format!("--defect {}", mode.name)));
        let init = sandbox.sealcheck(&["init", &format!("--{role}"), &server]);
        if init.status != Some(0) {
            assert!(init.status == Some(2) && !sandbox.path("binding.toml").exists(), "{}", mode.name);
            continue;
        }
        studied += 1;
        let binding = written(&sandbox, "binding.toml");
        if binding.lines().any(|line| line.contains(" = ") && !line.starts_with('#') && line != "format = 1")
        {
            let flags = [
                "--binding",
                "binding.toml",
                "--only",
                requirement,
                "--seed",
                "1",
                "--strict",
                "--fail-fast",
            ];
            let (_, report) = sandbox.run(role, &server, &flags);
            let alarms = with_verdict(&report, &[Verdict::Fail, Verdict::Warn]);
            assert!(alarms.iter().any(|case| case.requirement == requirement), "{}\n{binding}", mode.name);
        }
    }
    assert!(studied > 25, "only {studied} servers gave a binding");
}

#[test]
fn every_defect_of_a_notebook_server_is_caught_after_init() {
    assert_every_defect_outlives_init(Role::NotebookServer);
}

#[test]
fn every_defect_of_a_handshake_server_is_caught_after_init() {
    assert_every_defect_outlives_init(Role::HandshakeServer);
}

#[test]
fn a_file_is_changed_only_on_request_and_keeps_what_is_its_users() {
    let (sandbox, server) = (Sandbox::new(), reference(SERVER, "--binding dialect.toml"));
    let mine =
        "# mine\n[handshake.register] # ours\nheaders = ['X-Admin: $secret']\nsecret = 'open sesame'\n";
    sandbox.write("dialect.toml", "notebook.notebook_id = '{uuid}'");
    sandbox.write("binding.toml", mine);
    std::fs::set_permissions(sandbox.path("binding.toml"), PermissionsExt::from_mode(0o600)).unwrap();

    let unasked = sandbox.sealcheck(&["init", "--notebook-server", &server]);
    assert!(unasked.status == Some(2) && unasked.stderr.contains("--force"), "{}", unasked.stderr);
    let failed = sandbox.sealcheck(&["init", "--notebook-server", "false", "--force"]);
    assert!(failed.status == Some(2) && failed.stdout.contains("exited"), "{}", failed.stdout);
    assert_eq!(written(&sandbox, "binding.toml"), mine);

    assert_eq!(sandbox.sealcheck(&["init", "--notebook-server", &server, "--force"]).status, Some(0));
    let binding = written(&sandbox, "binding.toml");
    assert!(binding.starts_with(mine) && binding.contains(r#"notebook_id = "{uuid}""#), "{binding}");
    assert_eq!(sandbox.path("binding.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_file_that_is_no_binding_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "Buy lamp oil.");
    let finished = sandbox.sealcheck(&[
        "init",
        "--notebook-server",
        &reference(SERVER, ""),
        "--force",
        "--out",
        "notes.txt",
    ]);
    assert!(finished.status == Some(2) && finished.stderr.contains("notes.txt:1"), "{}", finished.stderr);
    assert_eq!(written(&sandbox, "notes.txt"), "Buy lamp oil.");
}

#[test]
fn with_no_target_those_of_the_config_are_studied_for_its_binding() {
    let sandbox = Sandbox::new();
    let config =
        format!("notebook-server = '{}'\nbinding = 'ours.toml'\nout = 'report'", reference(SERVER, ""));
    sandbox.write("sealcheck.toml", config);
    let finished = sandbox.sealcheck(&["init"]);
    assert!(written(&sandbox, "ours.toml").contains("[notebook]"), "{}", finished.stderr);

    sandbox.sealcheck(&["init", "--handshake-server", &reference(Role::HandshakeServer, "")]);
    assert!(!written(&sandbox, "binding.toml").contains("[notebook]"));
}
