//! One protocol's part of a binding file, as it is being worked out.

use std::collections::BTreeMap;
use std::fmt::Write;

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::binding::Binding;
use sealcheck_reports::text::log_line;
use toml::{Table, Value};

/// The table of the options that stand right under the protocol's name.
pub const OPTIONS: &str = "";

/// A protocol's tables, in the order of the file, each with what it describes.
pub type Tables = &'static [(&'static str, &'static str)];

/// Settings that differ from the default, and remarks, by table.
#[derive(Clone)]
pub struct Draft {
    protocol: &'static str,
    tables: Tables,
    default: Value,
    remarks: BTreeMap<&'static str, Vec<String>>,
    settings: BTreeMap<&'static str, Vec<(String, Value)>>,
}

impl Draft {
    /// `default` is the built-in TOML that has the table `protocol`.
    pub fn new(protocol: &'static str, default: &str, tables: Tables) -> Self {
        let mut default: Table = default.parse().expect("the built-in binding is TOML");
        let default = default.remove(protocol).expect("the built-in binding has this table");
        Self { protocol, tables, default, remarks: BTreeMap::new(), settings: BTreeMap::new() }
    }

    /// The default of `key`, which may be dotted.
    pub fn default_of(&self, table: &str, key: &str) -> Option<&Value> {
        let mut path = std::iter::once(table).filter(|table| *table != OPTIONS).chain(key.split('.'));
        path.try_fold(&self.default, |value, key| value.get(key))
    }

    /// Sets `key`, in place of any earlier value, unless the default says the same.
    pub fn set(&mut self, table: &'static str, key: &str, value: impl Into<Value>) {
        let value = value.into();
        let is_default = self.default_of(table, key).is_some_and(|default| is_same(default, &value));
        let settings = self.settings.entry(table).or_default();
        settings.retain(|(earlier, _)| earlier != key);
        settings.extend((!is_default).then(|| (key.to_owned(), value)));
    }

    /// Records a choice that the evidence allows and does not force.
    pub fn guessed(&mut self, table: &'static str, remark: impl AsRef<str>) {
        self.remark(table, "Guessed", remark.as_ref());
    }

    /// Records what could not be found out.
    pub fn unknown(&mut self, table: &'static str, remark: impl AsRef<str>) {
        self.remark(table, "Unknown", remark.as_ref());
    }

    /// Records behaviour that is no matter of dialect, and so is left for a run to judge.
    pub fn seen(&mut self, table: &'static str, remark: impl AsRef<str>) {
        self.remark(table, "Seen", remark.as_ref());
    }

    /// Asks the user for a setting, and shows its default to start from.
    pub fn fill_in(&mut self, table: &'static str, key: &str, remark: impl AsRef<str>) {
        self.remark(table, "FILL IN", remark.as_ref());
        let setting = self.default_of(table, key).map(|value| format!("{key} = {value}")).unwrap_or_default();
        self.remarks.entry(table).or_default().extend(setting.lines().map(Into::into));
    }

    fn remark(&mut self, table: &'static str, label: &str, remark: &str) {
        let remark = format!("{label}: {}", log_line(remark));
        if !self.remarks.values().flatten().any(|earlier| *earlier == remark) {
            self.remarks.entry(table).or_default().push(remark);
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for &(table, about) in self.tables {
            let remarks = self.remarks.get(table).into_iter().flatten().map(|remark| format!("# {remark}\n"));
            let settings = self
                .settings
                .get(table)
                .into_iter()
                .flatten()
                .map(|(key, value)| format!("{key} = {value}\n"));
            let lines: String = remarks.chain(settings).collect();
            if table == OPTIONS || !lines.is_empty() {
                let dot = if table == OPTIONS { "" } else { "." };
                let _ = write!(text, "\n# {about}\n[{}{dot}{table}]\n{lines}", self.protocol);
            }
        }
        text
    }

    /// The draft, as a run will read it.
    pub fn binding(&self) -> Checked<Binding> {
        Binding::parse("draft", &self.text()).map_err(|error| {
            Stop::inconclusive(format!("What was found makes no valid binding: {}.", error.message))
                .received(self.text())
                .diagnosis("Write the binding by hand, as docs/bindings.md describes.")
        })
    }
}

/// Templates are the same if they are the same JSON, whichever of their keys are optional.
fn is_same(default: &Value, value: &Value) -> bool {
    let json =
        |value: &Value| serde_json::from_str::<serde_json::Value>(&value.as_str()?.replace("?\"", "\"")).ok();
    let has_no_more_options =
        || value.to_string().matches("?\"").count() <= default.to_string().matches("?\"").count();
    default == value || (json(default).is_some() && json(default) == json(value) && has_no_more_options())
}
