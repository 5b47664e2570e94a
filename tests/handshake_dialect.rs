//! Implementations that share no code with the suite, and spell everything another way, are judged through a binding.

mod common;

use std::process::Command;

use common::{Running, Sandbox, in_repository, reference, with_verdict};
use sealcheck_reports::{Report, Role, Verdict};

const SERVER: Role = Role::HandshakeServer;
const CLIENT: Role = Role::HandshakeClient;
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bindings/handshake.toml");
const RULES: [&str; 5] = ["HS-01", "HS-02", "HS-03", "HS-04", "HS-05"];

/// Agents made beforehand, rooms joined by invitation, flat trust checks, and an inbox that reading empties.
const CLUB: &str = r#"
[handshake]
credential = "Authorization: Basic $basic"
agents = [
  { agent_id = "one", api_key = "Hush-first-Credential" },
  { agent_id = "two", api_key = "Hush-second-Credential" },
  { agent_id = "three", api_key = "Hush-third-Credential" },
  { agent_id = "four", api_key = "Hush-fourth-Credential" },
]
history.body = '{"now?": "$key", "before": ["$history", "$key"]}'
history.lists_current_key = false
trust.body = '''{"a": ["$key_published", "$key_published_fact"], "b": ["$key_kept_30_days", "$key_kept_30_days_fact"],
                 "c": ["$passed_the_pit", "$passed_the_pit_fact"], "d": ["$clean_month", "$clean_month_fact"]}'''
create_room.request = '{"title": "$name"}'
invite = { call = "POST /api/v1/rooms/$room_id/invite", request = '{"guest": "$agent_id"}' }
join = { call = "POST /api/v1/rooms/$room_id/join" }
inbox = { call = "POST /take/$room_id/$caller", body = '["$envelopes", "$envelope"]', emptied_by_reading = true }
"#;

/// Not the default, but made of spellings that `init` tries.
const NEIGHBOUR: &str = r#"
[handshake]
credential = "X-API-Key: $api_key"
agent_ids = "number"
register = { call = "POST /api/v1/agents/register", body = '{"agent": {"id": "$agent_id", "secret": "$api_key"}}' }
publish.body = '{"ok": true}'
key.body = '{"agent": "$agent_id", "public_key": "$key", "key_kind": "$kind"}'
history.body = '{"current?": "$key", "previous": ["$history", {"public_key": "$key", "at": "$published_at"}]}'
history.order = "newest-first"
history.lists_current_key = false
history.times = "seconds"
trust.body = '{"trust": ["$checks", {"check": "$name", "status": "$passed", "detail": "$fact"}]}'
trust.passed = "ok"
trust.failed = "no"
trust.names = { key_published = "has key", key_kept_30_days = "key age", passed_the_pit = "The Pit" }
create_room = { request = '{"name": "$name"}', body = '{"id": "$room_id", "join_code": "$code"}' }
join = { call = "POST /api/v1/rooms/$room_id/join", request = '{"code": "$code"}' }
post = { status = 200, body = '{"delivered": "$count"}' }
inbox.call = "GET /api/v1/rooms/$room_id/envelopes?since=$after"
inbox.body = '["$envelopes", {"n": "$seq", "sender": "$from", "sealed": "$envelope"}]'
inbox.order = "newest-first"
refusals = { body = '{"detail": {"why": "$code"}}', invalid_request.status = 422 }
"#;

fn python(script: &str) -> String {
    format!("python3 -B {}", in_repository(&format!("tests/handshake_dialect/{script}")))
}

/// The reference server, speaking `dialect`, which is left in `dialect.toml`.
fn speaking(sandbox: &Sandbox, dialect: &str, flags: &str) -> String {
    sandbox.write("dialect.toml", dialect);
    reference(SERVER, &format!("--binding dialect.toml {flags}"))
}

/// Runs `init`, and gives the new file that it wrote.
fn init(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox.write("binding.toml", "");
    let finished = sandbox.sealcheck(&[&["init", "--force"], arguments].concat());
    assert_eq!(finished.status, Some(0), "{}{}", finished.stdout, finished.stderr);
    std::fs::read_to_string(sandbox.path("binding.toml")).unwrap()
}

