//! Implementations that share no code with the suite, and spell everything another way, are judged through `init`.

mod common;

use std::process::Command;

use common::{Running, Sandbox, in_repository, reference, with_verdict};
use sealcheck_reports::{Report, Role, Verdict};

const SERVER: Role = Role::NotebookServer;
const CLIENT: Role = Role::NotebookClient;
const BOUND: [&str; 2] = ["--binding", "binding.toml"];

fn python(script: &str, arguments: &str) -> String {
    format!("python3 -B {} {arguments}", in_repository(&format!("tests/notebook_dialect/{script}")))
}

/// Runs `init`, and gives what it wrote.
fn init(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let finished = sandbox.sealcheck(&[&["init"], arguments].concat());
    assert_eq!(finished.status, Some(0), "{}{}", finished.stdout, finished.stderr);
    std::fs::read_to_string(sandbox.path("binding.toml")).unwrap()
}

#[track_caller]
fn assert_unjudged(sandbox: &Sandbox, role: Role, target: &str) {
    let (finished, report) = sandbox.run(role, target, &["--quick"]);
    assert_eq!(finished.status, Some(2), "{}", finished.stdout);
    assert!(with_verdict(&report, &[Verdict::Fail, Verdict::Warn]).is_empty(), "{}", finished.stdout);
    assert!(
        finished.stdout.split_whitespace().any(|word| word.trim_matches('`') == "init"),
        "{}",
        finished.stdout
    );
}

#[track_caller]
fn assert_passed(report: &Report, requirements: &[&str]) {
    let problems = with_verdict(report, &[Verdict::Fail, Verdict::Warn, Verdict::Inconclusive]);
    assert!(
        problems.is_empty(),
        "{:#?}",
        problems.iter().map(|case| (&case.id, &case.message)).collect::<Vec<_>>()
    );
    let passed = with_verdict(report, &[Verdict::Pass]);
    for requirement in requirements {
        assert!(passed.iter().any(|case| case.requirement == *requirement), "{requirement} was not judged");
    }
}

#[test]
fn a_server_is_inconclusive_unbound_and_passes_after_init() {
    for dialect in ["ledger {clock}", "terse {clock}"] {
        let (sandbox, server) = (Sandbox::new(), python("server.py", dialect));
        assert_unjudged(&sandbox, SERVER, &server);

        let binding = init(&sandbox, &["--notebook-server", &server]);
        assert!(!binding.contains("Seen:") && !binding.contains("FILL IN"), "{binding}");
        let (_, report) = sandbox.run(SERVER, &server, &[BOUND[0], BOUND[1], "--quick"]);
        assert_passed(&report, &["NS-01", "NS-03", "NS-07", "NS-09", "NS-10", "NS-13", "NS-16"]);
    }
}

#[test]
fn our_host_plays_the_dialect_to_its_client() {
    let (sandbox, client) = (Sandbox::new(), python("client.py", ""));
    assert_unjudged(&sandbox, CLIENT, &client);

    init(&sandbox, &["--notebook-server", &python("server.py", "ledger"), "--notebook-client", &client]);
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/bindings/notebook.toml");
    for binding in ["binding.toml", sample] {
        let flags =
            ["--binding", binding, "--quick", "--only", "NC-03", "--only", "NC-06", "--only", "NC-07"];
        assert_passed(&sandbox.run(CLIENT, &client, &flags).1, &["NC-03", "NC-06", "NC-07"]);
    }
}

#[test]
fn a_client_alone_shows_what_it_sends_and_the_rest_is_marked() {
    let sandbox = Sandbox::new();
    let binding = init(&sandbox, &["--notebook-client", &python("client.py", "")]);
    for line in [r#"notebook_id = "{uuid}""#, r#"capability_hash = "bytes""#, "# FILL IN: the read reply"] {
        assert!(binding.contains(line), "{binding}");
    }

    let sample = include_str!("../examples/bindings/notebook.toml");
    sandbox.write("replies.toml", &sample[sample.find("[notebook.create]").unwrap()..]);
    let binding = init(
        &sandbox,
        &["--notebook-client", &python("client.py", ""), "--binding", "replies.toml", "--force"],
    );
    for part in
        [r#"entry_id = "{hex:24}""#, r#""note": {"body": "$text"}"#, "$has_more", "the client understands"]
    {
        assert!(binding.contains(part), "{binding}");
    }

    let binding = init(&Sandbox::new(), &["--notebook-client", &reference(CLIENT, "")]);
    assert!(binding.lines().all(|line| !line.contains(" = ") || line == "format = 1"), "{binding}");
}

#[test]
fn a_wrong_guess_counts_as_one_of_a_running_servers_two_notebooks() {
    let sandbox = Sandbox::new();
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("exec {}", python("server.py", "ledger"))])
        .env("DATA_DIR", sandbox.path(""));
    let running = Running::start(command);
    let url = format!("{}/vault", running.origin);

    assert_unjudged(&sandbox, SERVER, &url);
    for _ in 0..2 {
        let binding = init(&sandbox, &["--notebook-server", &url, "--force"]);
        assert!(binding.contains(r#""book": "$notebook_id""#), "{binding}");
    }
    assert_passed(&sandbox.run(SERVER, &url, &BOUND).1, &["NS-03", "NS-07", "NS-10", "NS-13"]);
    let count = "import sqlite3; print(*sqlite3.connect('notebooks.db').execute('select count(*) from books').fetchone())";
    let counted = Command::new("python3").args(["-c", count]).current_dir(sandbox.path("")).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&counted.stdout).trim(), "2");
}

#[test]
fn the_status_of_a_repeated_create_is_not_learned_as_that_of_a_first() {
    let sandbox = Sandbox::new();
    let running = Running::start(sandbox.command(&["reference", "notebook-server"]));
    let url = format!("{}/stray-agents", running.origin);
    assert_passed(&sandbox.run(SERVER, &url, &["--only", "NS-07"]).1, &["NS-07"]);

    let binding = init(&sandbox, &["--notebook-server", &url]);
    assert!(binding.contains("only the reply to a repeat was seen"), "{binding}");
    assert!(!binding.lines().any(|line| line == "status = 200"), "{binding}");
}
