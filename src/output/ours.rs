//! Tells the files that a run wrote from anybody else's, and from those that a user has edited since.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_reports::files::SIGNATURE;
use sealcheck_reports::{BindingUsed, Finding};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The signature is within this much of a file's start.
const OPENING_BYTES: u64 = 256;

/// Takes the signature's place in a finding, and is followed by a digest of the text.
const SEAL: &str = "<!-- Written by sealcheck, whose next run keeps this file if you edit it. ";

/// What a report and a finding both have, and a lookalike does not.
#[derive(Deserialize)]
#[expect(dead_code, reason = "only the shape matters")]
struct Shape {
    format: u32,
    version: String,
    seed: String,
    binding: BindingUsed,
    #[serde(alias = "requirement")]
    requirements: IgnoredAny,
    #[serde(alias = "case")]
    cases: IgnoredAny,
}

/// Whether `path` is absent, empty or ours.
pub fn is_replaceable(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Ok(existing) if !existing.is_file() => Ok(false),
        Ok(existing) if existing.len() > 0 && is_json(path) => {
            Ok(serde_json::from_reader::<_, Shape>(BufReader::new(File::open(path)?)).is_ok())
        }
        Ok(existing) if existing.len() > 0 => {
            let mut opening = Vec::new();
            File::open(path)?.take(OPENING_BYTES).read_to_end(&mut opening)?;
            Ok([SIGNATURE, SEAL].iter().any(|mark| String::from_utf8_lossy(&opening).contains(mark)))
        }
        _ => Ok(true),
    }
}

/// The text of a finding that is not JSON, with a seal for its signature. The JSON has a digest of its own.
pub fn sealed(text: &str) -> String {
    text.replacen(SIGNATURE, &format!("{SEAL}{} -->", &sha256_hex(text)[..16]), 1)
}

/// Whether the finding at `path` is provably as a run wrote it.
pub fn is_unedited(path: &Path) -> bool {
    if is_json(path) {
        return Finding::load(path).is_ok_and(|saved| saved.verify(|_| Ok(())).holds());
    }
    let unseal = || {
        let text = fs::read_to_string(path).ok()?;
        let (before, rest) = text.split_once(SEAL)?;
        let (_, after) = rest.split_once(" -->")?;
        Some(sealed(&[before, SIGNATURE, after].concat()) == text)
    };
    unseal().unwrap_or(false)
}

/// Whether a finding has a signature and no seal, so that an edit would not show.
pub fn is_unsealed(path: &Path) -> bool {
    !is_json(path) && fs::read_to_string(path).is_ok_and(|text| !text.contains(SEAL))
}

pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "json")
}
