//! The output folder, baselines, shards and findings, through the command line and against planted defects.

mod common;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use common::{Finished, Running, Sandbox, reference, with_verdict};
use sealcheck_reports::{Evidence, Finding, Report, Role, Verdict};

const CLIENT: Role = Role::NotebookClient;
const FINDING: &str = "out/findings/NC-04.json";
const NONCE_CASES: [&str; 2] = ["--only", "NC-04"];
const FEW_CASES: [&str; 2] = ["--only", "NC-13"];

fn sound() -> String {
    reference(CLIENT, "")
}

fn reuses_nonces() -> String {
    reference(CLIENT, "--defect conflict-keeps-nonce")
}

fn overshares() -> String {
    reference(CLIENT, "--defect always-invites-writers")
}

#[track_caller]
fn assert_ends(finished: &Finished, status: i32, saying: &str) {
    let output = format!("{}{}", finished.stdout, finished.stderr);
    assert!(finished.status == Some(status) && output.contains(saying), "{:?}\n{output}", finished.status);
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

/// The text of every file under `folder`.
fn contents(folder: &Path) -> String {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| if path.is_dir() { contents(&path) } else { fs::read_to_string(path).unwrap() })
        .collect()
}

#[test]
fn the_published_schema_is_current() {
    let is_current = include_str!("../docs/report.schema.json") == Report::schema();
    assert!(is_current, "run `cargo run -- report --schema > docs/report.schema.json`");
}

#[test]
fn a_finding_verifies_and_replays_until_it_is_fixed() {
    let sandbox = Sandbox::new();
    assert_ends(&sandbox.run(CLIENT, &reuses_nonces(), &NONCE_CASES).0, 1, "FAIL NC-04");
    assert_ends(&sandbox.sealcheck(&["verify", FINDING]), 0, "share one nonce");

    let replay = |target: &str| sandbox.sealcheck(&["replay", FINDING, "--notebook-client", target]);
    assert_ends(&replay(&reuses_nonces()), 1, "\nREPRODUCED");
    assert_ends(&replay(&sound()), 0, "NOT REPRODUCED");
    assert_ends(&replay("true"), 2, "could not be judged");

    let mut finding = Finding::load(&sandbox.path(FINDING)).unwrap().finding;
    let nonce = finding.case.evidence.iter_mut().find_map(|evidence| match evidence {
        Evidence::RepeatedNonce { second, .. } => Some(&mut second.nonce),
        _ => None,
    });
    let nonce = nonce.unwrap();
    let original = nonce.clone();
    nonce.replace_range(..1, if original.starts_with('A') { "B" } else { "A" });
    sandbox.write("edited.json", read(&sandbox, FINDING).replace(&original, nonce));
    assert_ends(&sandbox.sealcheck(&["verify", "edited.json"]), 1, "The file was changed");
    sandbox.write("with-a-new-digest.json", finding.to_json());
    assert_ends(&sandbox.sealcheck(&["verify", "with-a-new-digest.json"]), 1, "The nonces differ");
}

