//! Test vectors and their generator.

mod misspelling;

pub use misspelling::{Misspelling, lenient_base64};
