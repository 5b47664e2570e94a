//! From a template's source to its parts.

use serde_json::{Map, Value};

use super::made::MADE;
use super::{Hole, Kind, MAX_DEPTH, Member, Part, Shape, Slot, Template, TemplateError};
use crate::binding::unknown_hole;

type Parsed<T> = Result<T, TemplateError>;

impl Template {
    /// Parses `source`, which may use `holes` and must use the required ones.
    pub fn parse(source: &str, holes: &[Hole]) -> Parsed<Self> {
        let mut scope = Scope { source, holes, read: Vec::new() };
        let shape = if source.trim_start().starts_with(['{', '[', '"']) {
            let json = serde_json::from_str(source).map_err(|error| TemplateError {
                line: error.line(),
                message: format!("the template is not JSON: {error}"),
            })?;
            Shape::Json(scope.part(&json, 0)?)
        } else {
            scope.plain()?
        };
        scope.finish()?;
        Ok(Self { source: source.trim().into(), shape })
    }
}

/// The holes of a whole template or of one list's item, and those that have a place so far.
struct Scope<'a> {
    source: &'a str,
    holes: &'a [Hole],
    read: Vec<&'static str>,
}

/// What follows the `$` of a hole.
fn hole_spelling(text: &str) -> Option<&str> {
    text.strip_prefix('$').filter(|rest| !rest.starts_with('$'))
}

fn unescaped(text: &str) -> String {
    text.strip_prefix('$').unwrap_or(text).into()
}

impl Scope<'_> {
    fn plain(&mut self) -> Parsed<Shape> {
        let text = self.source.replace("\r\n", "\n");
        let Some((before, rest)) = text.split_once('$') else {
            return Ok(Shape::Plain { before: text, slot: None, after: String::new() });
        };
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if after.contains('$') {
            return Err(self.error("$", "a plain-text template has at most one hole"));
        }
        let slot = self.slot(&rest[..rest.len() - after.len()])?;
        let slot = Slot { as_text: slot.hole.kind == Kind::Number, ..slot };
        Ok(Shape::Plain { before: before.into(), slot: Some(slot), after: after.into() })
    }

    fn part(&mut self, json: &Value, depth: usize) -> Parsed<Part> {
        if depth > MAX_DEPTH {
            return Err(self.error("", format!("a template nests at most {MAX_DEPTH} levels deep")));
        }
        match json {
            Value::String(text) => match hole_spelling(text) {
                Some(spelling) => self.slot(spelling).map(Part::Slot),
                None => Ok(Part::Literal(unescaped(text).into())),
            },
            Value::Array(elements) => self.array(elements, depth + 1),
            Value::Object(members) => self.object(members, depth + 1),
            literal => Ok(Part::Literal(literal.clone())),
        }
    }

    fn array(&mut self, elements: &[Value], depth: usize) -> Parsed<Part> {
        if let [Value::String(first), item] = elements
            && let Some(name) = hole_spelling(first)
            && self.holes.iter().any(|hole| hole.name == name && matches!(hole.kind, Kind::List(_)))
        {
            return self.list(name, None, item, depth);
        }
        elements.iter().map(|element| self.part(element, depth)).collect::<Parsed<_>>().map(Part::Tuple)
    }

    fn object(&mut self, members: &Map<String, Value>, depth: usize) -> Parsed<Part> {
        let mut parsed = Vec::new();
        for (key, json) in members {
            match hole_spelling(key).map(|spelling| (spelling, spelling.split_once('.'))) {
                None => {}
                Some(("json", _)) if members.len() == 1 => {
                    return Ok(Part::Embedded(Box::new(self.part(json, depth)?)));
                }
                Some((_, Some((name, by)))) if members.len() == 1 => {
                    return self.list(name, Some(by), json, depth);
                }
                Some(_) => {
                    let rule = "only `$json` and `$list.hole` can be keys, each alone in its object";
                    return Err(self.error(key, format!("{rule}; write `$$` for a literal `$`")));
                }
            }
            let name = key.strip_suffix('?');
            let part = self.part(json, depth)?;
            parsed.push(Member { key: unescaped(name.unwrap_or(key)), is_optional: name.is_some(), part });
        }
        Ok(Part::Object(parsed))
    }

    fn list(&mut self, name: &str, keyed_by: Option<&str>, item: &Value, depth: usize) -> Parsed<Part> {
        let hole = self.hole(name)?;
        let Kind::List(holes) = hole.kind else {
            return Err(self.error(&format!("${name}"), format!("`${name}` is not a list")));
        };
        self.claim(hole)?;
        let mut inner = Scope { source: self.source, holes, read: Vec::new() };
        let keyed_by = keyed_by.map(|by| inner.slot(by)).transpose()?.map(|slot| slot.hole.name);
        let item = Box::new(inner.part(item, depth)?);
        inner.finish()?;
        Ok(Part::List { name: hole.name, keyed_by, item })
    }

    fn slot(&mut self, spelling: &str) -> Parsed<Slot> {
        let token = format!("${spelling}");
        let mut words = spelling.split(':');
        let hole = self.hole(words.next().unwrap_or_default())?;
        if matches!(hole.kind, Kind::List(_)) {
            return Err(
                self.error(&token, format!(r#"a list is written ["${}", one item's template]"#, hole.name))
            );
        }
        let mut slot = Slot { hole, as_text: false, is_read: !hole.is_echo };
        for modifier in words {
            match modifier {
                "text" if hole.kind == Kind::Number => slot.as_text = true,
                "copy" => slot.is_read = false,
                _ => {
                    let rule = "a hole may end in `:copy`, and a number in `:text`";
                    return Err(self.error(&token, format!("`${}`: {rule}", hole.name)));
                }
            }
        }
        if slot.is_read {
            self.claim(hole)?;
        }
        Ok(slot)
    }

    fn hole(&self, name: &str) -> Parsed<Hole> {
        self.holes.iter().chain(MADE).find(|hole| hole.name == name).copied().ok_or_else(|| {
            let token = format!("${name}");
            self.error(&token, unknown_hole(&token, self.holes))
        })
    }

    fn claim(&mut self, Hole { name, .. }: Hole) -> Parsed<()> {
        if self.read.contains(&name) {
            let message = format!("`${name}` is read in two places; write `${name}:copy` in one of them");
            return Err(self.error(&format!("${name}"), message));
        }
        self.read.push(name);
        Ok(())
    }

    fn finish(&self) -> Parsed<()> {
        match self.holes.iter().find(|hole| hole.is_required && !self.read.contains(&hole.name)) {
            Some(hole) => Err(self.error("", format!("the template needs a place for `${}`", hole.name))),
            None => Ok(()),
        }
    }

    /// An error at the first line that holds `token`, where possible as a whole string.
    fn error(&self, token: &str, message: impl Into<String>) -> TemplateError {
        let line_of = |needle: &str| self.source.lines().position(|line| line.contains(needle));
        let index = line_of(&format!("\"{token}\"")).or_else(|| line_of(token));
        TemplateError { line: 1 + index.unwrap_or(0), message: message.into() }
    }
}
