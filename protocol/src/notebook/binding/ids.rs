//! The forms that notebook ids and entry ids take.

use std::fmt;
use std::str::FromStr;

use rand::Rng;

use crate::encoding::{is_lower_hex, random_bytes};

const MAX_LENGTH: usize = 256;
const HEX: &[u8] = b"0123456789abcdef";
const CROCKFORD: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];

/// A fixed prefix and a random part, written like `{hex:32}` or `nb_{uuid}`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct IdForm {
    prefix: String,
    random: Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Random {
    Hex(usize),
    Uuid,
    Ulid,
    /// Any text that is safe in a URL path is accepted. New ids have this length.
    Text(usize),
}

impl IdForm {
    pub fn generate(&self, rng: &mut (impl Rng + ?Sized)) -> String {
        let mut draw = |alphabet: &[u8], length| -> String {
            (0..length)
                .map(|_| char::from(alphabet[usize::from(random_bytes::<1>(rng)[0]) % alphabet.len()]))
                .collect()
        };
        let random = match self.random {
            Random::Hex(length) | Random::Text(length) => draw(HEX, length),
            Random::Ulid => format!("01{}", draw(CROCKFORD, 24)),
            Random::Uuid => {
                let [a, b, c, d, e] = [8, 4, 3, 3, 12].map(|length| draw(HEX, length));
                format!("{a}-{b}-4{c}-{}{d}-{e}", draw(b"89ab", 1))
            }
        };
        format!("{}{random}", self.prefix)
    }

    pub fn accepts(&self, id: &str) -> bool {
        id.strip_prefix(&self.prefix).is_some_and(|random| match self.random {
            Random::Hex(length) => is_lower_hex(random, length),
            Random::Ulid => random.len() == 26 && random.bytes().all(|byte| CROCKFORD.contains(&byte)),
            Random::Uuid => {
                random.split('-').map(str::len).eq(UUID_GROUPS) && is_lower_hex(&random.replace('-', ""), 32)
            }
            Random::Text(_) => (1..=MAX_LENGTH).contains(&random.len()) && is_path_safe(random),
        })
    }

    /// The narrowest form that accepts all of `ids`, if any does.
    pub fn fitting(ids: &[&str]) -> Option<Self> {
        let first = ids.first()?;
        let after_word = first.find(|c: char| !c.is_ascii_alphabetic()).filter(|end| *end > 0);
        let prefix =
            after_word.and_then(|end| first.get(..=end)).filter(|word| word.ends_with(['_', '-', ':']));
        let forms = |prefix: &str| {
            let length = first.len() - prefix.len();
            [Random::Hex(length), Random::Uuid, Random::Ulid, Random::Text(length)]
                .map(|random| Self { prefix: prefix.into(), random })
        };
        let [hex, uuid, ulid, text] = forms("");
        let prefixed =
            prefix.into_iter().flat_map(forms).filter(|form| !matches!(form.random, Random::Text(_)));
        let mut candidates = [hex, uuid, ulid].into_iter().chain(prefixed).chain([text]);
        candidates
            .find(|form| form.to_string().parse::<Self>().is_ok() && ids.iter().all(|id| form.accepts(id)))
    }
}

fn is_path_safe(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~:=".contains(&byte))
}

impl FromStr for IdForm {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (prefix, random) = text.strip_suffix('}')?.split_once('{')?;
            let length =
                |digits: &str| digits.parse().ok().filter(|length| (8..=MAX_LENGTH).contains(length));
            let random = match random.split_once(':') {
                Some(("hex", digits)) => Random::Hex(length(digits)?),
                Some(("text", digits)) => Random::Text(length(digits)?),
                None if random == "uuid" => Random::Uuid,
                None if random == "ulid" => Random::Ulid,
                _ => return None,
            };
            is_path_safe(prefix).then(|| Self { prefix: prefix.into(), random })
        };
        parse().ok_or_else(|| {
            format!(
                "this is no id form; write {{hex:N}}, {{text:N}} (N from 8 to {MAX_LENGTH}), {{uuid}} or {{ulid}}, \
                 after any prefix that is safe in a URL path"
            )
        })
    }
}

impl TryFrom<String> for IdForm {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for IdForm {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = &self.prefix;
        match self.random {
            Random::Hex(length) => write!(f, "{prefix}{{hex:{length}}}"),
            Random::Text(length) => write!(f, "{prefix}{{text:{length}}}"),
            Random::Uuid => write!(f, "{prefix}{{uuid}}"),
            Random::Ulid => write!(f, "{prefix}{{ulid}}"),
        }
    }
}
