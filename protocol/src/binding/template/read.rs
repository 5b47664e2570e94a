//! Reads a message by a template: by position and JSON type, and never by value.

use serde_json::{Number, Value};

use super::{Kind, Part, Shape, Slot, Template, Values};
use crate::binding::error::{Mismatch, excerpt};

/// What is at one position of a message, and what the template wants there.
struct Misfit {
    /// From the inside out.
    path: Vec<String>,
    found: &'static str,
    wanted: &'static str,
}

impl Misfit {
    fn new(found: Option<&Value>, wanted: &'static str) -> Self {
        let found = match found {
            None => "missing",
            Some(Value::Null) => "null",
            Some(Value::Bool(_)) => "a boolean",
            Some(Value::Number(_)) => "a number",
            Some(Value::String(_)) => "text",
            Some(Value::Array(_)) => "an array",
            Some(Value::Object(_)) => "an object",
        };
        Self { path: Vec::new(), found, wanted }
    }

    fn under(mut self, step: impl ToString) -> Self {
        self.path.push(step.to_string());
        self
    }

    fn message(mut self) -> String {
        self.path.reverse();
        let place =
            if self.path.is_empty() { "the body".into() } else { format!("`/{}`", self.path.join("/")) };
        format!("{place} is {}, where the binding has {}", self.found, self.wanted)
    }
}

impl Template {
    /// The values in the holes of `body`. A template that reads no hole accepts any body.
    pub fn read(&self, body: &[u8]) -> Result<Values, Mismatch> {
        let values = match &self.shape {
            Shape::Json(part) if part.reads_anything() => serde_json::from_slice(body)
                .map_err(|error| format!("the body is not JSON ({error})"))
                .and_then(|json| part.values_in(&json).map_err(Misfit::message)),
            Shape::Plain { before, slot: Some(slot), after } => str::from_utf8(body)
                .ok()
                .and_then(|text| text.strip_prefix(before.as_str())?.strip_suffix(after.as_str()))
                .and_then(|text| Part::Slot(slot.clone()).values_in(&text.into()).ok())
                .ok_or_else(|| "the body is not the plain text that the binding has".into()),
            _ => Ok(Values::new()),
        };
        values.map_err(|message| Mismatch { message, expected: self.source.clone(), received: excerpt(body) })
    }
}

impl Part {
    fn values_in(&self, json: &Value) -> Result<Values, Misfit> {
        let mut values = Values::new();
        self.read(Some(json), &mut values)?;
        Ok(values)
    }

    fn read(&self, json: Option<&Value>, values: &mut Values) -> Result<(), Misfit> {
        match (self, json) {
            (Self::Literal(_), _) => {}
            _ if !self.reads_anything() => {}
            (Self::Slot(slot), _) => drop(values.insert(slot.hole.name.into(), slot.read(json)?)),
            (Self::Object(members), Some(Value::Object(object))) => {
                for member in members {
                    let json = object.get(&member.key);
                    if !(member.is_optional && json.is_none_or(Value::is_null)) {
                        member.part.read(json, values).map_err(|misfit| misfit.under(&member.key))?;
                    }
                }
            }
            (Self::Object(_), _) => return Err(Misfit::new(json, "an object")),
            (Self::Tuple(parts), Some(Value::Array(elements))) => {
                for (index, part) in parts.iter().enumerate() {
                    part.read(elements.get(index), values).map_err(|misfit| misfit.under(index))?;
                }
            }
            (Self::Tuple(_), _) => return Err(Misfit::new(json, "an array")),
            (Self::List { name, keyed_by, item }, _) => {
                values.insert((*name).into(), item.read_each(json, *keyed_by)?.into());
            }
            (Self::Embedded(part), _) => {
                let inner = json.and_then(Value::as_str).and_then(|text| serde_json::from_str(text).ok());
                part.read(Some(&inner.ok_or_else(|| Misfit::new(json, "JSON inside a string"))?), values)?;
            }
        }
        Ok(())
    }

    /// Reads the items of a list. Some languages write an empty list as `null`.
    fn read_each(&self, json: Option<&Value>, keyed_by: Option<&str>) -> Result<Vec<Values>, Misfit> {
        match (json, keyed_by) {
            (Some(Value::Null), _) => Ok(Vec::new()),
            (Some(Value::Array(items)), None) => items
                .iter()
                .enumerate()
                .map(|(index, item)| self.values_in(item).map_err(|misfit| misfit.under(index)))
                .collect(),
            (Some(Value::Object(items)), Some(hole)) => items
                .iter()
                .map(|(key, item)| {
                    let mut values =
                        self.values_in(item).map_err(|misfit| misfit.under(excerpt(key.as_bytes())))?;
                    values.insert(hole.into(), key.as_str().into());
                    Ok(values)
                })
                .collect(),
            (_, None) => Err(Misfit::new(json, "an array")),
            (_, Some(_)) => Err(Misfit::new(json, "an object")),
        }
    }
}

impl Slot {
    fn read(&self, json: Option<&Value>) -> Result<Value, Misfit> {
        match (self.hole.kind, json) {
            (Kind::Number, _) if self.as_text => json
                .and_then(Value::as_str)
                .and_then(|text| text.parse().ok())
                .map(|number| whole(&number))
                .ok_or_else(|| Misfit::new(json, "a number written as text")),
            (Kind::Number, Some(Value::Number(number))) => Ok(whole(number)),
            (Kind::Text, Some(value @ Value::String(_)))
            | (Kind::Boolean, Some(value @ Value::Bool(_)))
            | (Kind::Any, Some(value)) => Ok(value.clone()),
            (Kind::Text, _) => Err(Misfit::new(json, "text")),
            (Kind::Number, _) => Err(Misfit::new(json, "a number")),
            (Kind::Boolean, _) => Err(Misfit::new(json, "a boolean")),
            (Kind::Any | Kind::List(_), _) => Err(Misfit::new(json, "a value")),
        }
    }
}

/// JSON has one type of number, so `3.0` is 3.
fn whole(number: &Number) -> Value {
    match number.as_f64() {
        Some(float) if number.is_f64() && float == (float as u64) as f64 => (float as u64).into(),
        _ => number.clone().into(),
    }
}
