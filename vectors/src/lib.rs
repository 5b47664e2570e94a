//! Test vectors and their generator
