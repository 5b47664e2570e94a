//! Bindings: what the protocols leave open, as data.
//!
//! A binding file is TOML laid over built-in defaults. Its [`Template`]s serve both directions: they read a
//! server's replies, and they render the replies of the host that a client is tested against.

mod error;
mod file;
mod template;

pub(crate) use error::unknown_hole;
pub use error::{BindingError, Mismatch, excerpt};
pub use file::{FORMAT, MAX_FILE_BYTES, Section};
pub use template::{Hole, Kind, MAX_DEPTH, Template, TemplateError, Values};

use crate::handshake::binding::{self as handshake, HandshakeBinding};
use crate::notebook::binding::{self as notebook, NotebookBinding};

/// How one implementation spells both protocols.
#[derive(Clone, Debug)]
pub struct Binding {
    pub notebook: NotebookBinding,
    pub handshake: HandshakeBinding,
}

impl Binding {
    /// Lays the binding file `text` over the defaults. Errors call the file `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self, BindingError> {
        Self::read(name, text, "")
    }

    /// Lays one binding file over another. Each is a name and a text.
    pub fn parse_over(
        (name, text): (&str, &str),
        (base_name, base): (&str, &str),
    ) -> Result<Self, BindingError> {
        Self::parse(base_name, base)?;
        Self::read(name, text, base)
    }

    fn read(name: &str, text: &str, base: &str) -> Result<Self, BindingError> {
        file::read(name, text, &[notebook::DEFAULT, handshake::DEFAULT, base], |root| {
            Ok(Self {
                notebook: NotebookBinding::from_section(&root.table("notebook")?)?,
                handshake: HandshakeBinding::from_section(&root.table("handshake")?)?,
            })
        })
    }
}

impl Default for Binding {
    fn default() -> Self {
        Self::parse("the default binding", "").expect("the built-in binding is valid")
    }
}
