//! The expectations that several cases share, as methods of a notebook.

mod access;
mod chain;
mod history;
mod pages;
mod races;
mod retries;

pub use self::access::STRANGERS;
pub use self::retries::CHANGES;
