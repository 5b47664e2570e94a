//! Which steps a finding shows, and how.

use sealcheck_reports::{CaseResult, Encryption, Evidence, Mark, Step, Verdict, abridge};

use crate::sample::{self, step};

const NONCE: &str = "AQEBAQEBAQEBAQEB";

fn exchange(request: &str, body: Option<&str>, status: &str, reply: &str) -> Vec<Step> {
    vec![step("client", "host", request, body, None), step("host", "client", status, Some(reply), None)]
}

fn polls(count: usize) -> Vec<Step> {
    (0..count)
        .flat_map(|after| exchange(&format!("GET /notes?after={after}"), None, "200 OK", "[]"))
        .collect()
}

fn append(nonce: &str, ciphertext: &str) -> Vec<Step> {
    let body = format!(r#"{{"nonce":"{nonce}","ciphertext":"{ciphertext}"}}"#);
    exchange("POST /notes", Some(&body), "201 Created", "{}")
}

fn wrong(mut steps: Vec<Step>) -> Vec<Step> {
    steps[0].mark = Some(Mark::Wrong);
    steps
}

/// The numbered steps in the finding of `case`.
fn story(case: CaseResult) -> String {
    let finding = sample::file(&sample::report(vec![case]), "findings/NC-04.md");
    let after_diagram = finding.split_once("```mermaid").unwrap().1;
    after_diagram.split_once("```text\n").unwrap().1.split_once("```").unwrap().0.to_owned()
}

fn numbers(story: &str) -> Vec<usize> {
    story.lines().filter_map(|line| line.split(' ').next()?.parse().ok()).collect()
}

fn failure(transcript: &[Vec<Step>]) -> CaseResult {
    CaseResult { transcript: transcript.concat(), ..sample::case("a", "NC-04", Verdict::Fail, "") }
}

#[test]
fn a_values_first_use_is_shown_however_far_back_it_is() {
    let note = |ciphertext: &str| Encryption {
        aad: String::new(),
        nonce: NONCE.into(),
        ciphertext: ciphertext.into(),
    };
    let (first, second) = ("Zmlyc3QgdGV4dA==", "c2Vjb25kIHRleHQ=");
    let others = (0..30).flat_map(|number| append(&number.to_string(), "")).collect();
    let story = story(CaseResult {
        received: Some(format!("{NONCE} again")),
        evidence: vec![Evidence::RepeatedNonce { first: note(first), second: note(second) }],
        ..failure(&[polls(2), append(NONCE, first), others, wrong(append(NONCE, second)), polls(2)])
    });
    assert_eq!(numbers(&story), [5, 67, 68]);
    assert!(
        story.contains(r#"{"nonce":">>>AQEBAQEBAQEBAQEB<<<","ciphertext":"‹first ciphertext›"}"#),
        "{story}"
    );
}

#[test]
fn the_attack_stays_and_polls_go() {
    let attack = vec![step("attacker", "host", "sends a box", None, Some(Mark::Attack))];
    let story = story(failure(&[polls(20), attack, polls(20), wrong(append("", ""))]));
    assert_eq!(numbers(&story), [41, 82, 83]);
}

#[test]
fn an_old_page_is_news_once_the_host_has_attacked() {
    let attack = vec![step("host", "host", "rolls back", None, Some(Mark::Attack))];
    let head = exchange("GET /head", None, "200 OK", "0");
    let story = story(failure(&[polls(20), attack, head, polls(1), wrong(append("", ""))]));
    assert_eq!(numbers(&story), [41, 42, 43, 44, 45, 46, 47]);
}

#[test]
fn like_requests_are_folded_into_the_last() {
    let appends = (0..30).flat_map(|number| append(&number.to_string(), "")).collect();
    let story = story(failure(&[appends, wrong(exchange("GET /head", None, "200 OK", "0"))]));
    assert_eq!(numbers(&story), [59, 60, 61, 62]);
    assert!(story.contains("POST /notes (the last of 30 like it)"), "{story}");
}

#[test]
fn the_wrong_value_is_shown_from_deep_in_a_long_body() {
    let body = format!(r#"{{"padding":"{}","hash":"{NONCE}"}}"#, "word ".repeat(300));
    let case = failure(&[wrong(exchange("POST /notes", Some(&body), "201 Created", "{}"))]);
    let story = story(CaseResult { received: Some(NONCE.into()), ..case });
    assert!(story.contains(&format!(r#""hash":">>>{NONCE}<<<""#)) && story.len() < 300, "{story}");
}

#[test]
fn a_passing_case_keeps_its_attack_in_little_space_and_no_part_of_a_word() {
    let secret = "5f1c9a7be3d04286c1aa90f37d5e6b48";
    let body = format!("{} {secret} {}", "x".repeat(150), "y ".repeat(900));
    let attack = vec![step("attacker", "host", "sends a box", Some(&body), Some(Mark::Attack))];
    let kept = abridge(&[polls(40), attack, polls(40), append("", "")].concat());
    assert_eq!(
        kept.iter().map(|step| &step.summary).collect::<Vec<_>>(),
        ["sends a box", "POST /notes", "201 Created"]
    );
    assert_eq!(kept[0].detail, Some(format!("{} …", "x".repeat(150))));
}
