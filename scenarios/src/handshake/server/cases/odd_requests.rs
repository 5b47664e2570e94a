//! Ways to spoil an honest request. Each is the body of a case, so its comment is that case's description.

use documented::docs_const;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, Method};
use sealcheck_harness::http::Request;
use sealcheck_harness::spoil::{ODD_VALUES, places, with_raw, with_raw_name};
use serde_json::Value;

use super::forgery::retargeted;

const BODIES: [&[u8]; 13] = [
    b"",
    b"{",
    b"not json",
    b"null",
    b"[]",
    b"[{}]",
    b"7",
    b"\"text\"",
    b"{}",
    b"{} {}",
    b"\xff\xfe{\x00}\x00",
    b"\xef\xbb\xbf{}",
    b"{\"\xc3\x28\": 1}",
];

/// For a segment of a path or a value in a query.
const WORDS: [&str; 18] = [
    "",
    "0",
    "-1",
    "1.5",
    "1e3",
    "abc",
    "NaN",
    "9223372036854775808",
    "99999999999999999999999999",
    "%C2%B2",
    "%00",
    "%0A",
    "%ff",
    "%zz",
    "%27",
    "..%2F..",
    "__proto__",
    "constructor",
];

/// A request that is wrong in one way, its description, and whether a server may hang up without reading it all.
pub type Spoiled = (String, Request, bool);

fn with_body(honest: &Request, body: impl Into<Vec<u8>>) -> Request {
    honest.clone().map(|_| body.into().into())
}

/// Each call that takes a body gets one that is empty, cut short, not JSON, not UTF-8 or not an object. Catches a
/// parser's error that escapes as a server error.
#[docs_const]
pub fn odd_bodies(honest: &Request) -> Vec<Spoiled> {
    let bodies = BODIES.iter().filter(|_| honest.method() != Method::GET);
    bodies
        .map(|body| (format!("the body `{}`", body.escape_ascii()), with_body(honest, *body), false))
        .collect()
}

/// Every value and every member's name in a request's body is replaced in turn by other types, extreme numbers and
/// awkward text, and then everything is read back. Catches a field that is used before its type is checked.
#[docs_const]
pub fn odd_values(honest: &Request) -> Vec<Spoiled> {
    let body: Value = serde_json::from_slice(honest.body()).unwrap_or_default();
    let mut spoiled = Vec::new();
    for place in places(&body) {
        for odd in ODD_VALUES {
            spoiled.push((
                format!("`{odd}` as `{place}`"),
                with_body(honest, with_raw(&body, &place, odd)),
                false,
            ));
            let renamed = with_raw_name(&body, &place, odd);
            spoiled.extend(
                renamed
                    .map(|body| (format!("`{odd}` as a name in `{place}`"), with_body(honest, body), false)),
            );
        }
    }
    spoiled
}

/// The request's path and query with `word` in place of each id and each value, in turn.
fn addresses_with(honest: &Request, word: &str) -> Vec<Request> {
    let (path, query) = (honest.uri().path(), honest.uri().query().unwrap_or_default());
    let segments: Vec<&str> = path.split('/').collect();
    let in_path = (0..segments.len()).filter(|place| is_variable(segments[*place])).map(|place| {
        let mut segments = segments.clone();
        segments[place] = word;
        format!("{}?{query}", segments.join("/"))
    });
    let names = query.split('&').filter_map(|pair| pair.split_once('='));
    let in_query = names.map(|(name, value)| {
        format!("{path}?{}", query.replace(&format!("{name}={value}"), &format!("{name}={word}")))
    });
    in_path.chain(in_query).map(|target| retargeted(honest.clone(), target.trim_end_matches('?'))).collect()
}

/// Whether a segment of a path is likely to be an id, and not one of the API's own words.
fn is_variable(segment: &str) -> bool {
    segment != "v1" && !segment.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// Every id in a path and every value in a query is replaced in turn by text that is empty, negative, fractional,
/// too large, badly escaped or special to some language. Catches a number or an id that is parsed unguarded.
#[docs_const]
pub fn odd_addresses(honest: &Request) -> Vec<Spoiled> {
    let requests = WORDS.iter().flat_map(|word| addresses_with(honest, word));
    requests.map(|request| (format!("the address `{}`", request.uri()), request, false)).collect()
}

/// Each call is made with a credential that is empty, has no scheme or is not ASCII, and with an odd content type.
/// Catches a header that is split or compared unguarded.
#[docs_const]
pub fn odd_headers(honest: &Request) -> Vec<Spoiled> {
    let credentials: [&[u8]; 8] = [
        b"",
        b"Bearer",
        b"Bearer  two words",
        b"Basic !!!",
        b"token",
        b"Bearer \xc3\xa9",
        b"Bearer \xff\xfe",
        b"Bearer __proto__",
    ];
    let types: [&[u8]; 3] = [b"text/plain", b"application/json; charset=none", b";"];
    let mut names: Vec<_> = honest.headers().keys().filter(|name| *name != CONTENT_TYPE).cloned().collect();
    names.extend(names.is_empty().then_some(AUTHORIZATION));
    let of_credentials = names.iter().flat_map(|name| credentials.map(|value| (name.clone(), value)));
    let spoil = |(name, value): (http::HeaderName, &[u8])| {
        let mut request = honest.clone();
        request
            .headers_mut()
            .insert(&name, HeaderValue::from_bytes(value).expect("these bytes may be in a header"));
        (format!("the header `{name}: {}`", value.escape_ascii()), request, false)
    };
    of_credentials.chain(types.map(|value| (CONTENT_TYPE, value))).map(spoil).collect()
}

/// Bodies nest thousands of levels deep, hold a number of 5,000 digits or run to megabytes, and ids, numbers and
/// credentials are thousands of characters long. The server may hang up on them. Catches exhausted recursion and a
/// missing limit.
#[docs_const]
pub fn oversized(honest: &Request) -> Vec<Spoiled> {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let mut spoiled = Vec::new();
    let body: Value = serde_json::from_slice(honest.body()).unwrap_or_default();
    if let Some(place) = places(&body).first() {
        let inside = |value: String| with_body(honest, with_raw(&body, place, &value));
        spoiled.extend([
            ("2,000 levels of nesting".into(), with_body(honest, nested(2000)), false),
            (format!("2,000 levels of nesting as `{place}`"), inside(nested(2000)), false),
            (format!("a number of 5,000 digits as `{place}`"), inside("9".repeat(5000)), false),
            ("15,000 open brackets".into(), with_body(honest, "[".repeat(15_000)), false),
            (format!("200,000 levels of nesting as `{place}`"), inside(nested(200_000)), true),
            (format!("2 MB of text as `{place}`"), inside(format!("\"{}\"", "A".repeat(2 << 20))), true),
        ]);
    }
    let long = addresses_with(honest, &"9".repeat(5000)).into_iter();
    spoiled.extend(long.map(|request| ("5,000 digits in its address".into(), request, false)));
    let mut request = honest.clone();
    let credential =
        HeaderValue::from_str(&format!("Bearer {}", "a".repeat(70_000))).expect("letters may be in a header");
    request.headers_mut().insert(AUTHORIZATION, credential);
    spoiled.push(("a credential of 70,000 characters".into(), request, true));
    spoiled
}
