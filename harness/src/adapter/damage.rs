//! Damage to a client's files, of the kinds that a correct client can notice.
//!
//! A file that is gone, or a log that ends at an earlier record, looks like older state, and no client can know
//! better. So a case takes one copy of the folder when the client has learned what the attack is about, and another
//! after it has done something more. A file that has only grown in between is a log, and only its new part is damaged.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rand::Rng;
use walkdir::WalkDir;

use crate::{Edge, Kind, Stop};

/// A client with more files than this has only the first damaged.
const MOST_FILES: usize = 12;
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    CutShort,
    Emptied,
    Garbled,
}

impl Damage {
    pub fn edges() -> [Edge<Self>; 3] {
        [("cut-short", Self::CutShort), ("emptied", Self::Emptied), ("garbled", Self::Garbled)]
            .map(|(name, it)| Edge::new(name, it).closing(format!("Here the file is {}.", it.words())))
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::CutShort => "cut short",
            Self::Emptied => "emptied",
            Self::Garbled => "garbled",
        }
    }
}

/// A file of a client's folder, and how much of it must be spared.
pub struct ClientFile {
    /// Relative to the folder.
    pub path: PathBuf,
    spared: usize,
}

/// The files in `later` that can be damaged without looking like a state from before `earlier`.
pub(super) fn files(earlier: &Path, later: &Path) -> io::Result<Vec<ClientFile>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(later).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() && (1..=LARGEST_FILE).contains(&entry.metadata()?.len()) {
            let path = entry.path().strip_prefix(later).expect("a walk stays under its root").to_owned();
            let (before, now) = (fs::read(earlier.join(&path)).unwrap_or_default(), fs::read(entry.path())?);
            let is_log = now.len() > before.len() && now.starts_with(&before);
            files.push(ClientFile { path, spared: if is_log { before.len() } else { 0 } });
        }
    }
    files.truncate(MOST_FILES);
    Ok(files)
}

impl ClientFile {
    /// An accusation as one that this damage led to. It is the case's own, whichever rule it would else break.
    pub fn explain(&self, damage: Damage, stop: Stop) -> Stop {
        if stop.kind != Kind::Accusation {
            return stop;
        }
        stop.under_the_case()
            .reworded(|said| format!("With its file {:?} {}: {said}", self.path, damage.words()))
    }

    /// The file is replaced, since it may be read-only, and keeps its permissions.
    pub(super) fn damage(&self, folder: &Path, damage: Damage, rng: &mut impl Rng) -> io::Result<()> {
        let path = folder.join(&self.path);
        let (mut content, permissions) = (fs::read(&path)?, fs::metadata(&path)?.permissions());
        match damage {
            Damage::Emptied => content.truncate(self.spared),
            Damage::Garbled => rng.fill_bytes(&mut content[self.spared..]),
            Damage::CutShort => {
                // A cut between two lines could leave a whole, shorter list.
                let mut kept = self.spared.midpoint(content.len());
                while kept > self.spared + 1 && content[kept - 1..=kept].contains(&b'\n') {
                    kept -= 1;
                }
                content.truncate(kept);
            }
        }
        fs::remove_file(&path)?;
        fs::write(&path, content)?;
        fs::set_permissions(&path, permissions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_loses_only_its_new_part_and_any_other_file_everything() {
        let [earlier, later] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for (name, before, after) in
            [("log", "one\n", "one\ntwo\n"), ("same", "key", "key"), ("state", "{1}", "{1,2}")]
        {
            fs::write(earlier.path().join(name), before).unwrap();
            fs::write(later.path().join(name), after).unwrap();
        }
        let emptied = files(earlier.path(), later.path()).unwrap().into_iter().map(|file| {
            file.damage(later.path(), Damage::Emptied, &mut rand::rng()).unwrap();
            fs::read_to_string(later.path().join(file.path)).unwrap()
        });
        assert_eq!(emptied.collect::<Vec<_>>(), ["one\n", "", ""]);
    }
}
