//! What a run says while it lasts, what it must judge, and how runs are taken up again and put together.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use sealcheck_reports::{Finding, Role, Verdict};

use crate::common::{Sandbox, reference, with_verdict};
use crate::{SERVER, assert_ends, faulty, sealcheck, sound};

const CLIENT: Role = Role::NotebookClient;

#[test]
fn a_log_gets_the_first_failure_at_once_and_then_lines_of_progress() {
    let sandbox = Sandbox::new();
    let stuck = ["--notebook-client", "sleep 600", "--start-deadline", "2m", "--only", "NC-13"];
    let faulty = faulty();
    let words =
        [&["run", "--notebook-server", &faulty, "--only", "NS-07", "--seed", "1"][..], &stuck].concat();
    let mut run = sandbox.command(&words).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(run.stderr.take().unwrap()).lines().map_while(Result::ok);

    let has_failure = log.any(|line| line.contains("] FAIL NS-07 in notebook/server/"));
    let next = log.next().unwrap_or_default();
    let was_running = run.try_wait().unwrap().is_none();
    run.kill().unwrap();
    run.wait().unwrap();
    assert!(has_failure && was_running);
    assert!(next.contains(" cases, ") && next.contains(" fail") && next.ends_with("(seed 1)"), "{next}");
}

#[test]
fn a_known_failure_is_no_news() {
    let sandbox = Sandbox::new();
    let run =
        |flag| sandbox.run(SERVER, &faulty(), &["--only", "NS-07", "--quick", flag, "known.toml"]).0.progress;
    assert!(run("--write-baseline").contains("FAIL NS-07"));
    assert!(!run("--baseline").contains("FAIL"));
}

#[test]
fn a_rerun_takes_up_what_failed_with_the_same_seed() {
    let sandbox = Sandbox::new();
    let (_, first) = sandbox.run(SERVER, &faulty(), &["--quick", "--only", "NS-01", "--only", "NS-07"]);
    let failed: Vec<_> =
        with_verdict(&first, &[Verdict::Fail, Verdict::Skip]).iter().map(|case| &case.id).collect();
    assert_ends(
        &sealcheck(&sandbox, "run --rerun out", &[]),
        2,
        "give the target again, with --notebook-server",
    );

    for (server, status) in [(faulty(), 1), (sound(), 0)] {
        let (finished, again) = sandbox.run(SERVER, &server, &["--rerun", "out"]);
        assert_ends(&finished, status, "partial");
        assert_eq!(Vec::from_iter(again.cases.iter().map(|case| &case.id)), failed);
        assert_eq!(again.seed, first.seed);
    }
    assert_ends(&sandbox.run(SERVER, &sound(), &["--rerun", "out"]).0, 0, "Nothing ran");
}

#[test]
fn a_rerun_takes_up_what_was_blocked_or_never_reached() {
    let sandbox = Sandbox::new();
    let (_, mut blocked) = sandbox.run(SERVER, "false", &["--quick", "--only", "NS-01", "--only", "NS-07"]);
    let cases = blocked.cases.len();
    blocked.cases.truncate(1);
    blocked.complete = false;
    sandbox.write("cut-short.json", blocked.to_json());
    let (finished, again) = sandbox.run(SERVER, &sound(), &["--rerun", "cut-short.json"]);
    assert_eq!((finished.status, again.count(Verdict::Pass)), (Some(0), cases));
}

#[test]
fn what_is_required_must_be_judged() {
    let sandbox = Sandbox::new();
    let run = |flags: &str| {
        let line = format!("run --notebook-server § --quick --seed 1 --only NS-01 --only NS-07 {flags}");
        sealcheck(&sandbox, &line, &[&sound()])
    };
    assert_ends(&run("--require NS-01 --require NS-07 --out met"), 0, "");
    assert_ends(&run("--require NS-0? --out unmet"), 2, "and not judged: NS-02, NS-03");
    assert_ends(&run("--require NC-01"), 2, "matches no case and no requirement of these targets");
    assert_ends(&sealcheck(&sandbox, "report unmet", &[]), 2, "not judged: NS-02");

    let mut skipped = sandbox.report("met");
    let case = skipped.cases.iter_mut().find(|case| case.requirement == "NS-07").unwrap();
    case.verdict = Verdict::Skip;
    let id = case.id.clone();
    sandbox.write("skipped.json", skipped.to_json());
    assert_ends(&sealcheck(&sandbox, "report skipped.json", &[]), 0, "");
    assert_ends(
        &sealcheck(&sandbox, "report skipped.json --require §", &[&id]),
        2,
        &format!("not judged: {id}."),
    );

    // A shard answers for its own share, and the merge for all.
    for shard in 1..=2 {
        assert_ends(&run(&format!("--require NS-0? --shard {shard}/2 --out {shard}")), 0, "");
    }
    assert_ends(&sealcheck(&sandbox, "report 1 2", &[]), 2, "not judged: NS-02");
}

#[test]
fn runs_of_different_roles_merge_and_keep_their_seeds_and_baselines() {
    let sandbox = Sandbox::new();
    let run = |line: &str, target: &str| sealcheck(&sandbox, &format!("run --quick {line}"), &[target]);
    let client = reference(CLIENT, "--defect always-invites-writers");
    run("--notebook-server § --only NS-07 --seed 1 --write-baseline known.toml", &faulty());
    run("--notebook-server § --only NS-07 --seed 1 --baseline known.toml --out server", &faulty());
    run("--notebook-client § --only NC-13 --seed 2 --out client", &client);

    assert_ends(&sealcheck(&sandbox, "report client server --out both", &[]), 1, "a run of its own: seed 2");
    let both = sandbox.report("both");
    assert_eq!(both.cases, [sandbox.report("server").cases, sandbox.report("client").cases].concat());
    assert_eq!(both.baseline, sandbox.report("server").baseline);
    let seed = |id| Finding::load(&sandbox.path(&format!("both/findings/{id}.json"))).unwrap().finding.seed;
    assert_eq!(["NS-07", "NC-13"].map(seed), ["1", "2"]);

    assert_ends(&sealcheck(&sandbox, "report both client", &[]), 2, "both tested a notebook-client");
    run("--notebook-client § --rerun both --out again", &client);
    assert_eq!(sandbox.report("again").seed, "2");
}

#[test]
fn one_job_means_one_case_at_a_time() {
    let sandbox = Sandbox::new();
    sandbox.write("sealcheck.toml", "jobs = 1\n");
    let (finished, report) = sandbox.run(CLIENT, &reference(CLIENT, ""), &["--only", "NC-04", "--quick"]);
    assert_ends(&finished, 0, "");
    assert!(report.cases.len() > 1 && report.cases[0].rerun.contains("--jobs 1"));
    assert!(report.cases.iter().map(|case| case.milliseconds).sum::<u64>() <= report.milliseconds);
}
