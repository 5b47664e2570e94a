//! Replaces a file in one step, so that no reader ever sees half of it.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::{Builder, NamedTempFile};

pub fn replace(path: &Path, content: &str) -> Result<()> {
    let replace = || {
        let mut draft = draft_beside(path)?;
        if let Ok(existing) = path.metadata() {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.write_all(content.as_bytes())?;
        draft.persist(path).map(drop).map_err(io::Error::from)
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Finds out whether `path` could be written, and leaves nothing behind.
pub fn probe(path: &Path) -> Result<()> {
    // The error's own text would name the draft, which means nothing to a user.
    let outcome = draft_beside(path).map(drop).map_err(|error| io::Error::from(error.kind()));
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    // A temporary file is private by default. A new report is left to the umask, like any other file.
    Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(path.parent().unwrap_or(path))
}
