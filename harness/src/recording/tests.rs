use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::*;

fn entry(started: &str, response: Value) -> Value {
    json!({
        "startedDateTime": format!("2026-01-01T00:00:{started}Z"),
        "time": 2.0,
        "request": {"method": "GET", "url": "http://user:word@localhost:81/a?b=c#d", "headers": [
            {"name": ":path", "value": "/a"}, {"name": "Accept", "value": "*/*"},
        ]},
        "response": response,
    })
}

fn read(bytes: &[u8]) -> Result<Recording, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Recording::read(file.path())
}

fn recording(entries: &[Value]) -> Recording {
    read(json!({"log": {"entries": entries}}).to_string().as_bytes()).unwrap()
}

fn body(header: (&str, &str), content: Value) -> Option<String> {
    let response =
        json!({"status": 200, "headers": [{"name": header.0, "value": header.1}], "content": content});
    let recording = recording(&[entry("00", response)]);
    recording.exchanges[0].whole().map(|response| String::from_utf8_lossy(response.body()).into())
}

#[test]
fn a_body_is_whole_and_plain_or_else_missing() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(b"{}").unwrap();
    let packed = json!({"text": STANDARD.encode(gzip.finish().unwrap()), "encoding": "base64"});
    let (gzip, two) = (("Content-Encoding", "gzip"), ("Content-Length", "2"));
    assert_eq!(body(gzip, packed.clone()).unwrap(), "{}");
    assert_eq!(body(gzip, json!({"text": "{}"})).unwrap(), "{}");
    assert_eq!(body(two, json!({"text": "e30=", "encoding": "base64"})).unwrap(), "{}");
    assert_eq!(body(("Content-Length", "0"), json!({})).unwrap(), "");
    assert_eq!(body(("Content-Encoding", "br"), packed), None);
    assert_eq!(body(two, json!({"text": "{"})), None);
    assert_eq!(body(two, json!({"size": 2})), None);
}

#[test]
fn order_is_certain_only_beyond_the_clocks_tick() {
    let answered = |started| entry(started, json!({"status": 204}));
    let entries =
        [answered("00.003"), answered("00.000"), answered("00.002"), entry("00.001", json!({"status": 0}))];
    let [first, lost, close, late] = &recording(&entries).exchanges[..] else { panic!() };
    assert_eq!([first.number, lost.number, close.number, late.number], [2, 4, 3, 1]);
    assert!(first.precedes(late) && !first.precedes(close) && !lost.precedes(late));
    assert_eq!((&*first.origin, first.request.uri().to_string()), ("http://localhost:81", "/a?b=c".into()));
}

#[test]
fn an_odd_entry_spoils_only_itself() {
    let sound = entry("00", json!({"status": 200, "content": {"text": "TEXT"}}));
    let file = json!({"log": {"entries": [7, {"request": []}, {"request": {"url": "data:,", "method": "GET"}}, sound]}});
    let file = format!("\u{feff}{file}\r\n").replace("TEXT", r"\udc80 \ud83d\ude00 \\udc80");
    let recording = read(file.as_bytes()).unwrap();
    assert_eq!(recording.unreadable, 3);
    assert_eq!(recording.exchanges[0].whole().unwrap().body(), "\u{fffd} \u{1f600} \\udc80");
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    assert!(matches!(read(br#"{"log": {"entries": [{"#), Err(Error::Cut(1))));
    assert!(matches!(read(br#"{"notes": []}"#), Err(Error::NotHar)));
    assert!(matches!(read(b"<html>"), Err(Error::NotJson(1, 1))));
    assert!(matches!(read(b"\x1f\x8b\x08"), Err(Error::Packed)));
    let large = tempfile::NamedTempFile::new().unwrap();
    large.as_file().set_len(MAX_BYTES as u64 + 1).unwrap();
    assert!(matches!(Recording::read(large.path()), Err(Error::TooLarge)));
}
