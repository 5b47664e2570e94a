use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use sealcheck_reports::{Baseline, Finding, InputError, Report, files, terminal};
use serde_json::Value;

use crate::sample::{self, file};

fn load<T>(content: impl AsRef<[u8]>, reader: fn(&Path) -> Result<T, InputError>) -> Result<T, String> {
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(&saved, content).unwrap();
    reader(saved.path()).map_err(|error| error.to_string())
}

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

fn is_intact(finding: impl AsRef<[u8]>) -> bool {
    load(finding, Finding::load).is_ok_and(|saved| saved.verify(|_| Ok(())).holds())
}

#[test]
fn files_read_back_however_they_were_saved() {
    let report = sample::failing();
    assert_eq!(load(as_saved_on_windows(&report.to_json()), Report::load), Ok(report.clone()));
    let baseline = Baseline::default().updated(&report);
    assert_eq!(load(as_saved_on_windows(&baseline.to_toml()), Baseline::load), Ok(baseline));
    let finding = file(&report, "findings/NC-04.json");
    assert!(is_intact(as_saved_on_windows(&finding)));
    assert!(is_intact(serde_json::from_str::<Value>(&finding).unwrap().to_string()));
}

#[test]
fn no_byte_of_a_finding_can_change_unnoticed() {
    let finding = file(&sample::failing(), "findings/NC-04.json").into_bytes();
    for position in 0..finding.len() {
        let mut altered = finding.clone();
        altered[position] ^= 1;
        assert!(!is_intact(altered), "byte {position} changed unnoticed");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let json = sample::failing().to_json();
    let report = |content: &[u8]| load(content, Report::load).unwrap_err();
    let baseline = |content: &str| load(content, Baseline::load).unwrap_err();
    let wildcard = file(&sample::failing(), "findings/NC-04.json").replace("client/generated", "client/*");
    let refusals = [
        (report(br#"{"format": 2, "cases": 5}"#), "use a newer sealcheck"),
        (report(&json.as_bytes()[..900]), "EOF"),
        (report(b"\xff\xfe{\0"), "not UTF-8"),
        (report(json.replace("NC-04", "../../x").as_bytes()), "not a requirement id"),
        (report(json.replace(r#""requirement": "NC-09""#, r#""requirement": "NC-99""#).as_bytes()), "lacks"),
        (report(format!(r#"{{"x": {}"#, "[".repeat(100_000)).as_bytes()), "line 1"),
        (baseline("format = 2\nnew = true"), "use a newer sealcheck"),
        (baseline("format = 1\n[[known]]\ncase = 'a'\nrequirment = 'b'"), "line 4"),
        (baseline(&"#".repeat((1 << 20) + 1)), "limit of 1 MiB"),
        (load(wildcard, Finding::load).err().unwrap(), "not the id of a notebook-client case"),
    ];
    for (refusal, cause) in refusals {
        assert!(refusal.contains(cause), "{refusal}");
    }
}

fn pointers(value: &Value, at: String) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(key, child)| pointers(child, format!("{at}/{key}")));
    below.chain([at.clone()]).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_report_is_refused_or_shown_with_no_panic(places: [Index; 3], text in ".{0,8}", number: u64) {
        let mut json = serde_json::to_value(sample::failing()).unwrap();
        for place in places {
            let pointer = place.get(&pointers(&json, String::new())).clone();
            match json.pointer_mut(&pointer).unwrap() {
                Value::String(old) => old.clone_from(&text),
                Value::Number(old) => *old = number.into(),
                Value::Array(items) => items.clear(),
                _ => {}
            }
        }
        match load(json.to_string(), Report::load) {
            Ok(report) => {
                prop_assert!(terminal::render(&report).contains("Judged"));
                prop_assert!(files::render(&report).len() >= files::ALWAYS.len());
            }
            Err(refusal) => prop_assert!(refusal.contains("as a report")),
        }
    }
}
