//! The data that passes between a script and its stage.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::limits;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Nothing,
    Bool(bool),
    Number(i64),
    Fraction(f64),
    Text(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
    Handle(Handle),
}

/// Stands for something that stays on the stage, such as a client. A script can only hand it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handle {
    pub kind: String,
    pub index: usize,
}

impl Value {
    pub fn kind(&self) -> &str {
        match self {
            Self::Nothing => "()",
            Self::Bool(_) => "bool",
            Self::Number(_) => "number",
            Self::Fraction(_) => "fraction",
            Self::Text(_) => "text",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Handle(handle) => &handle.kind,
        }
    }

    /// What lies deeper than a script's values may is left out.
    pub fn from_json(json: &Json) -> Self {
        Self::from_json_within(json, limits::DEPTH)
    }

    fn from_json_within(json: &Json, depth: usize) -> Self {
        let inner = |json| Self::from_json_within(json, depth - 1);
        match json {
            _ if depth == 0 => Self::Nothing,
            Json::Null => Self::Nothing,
            Json::Bool(it) => Self::Bool(*it),
            Json::Number(it) => it.as_i64().map_or(Self::Fraction(it.as_f64().unwrap_or(0.0)), Self::Number),
            Json::String(it) => Self::Text(it.clone()),
            Json::Array(items) => Self::List(items.iter().map(inner).collect()),
            Json::Object(members) => Self::Map(members.iter().map(|(k, v)| (k.clone(), inner(v))).collect()),
        }
    }

    /// Bytes and handles have no JSON.
    pub fn to_json(&self) -> Option<Json> {
        Some(match self {
            Self::Nothing => Json::Null,
            Self::Bool(it) => (*it).into(),
            Self::Number(it) => (*it).into(),
            Self::Fraction(it) => (*it).into(),
            Self::Text(it) => it.as_str().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect::<Option<_>>()?,
            Self::Map(members) => Json::Object(
                members.iter().map(|(k, v)| Some((k.clone(), v.to_json()?))).collect::<Option<_>>()?,
            ),
            Self::Bytes(_) | Self::Handle(_) => return None,
        })
    }

    /// The same value, with each text in it passed through `change`.
    pub fn with_texts(self, change: &impl Fn(&str) -> String) -> Self {
        match self {
            Self::Text(text) => Self::Text(change(&text)),
            Self::List(items) => Self::List(items.into_iter().map(|item| item.with_texts(change)).collect()),
            Self::Map(members) => {
                Self::Map(members.into_iter().map(|(k, v)| (change(&k), v.with_texts(change))).collect())
            }
            other => other,
        }
    }
}
