//! From a file to its entries, one at a time, so that no tree of the whole file is ever built.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::error::Category;

use super::{Error, Recording, entry};

/// The largest file that is read. It also bounds what the file's compressed bodies may unpack to, in all.
pub const MAX_BYTES: usize = 256 << 20;

/// The JSON text in the file at `path`, without a byte-order mark and with nothing in it that is not Unicode.
pub fn load(path: &Path) -> Result<Vec<u8>, Error> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_BYTES as u64 {
        return Err(Error::TooLarge);
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    // A pipe has no size.
    if file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    match bytes[..] {
        [0x1f, 0x8b, ..] | [b'P', b'K', ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Err(Error::Packed);
        }
        [0xef, 0xbb, 0xbf, ..] => bytes[..3].fill(b' '),
        _ => {}
    }
    let mut bytes = match String::from_utf8(bytes) {
        Ok(text) => text.into_bytes(),
        Err(error) => String::from_utf8_lossy(error.as_bytes()).into_owned().into_bytes(),
    };
    replace_lone_surrogates(&mut bytes);
    Ok(bytes)
}

/// mitmproxy writes each stray byte of an upload as half a surrogate pair, which serde_json refuses. One upload to
/// another site would make the whole file unreadable.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        match unit(json, at) {
            Some(0xd800..=0xdbff) if matches!(unit(json, at + 6), Some(0xdc00..=0xdfff)) => at += 6,
            Some(0xd800..=0xdfff) => json[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
}

pub(super) fn entries(json: &[u8]) -> Result<Recording, Error> {
    #[derive(Deserialize)]
    struct Har {
        log: Log,
    }
    #[derive(Deserialize)]
    struct Log {
        #[serde(deserialize_with = "one_by_one")]
        entries: Recording,
    }
    serde_json::from_slice(json).map(|har: Har| har.log.entries).map_err(Error::from)
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        match error.classify() {
            Category::Data => Self::NotHar,
            Category::Eof => Self::Cut(error.line()),
            Category::Syntax | Category::Io => Self::NotJson(error.line(), error.column()),
        }
    }
}

fn one_by_one<'de, D: Deserializer<'de>>(entries: D) -> Result<Recording, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Recording;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a list of entries")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Recording, A::Error> {
            let (mut recording, mut room) = (Recording::default(), MAX_BYTES);
            while let Some(value) = entries.next_element::<Value>()? {
                let number = recording.exchanges.len() + recording.unreadable + 1;
                match entry::exchange(number, value, &mut room) {
                    Some(exchange) => recording.exchanges.push(exchange),
                    None => recording.unreadable += 1,
                }
            }
            Ok(recording)
        }
    }
    entries.deserialize_seq(Entries)
}