#[test]
fn replay_takes_no_command_from_the_file() {
    let sandbox = Sandbox::new();
    let mut finding = sandbox.run(CLIENT, &overshares(), &FEW_CASES).1.findings().remove(0);
    finding.target.target = "touch ran".into();
    finding.case.rerun = "touch ran".into();
    sandbox.write("finding.json", finding.to_json());
    assert_ends(&sandbox.sealcheck(&["replay", "finding.json"]), 2, "--notebook-client");
    assert_ends(
        &sandbox.sealcheck(&["replay", "finding.json", "--notebook-client", &sound()]),
        0,
        "NOT REPRODUCED",
    );
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_baseline_holds_on_another_seed_and_is_strict_both_ways() {
    let sandbox = Sandbox::new();
    let run = |target: &str, flags: &[&str]| sandbox.run(CLIENT, target, &[&NONCE_CASES, flags].concat());
    assert_ends(&run(&reuses_nonces(), &["--seed", "1", "--write-baseline", "known.toml"]).0, 1, "Wrote");

    let gate = ["--seed", "2", "--baseline", "known.toml"];
    let (finished, report) = run(&reuses_nonces(), &[&gate[..], &["--fail-fast"]].concat());
    assert_ends(&finished, 0, "excused");
    assert!(report.complete && report.count(Verdict::Fail) > 0);
    assert_ends(&run(&sound(), &gate).0, 1, "passes now");

    let left_out = [&FEW_CASES[..], &gate].concat();
    assert_ends(&sandbox.run(CLIENT, &sound(), &left_out).0, 0, "PASS");
    assert_ends(&sandbox.run(CLIENT, &overshares(), &left_out).0, 1, "FAIL NC-13");
}

#[test]
fn three_merged_shards_are_one_run() {
    let sandbox = Sandbox::new();
    let target = overshares();
    let run = |flags: &[&str]| {
        let cases = ["--only", "NC-02", "--only", "NC-13", "--only", "NC-2?", "--quick"];
        sandbox.sealcheck(&[&["run", "--notebook-client", &target], &cases[..], flags].concat())
    };
    assert_ends(&run(&["--seed", "1", "--out", "whole"]), 1, "FAIL NC-13");
    for (shard, folder) in [("1/3", "a"), ("2/3", "b"), ("3/3", "c")] {
        run(&["--seed", "1", "--shard", shard, "--out", folder]);
    }
    assert_ends(
        &sandbox.sealcheck(&["report", "c", "a/report.json", "b", "--out", "merged"]),
        1,
        "FAIL NC-13",
    );

    let verdicts = |folder| {
        let cases = sandbox.report(folder).cases.into_iter();
        let mut verdicts: Vec<_> = cases.map(|case| (case.id, case.requirement, case.verdict)).collect();
        verdicts.sort();
        verdicts
    };
    assert_eq!(verdicts("merged"), verdicts("whole"));
    assert!(sandbox.report("merged").complete);
    assert_ends(&sandbox.sealcheck(&["report", "a", "b", "b"]), 2, "both are shard 2/3");
    assert!(sandbox.sealcheck(&["report", "a", "c"]).stdout.contains("Shard 2/3 is missing"));
}

#[test]
fn a_saved_run_gives_the_same_files_again() {
    let sandbox = Sandbox::new();
    sandbox.run(CLIENT, &overshares(), &FEW_CASES);
    assert_ends(&sandbox.sealcheck(&["report", "out", "--out", "again"]), 1, "FAIL NC-13");
    for name in
        ["report.json", "report.html", "junit.xml", "summary.md", "findings/NC-13.md", "findings/NC-13.json"]
    {
        assert_eq!(read(&sandbox, &format!("again/{name}")), read(&sandbox, &format!("out/{name}")));
    }
}

#[test]
fn a_later_run_removes_our_old_findings_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.run(CLIENT, &overshares(), &FEW_CASES);
    let copy = read(&sandbox, "out/findings/NC-13.md");
    let theirs = ["out/notes.txt", "out/findings/draft.md"];
    theirs.iter().for_each(|name| sandbox.write(name, &copy));

    let (_, report) = sandbox.run(CLIENT, &sound(), &FEW_CASES);
    assert!(with_verdict(&report, &[Verdict::Fail]).is_empty());
    assert_eq!(sandbox.path("out/findings").read_dir().unwrap().count(), 1);
    assert_eq!(theirs.map(|name| read(&sandbox, name)), [copy.clone(), copy]);
}

#[test]
fn a_bad_destination_is_found_before_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "mine");
    for folder in ["taken", "linked", "annotated/findings"] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
    }
    sandbox.write("taken/summary.md", "mine");
    sandbox.write("annotated/findings/NC-04.md", "mine");
    symlink("../file", sandbox.path("linked/report.json")).unwrap();

    for (flag, path, cause) in [
        ("--out", "file/out", "cannot use --out"),
        ("--out", "taken", "did not write taken/summary.md"),
        ("--out", "linked", "did not write linked/report.json"),
        ("--out", "annotated", "did not write annotated/findings/NC-04.md"),
        ("--write-baseline", "file", "cannot use file as a baseline"),
        ("--write-baseline", "absent/known.toml", "cannot write absent/known.toml"),
        ("--baseline", "absent.toml", "cannot use absent.toml as a baseline"),
    ] {
        assert_ends(&sandbox.sealcheck(&["run", "--notebook-client", "touch ran", flag, path]), 2, cause);
    }
    assert!(!sandbox.path("ran").exists());
    for name in ["file", "taken/summary.md", "annotated/findings/NC-04.md"] {
        assert_eq!(read(&sandbox, name), "mine");
    }
}

#[test]
fn github_actions_gets_annotations_and_a_job_summary() {
    let sandbox = Sandbox::new();
    let (elsewhere, _) = sandbox.run(CLIENT, &overshares(), &FEW_CASES);
    assert!(!elsewhere.stdout.contains("::error"));

    sandbox.write("job.md", "earlier step\n");
    let mut command = sandbox.command(&["report", "out"]);
    let output = command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "job.md").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("\n::error title=fail NC-13%3A "));
    assert_eq!(read(&sandbox, "job.md"), format!("earlier step\n{}\n", read(&sandbox, "out/summary.md")));
}

#[test]
fn a_running_servers_capabilities_are_in_no_output() {
    let sandbox = Sandbox::new();
    let server =
        Running::start(sandbox.command(&["reference", "notebook-server", "--defect", "reader-appends"]));
    let url = format!("{}/stray-agents", server.origin);
    let (finished, _) = sandbox.run(Role::NotebookServer, &url, &["--only", "NS-04"]);
    assert_ends(&finished, 1, "[masked]");

    let outputs = finished.stdout + &finished.stderr + &contents(&sandbox.path("out"));
    let saved = contents(&sandbox.path("state"));
    let capabilities: Vec<_> = saved.split('"').filter(|text| text.len() == 64).collect();
    assert!(capabilities.len() >= 2, "{saved}");
    assert!(capabilities.iter().all(|capability| !outputs.contains(&capability[24..40])));
}
