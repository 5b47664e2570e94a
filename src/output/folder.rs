//! The `--out` folder, in which only files that sealcheck wrote are ever replaced or removed.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sealcheck_reports::{Report, files};

use super::replace;

pub struct Folder(PathBuf);

impl Folder {
    pub fn prepare(path: &Path) -> Result<Self> {
        let folder = Self(path.to_owned());
        folder.check().with_context(|| format!("cannot use --out {}", path.display()))?;
        Ok(folder)
    }

    fn check(&self) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        replace::probe(&self.0.join(files::REPORT))?;
        let findings = self.0.join(files::FINDINGS);
        if let Ok(existing) = findings.symlink_metadata() {
            ensure!(existing.is_dir(), "{} is not a folder", findings.display());
            replace::probe(&findings.join("*"))?;
        }
        for path in files::ALWAYS.map(|name| self.0.join(name)).into_iter().chain(self.findings()?) {
            ensure!(
                is_replaceable(&path)?,
                "sealcheck did not write {}, so it will not replace it; move it, or choose another folder",
                path.display()
            );
        }
        Ok(())
    }

    /// Writes every file of `report`, removes the findings of earlier runs, and gives the folder's path.
    pub fn write(self, report: &Report) -> Result<PathBuf> {
        // A long time may have passed since the last look.
        self.check()?;
        for earlier in self.findings()? {
            fs::remove_file(&earlier).with_context(|| format!("cannot remove {}", earlier.display()))?;
        }
        for (name, content) in files::render(report) {
            let path = self.0.join(name);
            path.parent().map(fs::create_dir_all).transpose()?;
            replace::file(&path, &content)?;
        }
        Ok(self.0)
    }

    /// The files that have the name of a finding.
    fn findings(&self) -> io::Result<Vec<PathBuf>> {
        let folder = self.0.join(files::FINDINGS);
        let mut paths = Vec::new();
        if folder.exists() {
            for entry in folder.read_dir()? {
                let entry = entry?;
                if entry.file_name().to_str().is_some_and(files::is_finding_name) {
                    paths.push(entry.path());
                }
            }
        }
        Ok(paths)
    }
}

/// Whether `path` is absent, empty or ours.
fn is_replaceable(path: &Path) -> io::Result<bool> {
    let Ok(existing) = path.symlink_metadata() else { return Ok(true) };
    if !existing.is_file() {
        return Ok(false);
    }
    let mut opening = Vec::new();
    File::open(path)?.take(files::OPENING_BYTES).read_to_end(&mut opening)?;
    Ok(opening.is_empty() || files::is_ours(&String::from_utf8_lossy(&opening)))
}
