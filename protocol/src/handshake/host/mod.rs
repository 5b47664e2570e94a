//! An honest handshake host.
