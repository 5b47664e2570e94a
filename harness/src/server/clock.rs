//! The file of seconds that a server adds to the real time.

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::folder::Folder;
use crate::{Checked, Context, Stop};

pub(super) struct Clock {
    pub path: PathBuf,
    offset: Cell<u64>,
    _folder: Option<Folder>,
}

impl Clock {
    /// A new clock that shows the real time.
    pub fn new() -> io::Result<Self> {
        let folder = Folder::new()?;
        let clock = Self { path: folder.beside("clock"), offset: Cell::new(0), _folder: Some(folder) };
        clock.write().map(|()| clock)
    }

    /// The clock of a server that something else owns. It goes on from where the file stands, and a file that holds
    /// anything but a number is somebody else's.
    pub fn at(path: &Path) -> Checked<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Stop::wiring(format!("{} cannot be used as the server's clock: {cause}.", path.display()))
        };
        let offset = match fs::read_to_string(path) {
            Ok(text) => {
                let seconds = text.trim_start_matches('\u{feff}').trim().parse::<u32>();
                seconds.map_err(|_| unusable(&"it must hold a whole number of seconds, such as 0"))?
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            Err(error) => return Err(unusable(&error)),
        };
        let clock =
            Self { path: std::path::absolute(path)?, offset: Cell::new(offset.into()), _folder: None };
        clock.write().map_err(|error| unusable(&error))?;
        Ok(clock)
    }

    pub fn offset(&self) -> u64 {
        self.offset.get()
    }

    pub fn advance(&self, cx: &Context, seconds: u64) -> Checked {
        self.offset.update(|offset| offset + seconds);
        cx.act("server", &format!("its clock moves {seconds} s ahead"));
        Ok(self.write()?)
    }

    /// The server may run as another user.
    fn write(&self) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(&self.path))?;
        draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
        draft.write_all(self.offset().to_string().as_bytes())?;
        draft.persist(&self.path)?;
        Ok(())
    }
}

pub(super) fn no_clock() -> Stop {
    Stop::skip("This needs to move the server's clock. Give its command, with `{clock}` in it.")
}
