//! One file of each format, as release 0.1.0 wrote it. Each must still open whole.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_reports::{Role, Verdict};
use serde_json::{Value, json};

use crate::common::{Finished, Running, Sandbox, in_repository, reference, with_verdict};
use crate::{read_released, released};

fn path_of(name: &str) -> String {
    released(name).to_str().unwrap().to_owned()
}

#[track_caller]
fn assert_ends(finished: &Finished, status: i32, words: &str) {
    let said = format!("{}{}", finished.stdout, finished.stderr);
    assert!(finished.status == Some(status) && said.contains(words), "{:?}: {said}", finished.status);
}

/// Whether `now` has all that `then` has. An object may have gained members.
fn holds_all_of(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (_, Value::Object(then)) => then.iter().all(|(name, member)| holds_all_of(&now[name], member)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds_all_of(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_report_is_shown_and_written_again_with_nothing_lost() {
    let sandbox = Sandbox::new();
    assert_ends(&sandbox.sealcheck(&["report", &path_of("report.json"), "--out", "again"]), 1, "NC-04");
    let again = serde_json::from_slice(&fs::read(sandbox.path("again/report.json")).unwrap()).unwrap();
    assert!(holds_all_of(&again, &serde_json::from_str(&read_released("report.json")).unwrap()));
}

#[test]
fn a_finding_verifies_and_replays_until_it_is_fixed() {
    for (role, requirement, defect) in [
        (Role::NotebookServer, "NS-07", "vague-conflict"),
        (Role::NotebookClient, "NC-04", "conflict-keeps-nonce"),
        (Role::HandshakeServer, "HS-01", "wrong-kind"),
        (Role::HandshakeClient, "HC-03", "accepts-changed-key"),
    ] {
        let (sandbox, finding) = (Sandbox::new(), path_of(&format!("findings/{requirement}.json")));
        assert_ends(&sandbox.sealcheck(&["verify", &finding]), 0, requirement);
        let replay =
            |flags| sandbox.sealcheck(&["replay", &finding, &format!("--{role}"), &reference(role, flags)]);
        let faulty = format!("--defect {defect}");
        assert_ends(&replay(&faulty), 1, "\nREPRODUCED");
        assert_ends(&replay(""), 0, "NOT REPRODUCED");
    }
}

#[test]
fn a_config_file_repeats_its_run_and_a_baseline_excuses_the_failures() {
    let (sandbox, config) = (Sandbox::new(), path_of("sealcheck.toml"));
    assert_ends(&sandbox.sealcheck(&["run", "--config", &config, "--out", "out"]), 1, "seed 7");
    let report = sandbox.report("out");
    assert!(report.strict && report.targets.len() == 4);
    assert_eq!(with_verdict(&report, &[Verdict::Fail]).len(), 4);
    assert_ends(&sandbox.sealcheck(&["report", "out", "--baseline", &path_of("baseline.toml")]), 0, "");
}

#[test]
fn a_released_binding_still_fits_its_server() {
    for (role, protocol) in [(Role::NotebookServer, "notebook"), (Role::HandshakeServer, "handshake")] {
        let dialect = in_repository(&format!("examples/bindings/{protocol}.toml"));
        let server = reference(role, &format!("--binding {dialect}"));
        let binding = path_of(&format!("{protocol}-binding.toml"));
        let doctor = ["doctor", &format!("--{role}"), &server, "--binding", &binding];
        assert_ends(&Sandbox::new().sealcheck(&doctor), 0, "");
    }
}

/// A reference server on a copy of its released data, and the released files that point at it.
struct Restored {
    server: Running,
    sandbox: Sandbox,
}

impl Restored {
    /// Where the servers were when the files were written.
    const ORIGINS: [&str; 2] = ["http://127.0.0.1:18471", "http://127.0.0.1:18472"];

    fn start(role: Role, journal: &str) -> Self {
        let sandbox = Sandbox::new();
        fs::copy(released(journal), sandbox.path(journal)).unwrap();
        Self { server: Running::start(sandbox.command(&["reference", role.name(), "--dir", "."])), sandbox }
    }

    /// Copies a released file, with the server's present origin in it.
    fn restore(&self, name: &str, to: &str) -> Value {
        let moved = |text: String, origin| text.replace(origin, &self.server.origin);
        let text = Self::ORIGINS.into_iter().fold(read_released(name), moved);
        fs::create_dir_all(self.sandbox.path(to).parent().unwrap()).unwrap();
        self.sandbox.write(to, &text);
        serde_json::from_str(&text).unwrap()
    }

    fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.sandbox.path(name)).unwrap()).unwrap()
    }

    fn ask(&self, role: Role, request: Value) -> Value {
        let mut command = self.sandbox.command(&["reference", role.name()]);
        let mut adapter = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(adapter.stdin.take().unwrap(), "{request}").unwrap();
        serde_json::from_slice(&adapter.wait_with_output().unwrap().stdout).unwrap()
    }
}

#[test]
fn a_run_goes_on_with_what_a_state_file_remembers() {
    for (role, journal, base_path, only) in [
        (Role::NotebookServer, "notebooks.sqlite", "/stray-agents", "NS-07"),
        (Role::HandshakeServer, "handshake.sqlite", "", "HS-01"),
    ] {
        let restored = Restored::start(role, journal);
        let url = format!("{}{base_path}", restored.server.origin);
        let file = format!("state/sealcheck/{role}-{}.json", &sha256_hex(&url)[..16]);
        let before = restored.restore(&format!("{role}-state.json"), &file);

        assert_ends(&restored.sandbox.run(role, &url, &["--quick", "--only", only]).0, 0, "PASS");
        let files = fs::read_dir(restored.sandbox.path("state/sealcheck")).unwrap().flatten();
        assert_eq!(files.filter(|file| file.path().extension().unwrap() == "json").count(), 1);
        assert!(holds_all_of(&restored.read(&file), &before), "{role}: what was saved has been replaced");
    }
}

#[test]
fn the_notebook_client_keeps_its_checkpoint_and_reads_its_notes() {
    let restored = Restored::start(Role::NotebookServer, "notebooks.sqlite");
    restored.restore("notebook-client-state.json", "client/state.json");
    let ask = |op| restored.ask(Role::NotebookClient, json!({"op": op, "dir": "client"}));
    assert_eq!(ask("checkpoint")["sequence"], 2);
    assert_eq!(ask("recover"), json!({"ok": true}));
    assert_eq!(ask("read")["notes"], json!(["first", "second"]));
}

#[test]
fn the_handshake_client_keeps_its_identity_its_pins_and_its_challenges() {
    let restored = Restored::start(Role::HandshakeServer, "handshake.sqlite");
    let before = restored.restore("handshake-client-state.json", "client/state.json");
    let peer = before["state"]["pins"].as_object().unwrap().keys().next().unwrap();

    // This looks the peer up with the stored credential, and saves the whole state again.
    let approval = json!({"op": "accept_key", "dir": "client", "peer_id": peer});
    assert_eq!(restored.ask(Role::HandshakeClient, approval), json!({"ok": true}));
    assert!(holds_all_of(&restored.read("client/state.json"), &before));
}
