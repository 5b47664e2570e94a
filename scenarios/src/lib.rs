//! The cases
