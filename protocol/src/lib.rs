//! Both protocols, with no I/O.

pub mod binding;
pub mod encoding;
pub mod handshake;
pub mod notebook;

/// An HTTP request with its whole body. Its URI is a path and a query.
pub type Request = http::Request<bytes::Bytes>;

/// An HTTP response with its whole body.
pub type Response = http::Response<bytes::Bytes>;
