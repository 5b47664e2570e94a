//! The command line, as a stranger meets it.

mod common;

use common::{Finished, Sandbox, quote, reference};
use sealcheck_reports::Role;

fn assert_snapshot(name: &str, finished: &Finished) {
    let text = format!("{}{}[exit status {}]", finished.stdout, finished.stderr, finished.status.unwrap());
    insta::with_settings!({filters => vec![(r"\d+\.\d s,", "[time],"), (r"\d{3} (cases|inconclusive)", "[all] $1")], omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

fn run_server(flags: &str, only: &str) -> Finished {
    let server = reference(Role::NotebookServer, flags);
    Sandbox::new().sealcheck(&["run", "--notebook-server", &server, "--seed=1", "--quick", "--only", only])
}

#[test]
fn a_passing_run() {
    assert_snapshot("passing", &run_server("", "NS-0*"));
}

#[test]
fn a_failing_run() {
    assert_snapshot("failing", &run_server("--defect vague-conflict", "NS-07"));
}

#[test]
fn a_wiring_mistake() {
    let adapter = "sh -c 'read request; echo no settings file >&2; echo Loading settings; cat >/dev/null'";
    let finished = Sandbox::new().sealcheck(&["run", "--notebook-client", adapter, "--seed=1"]);
    assert_snapshot("wiring", &finished);
}

#[test]
fn the_printed_command_runs_the_same_case_again() {
    let sandbox = Sandbox::new();
    let server = reference(Role::NotebookServer, "--defect vague-conflict");
    let (_, first) = sandbox.run(Role::NotebookServer, &server, &["--quick", "--only", "NS-0*"]);
    let failed = common::with_verdict(&first, &[sealcheck_reports::Verdict::Fail])[0];

    let words = shlex::split(&format!("{} --out again", failed.rerun)).unwrap();
    let again = sandbox.sealcheck(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(again.status, Some(1));
    let [alone] = &sandbox.report("again").cases[..] else { panic!("{}", again.stdout) };
    assert_eq!((&alone.id, &alone.transcript), (&failed.id, &failed.transcript));
}

#[test]
fn bad_usage_exits_with_2_and_names_the_cause() {
    for (arguments, cause) in [
        ("run --frobnicate", "unexpected argument '--frobnicate'"),
        ("run --only XS-01", "`--only XS-01` matches no case"),
        ("run --notebook-server no-such-program", "`no-such-program` could not be started"),
        ("run --notebook-client http://127.0.0.1:1", "takes the command of an adapter"),
        ("run --binding missing.toml", "cannot read missing.toml"),
        ("run --shard 4/3", "K from 1 to N"),
        ("explain NS-1O", "the nearest is `NS-1"),
        ("reference notebook-client --defect acepts-fork", "the nearest is `accepts-fork`"),
    ] {
        let finished = Sandbox::new().sealcheck(&arguments.split(' ').collect::<Vec<_>>());
        let said = finished.stdout + &finished.stderr;
        assert!(finished.status == Some(2) && said.contains(cause), "{arguments}: {said}");
    }
}

#[test]
fn a_flag_wins_over_the_config_file() {
    let sandbox = Sandbox::new();
    let faulty = reference(Role::NotebookServer, "--defect vague-conflict");
    let config =
        format!("notebook-server = {faulty:?}\nonly = ['NS-07']\nquick = true\nseed = 5\nout = 'kept'\n");
    sandbox.write("sealcheck.toml", config);

    assert_eq!(sandbox.sealcheck(&["run"]).status, Some(1));
    assert_eq!(sandbox.report("kept").seed, "5");
    let sound = reference(Role::NotebookServer, "");
    assert_eq!(sandbox.sealcheck(&["run", "--notebook-server", &sound, "--only", "NS-01"]).status, Some(0));
    assert!(sandbox.report("kept").cases.iter().all(|case| case.requirement == "NS-01"));
}

#[test]
fn colour_is_for_terminals_and_no_color_wins() {
    let is_coloured = |variables: &[(&str, &str)]| {
        let sandbox = Sandbox::new();
        let mut explain = sandbox.command(&["explain", "NS-10"]);
        explain
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn doctor_passes_the_reference() {
    let finished = Sandbox::new().sealcheck(&["doctor"]);
    assert_eq!(finished.status, Some(0), "{}", finished.stdout);
}

#[test]
fn doctor_stops_at_the_first_problem_with_its_fix() {
    let adapter = |reply: &str| format!("sh -c {}", quote(&format!("read request; {reply}; cat >/dev/null")));
    let hello = r#"'{"ok": true, "protocol": 1, "name": "x", "ops": ["create"]}'"#;
    let deaf_to_the_clock = |role| format!("sh -c 'exec sealcheck reference {role}' {{clock}}");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (role, target, advice) in [
        (Role::NotebookServer, format!("http://{closed}"), "server is running"),
        (Role::NotebookClient, adapter("echo starting"), "Send logs to standard error"),
        (Role::NotebookClient, adapter(&format!("printf %s {hello}")), "flush"),
        (Role::NotebookClient, adapter(&format!("echo {hello}")), "does not list the op `invite`"),
        (Role::NotebookServer, deaf_to_the_clock(Role::NotebookServer), "clock"),
        (Role::HandshakeServer, deaf_to_the_clock(Role::HandshakeServer), "clock"),
    ] {
        let finished =
            Sandbox::new().sealcheck(&["doctor", &format!("--{role}"), &target, "--start-deadline=3s"]);
        let problem =
            finished.stdout.split_once("\n\n").unwrap().1.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(finished.status == Some(2) && problem.contains(advice), "{target}: {}", finished.stdout);
    }
}

#[test]
fn the_exported_vectors_are_the_committed_ones() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.sealcheck(&["vectors", "--out", "exported"]).status, Some(0));
    for committed in
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/vectors/data")).unwrap().flatten()
    {
        let exported = std::fs::read(sandbox.path("exported").join(committed.file_name())).unwrap();
        assert!(exported == std::fs::read(committed.path()).unwrap(), "{committed:?}");
    }
}
