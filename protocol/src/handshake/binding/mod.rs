//! How one implementation spells the handshake's calls.
