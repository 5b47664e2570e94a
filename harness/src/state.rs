//! What we made on a running server, kept so that later runs need not make it again.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use sealcheck_reports::Role;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::{Checked, Options, Stop};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    url: String,
    saved: T,
}

/// A file that only its owner can read, for one role at one URL.
pub struct StateFile {
    folder: PathBuf,
    path: PathBuf,
    url: String,
}

impl StateFile {
    /// Names the file, and touches nothing.
    pub fn new(options: &Options, role: Role, url: &Url) -> Checked<Self> {
        let users_folder = || {
            let chosen =
                std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
            Some(chosen.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("sealcheck"))
        };
        let folder = options.state_dir.clone().or_else(users_folder).ok_or_else(|| {
            Stop::wiring("There is no home folder in which to remember this server.")
                .diagnosis("Pass `--state-dir`.")
        })?;
        let url = url.as_str().trim_end_matches('/').to_owned();
        let path = folder.join(format!("{role}-{}.json", hex::encode(&Sha256::digest(&url)[..8])));
        Ok(Self { folder, path, url })
    }

    /// Keeps other runs off this server's saved state until the returned file is dropped.
    pub fn lock(&self) -> Checked<File> {
        let lock = self.lock_file().map_err(|error| self.unusable(error))?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => {
                Err(Stop::wiring("Another run of sealcheck is using this server.")
                    .diagnosis("Wait for it to end, or give this run a `--state-dir` of its own."))
            }
            Err(TryLockError::Error(error)) => Err(self.unusable(error)),
        }
    }

    /// As [`Self::lock`], but blocks until it is this process's turn.
    pub fn wait_for_lock(&self) -> Checked<File> {
        self.lock_file().and_then(|lock| lock.lock().map(|()| lock)).map_err(|error| self.unusable(error))
    }

    fn lock_file(&self) -> io::Result<File> {
        self.make_folder()?;
        File::create(self.path.with_extension("lock"))
    }

    /// What was saved, or the default when nothing was.
    pub fn load<T: DeserializeOwned + Default>(&self) -> Checked<T> {
        let text = match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            read => read.map_err(|error| self.unusable(error))?,
        };
        let stored: Stored<serde_json::Value> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| self.unusable(error))?;
        if stored.format != FORMAT {
            return Err(
                self.unusable(format!("it has format {}, and this version reads {FORMAT}", stored.format))
            );
        }
        serde_json::from_value(stored.saved).map_err(|error| self.unusable(error))
    }

    /// Replaces the file in one step.
    pub fn save(&self, saved: &impl Serialize) -> Checked {
        let write = || {
            self.make_folder()?;
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(&serde_json::to_vec_pretty(&Stored {
                format: FORMAT,
                url: self.url.clone(),
                saved,
            })?)?;
            draft.persist(&self.path)?;
            io::Result::Ok(())
        };
        write().map_err(|error| self.unusable(error))
    }

    fn make_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> Stop {
        Stop::wiring(format!("The state file {} cannot be used: {cause}.", self.path.display()))
            .diagnosis("Mend or remove it, or pass another `--state-dir`.")
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn state_is_private_versioned_and_held_by_one_run() {
        let folder = tempfile::tempdir().unwrap();
        let options = Options { state_dir: Some(folder.path().join("new")), ..Options::default() };
        let open = |url: &str| StateFile::new(&options, Role::NotebookServer, &url.parse().unwrap()).unwrap();
        let file = open("http://127.0.0.1:1/a");

        let _held = file.lock().unwrap();
        assert!(file.lock().unwrap_err().message.contains("Another run"));
        file.save(&[1, 2]).unwrap();
        assert_eq!(open("http://127.0.0.1:1/a/").load::<Vec<u8>>().unwrap(), [1, 2]);
        assert!(open("http://127.0.0.1:2/a").load::<Vec<u8>>().unwrap().is_empty());
        assert_eq!(file.path.metadata().unwrap().permissions().mode() & 0o077, 0);

        fs::write(&file.path, r#"{"format": 2, "url": "", "saved": []}"#).unwrap();
        assert!(file.load::<Vec<u8>>().unwrap_err().message.contains("format 2"));
    }
}
