//! The messages of a handshake client's adapter.
