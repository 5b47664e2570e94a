//! Small reports with one of everything.

use sealcheck_reports::{
    BindingUsed, CaseResult, Chain, Encryption, Evidence, Known, Level, Link, Mark, Obstacle, REPORT_FORMAT,
    Report, Requirement, Role, RunResult, Selection, Step, TargetUsed, Verdict, files,
};

const PREFIX: &str = "notebook/client/";

fn requirement(id: &str, level: Level, title: &str, text: &str) -> Requirement {
    Requirement {
        id: id.into(),
        role: Role::NotebookClient,
        level,
        title: title.into(),
        text: text.into(),
        sources: vec!["/trust/2".into()],
        conceded: level == Level::Weakness,
        claim: None,
        defence: None,
        needs: "Control of the host, or of the path to it.".into(),
        impact: "The reader trusts notes that it should not.".into(),
        fix: "Check before use, also after a `head_conflict`.".into(),
        caveat: Some("That the host can read any note.".into()),
        readings: vec!["Refusing and carrying on with the truth are both safe.".into()],
    }
}

pub fn case(name: &str, requirement: &str, verdict: Verdict, message: &str) -> CaseResult {
    CaseResult {
        script: None,
        id: format!("{PREFIX}{name}"),
        verdict,
        requirement: requirement.into(),
        family: requirement.into(),
        message: message.into(),
        about: "The host misbehaves once, and the client has to notice.".into(),
        rerun: format!("sealcheck run --notebook-client './adapter' --seed 7 --only {PREFIX}{name}"),
        unstable: false,
        blocked: false,
        unjudged: false,
        delivered: None,
        milliseconds: 25,
        expected: None,
        received: None,
        diagnosis: None,
        stderr: Vec::new(),
        transcript: Vec::new(),
        evidence: Vec::new(),
    }
}

pub fn known(name: &str, requirement: &str, reason: &str) -> Known {
    Known { case: format!("{PREFIX}{name}"), requirement: requirement.into(), reason: reason.into() }
}

pub fn report(cases: Vec<CaseResult>) -> Report {
    let mut report = Report {
        format: REPORT_FORMAT,
        version: "1.2.3".into(),
        seed: "7".into(),
        result: RunResult::Inconclusive,
        complete: true,
        strict: false,
        selection: Selection::default(),
        fuzz_milliseconds: None,
        targets: vec![TargetUsed {
            recorded: false,
            role: Role::NotebookClient,
            target: "./adapter".into(),
            name: Some("example".into()),
            dialect: None,
            traits: Vec::new(),
        }],
        binding: BindingUsed { name: "default".into(), sha256: "b1".repeat(32) },
        separate_runs: Vec::new(),
        required: Default::default(),
        baseline: None,
        milliseconds: 1500,
        obstacles: Vec::new(),
        requirements: vec![
            requirement("NC-04", Level::Rule, "Every encryption has a new nonce", "No nonce is used twice."),
            requirement(
                "NC-09",
                Level::Rule,
                "Forks are refused",
                "No history that leaves the checkpoint is used.",
            ),
            requirement(
                "NC-25",
                Level::Hardening,
                "Odd replies end in a refusal",
                "No reply crashes the client.",
            ),
            requirement(
                "NC-27",
                Level::Hardening,
                "The key file is private",
                "No other user can read the key.",
            ),
            requirement(
                "NW-01",
                Level::Weakness,
                "The host can drop new notes",
                "A new reader misses the tail.",
            ),
        ],
        cases,
    };
    report.conclude();
    report
}

pub fn passing() -> Report {
    report(vec![
        case("nonce-reuse/conflict", "NC-04", Verdict::Pass, ""),
        case("fork/equal", "NC-09", Verdict::Pass, "The client refused."),
        case("fork/checkpoint", "NC-09", Verdict::Skip, "The adapter has no `checkpoint` op."),
        case("huge-reply", "NC-25", Verdict::Pass, ""),
        case("key-file", "NC-27", Verdict::Skip, "No file holds the key."),
        case("truncation", "NW-01", Verdict::Weakness, "A new reader saw 2 of 3 notes."),
    ])
}

