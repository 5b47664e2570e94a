//! Reads the files that sealcheck wrote earlier, and refuses the damaged, the huge and the newer.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::text::{log_line, shorten};

/// A value of JSON takes far more memory than its text may, so it counts as this many bytes of the limit.
const BYTES_OF_A_VALUE: u64 = 64;

/// Why a file was refused.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {path} as a {kind}: {cause}")]
pub struct InputError {
    path: String,
    kind: &'static str,
    cause: String,
}

/// A file's text, and what it is meant to be.
pub(crate) struct Input<'a> {
    path: &'a Path,
    kind: &'static str,
    text: String,
    limit: u64,
}

/// The one field that every version of every format has.
#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

impl<'a> Input<'a> {
    pub fn read(path: &'a Path, kind: &'static str, limit_mib: u64) -> Result<Self, InputError> {
        let limit = limit_mib << 20;
        let mut input = Self { path, kind, text: String::new(), limit };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(|error| input.refuse(error))?;
        if bytes.len() as u64 > limit {
            return Err(input.refuse(format!("it is larger than the limit of {limit_mib} MiB")));
        }
        input.text = String::from_utf8(bytes).map_err(|_| input.refuse("it is not UTF-8 text"))?;
        Ok(input)
    }

    /// How much of the limit the text takes up as JSON: its size or, if that is more, what its values count as.
    pub fn weight(&self) -> u64 {
        let (mut values, mut is_in_text, mut is_escaped) = (0, false, false);
        for byte in self.text.bytes() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'"' => is_in_text = !is_in_text,
                b',' | b'[' | b'{' if !is_in_text => values += 1,
                _ => {}
            }
        }
        (values * BYTES_OF_A_VALUE).max(self.text.len() as u64)
    }

    pub fn json<T: DeserializeOwned>(&self, format: u32) -> Result<T, InputError> {
        if self.weight() > self.limit {
            return Err(self
                .refuse(format!("it has more than the limit of {} values", self.limit / BYTES_OF_A_VALUE)));
        }
        let text = self.text.trim_start_matches('\u{feff}');
        self.check(serde_json::from_str(text).map_err(|error| self.refuse(error))?, format)?;
        serde_json::from_str(text).map_err(|error| self.refuse(error))
    }

    pub fn toml<T: DeserializeOwned>(&self, format: u32) -> Result<T, InputError> {
        self.check(toml::from_str(&self.text).map_err(|error| self.refuse(error))?, format)?;
        toml::from_str(&self.text).map_err(|error| self.refuse(error))
    }

    fn check(&self, found: Versioned, format: u32) -> Result<(), InputError> {
        if found.format == u64::from(format) {
            return Ok(());
        }
        let advice = if found.format > format.into() { "; use a newer sealcheck" } else { "" };
        Err(self.refuse(format!(
            "it has format {}, and this version reads format {format}{advice}",
            found.format
        )))
    }

    /// A parser's message quotes the file, so it is shown as text like any other.
    pub fn refuse(&self, cause: impl Display) -> InputError {
        let lines: Vec<_> = cause.to_string().lines().map(|line| log_line(&shorten(line, 300))).collect();
        InputError { path: self.path.display().to_string(), kind: self.kind, cause: lines.join("\n") }
    }
}
