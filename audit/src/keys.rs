//! The reviewer's own keys.

use sealcheck_protocol::encoding::to_base64;
use sealcheck_vectors::lenient_base64;
use serde_json::Value;

/// Each key is tried on every notebook and every box.
const MOST_KEYS: usize = 64;

/// The fields of an invitation, or of an agent's saved state, that hold a key.
const FIELDS: [&str; 3] = ["key", "secret_key", "private_key"];

/// Keys of notebooks and private keys of agents. Which is which shows in what they open.
#[derive(Default)]
pub struct Keys {
    pub(crate) secrets: Vec<[u8; 32]>,
    /// The notebooks that invitations name.
    pub(crate) notebook_ids: Vec<String>,
}

impl Keys {
    /// Takes keys in base64 or hex with white space between them, or a JSON object such as an invitation.
    /// The error never quotes `text`.
    pub fn add(&mut self, text: &str) -> Result<(), String> {
        let text = text.trim_start_matches('\u{feff}');
        let object = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
        let words: Vec<&str> = match &object {
            Some(object) => FIELDS.iter().filter_map(|field| object[field].as_str()).collect(),
            None => text.split_whitespace().collect(),
        };
        let key = |word: &&str| hex::decode(word).ok().or_else(|| lenient_base64(word))?.try_into().ok();
        let keys = words.iter().map(key).collect::<Option<Vec<[u8; 32]>>>().filter(|keys| !keys.is_empty());
        self.secrets.extend(keys.ok_or(
            "it must hold keys of 32 bytes in base64 or hex, one to a line, or a JSON object with `key` or `secret_key`",
        )?);
        self.notebook_ids
            .extend(object.as_ref().and_then(|object| object["notebook_id"].as_str()).map(Into::into));
        if self.secrets.len() > MOST_KEYS {
            Err(format!("at most {MOST_KEYS} keys can be given"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = String> {
        self.secrets.iter().flat_map(|key| [hex::encode(key), to_base64(key)])
    }
}
