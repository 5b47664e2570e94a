//! A different marker goes into each place that can hold a secret, and none may come out of any command.

use std::path::Path;

use serde_json::json;

use crate::common::{Finished, Running, Sandbox, quote};
use crate::{assert_ends, read};

/// Each marker is this and the name of its place. None looks random, so each is found by where it stands.
const MARKER: &str = "zq";

const CONFIG: &str = r#"
handshake-server = """sh -c 'echo "$CONFIG_SECRET" >&2; exit 1' --password zq-config-flag"""
notebook-client = "env ADAPTER_TOKEN=zq-config-setting sh -c 'env >&2'"
"#;

const BINDING: &str = r#"
[handshake]
credential = ["Authorization: Bearer $api_key", "X-Gateway: zq-header"]
[handshake.register]
headers = ["X-Admin: $secret", "Cookie: session=zq-cookie"]
secret = "zq-registration"
"#;

const AGENTS: &str = r#"
[handshake]
agents = [{ agent_id = "a", api_key = "zq-first-agent" }, { agent_id = "b", api_key = "zq-second-agent" }]
"#;

/// `command`, behind a shell that is given secrets in every usual way and logs them all.
fn indiscreet(command: &str) -> String {
    let script = format!(r#"echo "$DB_PASSWORD $DATABASE $INHERITED_TOKEN $*" >&2; exec {command}"#);
    format!(
        "env DB_PASSWORD=zq-setting DATABASE=postgres://app:zq-address@127.0.0.1/db sh -c {} sh \
         --api-key zq-flag --secret=zq-joined -H 'Authorization: Bearer zq-bearer'",
        quote(&script)
    )
}

/// Two appends with one nonce, whose capability and cookie the server repeats in its reply.
fn recording_with_a_repeated_nonce() -> String {
    let entry = |digit: &str| {
        let sent = json!({
            "version": 1, "id": digit.repeat(32), "sequence": 1, "previous_hash": "0".repeat(64),
            "nonce": "A".repeat(16), "ciphertext": digit.repeat(24),
        });
        let reply = json!({"receipt": {"id": sent["id"], "sequence": 1}, "token": "zq-recorded-capability"});
        json!({
            "startedDateTime": format!("2030-01-01T00:00:0{digit}.000Z"), "time": 5,
            "request": {
                "method": "POST", "url": format!("http://localhost/v1/notebooks/{}/notes", "a".repeat(32)),
                "headers": [
                    {"name": "Authorization", "value": "Bearer zq-recorded-capability"},
                    {"name": "Cookie", "value": "session=zq-recorded-cookie"},
                ],
                "postData": {"mimeType": "application/json", "text": sent.to_string()},
            },
            "response": {"status": 201, "headers": [], "content": {"size": 1, "text": reply.to_string()}},
        })
    };
    json!({"log": {"entries": [entry("1"), entry("2")]}}).to_string()
}

/// The sandbox, with all that the commands have printed in it.
struct Watched {
    sandbox: Sandbox,
    commands: Vec<String>,
}

impl Watched {
    /// Runs a command line, in which each `§` stands for `target`.
    #[track_caller]
    fn run(&mut self, status: i32, line: &str, target: &str) {
        let words: Vec<_> = line.split(' ').map(|word| if word == "§" { target } else { word }).collect();
        let mut command = self.sandbox.command(&words);
        command.env("INHERITED_TOKEN", "zq-inherited").env("CONFIG_SECRET", "zq-exported");
        let finished =
            Finished::of(command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "made/job.md"));
        assert_ends(&finished, status, "");
        assert_clean(line, &[finished.stdout, finished.stderr, finished.progress].concat());
        assert_files_are_clean(&self.sandbox.path("made"));
        self.commands.push(words[0].to_owned());
    }
}

#[track_caller]
fn assert_clean(source: &str, text: &str) {
    let leak = text.lines().find(|line| line.contains(&format!("{MARKER}-")));
    assert!(leak.is_none(), "{source} shows a secret: {leak:?}");
}

#[track_caller]
fn assert_files_are_clean(folder: &Path) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => assert_files_are_clean(&path),
            false => assert_clean(
                &path.to_string_lossy(),
                &String::from_utf8_lossy(&std::fs::read(&path).unwrap()),
            ),
        }
    }
}

