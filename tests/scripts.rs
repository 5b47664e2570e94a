//! Attacks that users write as scripts: the examples, the sandbox, mistakes, and what `search` writes.

mod common;

use std::time::{Duration, Instant};

use common::{Sandbox, in_repository, reference};
use sealcheck_reports::Role::{HandshakeClient, HandshakeServer, NotebookClient, NotebookServer};
use sealcheck_reports::{CaseResult, Role, Verdict};

/// Each example that is no weakness, and a defect that it must catch.
const EXAMPLES: [(&str, Role, &str); 8] = [
    ("key-swap", HandshakeClient, "key-swap"),
    ("replayed-challenge", HandshakeClient, "replay"),
    ("reordered-notes", NotebookClient, "trusts-order"),
    ("nonce-reuse", NotebookClient, "conflict-keeps-nonce"),
    ("forked-chain", NotebookClient, "accepts-fork"),
    ("fork-after-conflict", NotebookClient, "writes-on-fork"),
    ("racing-appends", NotebookServer, "append-race"),
    ("outsider-posts", HandshakeServer, "outsider-may-post"),
];

const HEADER: &str = "//! format = 1\n//! role = \"notebook-client\"\n//! requirement = \"NC-09\"\n";

fn example(name: &str) -> String {
    format!("{}/examples/scenarios/{name}.rhai", env!("CARGO_MANIFEST_DIR"))
}

fn play_all(sandbox: &Sandbox, role: Role, mode: &str, scripts: &str, flags: &[&str]) -> Vec<CaseResult> {
    let flags = [&["--scenario", scripts, "--only", "*/own/*", "--seed=1"], flags].concat();
    sandbox.run(role, &reference(role, mode), &flags).1.cases
}

fn play(role: Role, mode: &str, script: &str, flags: &[&str]) -> CaseResult {
    play_all(&Sandbox::new(), role, mode, script, flags).remove(0)
}

/// A notebook client's script with this body, against the sound reference.
fn play_text(body: &str) -> CaseResult {
    let sandbox = Sandbox::new();
    sandbox.write("mine.rhai", format!("{HEADER}{body}\n"));
    play_all(&sandbox, NotebookClient, "", "mine.rhai", &[]).remove(0)
}

#[track_caller]
fn assert_verdict(case: &CaseResult, verdicts: &[Verdict]) {
    assert!(verdicts.contains(&case.verdict), "{} is {}: {}", case.id, case.verdict, case.message);
}

#[test]
fn each_example_passes_the_sound_reference_and_catches_a_defect() {
    for (name, role, defect) in EXAMPLES {
        assert_verdict(&play(role, "", &example(name), &[]), &[Verdict::Pass]);
        let faulty = play(role, &format!("--defect {defect}"), &example(name), &[]);
        assert_verdict(&faulty, &[Verdict::Fail, Verdict::Warn]);
    }
}

#[test]
fn the_weaknesses_show_in_version_1_and_not_in_the_repair() {
    for name in ["borrowed-key", "relay"] {
        assert_verdict(&play(HandshakeClient, "", &example(name), &[]), &[Verdict::Weakness]);
        assert_verdict(&play(HandshakeClient, "--dialect bound", &example(name), &[]), &[Verdict::Pass]);
    }
}

#[test]
fn the_examples_run_under_the_sample_bindings() {
    for (name, role, _) in EXAMPLES {
        let protocol = role.name().split('-').next().unwrap();
        let binding = format!("examples/bindings/{protocol}.toml");
        let flags = ["--binding", &format!("{}/{binding}", env!("CARGO_MANIFEST_DIR"))];
        let case = play(role, &format!("--binding {}", in_repository(&binding)), &example(name), &flags);
        assert_verdict(&case, &[Verdict::Pass]);
    }
}

#[test]
fn each_starter_works_as_it_is() {
    for role in Role::ALL {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.sealcheck(&["script", role.name()]).status, Some(0));
        assert_verdict(&play_all(&sandbox, role, "", "attack.rhai", &[])[0], &[Verdict::Pass]);
    }
}

#[test]
fn a_script_that_runs_away_or_reaches_out_is_stopped_within_seconds() {
    for (body, cause) in [
        ("loop {}", "500000 steps"),
        ("let text = \"x\"; loop { text += text; }", "1 MiB"),
        (
            "let text = \"x\"; text.pad(900000, 'x'); let all = []; loop { let own = text + 1; all.push(|| own); }",
            "256 MiB",
        ),
        ("fn deeper() { deeper() } deeper();", "32 deep"),
        ("loop { random_bytes(1); }", "1000 times"),
        ("import \"/etc/hostname\" as file;", "import"),
        ("read_file(\"/etc/hostname\");", "read_file"),
        ("eval(\"1\");", "eval"),
    ] {
        let (started, case) = (Instant::now(), play_text(body));
        assert_verdict(&case, &[Verdict::Inconclusive]);
        assert!(case.message.contains(cause), "{body}: {}", case.message);
        assert!(started.elapsed() < Duration::from_secs(30), "{body}");
    }
}

