//! Lays a user's TOML over the built-in defaults, and traces every error to a line of the user's file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use serde::de::DeserializeOwned;
use toml::de::DeTable;
use toml::{Table, Value};

use super::error::{BindingError, expectation, suggestion};
use super::template::{Hole, Template, TemplateError};

/// The version of the binding format.
pub const FORMAT: u64 = 1;
pub const MAX_FILE_BYTES: usize = 256 * 1024;

type KeyPath = Vec<String>;

/// How much of a key's value was asked for.
#[derive(Clone, Copy, PartialEq)]
enum Asked {
    Whole,
    KeyByKey,
}

/// The user's file, and the keys that the bindings have asked for. Any other key is a typo.
struct File<'a> {
    name: &'a str,
    text: &'a str,
    spans: BTreeMap<KeyPath, Range<usize>>,
    asked: RefCell<BTreeMap<KeyPath, Asked>>,
}

/// One table of a binding: the user's keys, and the default's where the user gave none.
pub struct Section<'a> {
    file: &'a File<'a>,
    path: KeyPath,
    table: Table,
}

/// Hands the merged root table to `build`, then refuses any key of `text` that `build` had no use for.
pub(super) fn read<T>(
    name: &str,
    text: &str,
    defaults: &[&str],
    build: impl FnOnce(&Section) -> Result<T, BindingError>,
) -> Result<T, BindingError> {
    let mut file = File { name, text, spans: BTreeMap::new(), asked: RefCell::default() };
    if text.len() > MAX_FILE_BYTES {
        return Err(file.error_at(0, format!("a binding file has at most {MAX_FILE_BYTES} bytes")));
    }
    let (overrides, spanned) = text
        .parse::<Table>()
        .and_then(|overrides| Ok((overrides, DeTable::parse(text)?)))
        .map_err(|error| file.error_at(error.span().map_or(0, |span| span.start), error.message().into()))?;
    record_spans(spanned.get_ref(), &[], &mut file.spans);

    let mut table = Table::new();
    for default in defaults {
        overlay(&mut table, default.parse().expect("a binding that has been read is TOML"));
    }
    overlay(&mut table, overrides);

    let root = Section { file: &file, path: Vec::new(), table };
    if let Some(format) = root.optional::<u64>("format")?.filter(|format| *format != FORMAT) {
        return Err(root.error("format", format!("this sealcheck reads format {FORMAT}, not {format}")));
    }
    let built = build(&root)?;
    file.first_unknown_key().map_or(Ok(built), Err)
}

fn overlay(base: &mut Table, overrides: Table) {
    for (key, value) in overrides {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(inner)), Value::Table(overrides)) => overlay(inner, overrides),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

fn record_spans(table: &DeTable, parent: &[String], spans: &mut BTreeMap<KeyPath, Range<usize>>) {
    for (key, value) in table {
        let path = child(parent, key.get_ref());
        if let Some(inner) = value.get_ref().as_table() {
            record_spans(inner, &path, spans);
        }
        spans.insert(path, key.span().start..value.span().end.max(key.span().end));
    }
}

fn child(parent: &[String], key: &str) -> KeyPath {
    [parent, &[key.to_owned()]].concat()
}

impl File<'_> {
    fn error_at(&self, offset: usize, message: String) -> BindingError {
        let line = 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        BindingError { file: self.name.into(), line, message }
    }

    /// Where the user wrote `path`, or else the closest table around it.
    fn span(&self, path: &[String]) -> Range<usize> {
        (0..=path.len()).rev().find_map(|length| self.spans.get(&path[..length])).cloned().unwrap_or(0..0)
    }

    fn first_unknown_key(&self) -> Option<BindingError> {
        let asked = self.asked.borrow();
        let (key, parent, span) = self
            .spans
            .iter()
            .filter(|(path, _)| !asked.contains_key(*path))
            .filter_map(|(path, span)| path.split_last().map(|(key, parent)| (key, parent, span)))
            .filter(|(_, parent, _)| parent.is_empty() || asked.get(*parent) == Some(&Asked::KeyByKey))
            .min_by_key(|(.., span)| span.start)?;
        let siblings: Vec<String> = asked
            .keys()
            .filter_map(|path| path.split_last())
            .filter(|(_, other_parent)| *other_parent == parent)
            .map(|(name, _)| name.clone())
            .collect();
        let message =
            format!("unknown key `{}`; {}", child(parent, key).join("."), suggestion(key, &siblings));
        Some(self.error_at(span.start, message))
    }
}

impl Section<'_> {
    /// The table under `key`, which is empty if neither the user nor the default has it.
    pub fn table(&self, key: &str) -> Result<Self, BindingError> {
        let table = self.ask(key, Asked::KeyByKey)?.unwrap_or_default();
        Ok(Self { file: self.file, path: child(&self.path, key), table })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, BindingError> {
        self.optional(key)?.ok_or_else(|| self.error(key, "is missing"))
    }

    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, BindingError> {
        self.ask(key, Asked::Whole)
    }

    pub fn template(&self, key: &str, holes: &[Hole]) -> Result<Template, BindingError> {
        self.optional_template(key, holes)?.ok_or_else(|| self.error(key, "is missing"))
    }

    pub fn optional_template(&self, key: &str, holes: &[Hole]) -> Result<Option<Template>, BindingError> {
        let Some(source) = self.optional::<String>(key)? else { return Ok(None) };
        Template::parse(&source, holes).map(Some).map_err(|error| self.template_error(key, &source, &error))
    }

    /// Every setting of the table, as merged.
    pub fn settings(&self) -> &Table {
        &self.table
    }

    /// Whether the user's file has `key`.
    pub fn is_overridden(&self, key: &str) -> bool {
        self.file.spans.contains_key(&child(&self.path, key))
    }

    /// An error at the line of `key`.
    pub fn error(&self, key: &str, message: impl std::fmt::Display) -> BindingError {
        let path = child(&self.path, key);
        self.file.error_at(self.file.span(&path).start, format!("`{}`: {message}", path.join(".")))
    }

    fn ask<T: DeserializeOwned>(&self, key: &str, asked: Asked) -> Result<Option<T>, BindingError> {
        self.file.asked.borrow_mut().insert(child(&self.path, key), asked);
        let value = self.table.get(key).cloned();
        value
            .map(|value| value.try_into().map_err(|error| self.error(key, expectation(error.message()))))
            .transpose()
    }

    /// A template ends on the last line of its setting, so lines are counted back from there.
    fn template_error(&self, key: &str, source: &str, error: &TemplateError) -> BindingError {
        let mut located = self.error(key, &error.message);
        let setting = self.file.text.get(self.file.span(&child(&self.path, key))).unwrap_or_default();
        let lines_after = source.split('\n').count().saturating_sub(error.line);
        located.line += setting.matches('\n').count().saturating_sub(lines_after);
        located
    }
}
