//! Compressed bodies, in either direction.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;

/// `body` without its content coding, or `None` if that is longer than `limit`. A body that is not what its header
/// says is left as it came, for the binding to refuse.
pub(crate) fn decoded(headers: &HeaderMap, body: Bytes, limit: usize) -> Option<Bytes> {
    let coding = headers.get(CONTENT_ENCODING).map(|value| value.as_bytes().to_ascii_lowercase());
    let decoder: Box<dyn Read> = match coding.as_deref() {
        Some(b"gzip" | b"x-gzip") => Box::new(MultiGzDecoder::new(&body[..])),
        Some(b"deflate") => Box::new(ZlibDecoder::new(&body[..])),
        _ => return Some(body),
    };
    let mut plain = Vec::new();
    let read = decoder.take(limit as u64 + 1).read_to_end(&mut plain);
    match read {
        Ok(length) => (length <= limit).then(|| plain.into()),
        Err(_) => Some(body.clone()),
    }
}
