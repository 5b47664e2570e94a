//! The method, path and query of a call, such as `GET /rooms/$room_id/inbox?after=$after`.

use std::sync::LazyLock;

use http::{Method, Uri};
use url::{Position, Url, form_urlencoded};

use super::values::scalar;
use crate::binding::{Hole, Values};

#[derive(Clone, Debug)]
pub(super) struct Address {
    pub method: Method,
    segments: Vec<Word>,
    query: Vec<(String, Word)>,
}

/// One segment of a path, or one value of a query.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Word {
    Literal(String),
    Hole(&'static str),
}

impl Word {
    fn parse(text: &str, holes: &[Hole]) -> Result<Self, String> {
        if !text.contains(['$', '{']) {
            return Ok(Self::Literal(text.into()));
        }
        let hole = holes.iter().find(|hole| text.strip_prefix('$') == Some(hole.name));
        hole.map(|hole| Self::Hole(hole.name)).ok_or_else(|| {
            format!("{}; a hole is a whole segment or query value", crate::binding::unknown_hole(text, holes))
        })
    }

    fn fill(&self, values: &Values) -> Option<String> {
        match self {
            Self::Literal(text) => Some(text.clone()),
            Self::Hole(name) => scalar(values.get(*name)?),
        }
    }
}

impl Address {
    pub fn parse(source: &str, holes: &[Hole]) -> Result<Self, String> {
        let form = || r#"a call is a method and a path, such as "POST /api/v1/rooms""#.to_owned();
        let [method, target] = source.split_whitespace().collect::<Vec<_>>()[..] else { return Err(form()) };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let segments = path.strip_prefix('/').ok_or_else(form)?.split('/');
        let query = form_urlencoded::parse(query.as_bytes());
        Ok(Self {
            method: method.to_ascii_uppercase().parse().map_err(|_| form())?,
            segments: segments.map(|segment| Word::parse(segment, holes)).collect::<Result<_, _>>()?,
            query: query
                .map(|(name, value)| Ok((name.into_owned(), Word::parse(&value, holes)?)))
                .collect::<Result<_, String>>()?,
        })
    }

    pub fn has(&self, hole: &str) -> bool {
        let mut words = self.segments.iter().chain(self.query.iter().map(|(_, word)| word));
        words.any(|word| matches!(word, Word::Hole(name) if *name == hole))
    }

    /// A query parameter whose hole has no value is left out. A path too long for a URI becomes `/`.
    pub fn fill(&self, values: &Values) -> Uri {
        static ROOT: LazyLock<Url> =
            LazyLock::new(|| Url::parse("http://localhost/").expect("this is a URL"));
        let mut url = ROOT.clone();
        let segments = self.segments.iter().map(|word| word.fill(values).unwrap_or_default());
        url.path_segments_mut().expect("an HTTP URL has a path").clear().extend(segments);
        for (name, word) in &self.query {
            if let Some(value) = word.fill(values) {
                url.query_pairs_mut().append_pair(name, &value);
            }
        }
        url[Position::BeforePath..].parse().unwrap_or_default()
    }

    /// What fills the holes, if this is the address that was called.
    pub fn values_in(&self, method: &Method, path: &str, query: &str) -> Option<Values> {
        let segments: Vec<&str> = path.strip_prefix('/')?.split('/').collect();
        if *method != self.method || segments.len() != self.segments.len() {
            return None;
        }
        let mut values = Values::new();
        for (word, segment) in self.segments.iter().zip(segments) {
            match word {
                Word::Hole(name) => drop(values.insert((*name).into(), segment.into())),
                Word::Literal(text) if text == segment => {}
                Word::Literal(_) => return None,
            }
        }
        for (given, value) in form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty())
        {
            if let Some((_, Word::Hole(hole))) = self.query.iter().find(|(name, _)| *name == given) {
                values.insert((*hole).into(), value.into());
            }
        }
        Some(values)
    }
}
