//! Attacks that users write in Rhai, as cases like any other.
//!
//! A script runs in a [`sandbox`], and each function that it calls is carried out here, on the role's own stage.

mod convert;
mod files;
mod limits;
mod mistake;
mod play;
mod roles;
mod sandbox;
mod script;
mod story;
mod value;
mod vocabulary;
mod words;

pub use files::{LoadError, load};
pub use roles::{function_list, open, starter};
pub use sandbox::serve_if_asked;
pub use script::{HeaderError, Script};
