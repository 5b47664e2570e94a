//! One entry of a HAR file, as recorders really write it.
//!
//! They leave out fields that the format requires, so only the parts that matter here are held to their types.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use har::v1_2::{Content, Headers};
use http::header::{AGE, CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Position, Url};

use super::Exchange;
use crate::http::{Request, Response, decoded};

/// The most that one compressed body may unpack to.
const UNPACKED_BYTES: usize = 16 << 20;

/// `room` is how much more may be unpacked.
pub(super) fn exchange(number: usize, mut entry: Value, room: &mut usize) -> Option<Exchange> {
    let url = Url::parse(entry["request"]["url"].as_str()?).ok()?;
    let method = Method::try_from(entry["request"]["method"].as_str()?).ok()?;
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    let (started, ended) = times(&entry)?;

    let bodiless = matches!(method, Method::GET | Method::HEAD) || entry["request"]["bodySize"] == 0;
    let (headers, body) = message(&mut entry["request"], "postData", bodiless, room);
    let request_kept = body.is_some();
    let mut request = Request::new(body.unwrap_or_default());
    *request.method_mut() = method;
    *request.uri_mut() = url[Position::BeforePath..Position::AfterQuery].parse().ok()?;
    *request.headers_mut() = headers;

    let status = entry["response"]["status"].as_u64().and_then(|status| u16::try_from(status).ok());
    let (mut response, mut response_kept) = (None, false);
    if let Some(status) = status.and_then(|status| StatusCode::from_u16(status).ok()) {
        let bodiless = entry["response"]["content"]["size"] == 0 && entry["response"]["bodySize"] == 0;
        let (headers, body) = message(&mut entry["response"], "content", bodiless, room);
        response_kept = body.is_some();
        let response = response.insert(Response::new(body.unwrap_or_default()));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
    }
    let cached = !entry["_fromCache"].is_null()
        || entry["response"]["_fetchedViaServiceWorker"] == true
        || entry["response"]["_transferSize"] == 0 && response.is_some()
        || response.as_ref().is_some_and(|response| response.headers().contains_key(AGE));
    Some(Exchange {
        number,
        origin: url.origin().ascii_serialization(),
        request,
        request_kept,
        response_kept,
        cached,
        started,
        ended: ended.filter(|_| response.is_some()).unwrap_or(i64::MAX),
        response,
    })
}

fn times(entry: &Value) -> Option<(i64, Option<i64>)> {
    let text = entry["startedDateTime"].as_str()?;
    let started = text.parse::<jiff::Timestamp>().ok()?.as_microsecond();
    let digits =
        text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    let tick = 10_i64.pow(6 - digits.min(6) as u32);
    let spent = |value: &Value| value.as_f64().filter(|milliseconds| *milliseconds >= 0.0);
    let timings = &entry["timings"];
    // mitmproxy has no `blocked`, and counts the time to connect twice: by itself, and before or within `wait`.
    let doubled = timings["blocked"].is_null() && digits > 3;
    let twice =
        ["connect", "ssl"].iter().filter(|_| doubled).filter_map(|part| spent(&timings[part])).sum::<f64>();
    let took = spent(&entry["time"]).map(|time| time - twice).filter(|time| *time > 0.0);
    Some((started, took.map(|took| (started + tick).saturating_add((took * 1000.0).ceil() as i64))))
}

/// The headers of a request or a response, and its body if the whole of that was kept.
fn message(message: &mut Value, body: &str, bodiless: bool, room: &mut usize) -> (HeaderMap, Option<Bytes>) {
    let mut headers = HeaderMap::new();
    for Headers { name, value, .. } in take::<Vec<Headers>>(message, "headers").unwrap_or_default() {
        // The pseudo-headers of HTTP/2 are not valid names.
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            headers.try_append(name, value).ok();
        }
    }
    let length = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    let content = take::<Content>(message, body).unwrap_or_default();
    let body = match content.text.filter(|text| !text.is_empty()) {
        None => length.map_or(bodiless, |length| length == 0).then(Bytes::new),
        Some(text) => match content.encoding.as_deref() {
            Some("base64") => {
                STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok().map(Bytes::from)
            }
            None | Some("") => Some(text.into()),
            Some(_) => None,
        },
    };
    let body = body.and_then(|body| match headers.contains_key(CONTENT_ENCODING) {
        true => unpacked(&headers, body, room),
        false => length.is_none_or(|length| body.len() >= length).then_some(body),
    });
    for name in [CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING] {
        headers.remove(name);
    }
    (headers, body)
}

/// Most recorders unpack a body and keep the header that says that it is packed. Some do not unpack it.
fn unpacked(headers: &HeaderMap, body: Bytes, room: &mut usize) -> Option<Bytes> {
    let limit = UNPACKED_BYTES.min(*room);
    let plain = decoded(headers, body, limit);
    *room = room.saturating_sub(plain.as_ref().map_or(limit, Bytes::len));
    plain.filter(|plain| str::from_utf8(plain).is_ok_and(|text| !text.contains('\u{fffd}')))
}

fn take<T: DeserializeOwned>(object: &mut Value, field: &str) -> Option<T> {
    serde_json::from_value(object.get_mut(field)?.take()).ok()
}
