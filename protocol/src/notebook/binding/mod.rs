//! How one implementation spells the notebook protocol.
