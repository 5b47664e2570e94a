//! The four trust checks, as a list or as fields of their own.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::HandshakeBinding;
use super::values::{filled, items, required};
use crate::binding::{BindingError, Section, Values};
use crate::handshake::call::{Check, CheckName, Route, Trust};

/// What an implementation calls each check and each outcome.
#[derive(Clone, Debug)]
pub(super) struct TrustWords {
    names: BTreeMap<CheckName, String>,
    passed: Value,
    failed: Value,
}

impl TrustWords {
    pub fn from_section(section: &Section) -> Result<Self, BindingError> {
        let table = section.table("names")?;
        let names = CheckName::ALL.into_iter().map(|check| Ok((check, table.get(check.name())?)));
        Ok(Self {
            names: names.collect::<Result<_, _>>()?,
            passed: section.get("passed")?,
            failed: section.get("failed")?,
        })
    }

    /// Only the two checks about the key are judged, so the others may have a third outcome.
    fn check(&self, name: CheckName, outcome: Option<&Value>, fact: Option<&Value>) -> Result<Check, String> {
        let passed = outcome == Some(&self.passed);
        let is_judged = matches!(name, CheckName::KeyPublished | CheckName::KeyKept30Days);
        if is_judged
            && !passed
            && outcome.is_some_and(|outcome| *outcome != self.failed && !outcome.is_null())
        {
            return Err(format!(
                "the outcome of {} is neither {} nor {}",
                name.name(),
                self.passed,
                self.failed
            ));
        }
        let fact = fact.map(|fact| fact.as_str().map_or_else(|| fact.to_string(), str::to_owned));
        Ok(Check { name, passed, fact })
    }
}

fn fact_hole(name: CheckName) -> String {
    format!("{}_fact", name.name())
}

/// How many values other than null `json` holds.
fn leaves(json: &Value) -> usize {
    match json {
        Value::Null => 0,
        Value::Array(items) => items.iter().map(leaves).sum(),
        Value::Object(members) => members.values().map(leaves).sum(),
        _ => 1,
    }
}

impl HandshakeBinding {
    pub(super) fn has_place_for_each_check(&self) -> bool {
        let has = |hole: &str| self.carries(Route::Trust, hole);
        has("checks") || CheckName::ALL.into_iter().all(|name| has(name.name()) && has(&fact_hole(name)))
    }

    /// A check or a fact counts as missing only when nothing else in the reply could be it under another name.
    pub(super) fn read_trust(
        &self,
        agent_id: Option<String>,
        values: &Values,
        body: &[u8],
    ) -> Result<Trust, String> {
        let mut trust = Trust { agent_id, checks: Vec::new() };
        let mut has_unknown_name = false;
        for item in items(values, "checks") {
            let given = required(item, "name")?;
            match self.trust.names.iter().find(|(_, name)| **name == given) {
                Some((name, _)) => {
                    trust.checks.push(self.trust.check(*name, item.get("passed"), item.get("fact"))?)
                }
                None => has_unknown_name = true,
            }
        }
        for name in CheckName::ALL.into_iter().filter(|name| values.contains_key(name.name())) {
            trust.checks.push(self.trust.check(
                name,
                values.get(name.name()),
                values.get(&fact_hole(name)),
            )?);
        }
        if let Some(name) =
            CheckName::ALL.iter().find(|name| has_unknown_name && trust.check(**name).is_none())
        {
            return Err(format!(
                "no check is named `{}`; set `handshake.trust.names`",
                self.trust.names[name]
            ));
        }
        let leaves_of = |body: &[u8]| leaves(&serde_json::from_slice(body).unwrap_or_default());
        let unread =
            leaves_of(body).saturating_sub(leaves_of(&self.endpoints[&Route::Trust].body.render(values)));
        if trust.checks.iter().all(|check| check.fact.is_none()) && unread >= CheckName::ALL.len() {
            return Err("no check has its fact where the binding has `$fact`".into());
        }
        Ok(trust)
    }

    pub(super) fn trust_values(&self, trust: &Trust) -> Value {
        let words = &self.trust;
        let mut values = json!({"agent_id": trust.agent_id.as_ref().map(|id| self.agent_ids.write(id))});
        let mut listed = Vec::new();
        for check in &trust.checks {
            let outcome = if check.passed { &words.passed } else { &words.failed };
            listed.push(filled(
                json!({"name": words.names[&check.name], "passed": outcome, "fact": check.fact}),
            ));
            values[check.name.name()] = outcome.clone();
            values[fact_hole(check.name)] = check.fact.clone().into();
        }
        values["checks"] = listed.into();
        values
    }
}
