//! Writes files that are the user's to edit from then on.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::gate;

/// Writes each file by its path in `folder`, or none if that would replace one with other content.
pub fn write(folder: &Path, files: impl IntoIterator<Item = (String, String)>) -> Result<()> {
    let files: Vec<_> =
        files.into_iter().map(|(name, text)| (folder.join(name), gate::mask(&text))).collect();
    for (path, text) in &files {
        ensure!(
            path.symlink_metadata().is_err() || (path.is_file() && fs::read(path)? == text.as_bytes()),
            "{} is there already, with other content; move it, or choose another folder",
            path.display()
        );
    }
    for (path, text) in &files {
        let made = path.parent().map(fs::create_dir_all).transpose();
        made.with_context(|| format!("cannot write {}", path.display()))?;
        gate::write(path, text)?;
    }
    Ok(())
}
