//! Ids and times, which travel as text in one implementation and as numbers in another.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;
use serde_json::Value;

use crate::binding::Values;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum IdForm {
    Text,
    Number,
}

impl IdForm {
    pub fn write(self, id: &str) -> Value {
        match (self, id.parse::<u64>()) {
            (Self::Number, Ok(number)) => number.into(),
            _ => id.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum TimeForm {
    Text,
    Seconds,
    Milliseconds,
}

impl TimeForm {
    pub fn write(self, seconds: u64) -> Value {
        match self {
            Self::Text => {
                let time =
                    i64::try_from(seconds).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
                time.unwrap_or(Timestamp::MAX).to_string().into()
            }
            Self::Seconds => seconds.into(),
            Self::Milliseconds => seconds.saturating_mul(1000).into(),
        }
    }

    /// Seconds since 1970. Text without an offset is taken as UTC.
    pub fn read(self, time: &Value) -> Option<u64> {
        match self {
            Self::Text => {
                let text = time.as_str()?;
                let without_offset = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
                text.parse::<Timestamp>().ok().or_else(without_offset)?.as_second().try_into().ok()
            }
            Self::Seconds => Some(time.as_f64()? as u64),
            Self::Milliseconds => Some(time.as_f64()? as u64 / 1000),
        }
    }
}

/// Text or a number, as text.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// What is in `hole`, as text. An absent or null value is `None`, and any other type is an error.
pub(super) fn text(values: &Values, hole: &str) -> Result<Option<String>, String> {
    match values.get(hole) {
        None | Some(Value::Null) => Ok(None),
        Some(value) => {
            scalar(value).map(Some).ok_or_else(|| format!("`${hole}` is neither text nor a number"))
        }
    }
}

pub(super) fn required(values: &Values, hole: &str) -> Result<String, String> {
    text(values, hole)?.ok_or_else(|| format!("`${hole}` has no value"))
}

/// The items in the list `hole`.
pub(super) fn items<'a>(values: &'a Values, hole: &str) -> impl Iterator<Item = &'a Values> {
    values.get(hole).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object)
}

/// The members of a JSON object that are not null.
pub(super) fn filled(object: Value) -> Values {
    let Value::Object(mut values) = object else { return Values::new() };
    values.retain(|_, value| !value.is_null());
    values
}
