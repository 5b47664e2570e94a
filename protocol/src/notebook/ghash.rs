//! The arithmetic of GCM's tag.
