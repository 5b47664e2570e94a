//! Renders a message from a template.
//!
//! Values go in as they are, whatever their type, and a hole with no value is left out. So a hostile host can
//! spoil one field of a message in any dialect.

use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use serde_json::{Map, Value};

use super::made::{MADE, completed};
use super::{Part, Shape, Slot, Template, Values};
use crate::Response;

impl Template {
    pub fn render(&self, values: &Values) -> Vec<u8> {
        match &self.shape {
            Shape::Json(part) => part.render_whole(values).to_string().into_bytes(),
            Shape::Plain { before, slot, after } => {
                let middle = slot.as_ref().and_then(|slot| slot.render(&completed(values))).map(unquoted);
                format!("{before}{}{after}", middle.unwrap_or_default()).into_bytes()
            }
        }
    }

    /// The rendered body, with its status and content type.
    pub fn response(&self, status: StatusCode, values: &Values) -> Response {
        let mut response = Response::new(self.render(values).into());
        *response.status_mut() = status;
        let content_type = match self.shape {
            Shape::Json(_) => "application/json",
            Shape::Plain { .. } => "text/plain; charset=utf-8",
        };
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        response
    }
}

fn unquoted(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

impl Part {
    /// Renders a whole message, or one item of a list.
    fn render_whole(&self, values: &Values) -> Value {
        let has_made_holes = self.renders(&|name| MADE.iter().any(|hole| hole.name == name));
        if has_made_holes { self.render(&completed(values)) } else { self.render(values) }.unwrap_or_default()
    }

    fn render(&self, values: &Values) -> Option<Value> {
        match self {
            Self::Literal(value) => Some(value.clone()),
            Self::Slot(slot) => slot.render(values),
            Self::Object(members) => {
                let is_unfilled =
                    |part: &Self| part.reads_anything() && !part.reads(&|name| values.contains_key(name));
                let members = members.iter().filter(|member| !is_unfilled(&member.part));
                let rendered =
                    members.filter_map(|member| Some((member.key.clone(), member.part.render(values)?)));
                Some(rendered.collect::<Map<_, _>>().into())
            }
            Self::Tuple(parts) => {
                Some(parts.iter().map(|part| part.render(values).unwrap_or_default()).collect())
            }
            Self::List { name, keyed_by, item } => {
                values.get(*name).map(|list| item.render_each(list, *keyed_by))
            }
            Self::Embedded(part) => part.render(values).map(|inner| inner.to_string().into()),
        }
    }

    fn render_each(&self, list: &Value, keyed_by: Option<&str>) -> Value {
        let Value::Array(items) = list else { return list.clone() };
        let render = |item: &Value| match item {
            Value::Object(values) => self.render_whole(values),
            other => other.clone(),
        };
        match keyed_by {
            None => items.iter().map(render).collect(),
            Some(hole) => items.iter().map(|item| (unquoted(item[hole].clone()), render(item))).collect(),
        }
    }
}

impl Slot {
    fn render(&self, values: &Values) -> Option<Value> {
        match values.get(self.hole.name)? {
            Value::Number(number) if self.as_text => Some(number.to_string().into()),
            value => Some(value.clone()),
        }
    }
}
