//! Finding and reading the scripts that a run is given.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::limits;
use crate::script::Script;

const ENDING: &str = "rhai";

/// Why the scripts cannot be part of a run.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

/// Each script with its path. A folder stands for the `*.rhai` directly in it, in the order of their names.
pub fn load(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Script)>, LoadError> {
    let files = paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>, _>>()?.concat();
    if files.len() > limits::SCRIPTS {
        return Err(LoadError(format!("a run takes {} scripts at most", limits::SCRIPTS)));
    }
    let mut loaded: Vec<(PathBuf, Script)> = Vec::new();
    for path in files {
        let script = read(&path)?;
        if loaded.iter().any(|(_, earlier)| earlier.name == script.name && earlier.source == script.source) {
            continue;
        }
        if let Some((other, cause)) = loaded.iter().find_map(|(other, it)| Some((other, clash(it, &script)?)))
        {
            return Err(LoadError(format!("{} and {} {cause}", other.display(), path.display())));
        }
        loaded.push((path, script));
    }
    Ok(loaded)
}

fn clash(one: &Script, other: &Script) -> Option<String> {
    if one.id() == other.id() {
        return Some(format!("would both be the case {}; rename one", one.id()));
    }
    (one.requirement.id == other.requirement.id && one.requirement != other.requirement).then(|| {
        format!("declare {} differently, or for different roles; give one another id", one.requirement.id)
    })
}

fn files_at(path: &Path) -> Result<Vec<PathBuf>, LoadError> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| unreadable(path, error))?;
    // Editors and archivers leave hidden files with the same ending.
    let is_hidden =
        |file: &Path| file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|file| file.extension().is_some_and(|ending| ending == ENDING) && !is_hidden(file));
    files.sort();
    if files.is_empty() { Err(unreadable(path, "the folder has no *.rhai")) } else { Ok(files) }
}

fn read(path: &Path) -> Result<Script, LoadError> {
    if !fs::metadata(path).map_err(|error| unreadable(path, error))?.is_file() {
        return Err(unreadable(path, "it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, error))?;
    if bytes.len() <= limits::SOURCE_BYTES && str::from_utf8(&bytes).is_err() {
        return Err(unreadable(path, "it is not UTF-8 text"));
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    Script::new(&name, &String::from_utf8_lossy(&bytes))
        .map_err(|error| LoadError(format!("{}:{error}", path.display())))
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> LoadError {
    LoadError(format!("cannot read a script from {}: {cause}", path.display()))
}
