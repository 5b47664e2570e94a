//! How one implementation spells the notebook protocol.

pub mod holes;
mod ids;
mod read;
mod refusals;
mod render;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use http::StatusCode;
use rand::Rng;
use serde_json::Value;

pub use ids::IdForm;
pub use refusals::HEAD_CONFLICT;
pub use render::{Spoil, hole_values};

use self::refusals::Refusals;
use super::reply::Route;
use crate::binding::{BindingError, Section, Template, Values};
use crate::encoding::sha256_hex;

/// The default binding, as a user could have written it.
pub const DEFAULT: &str = include_str!("default.toml");

#[derive(Clone, Debug)]
pub struct NotebookBinding {
    base_path: String,
    pub notebook_id: IdForm,
    pub entry_id: IdForm,
    pub capability_hash: CapabilityHash,
    pub plaintext: Template,
    create: Success,
    metadata: Success,
    read: Success,
    append: Success,
    refusals: Refusals,
    /// The table that all of this was read from.
    pub settings: Arc<toml::Table>,
}

/// What `read_hash` and `write_hash` are the SHA-256 of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CapabilityHash {
    /// The capability's 64 characters.
    Text,
    /// The 32 bytes that they spell.
    Bytes,
}

impl CapabilityHash {
    pub const ALL: [Self; 2] = [Self::Text, Self::Bytes];

    /// How a binding file spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Bytes => "bytes",
        }
    }

    pub fn of(self, capability: &str) -> String {
        match (self, hex::decode(capability)) {
            (Self::Bytes, Ok(bytes)) => sha256_hex(bytes),
            _ => sha256_hex(capability),
        }
    }
}

/// The reply to one route's successful call, and to a repeat of that call.
#[derive(Clone, Debug)]
struct Success {
    status: StatusCode,
    body: Template,
    repeat_status: StatusCode,
    repeat_body: Option<Template>,
}

impl Success {
    fn from_section(notebook: &Section, route: Route) -> Result<Self, BindingError> {
        let section = notebook.table(route.name())?;
        let success = |key| {
            status(&section, key, "a success has a status from 200 to 299", |status| status.is_success())
        };
        let status = success("status")?;
        let body = section.template("body", holes::of(route))?;
        if route == Route::Append && !body.has("blessing_kind") && !body.has("blessing_message") {
            let rule = "the protocol publishes a blessing after each append";
            return Err(section
                .error("body", format!("{rule}, so `$blessing_kind` or `$blessing_message` needs a place")));
        }
        let (repeat_status, repeat_body) = match route {
            Route::Create | Route::Append => {
                (success("repeat_status")?, section.optional_template("repeat_body", holes::of(route))?)
            }
            Route::Metadata | Route::Read => (status, None),
        };
        Ok(Self { status, body, repeat_status, repeat_body })
    }
}

fn status(
    section: &Section,
    key: &str,
    rule: &str,
    fits: fn(&StatusCode) -> bool,
) -> Result<StatusCode, BindingError> {
    StatusCode::from_u16(section.get(key)?).ok().filter(fits).ok_or_else(|| section.error(key, rule))
}

fn base_path(section: &Section) -> Result<String, BindingError> {
    let path: String = section.get("base_path")?;
    let is_plain = path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte));
    if !is_plain || !(path.is_empty() || path.starts_with('/')) {
        return Err(
            section.error("base_path", r#"write what comes before /v1/notebooks, such as "/api" or """#)
        );
    }
    Ok(path.trim_end_matches('/').into())
}

impl NotebookBinding {
    pub(crate) fn from_section(section: &Section) -> Result<Self, BindingError> {
        Ok(Self {
            base_path: base_path(section)?,
            notebook_id: section.get("notebook_id")?,
            entry_id: section.get("entry_id")?,
            capability_hash: section.get("capability_hash")?,
            plaintext: section.template("plaintext", holes::PLAINTEXT)?,
            create: Success::from_section(section, Route::Create)?,
            metadata: Success::from_section(section, Route::Metadata)?,
            read: Success::from_section(section, Route::Read)?,
            append: Success::from_section(section, Route::Append)?,
            refusals: Refusals::from_section(&section.table("refusals")?)?,
            settings: section.settings().clone().into(),
        })
    }

    /// What comes before `/v1/notebooks` on a launched server and on the suite's own host. No trailing slash.
    pub fn base_path(&self) -> &str {
        &self.base_path
    }

    pub fn new_notebook_id(&self, rng: &mut (impl Rng + ?Sized)) -> String {
        self.notebook_id.generate(rng)
    }

    pub fn new_entry_id(&self, rng: &mut (impl Rng + ?Sized)) -> String {
        self.entry_id.generate(rng)
    }

    pub fn is_notebook_id(&self, id: &str) -> bool {
        self.notebook_id.accepts(id)
    }

    pub fn is_entry_id(&self, id: &str) -> bool {
        self.entry_id.accepts(id)
    }

    /// The `read_hash` or `write_hash` that stands for `capability`.
    pub fn capability_hash(&self, capability: &str) -> String {
        self.capability_hash.of(capability)
    }

    /// The plaintext of a note that says `text`.
    pub fn wrap_text(&self, text: &str) -> Vec<u8> {
        self.plaintext.render(&Values::from_iter([("text".into(), text.into())]))
    }

    /// The inverse of [`Self::wrap_text`], whatever else the plaintext holds.
    pub fn unwrap_text(&self, plaintext: &[u8]) -> Option<String> {
        self.plaintext.read(plaintext).ok()?.get("text").and_then(Value::as_str).map(Into::into)
    }

    /// Whether successful replies on `route` have a place for the hole `field`.
    pub fn has_field(&self, route: Route, field: &str) -> bool {
        self.success(route).body.has(field)
    }

    fn success(&self, route: Route) -> &Success {
        match route {
            Route::Create => &self.create,
            Route::Metadata => &self.metadata,
            Route::Read => &self.read,
            Route::Append => &self.append,
        }
    }
}

impl Default for NotebookBinding {
    fn default() -> Self {
        crate::binding::Binding::default().notebook
    }
}