#[track_caller]
fn assert_unjudged(sandbox: &Sandbox, role: Role, target: &str) {
    let (finished, report) = sandbox.run(role, target, &[]);
    assert_eq!(finished.status, Some(2), "{}", finished.stdout);
    assert!(with_verdict(&report, &[Verdict::Fail, Verdict::Warn]).is_empty(), "{}", finished.stdout);
    let pointer = if role == SERVER { "sealcheck init" } else { "bindings" };
    assert!(finished.stdout.contains(pointer), "{}", finished.stdout);
}

#[track_caller]
fn assert_passed(report: &Report, requirements: &[&str]) {
    let problems = with_verdict(report, &[Verdict::Fail, Verdict::Warn, Verdict::Inconclusive]);
    let problems: Vec<_> = problems.iter().map(|case| (&case.id, &case.message)).collect();
    assert!(problems.is_empty(), "{problems:#?}");
    let passed = with_verdict(report, &[Verdict::Pass]);
    for requirement in requirements {
        assert!(passed.iter().any(|case| case.requirement == *requirement), "{requirement} was not judged");
    }
}

#[test]
fn a_server_is_inconclusive_unbound_and_passes_with_a_short_binding() {
    let (sandbox, server) = (Sandbox::new(), python("server.py") + " {clock}");
    assert_unjudged(&sandbox, SERVER, &server);

    assert!(std::fs::read_to_string(SAMPLE).unwrap().lines().count() < 60);
    let (_, report) = sandbox.run(SERVER, &server, &["--binding", SAMPLE]);
    assert_passed(&report, &RULES);
    assert!(with_verdict(&report, &[Verdict::Skip]).is_empty());
}

#[test]
fn our_host_plays_the_dialect_to_its_client() {
    let (sandbox, client) = (Sandbox::new(), python("client.py"));
    assert_unjudged(&sandbox, CLIENT, &client);

    let flags = ["--binding", SAMPLE, "--quick", "--only", "HC-02", "--only", "HC-03", "--only", "HC-08"];
    assert_passed(&sandbox.run(CLIENT, &client, &flags).1, &["HC-02", "HC-03", "HC-08"]);
}

#[test]
fn a_history_in_another_form_is_a_dialect_and_no_failure() {
    for setting in ["order = 'newest-first'", "lists_current_key = false"] {
        let sandbox = Sandbox::new();
        assert_unjudged(
            &sandbox,
            SERVER,
            &speaking(&sandbox, &format!("[handshake.history]\n{setting}"), ""),
        );
    }
}

#[test]
fn an_inbox_whose_paging_the_binding_lacks_is_no_failure() {
    let (sandbox, sample) = (Sandbox::new(), std::fs::read_to_string(SAMPLE).unwrap());
    sandbox.write("unpaged.toml", sample.replace("?older=$cursor", ""));
    let (_, report) = sandbox.run(
        SERVER,
        &python("server.py"),
        &["--binding", "unpaged.toml", "--only", "*/posts-in-a-row/12"],
    );
    assert_eq!(report.cases.iter().map(|case| case.verdict).collect::<Vec<_>>(), [Verdict::Inconclusive]);
}

#[test]
fn what_a_binding_cannot_supply_is_skipped_and_its_credentials_are_masked() {
    let sandbox = Sandbox::new();
    let (_, report) = sandbox.run(SERVER, &speaking(&sandbox, CLUB, ""), &["--binding", "dialect.toml"]);
    assert_passed(&report, &RULES);
    let skipped = with_verdict(&report, &[Verdict::Skip]);
    for reason in ["`$from`", "`[handshake.register]`"] {
        assert!(skipped.iter().any(|case| case.message.contains(reason)), "{reason}");
    }

    let leaky = speaking(&sandbox, CLUB, "--defect credential-in-a-fact");
    let (finished, report) =
        sandbox.run(SERVER, &leaky, &["--binding", "dialect.toml", "--only", "*/credential-leak"]);
    assert_eq!(with_verdict(&report, &[Verdict::Warn]).len(), 1, "{}", finished.stdout);
    let written = init(&sandbox, &["--handshake-server", &leaky, "--binding", "dialect.toml"]);
    for output in [finished.stdout, serde_json::to_string(&report).unwrap(), written] {
        assert!(!output.contains("Hush") && !output.contains("b25lOkh1c2gt"), "{output}");
    }
}

