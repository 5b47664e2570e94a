//! Finds a secret in a request, however it is spelled.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use sealcheck_protocol::encoding::from_base64;
use serde_json::Value;

/// Bytes as they were sent and with each layer of escaping taken off, in one text that can be searched.
pub struct Haystack(String);

impl Haystack {
    pub fn of(bytes: &[u8]) -> Self {
        let mut views = vec![latin1(bytes), String::from_utf8_lossy(bytes).into_owned()];
        if bytes.contains(&b'%') {
            let pairs = url::form_urlencoded::parse(bytes);
            views.extend(pairs.flat_map(|(name, value)| [name.into_owned(), value.into_owned()]));
        }
        if let Ok(json) = serde_json::from_slice::<Value>(bytes) {
            views.push(json.to_string());
            views.extend(strings(&json).into_iter().filter_map(from_base64).map(|inner| latin1(&inner)));
        }
        views.dedup();
        Self(views.join("\n"))
    }

    /// One search of this is much quicker than a search of each.
    pub fn joined(haystacks: &[Self]) -> Self {
        Self(haystacks.iter().map(|haystack| haystack.0.as_str()).collect::<Vec<_>>().join("\n"))
    }
}

/// Every spelling of one secret.
pub struct Needle(Vec<(&'static str, String)>);

impl Needle {
    /// `secret` must be long enough not to turn up by chance: eight random bytes will do.
    pub fn of(secret: &[u8]) -> Self {
        let numbers: Vec<_> = secret.iter().map(u8::to_string).collect();
        let mut spellings = vec![
            ("as it is", latin1(secret)),
            ("in hex", hex::encode(secret)),
            ("in hex", hex::encode_upper(secret)),
            ("as a list of numbers", numbers.join(",")),
            ("in percent escapes", secret.iter().map(|byte| format!("%{byte:02X}")).collect()),
        ];
        // Inside longer base64 the secret may start at any byte of a group of three. The characters at both
        // ends also depend on its neighbours, and are left out.
        for shift in 0..3_usize {
            let shifted = [&[0; 2][..shift], secret].concat();
            let own = (shift * 8).div_ceil(6)..shifted.len() * 8 / 6;
            for alphabet in [STANDARD_NO_PAD, URL_SAFE_NO_PAD] {
                spellings.push(("in base64", alphabet.encode(&shifted)[own.clone()].to_owned()));
            }
        }
        spellings.dedup();
        Self(spellings)
    }

    /// How the secret is spelled in `haystack`, if it is there.
    pub fn find(&self, haystack: &Haystack) -> Option<&'static str> {
        let is_there =
            |spelled: &str| memchr::memmem::find(haystack.0.as_bytes(), spelled.as_bytes()).is_some();
        self.0.iter().find(|(_, spelled)| is_there(spelled)).map(|(how, _)| *how)
    }
}

/// Every string value in `json`, at any depth.
pub fn strings(json: &Value) -> Vec<&str> {
    match json {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

#[cfg(test)]
mod tests {
    use sealcheck_protocol::encoding::to_base64;

    use super::*;

    const SECRET: &[u8] = b"s\xfb\xff\xbecret";

    #[test]
    fn finds_each_spelling() {
        let mut bodies = vec![
            [b"x", SECRET].concat(),
            br#"{"a": "s\u00fb\u00ff\u00be\u0063ret"}"#.to_vec(),
            b"[115, 251, 255, 190, 99, 114, 101, 116]".to_vec(),
            hex::encode_upper(SECRET).into(),
            format!(r#"["{}"]"#, to_base64(hex::encode(SECRET))).into(),
            format!("?k={}", to_base64(SECRET).replace('/', "%2F").replace('+', "%2B")).into(),
        ];
        for before in ["", "a", "ab"] {
            bodies.push(URL_SAFE_NO_PAD.encode([before.as_bytes(), SECRET, b"tail"].concat()).into());
        }
        for body in bodies {
            assert!(Needle::of(SECRET).find(&Haystack::of(&body)).is_some(), "{}", latin1(&body));
        }
    }

    #[test]
    fn a_near_miss_is_not_the_secret() {
        let other = b"s\xfb\xfe\xbecret";
        let body = format!(r#"["{}", "{}"]"#, to_base64(other), hex::encode(other));
        assert_eq!(Needle::of(SECRET).find(&Haystack::of(body.as_bytes())), None);
    }
}
