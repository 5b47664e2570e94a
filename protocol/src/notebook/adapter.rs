//! The messages of a notebook client's adapter.
