//! Bindings: what the protocols leave open, as data.