#[test]
fn a_running_server_gets_four_agents_and_no_more_writes_than_were_announced() {
    let sandbox = Sandbox::new();
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec {}", python("server.py"))]).env("DATA_DIR", sandbox.path(""));
    let running = Running::start(command);
    let url = format!("{}/mesh", running.origin);
    let sql = |statement: &str| {
        let script = "import sqlite3, sys\nwith sqlite3.connect('mesh.db') as db: print(*db.execute(sys.argv[1]).fetchone() or [0])";
        let output =
            Command::new("python3").args(["-c", script, statement]).current_dir(sandbox.path("")).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().parse::<u32>().unwrap()
    };
    let writes =
        || sql("SELECT (SELECT count(*) FROM keys) + (SELECT count(*) FROM circles) + count(*) FROM mail");

    let plan =
        sandbox.sealcheck(&["run", "--handshake-server", &url, "--binding", SAMPLE, "--dry-run"]).stdout;
    let announced = plan.split(" keys, rooms and posts").next().and_then(|before| before.rsplit(' ').next());
    let announced: u32 = announced.unwrap().parse().expect(&plan);
    assert_eq!(sql("SELECT count(*) FROM peers"), 0);

    for _ in 0..2 {
        let before = writes();
        assert_passed(&sandbox.run(SERVER, &url, &["--binding", SAMPLE]).1, &RULES);
        assert!((1..=announced).contains(&(writes() - before)));
        init(&sandbox, &["--handshake-server", &url, "--binding", SAMPLE]);
        assert_eq!(sql("SELECT count(*) FROM peers"), 4);
    }
    sql("UPDATE peers SET token = 'lost' || no");
    assert_passed(&sandbox.run(SERVER, &url, &["--binding", SAMPLE, "--quick"]).1, &RULES);
    assert_eq!(sql("SELECT count(*) FROM peers"), 8);
}

#[test]
fn init_works_out_a_server_with_usual_spellings() {
    let sandbox = Sandbox::new();
    let server = speaking(&sandbox, NEIGHBOUR, "");
    assert_unjudged(&sandbox, SERVER, &server);
    let binding = init(&sandbox, &["--handshake-server", &server]);
    assert!(!binding.contains("FILL IN") && binding.contains("since=$after"), "{binding}");
    assert_passed(&sandbox.run(SERVER, &server, &["--binding", "binding.toml", "--quick"]).1, &RULES);

    let binding = init(&sandbox, &["--handshake-server", &reference(SERVER, "")]);
    assert!(binding.lines().all(|line| !line.contains(" = ") || line == "format = 1"), "{binding}");
}

#[test]
fn init_learns_no_broken_rule_as_a_dialect() {
    for (defect, requirement) in
        [("wrong-kind", "HS-01"), ("failed-check-has-no-fact", "HS-04"), ("one-slot-per-sender", "HS-05")]
    {
        let sandbox = Sandbox::new();
        let server = speaking(&sandbox, NEIGHBOUR, &format!("--defect {defect}"));
        let binding = init(&sandbox, &["--handshake-server", &server]);
        let (_, report) =
            sandbox.run(SERVER, &server, &["--binding", "binding.toml", "--quick", "--only", requirement]);
        assert!(!with_verdict(&report, &[Verdict::Fail]).is_empty(), "{defect}\n{binding}");
    }
}

#[test]
fn init_marks_the_calls_that_it_cannot_guess() {
    let (sandbox, server) = (Sandbox::new(), python("server.py"));
    assert!(init(&sandbox, &["--handshake-server", &server]).contains("# FILL IN:"));

    sandbox.write("start.toml", "[handshake]\nbase_path = '/mesh'\ncredential = 'X-Mesh-Token: v1.$api_key'");
    let binding = init(&sandbox, &["--handshake-server", &server, "--binding", "start.toml"]);
    for found in
        ["POST /api/v1/signup", "milliseconds", "stable-30d", "# FILL IN: the call that makes a room"]
    {
        assert!(binding.contains(found), "{found}\n{binding}");
    }

    let binding = init(&sandbox, &["--handshake-client", &python("client.py")]);
    assert!(
        binding.contains("x-mesh-token: v1.$api_key") && binding.contains("# FILL IN: the key reply"),
        "{binding}"
    );
}