pub fn failing() -> Report {
    report(vec![
        nonce_reuse(),
        CaseResult { unstable: true, ..case("generated", "NC-04", Verdict::Fail, "A nonce came twice.") },
        case("nonce-reuse/restart", "NC-04", Verdict::Pass, ""),
        fork(),
        CaseResult {
            stderr: vec!["Traceback (most recent call last):".into(), "MemoryError".into()],
            ..case("huge-reply", "NC-25", Verdict::Warn, "The adapter exited without a reply.")
        },
        CaseResult {
            diagnosis: Some("Check that `create` works.".into()),
            ..case("key-file", "NC-27", Verdict::Inconclusive, "The client refused an honest `create`.")
        },
        case("truncation", "NW-01", Verdict::Weakness, "A new reader saw 2 of 3 notes."),
    ])
}

pub fn miswired() -> Report {
    let blocked = |case| CaseResult {
        blocked: true,
        verdict: Verdict::Inconclusive,
        message: "Not run.".into(),
        ..case
    };
    let mut report = report(passing().cases.into_iter().map(blocked).collect());
    report.obstacles.push(Obstacle {
        role: Role::NotebookClient,
        message: "The adapter's reply to `hello` is not JSON.".into(),
        expected: Some("one JSON object on a line".into()),
        received: Some("Starting up...".into()),
        advice: Some("Write logs to standard error.".into()),
        stderr: vec!["loaded 3 plugins".into()],
    });
    report
}

pub fn step(from: &str, to: &str, summary: &str, detail: Option<&str>, mark: Option<Mark>) -> Step {
    Step { from: from.into(), to: to.into(), summary: summary.into(), detail: detail.map(Into::into), mark }
}

fn nonce_reuse() -> CaseResult {
    let nonce = "AQEBAQEBAQEBAQEB";
    let note = |sequence: u64, ciphertext: &str| Encryption {
        aad: format!(r#"{{"sequence":{sequence}}}"#),
        nonce: nonce.into(),
        ciphertext: ciphertext.into(),
    };
    let body = |sequence| format!(r#"{{"sequence":{sequence},"nonce":"{nonce}"}}"#);
    CaseResult {
        expected: Some("a new nonce".into()),
        received: Some(nonce.into()),
        diagnosis: Some("The nonce of the refused request was kept.".into()),
        transcript: vec![
            step("suite", "client", "write", Some(r#"{"text":"one"}"#), None),
            step("host", "host", "lets another writer in first", None, Some(Mark::Attack)),
            step("client", "host", "POST /notes", Some(&body(1)), None),
            step("host", "client", "409 head_conflict", None, None),
            step("client", "host", "POST /notes", Some(&body(2)), Some(Mark::Wrong)),
        ],
        evidence: vec![Evidence::RepeatedNonce { first: note(1, "b25l"), second: note(2, "dHdv") }],
        ..case("nonce-reuse/conflict", "NC-04", Verdict::Fail, "The client encrypted twice under one nonce.")
    }
}

fn fork() -> CaseResult {
    let chain = |label: &str, hashes: &[&str]| {
        let link = |(pair, sequence): (&[&str], u64)| Link {
            sequence,
            previous_hash: pair[0].into(),
            hash: pair[1].into(),
        };
        Chain { label: label.into(), links: hashes.windows(2).zip(1..).map(link).collect() }
    };
    let chains = vec![
        chain("verified", &["000000", "9f2c01", "77ab3e", "c01d5e"]),
        chain("served", &["000000", "9f2c01", "e4410b"]),
    ];
    CaseResult {
        evidence: vec![Evidence::Chains { chains, checkpoint: Some(3) }],
        ..case("fork/shorter", "NC-09", Verdict::Fail, "The client returned a fork.")
    }
}

/// The content of one file of the output folder.
pub fn file(report: &Report, name: &str) -> String {
    files::render(report).into_iter().find(|(path, _)| path.as_os_str() == name).expect(name).1
}

pub fn without_colour(styled: &str) -> String {
    let mut parts = styled.split("\x1b[");
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.split_once('m').expect("only colours are escapes").1)).collect()
}
