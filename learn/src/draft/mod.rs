//! One protocol's part of a binding file, as it is being worked out.

mod file;

use std::collections::BTreeMap;

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::binding::Binding;
use sealcheck_reports::text::log_line;
use toml::{Table, Value};

/// The table of the options that stand right under the protocol's name.
pub const OPTIONS: &str = "";

/// A protocol's tables, in the order of the file, each with what it describes.
pub type Tables = &'static [(&'static str, &'static str)];

const FILL_IN: &str = "FILL IN";
const LABELS: [&str; 4] = ["Guessed", "Unknown", "Seen", FILL_IN];

/// Settings and remarks, by table.
#[derive(Clone)]
pub struct Draft {
    protocol: &'static str,
    tables: Tables,
    default: Value,
    remarks: BTreeMap<&'static str, Vec<String>>,
    /// A key with no value was found not to apply.
    settings: BTreeMap<&'static str, Vec<(String, Option<Value>)>>,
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

    /// Takes over every setting of a binding's table.
    pub fn start_from(&mut self, settings: &Table) {
        for (key, value) in settings {
            match (self.tables.iter().find(|(table, _)| table == key), value) {
                (Some((table, _)), Value::Table(inner)) => self.set_each(table, "", inner),
                _ => self.set(OPTIONS, key, value.clone()),
            }
        }
    }

    fn set_each(&mut self, table: &'static str, prefix: &str, settings: &Table) {
        for (key, value) in settings {
            match value {
                Value::Table(inner) if prefix.is_empty() => self.set_each(table, &format!("{key}."), inner),
                _ => self.set(table, &format!("{prefix}{key}"), value.clone()),
            }
        }
    }

    /// Sets `key`, in place of any earlier value.
    pub fn set(&mut self, table: &'static str, key: &str, value: impl Into<Value>) {
        let value = value.into();
        let default = self.default_of(table, key).filter(|default| is_same(default, &value)).cloned();
        self.settle(table, key, default.or(Some(value)));
    }

    /// Records that `key`, which has no default, does not apply.
    pub fn unset(&mut self, table: &'static str, key: &str) {
        self.settle(table, key, None);
    }

    fn settle(&mut self, table: &'static str, key: &str, value: Option<Value>) {
        let settings = self.settings.entry(table).or_default();
        settings.retain(|(earlier, _)| earlier != key);
        settings.push((key.to_owned(), value));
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
        self.remark(table, FILL_IN, remark.as_ref());
        let setting = self.default_of(table, key).map(|value| format!("{key} = {value}")).unwrap_or_default();
        self.remarks.entry(table).or_default().extend(setting.lines().map(Into::into));
    }

    fn remark(&mut self, table: &'static str, label: &str, remark: &str) {
        let remark = format!("{label}: {}", log_line(remark));
        if !self.remarks.values().flatten().any(|earlier| *earlier == remark) {
            self.remarks.entry(table).or_default().push(remark);
        }
    }

    /// Whether something is left for the user to fill in.
    pub fn has_gaps(&self) -> bool {
        self.remarks.values().flatten().any(|remark| remark.starts_with(FILL_IN))
    }

    /// The remarks, each after its table, for a user to read.
    pub fn remarks(&self) -> Vec<String> {
        let of_table = |&(table, _): &(&'static str, &str)| {
            let remarks = self.remarks.get(table).into_iter().flatten().filter(|remark| is_remark(remark));
            remarks.map(move |remark| format!("{} {remark}", self.header(table)))
        };
        self.tables.iter().flat_map(of_table).collect()
    }

    fn header(&self, table: &str) -> String {
        format!("[{}{}{table}]", self.protocol, if table == OPTIONS { "" } else { "." })
    }

    /// The settings that differ from the default, credentials included.
    pub(crate) fn text(&self) -> String {
        let mut text = String::new();
        for (table, settings) in &self.settings {
            let given = settings.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
            let changed = given.filter(|(key, value)| self.default_of(table, key) != Some(value));
            let lines: String = changed.map(|(key, value)| format!("{key} = {value}\n")).collect();
            if !lines.is_empty() {
                text += &format!("{}\n{lines}", self.header(table));
            }
        }
        text
    }

    pub fn protocol(&self) -> &'static str {
        self.protocol
    }

    /// Puts the draft in place of its protocol's part of `binding`.
    pub fn apply_to(&self, binding: &mut Binding) -> Checked {
        let own = self.binding()?;
        match self.protocol {
            "notebook" => binding.notebook = own.notebook,
            _ => binding.handshake = own.handshake,
        }
        Ok(())
    }

    /// The draft, as a run will read it.
    pub fn binding(&self) -> Checked<Binding> {
        Binding::parse("draft", &self.text()).map_err(|error| {
            Stop::inconclusive(format!("What was found makes no valid binding: {}.", error.message))
                .diagnosis("Write the binding by hand, as docs/bindings.md describes.")
        })
    }
}

fn is_remark(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(label, _)| LABELS.contains(&label))
}

/// Templates are the same if they are the same JSON, whichever of their keys are optional.
fn is_same(default: &Value, value: &Value) -> bool {
    let json =
        |value: &Value| serde_json::from_str::<serde_json::Value>(&value.as_str()?.replace("?\"", "\"")).ok();
    let has_no_more_options =
        || value.to_string().matches("?\"").count() <= default.to_string().matches("?\"").count();
    default == value || (json(default).is_some() && json(default) == json(value) && has_no_more_options())
}
