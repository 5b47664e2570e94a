use sealcheck_reports::{Comparison, Evidence, Report, files, github, markdown, terminal};

use crate::sample::{self, without_colour};

/// A report with `text` in every place that a target or a user fills in.
fn filled_with(text: &str) -> Report {
    let mut report = sample::failing();
    report.obstacles = sample::miswired().obstacles;
    report.cases.extend(sample::passing().cases);
    let mut places = Vec::new();
    for target in &mut report.targets {
        places.extend([&mut target.target, target.name.insert(String::new())]);
    }
    for obstacle in &mut report.obstacles {
        places.extend(
            [&mut obstacle.expected, &mut obstacle.received, &mut obstacle.advice].into_iter().flatten(),
        );
        places.extend(obstacle.stderr.iter_mut().chain([&mut obstacle.message]));
    }
    for case in &mut report.cases {
        places.extend([&mut case.expected, &mut case.received, &mut case.diagnosis].into_iter().flatten());
        places.extend(case.stderr.iter_mut().chain([&mut case.message, &mut case.rerun]));
        for step in &mut case.transcript {
            places.extend([&mut step.summary, step.detail.insert(String::new())]);
        }
        for evidence in &mut case.evidence {
            match evidence {
                Evidence::RepeatedNonce { first, .. } => places.push(&mut first.aad),
                Evidence::Chains { chains, .. } => places.push(&mut chains[0].links[0].hash),
                _ => {}
            }
        }
    }
    places.into_iter().for_each(|place| text.clone_into(place));
    report
}

fn outputs(report: &Report) -> Vec<(String, String)> {
    let files =
        files::render(report).into_iter().map(|(path, content)| (path.display().to_string(), content));
    // A script is the same in every run.
    let files = files.filter(|(name, _)| !name.ends_with(".py"));
    let earlier = sample::passing();
    let comparison = Comparison::of(&earlier, report);
    let printed = [
        ("terminal", without_colour(&terminal::render(report))),
        ("annotations", github::annotations(report)),
        ("comparison", without_colour(&terminal::comparison(&comparison))),
        ("comparison.md", markdown::comparison(&comparison)),
    ];
    files.chain(printed.map(|(name, content)| (name.to_owned(), content))).collect()
}

#[test]
fn a_secret_is_in_no_output() {
    let secret = "5f1c9a7be3d04286c1aa90f37d5e6b48";
    let mut report = filled_with(&format!("Bearer {secret}"));
    report.mask(&[secret.to_owned()]);
    for (name, content) in outputs(&report) {
        assert!(!content.contains(&secret[..12]) && content.contains("Bearer [masked]"), "{name}");
    }
}

#[test]
fn masking_leaves_throwaway_evidence_and_the_verdicts() {
    let mut report = sample::failing();
    report.mask(&["pass".to_owned(), "5f1c9a7be3d04286c1aa90f37d5e6b48".to_owned()]);
    assert_eq!(report, sample::failing());
}

#[test]
fn no_output_holds_a_control_character() {
    for (name, content) in outputs(&filled_with("\x1b]0;x\x07\x1b[2J\r\0\u{9b}\u{202e}\u{ffff}")) {
        let forbidden = ['\x1b', '\x07', '\r', '\0', '\u{9b}', '\u{202e}', '\u{ffff}'];
        assert!(name.ends_with(".json") || !content.contains(forbidden), "{name}");
    }
}

#[test]
fn markup_stays_text() {
    for (name, content) in outputs(&filled_with("<i>\"]]></pre><img src=x>")) {
        if name.ends_with(".html") || name.ends_with(".xml") {
            assert!(
                content.contains("&lt;img") && !content.contains("<img") && !content.contains("<i>"),
                "{name}"
            );
        }
    }
}

#[test]
fn markdown_keeps_a_targets_text_inside_code() {
    for (name, content) in outputs(&filled_with("```\n@everyone")) {
        let mut in_block = false;
        for line in content.lines().filter(|_| name.ends_with(".md")) {
            // Only a run of four backticks can hold the text's three.
            let outside: String = line.split("````").step_by(2).collect();
            assert!(in_block || !outside.contains("@everyone"), "{name}: {line}");
            in_block ^= ["````", "````text", "````sh"].contains(&line);
        }
    }
}

#[test]
fn a_target_cannot_give_a_ci_runner_commands() {
    let report = filled_with("::stop-commands::x\n  ::add-mask::y\r::add-mask::z %0A ##[error]");
    let log = without_colour(&terminal::render(&report));
    assert!(log.lines().all(|line| !line.trim_start().starts_with("::") && !line.contains("##[")), "{log}");
    let annotations = github::annotations(&report);
    let (problems, scope) = annotations.trim_end().rsplit_once('\n').unwrap();
    assert!(scope.starts_with("::notice title=Judged "), "{scope}");
    for line in problems.lines() {
        assert!(line.starts_with("::error title=") || line.starts_with("::warning title="), "{line}");
        assert!(line.contains("%250A"), "{line}");
    }
}