#[test]
fn a_mistake_gives_its_file_its_line_and_the_nearest_name() {
    let case = play_text("let writer = client(\"writer\");\nwriter.wirte(\"one\");");
    assert_verdict(&case, &[Verdict::Inconclusive]);
    assert!(case.message.contains("mine.rhai:5") && case.message.contains("`write`"), "{}", case.message);
}

#[test]
fn a_script_that_expects_nothing_or_whose_attack_never_arrives_cannot_pass() {
    let set_up = "let writer = client(\"writer\"); writer.write(\"one\").given();";
    for rest in ["", "let attack = writer.stored().first(0).serve(\"forgets\"); expect(true, \"No.\");"] {
        assert_verdict(&play_text(&format!("{set_up} {rest}")), &[Verdict::Inconclusive]);
    }
}

#[test]
fn a_finding_replays_without_its_script() {
    let sandbox = Sandbox::new();
    sandbox.write("mine.rhai", std::fs::read(example("forked-chain")).unwrap());
    play_all(&sandbox, NotebookClient, "--defect accepts-fork", "mine.rhai", &[]);
    std::fs::remove_file(sandbox.path("mine.rhai")).unwrap();
    for (mode, status) in [("--defect accepts-fork", 1), ("", 0)] {
        let client = reference(NotebookClient, mode);
        let replay = sandbox.sealcheck(&["replay", "out/findings/NC-09.json", "--notebook-client", &client]);
        assert_eq!(replay.status, Some(status), "{}{}", replay.stdout, replay.stderr);
    }
}

#[test]
fn what_the_search_finds_works_on_real_clients_unless_a_hardening_stops_it() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.sealcheck(&["search", "--out", "found"]).status, Some(1));
    let stopped = |mode: &str| {
        let cases = play_all(&sandbox, HandshakeClient, mode, "found/scenarios", &[]);
        cases.iter().for_each(|case| assert_verdict(case, &[Verdict::Weakness, Verdict::Pass]));
        let passed = cases.iter().filter(|case| case.verdict == Verdict::Pass);
        Vec::from_iter(passed.map(|case| case.id.rsplit('/').next().unwrap().to_owned()))
    };
    // The reference has HC-20 and HC-21, which the search names as stopping these.
    let expected =
        ["answered-by-the-peer-2", "holds-the-key-1", "holds-the-key-3", "opened-for-nobody-else-2"];
    assert_eq!(stopped(""), expected);
    assert_eq!(stopped("--defect accepts-own-key"), [expected[0], expected[2], expected[3]]);
    assert_eq!(stopped("--dialect bound").len(), sandbox.path("found/scenarios").read_dir().unwrap().count());
}

#[test]
fn the_search_exits_with_0_on_the_repair_and_with_2_when_cut_short() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.sealcheck(&["search", "--dialect", "bound"]).status, Some(0));
    assert_eq!(sandbox.sealcheck(&["search", "--dialect", "bound", "--max-states", "10"]).status, Some(2));
}

#[test]
fn the_page_of_functions_is_what_the_code_offers() {
    let mut page = "# The functions of scripts\n\n\
        <!-- Generated from scripting/src/words by `UPDATE_DOCS=1 cargo test --test scripts page`. -->\n\n\
        [Scripts](scripts.md) shows how to use them. An argument with `?` may be left out.\n"
        .to_owned();
    for role in Role::ALL {
        let listed = Sandbox::new().sealcheck(&["script", role.name(), "--functions"]).stdout;
        for section in listed.split("### ").skip(1).map(|section| format!("\n## {}\n", section.trim_end())) {
            if !page.contains(&section) {
                page += &section;
            }
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/script-functions.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == page,
        "run `UPDATE_DOCS=1 cargo test --test scripts page`"
    );
}

#[test]
fn a_refusal_for_want_of_the_other_direction_is_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.sealcheck(&["script", "handshake-client"]);
    let whole = std::fs::read_to_string(sandbox.path("attack.rhai")).unwrap();
    sandbox.write("attack.rhai", whole.replace("handshake.challenge();", ""));
    let cases = play_all(&sandbox, HandshakeClient, "--defect accepts-any-reply", "attack.rhai", &[]);
    assert_verdict(&cases[0], &[Verdict::Inconclusive]);
}

#[test]
fn more_writes_than_are_declared_are_a_mistake_on_any_server() {
    let sandbox = Sandbox::new();
    let header = "//! format = 1\n//! role = 'notebook-server'\n//! requirement = 'NS-06'\n//! writes = 1";
    sandbox.write("mine.rhai", format!("{header}\nlet book = notebook(); book.add(); book.add();"));
    let case = play_all(&sandbox, NotebookServer, "", "mine.rhai", &[]).remove(0);
    assert!(case.verdict == Verdict::Inconclusive && case.message.contains("`writes`"), "{}", case.message);
}
