//! The `--out` folder, in which only files that sealcheck wrote are ever replaced or removed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sealcheck_reports::files;

use super::ours;
use crate::config;
use crate::gate::{self, Cleared};

/// Clears the earlier run out of the folder that this command line names, before anything can go wrong, so that its
/// verdict is never taken for this run's. A folder that the command also reads is left until there is a new report.
pub fn withdraw_earlier(words: &[OsString]) {
    let Some(folder) = config::out_folder(words).and_then(|out| out.canonicalize().ok()) else { return };
    let report = folder.join(files::REPORT);
    let is_reader = |flag: &str| if words[1] == "report" { flag != "--out" } else { flag == "--rerun" };
    let is_read = words.windows(2).any(|pair| {
        let [before, word] = [&pair[0], &pair[1]].map(|word| word.to_string_lossy());
        let (flag, path) =
            word.split_once('=').filter(|_| word.starts_with("--")).unwrap_or((&before, &word));
        is_reader(flag) && Path::new(path).canonicalize().is_ok_and(|path| path == folder || path == report)
    });
    if !is_read {
        // What stands in the way is reported when the folder is prepared.
        let _ = Folder(folder).clear();
    }
}

pub struct Folder(PathBuf);

impl Folder {
    pub fn prepare(path: &Path) -> Result<Self> {
        let folder = Self(path.to_owned());
        folder.check().with_context(|| format!("cannot use --out {}", path.display()))?;
        Ok(folder)
    }

    fn check(&self) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        gate::probe(&self.0.join(files::REPORT))?;
        let findings = self.0.join(files::FINDINGS);
        if let Ok(existing) = findings.symlink_metadata() {
            ensure!(existing.is_dir(), "{} is not a folder", findings.display());
            gate::probe(&findings.join("*"))?;
        }
        for path in files::ALWAYS.map(|name| self.0.join(name)).into_iter().chain(self.findings()?) {
            ensure!(
                ours::is_replaceable(&path)?,
                "sealcheck did not write {}, so it will not replace it; move it, or choose another folder",
                path.display()
            );
        }
        Ok(())
    }

    /// Puts the files of `report` in the place of an earlier run's, and gives the folder's path.
    pub fn write(self, report: &Cleared) -> Result<PathBuf> {
        // A long time may have passed since the last look.
        self.check()?;
        self.clear_findings()?;
        let found: Vec<_> = report.findings().into_iter().map(|finding| finding.requirement.id).collect();
        for edited in self.findings()? {
            if ours::is_unsealed(&edited) || found.iter().any(|id| edited.file_stem() == Some(id.as_ref())) {
                move_aside(&edited)?;
            }
        }
        let seal = |(name, text): (PathBuf, String)| {
            let is_sealed = name.starts_with(files::FINDINGS) && !ours::is_json(&name);
            (name, if is_sealed { ours::sealed(&text) } else { text })
        };
        // Half a set of files would be taken for a whole one.
        report.write(&self.0, |report| files::render(report).into_iter().map(seal)).inspect_err(|_| {
            let _ = self.clear();
        })?;
        Ok(self.0)
    }

    /// Removes what an earlier run wrote, but for the findings that may have been edited.
    fn clear(&self) -> Result<()> {
        for path in files::ALWAYS.map(|name| self.0.join(name)) {
            if path.exists() && ours::is_replaceable(&path).unwrap_or(false) {
                remove(&path)?;
            }
        }
        self.clear_findings()
    }

    fn clear_findings(&self) -> Result<()> {
        let is_plain = |path: &PathBuf| path.symlink_metadata().is_ok_and(|file| file.is_file());
        self.findings()?
            .into_iter()
            .filter(is_plain)
            .filter(|path| ours::is_unedited(path))
            .try_for_each(|path| remove(&path))
    }

    /// The files that have the name of a finding.
    fn findings(&self) -> Result<Vec<PathBuf>> {
        let folder = self.0.join(files::FINDINGS);
        let mut paths = Vec::new();
        if folder.symlink_metadata().is_ok_and(|folder| folder.is_dir()) {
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

fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}

/// Renames `NC-04.md` to `NC-04.kept-1.md`, or to the next such name that is free.
fn move_aside(path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().display();
    let mut names = (1..).map(|number| path.with_extension(format!("kept-{number}.{extension}")));
    let kept = names.find(|name| name.symlink_metadata().is_err()).expect("the numbers have no end");
    fs::rename(path, &kept).with_context(|| format!("cannot rename {}", path.display()))?;
    gate::warn(&format!(
        "note: {} may hold your edits, so it is kept as {}.\n",
        path.display(),
        kept.display()
    ));
    Ok(())
}