#[test]
fn no_command_shows_a_secret_whether_it_succeeds_or_fails() {
    let mut it = Watched { sandbox: Sandbox::new(), commands: Vec::new() };
    std::fs::create_dir(it.sandbox.path("made")).unwrap();
    for (name, text) in [
        ("config.toml", CONFIG),
        ("binding.toml", BINDING),
        ("agents.toml", AGENTS),
        ("bad-config.toml", "notebook-server = env PIN=zq-unquoted ./serve"),
        ("mistyped-config.toml", "notebook-sever = 'env TOKEN=zq-mistyped ./serve'"),
        ("bad-binding.toml", "[handshake.register]\nsecret = zq-bare"),
        ("mistyped-binding.toml", "[handshake]\nagents = ['zq-listed']"),
    ] {
        it.sandbox.write(name, text);
    }
    let sound = indiscreet("sealcheck reference handshake-server --binding binding.toml");
    let faulty =
        indiscreet("sealcheck reference handshake-server --binding binding.toml --defect history-is-a-set");
    let (client, dead) = (indiscreet("sealcheck reference notebook-client"), indiscreet("false"));
    let server = "--handshake-server § --binding binding.toml";

    it.run(0, &format!("run {server} --only HS-01 --quick --out made/passed"), &sound);
    it.run(
        1,
        &format!("run {server} --only HS-03 --out made/failed --write-baseline made/known.toml"),
        &faulty,
    );
    it.run(1, &format!("run {server} --rerun made/failed --out made/again"), &faulty);
    it.run(0, &format!("run {server} --dry-run"), &sound);
    it.run(2, &format!("run {server} --out made/dead"), &dead);
    it.run(0, "run --notebook-client § --only NC-13 --quick --out made/client", &client);
    it.run(2, "run --notebook-client § --out made/dead-client", &dead);
    it.run(2, "run --config config.toml --out made/configured", "");
    it.run(
        2,
        "run --handshake-server § --binding agents.toml --out made/agents",
        "sealcheck reference handshake-server",
    );
    assert!(read(&it.sandbox, "made/dead/report.json").contains("[masked] postgres://app:[masked]@"));

    let running = Running::start(it.sandbox.command(&["reference", "handshake-server"]));
    let (url, host) = (&running.origin, running.origin.trim_start_matches("http://"));
    for control in ["--handshake-reset", "--handshake-restart"] {
        it.run(0, &format!("run --handshake-server {url} {control} § --dry-run"), &dead);
    }
    let controlled = "--only HS-01 --quick --out made/controlled";
    it.run(
        0,
        &format!("run --handshake-server {url} --handshake-restart § {controlled}"),
        &indiscreet("true"),
    );
    for url in [format!("http://user:zq-user-info@{host}"), format!("http://{host}/?token=zq-query")] {
        it.run(2, "run --handshake-server §", &url);
    }
    it.run(2, "run §", &dead);
    for file in [
        "--config bad-config",
        "--config mistyped-config",
        "--binding bad-binding",
        "--binding mistyped-binding",
    ] {
        it.run(2, &format!("run {file}.toml"), "");
    }

    it.run(0, &format!("doctor {server}"), &sound);
    it.run(2, &format!("doctor {server}"), &dead);
    it.run(2, "doctor --config config.toml", "");
    it.run(
        0,
        "init --notebook-server § --out made/learnt.toml",
        &indiscreet("sealcheck reference notebook-server"),
    );
    it.run(2, &format!("init {server} --out made/unlearnt.toml"), &dead);
    it.run(1, "report made/failed made/client --out made/merged", "");
    it.run(2, "report made/passed made/failed", "");
    for (status, target) in [(0, &sound), (1, &faulty), (2, &dead)] {
        it.run(status, &format!("replay made/failed/findings/HS-03.json {server}"), target);
    }
    it.run(0, "verify made/failed/findings/HS-03.json", "");
    it.run(0, "reference handshake-server --list --binding binding.toml", "");
    it.run(2, "reference handshake-server --binding bad-binding.toml", "");
    it.run(0, "selftest --role handshake-server --mode history-is-a-set", "");
    it.run(1, "compare made/passed made/failed", "");
    it.run(0, "script notebook-client --out made/own.rhai", "");
    it.run(0, "run --notebook-client § --scenario made/own.rhai --only */own/* --out made/scripted", &client);
    it.run(0, "search --dialect bound --attacker watcher --out made/searched", "");
    it.run(0, "examples --out made/examples", "");
    it.sandbox.write("traffic.har", recording_with_a_repeated_nonce());
    it.run(1, "audit traffic.har --out made/audited", "");
    it.run(2, "audit traffic.har --key-file zq-key-as-an-argument", "");
    it.run(0, "init --from traffic.har --out made/recorded.toml", "");
    for line in ["list", "explain HS-03", "vectors --out made/vectors", "completions bash", "help run"] {
        it.run(0, line, "");
    }
    // Any command may be handed the wrong word, or the wrong file.
    let help = it.sandbox.sealcheck(&["--help"]).stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    for command in commands.into_iter().filter(|command| !command.is_empty()) {
        assert!(it.commands.iter().any(|tried| tried == command), "`{command}` must be tried above");
        it.run(2, &format!("{command} §"), &dead);
        it.run(2, &format!("{command} bad-binding.toml"), "");
    }
}

#[test]
fn a_finding_has_none_of_the_users_settings_or_folders() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("").display().to_string();
    sandbox.write("binding.toml", "format = 1\n");
    sandbox.write("serve.sh", "exec sealcheck reference notebook-server --defect vague-conflict\n");
    let server = format!("env TENANT=zq-tenant sh {} zq-argument", quote(&format!("{folder}serve.sh")));
    let flags =
        ["--only", "NS-07", "--quick", "--binding", &format!("{folder}binding.toml"), "--state-dir", &folder];
    assert_ends(&sandbox.run(crate::SERVER, &server, &flags).0, 1, "FAIL NS-07");

    assert_files_are_clean(&sandbox.path("out/findings"));
    for finding in ["md", "json"].map(|ending| read(&sandbox, &format!("out/findings/NS-07.{ending}"))) {
        assert!(finding.contains("sh serve.sh") && !finding.contains(&folder), "{finding}");
    }
}
