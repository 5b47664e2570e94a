//! Temporary folders that hold a target's state.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

/// How much of one file is searched for a key.
const SEARCHED_BYTES: u64 = 16 << 20;

/// A folder at mode 0755 inside a private one. Both are removed on drop.
pub(crate) struct Folder {
    private: TempDir,
}

/// A file in which a secret was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretFile {
    /// Relative to the client's folder.
    pub path: PathBuf,
    pub mode: u32,
    /// Whether the group or the world can both reach it and read it.
    pub exposed: bool,
}

impl Folder {
    pub fn new() -> io::Result<Self> {
        let private = tempfile::Builder::new()
            .prefix(&crate::keeper::folder_prefix())
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let folder = Self { private };
        fs::create_dir(folder.path())?;
        fs::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
        Ok(folder)
    }

    pub fn path(&self) -> PathBuf {
        self.beside("state")
    }

    /// A path for a file of our own, outside what the target is given.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.private.path().join(name)
    }

    /// Makes this folder a copy of `source`, permissions included.
    pub fn copy_from(&self, source: &Self) -> io::Result<()> {
        let (from, to) = (source.path(), self.path());
        fs::remove_dir_all(&to)?;
        for entry in WalkDir::new(&from) {
            let entry = entry?;
            let copy = to.join(relative(entry.path(), &from));
            if entry.file_type().is_dir() {
                fs::create_dir(&copy)?;
                fs::set_permissions(&copy, entry.metadata()?.permissions())?;
            } else if entry.file_type().is_symlink() {
                symlink(fs::read_link(entry.path())?, &copy)?;
            } else if entry.file_type().is_file() {
                fs::copy(entry.path(), &copy)?;
            }
        }
        Ok(())
    }

    pub fn files_where(&self, holds_secret: impl Fn(&[u8]) -> bool) -> io::Result<Vec<SecretFile>> {
        let root = self.path();
        let mut found = Vec::new();
        for entry in WalkDir::new(&root).sort_by_file_name() {
            let entry = entry?;
            if !entry.file_type().is_file() {
                continue;
            }
            let mut content = Vec::new();
            File::open(entry.path())?.take(SEARCHED_BYTES).read_to_end(&mut content)?;
            if holds_secret(&content) {
                let mode = entry.metadata()?.permissions().mode() & 0o777;
                let mut readers = mode & 0o044;
                for parent in entry.path().ancestors().skip(1).take(entry.depth()) {
                    // Each class's search bit lies two places below its read bit.
                    readers &= parent.metadata()?.permissions().mode() << 2;
                }
                found.push(SecretFile {
                    path: relative(entry.path(), &root).into(),
                    mode,
                    exposed: readers != 0,
                });
            }
        }
        Ok(found)
    }
}

fn relative<'a>(path: &'a Path, root: &Path) -> &'a Path {
    path.strip_prefix(root).expect("a walk stays under its root")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_exposed_only_if_others_can_reach_it_and_copies_keep_that() {
        let folder = Folder::new().unwrap();
        let set_mode =
            |name: &str, mode| fs::set_permissions(folder.path().join(name), Permissions::from_mode(mode));
        fs::create_dir(folder.path().join("closed")).unwrap();
        set_mode("closed", 0o700).unwrap();
        for (name, mode) in [("closed/key", 0o644), ("group", 0o640), ("own", 0o600), ("world", 0o604)] {
            fs::write(folder.path().join(name), "a KEY here").unwrap();
            set_mode(name, mode).unwrap();
        }
        fs::write(folder.path().join("other"), "nothing").unwrap();

        let copy = Folder::new().unwrap();
        copy.copy_from(&folder).unwrap();
        let exposed: Vec<_> = copy
            .files_where(|content| content.starts_with(b"a KEY"))
            .unwrap()
            .iter()
            .map(|file| file.exposed)
            .collect();
        assert_eq!(exposed, [false, true, false, true]);
    }
}
