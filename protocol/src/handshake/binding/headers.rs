//! Header lines with holes, such as `Authorization: Bearer $api_key`.

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;

use super::values::scalar;
use crate::binding::Values;
use crate::encoding::from_base64;
use crate::handshake::call::Credentials;

pub(super) const CREDENTIAL_HOLES: &[&str] = &["api_key", "agent_id", "basic"];

#[derive(Deserialize)]
#[serde(untagged, expecting = "a header line, or a list of them")]
pub(super) enum Lines {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Debug)]
pub(super) struct Headers(Vec<Header>);

#[derive(Clone, Debug)]
struct Header {
    name: HeaderName,
    start: String,
    /// Each hole, with the text that follows it.
    holes: Vec<(&'static str, String)>,
}

impl Headers {
    pub fn parse(lines: Lines, holes: &[&'static str]) -> Result<Self, String> {
        let lines = match lines {
            Lines::One(line) => vec![line],
            Lines::Many(lines) => lines,
        };
        lines.iter().map(|line| Header::parse(line, holes)).collect::<Result<_, _>>().map(Self)
    }

    pub fn has(&self, hole: &str) -> bool {
        self.0.iter().flat_map(|header| &header.holes).any(|(name, _)| *name == hole)
    }

    /// A header whose holes cannot be filled is left out.
    pub fn fill(&self, values: &Values) -> HeaderMap {
        self.0.iter().filter_map(|header| Some((header.name.clone(), header.fill(values)?))).collect()
    }

    pub fn credentials_in(&self, headers: &HeaderMap) -> Option<Credentials> {
        let mut found = Credentials { agent_id: String::new(), api_key: String::new() };
        for (hole, text) in self.0.iter().filter_map(|header| header.holes_in(headers)).flatten() {
            match hole {
                "agent_id" => found.agent_id = text.into(),
                "api_key" => found.api_key = text.into(),
                _ => {
                    let pair = String::from_utf8(from_base64(text)?).ok()?;
                    let (agent_id, api_key) = pair.split_once(':')?;
                    found = Credentials { agent_id: agent_id.into(), api_key: api_key.into() };
                }
            }
        }
        (!found.api_key.is_empty()).then_some(found)
    }
}

impl Header {
    fn parse(line: &str, valid: &[&'static str]) -> Result<Self, String> {
        let form = || r#"a header is a name, a colon and a value, such as "X-Api-Key: $api_key""#.to_owned();
        let (name, value) = line.split_once(':').ok_or_else(form)?;
        HeaderValue::from_str(value).map_err(|_| form())?;
        let mut pieces = value.trim().split('$');
        let start = pieces.next().unwrap_or_default().into();
        let hole_in =
            |piece: &str| valid.iter().find_map(|hole| Some((*hole, piece.strip_prefix(hole)?.into())));
        let holes = pieces.map(hole_in).collect::<Option<_>>();
        let holes = holes.ok_or_else(|| format!("the holes of this header are ${}", valid.join(", $")))?;
        Ok(Self { name: name.trim().parse().map_err(|_| form())?, start, holes })
    }

    fn fill(&self, values: &Values) -> Option<HeaderValue> {
        let mut text = self.start.clone();
        for (hole, after) in &self.holes {
            text += &scalar(values.get(*hole)?)?;
            text += after;
        }
        HeaderValue::from_bytes(text.as_bytes()).ok()
    }

    /// The scheme before the first hole may be in any case, as HTTP allows.
    fn holes_in<'a>(&self, headers: &'a HeaderMap) -> Option<Vec<(&'static str, &'a str)>> {
        let (start, mut rest) = headers.get(&self.name)?.to_str().ok()?.split_at_checked(self.start.len())?;
        if !start.eq_ignore_ascii_case(&self.start) {
            return None;
        }
        let mut found = Vec::new();
        for (hole, after) in &self.holes {
            let text;
            (text, rest) = if after.is_empty() { (rest, "") } else { rest.split_once(after.as_str())? };
            found.push((*hole, text));
        }
        Some(found)
    }
}
