//! Templates: the shape of a message, as literals and typed holes.
//!
//! | spelling | meaning |
//! |---|---|
//! | `"$name"` | a hole |
//! | `"$name:text"` | a number, written as a string |
//! | `"$name:copy"` | a second place for a hole's value: rendered, never read |
//! | `"key?": …` | a part that may be absent or `null` |
//! | `["$name", item]` | a list of items |
//! | `{"$name.hole": item}` | a list of items, each under the value of its `hole` |
//! | `{"$json": part}` | a part that travels as JSON inside a string |
//! | `"$fresh_id"`, `"$now"` and the like | a value that is made up: rendered, never read |
//! | anything else | a literal: rendered, never checked (`$$` is a leading `$`) |
//!
//! A source that does not start like JSON is plain text, with at most one hole.

mod made;
mod parse;
mod read;
mod render;
#[cfg(test)]
mod tests;

use serde_json::Value;

/// What fills the holes, by name. A list hole has an array with one such object per item.
pub type Values = serde_json::Map<String, Value>;

/// How deep a template may nest.
pub const MAX_DEPTH: usize = 16;

/// The JSON type of a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    Boolean,
    Any,
    List(&'static [Hole]),
}

/// A name that a template may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hole {
    pub name: &'static str,
    pub kind: Kind,
    pub is_required: bool,
    pub is_echo: bool,
}

impl Hole {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, is_required: false, is_echo: false }
    }

    pub const fn text(name: &'static str) -> Self {
        Self::new(name, Kind::Text)
    }

    pub const fn number(name: &'static str) -> Self {
        Self::new(name, Kind::Number)
    }

    pub const fn boolean(name: &'static str) -> Self {
        Self::new(name, Kind::Boolean)
    }

    pub const fn any(name: &'static str) -> Self {
        Self::new(name, Kind::Any)
    }

    pub const fn list(name: &'static str, item: &'static [Hole]) -> Self {
        Self::new(name, Kind::List(item))
    }

    /// A template with no place for this hole is refused.
    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// The hole is rendered for those who expect it, and never read.
    pub const fn echo(self) -> Self {
        Self { is_echo: true, ..self }
    }
}

/// A source that is no template.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TemplateError {
    /// The line of the source, from 1.
    pub line: usize,
    pub message: String,
}

#[derive(Clone, Debug)]
pub struct Template {
    source: String,
    shape: Shape,
}

#[derive(Clone, Debug)]
enum Shape {
    Json(Part),
    Plain { before: String, slot: Option<Slot>, after: String },
}

#[derive(Clone, Debug)]
enum Part {
    Literal(Value),
    Slot(Slot),
    Object(Vec<Member>),
    Tuple(Vec<Part>),
    List { name: &'static str, keyed_by: Option<&'static str>, item: Box<Part> },
    Embedded(Box<Part>),
}

/// One place of a hole.
#[derive(Clone, Debug)]
struct Slot {
    hole: Hole,
    as_text: bool,
    is_read: bool,
}

#[derive(Clone, Debug)]
struct Member {
    key: String,
    is_optional: bool,
    part: Part,
}

impl Template {
    /// The text that the template was parsed from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether the template has a place for the hole `name`, even one that is never read.
    pub fn renders(&self, name: &str) -> bool {
        match &self.shape {
            Shape::Json(part) => part.renders(&|rendered| rendered == name),
            Shape::Plain { slot, .. } => slot.as_ref().is_some_and(|slot| slot.hole.name == name),
        }
    }

    /// Whether the template reads the hole `name`, at any depth.
    pub fn has(&self, name: &str) -> bool {
        match &self.shape {
            Shape::Json(part) => part.reads(&|read| read == name),
            Shape::Plain { slot, .. } => {
                slot.as_ref().is_some_and(|slot| slot.is_read && slot.hole.name == name)
            }
        }
    }
}

impl Part {
    /// Whether the part renders a hole whose name is `wanted`.
    fn renders(&self, wanted: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::Literal(_) => false,
            Self::Slot(slot) => wanted(slot.hole.name),
            Self::Object(members) => members.iter().any(|member| member.part.renders(wanted)),
            Self::Tuple(parts) => parts.iter().any(|part| part.renders(wanted)),
            Self::List { name, keyed_by, item } => {
                wanted(name) || keyed_by.is_some_and(wanted) || item.renders(wanted)
            }
            Self::Embedded(part) => part.renders(wanted),
        }
    }

    /// Whether the part reads a hole whose name is `wanted`.
    fn reads(&self, wanted: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::Literal(_) => false,
            Self::Slot(slot) => slot.is_read && wanted(slot.hole.name),
            Self::Object(members) => members.iter().any(|member| member.part.reads(wanted)),
            Self::Tuple(parts) => parts.iter().any(|part| part.reads(wanted)),
            Self::List { name, keyed_by, item } => {
                wanted(name) || keyed_by.is_some_and(wanted) || item.reads(wanted)
            }
            Self::Embedded(part) => part.reads(wanted),
        }
    }

    fn reads_anything(&self) -> bool {
        self.reads(&|_| true)
    }
}
