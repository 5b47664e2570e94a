//! Making a running server's writes to disk fail.

use std::path::Path;

use rustix::process::Pid;
use walkdir::WalkDir;

use crate::{Checked, Edge};

/// How many bytes a nearly full disk still takes: enough for the start of a record, and too few for a whole one.
const ROOM: u64 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disk {
    /// Every write fails.
    Full,
    /// No file can grow far past the size of the largest, so the next write to that one is torn.
    NearlyFull,
}

impl Disk {
    pub fn edges() -> [Edge<Self>; 2] {
        [
            Edge::new("full", Self::Full).closing("Here every write fails."),
            Edge::new("nearly-full", Self::NearlyFull).closing("Here a write fails part of the way through."),
        ]
    }

    /// The end of a case in which the server stored all that it was sent.
    pub fn no_write_failed() -> crate::Stop {
        crate::Stop::skip(
            "No write seems to have failed. This needs a server that writes its own files, and not through a \
             database in another process.",
        )
    }

    /// The size that no file may pass.
    pub(super) fn limit(self, folder: &Path) -> u64 {
        let files = WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        match self {
            Self::Full => 0,
            Self::NearlyFull => {
                files.flat_map(|file| file.metadata()).map(|it| it.len()).max().unwrap_or(0) + ROOM
            }
        }
    }
}

/// Limits the size of files for every process in the group of `leader`, or lifts the limit.
#[cfg(target_os = "linux")]
pub(super) fn limit_files(leader: Pid, bytes: Option<u64>) -> Checked {
    use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

    let ours = getrlimit(Resource::Fsize);
    for process in std::fs::read_dir("/proc")?.flatten() {
        let id = process.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        // `getpgid` cannot express the group 0 of a kernel thread. It is the third field after the name.
        let stat = std::fs::read(process.path().join("stat")).unwrap_or_default();
        let stat = String::from_utf8_lossy(&stat);
        let group = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(2)?.parse().ok());
        if id.is_some() && group == Some(leader.as_raw_nonzero().get()) {
            match prlimit(id, Resource::Fsize, Rlimit { current: bytes.or(ours.current), ..ours }) {
                Ok(_) | Err(rustix::io::Errno::SRCH) => {}
                Err(_) => return Err(crate::Stop::skip("This needs a server that runs as the same user.")),
            }
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn limit_files(_: Pid, _: Option<u64>) -> Checked {
    Err(crate::Stop::skip("This needs Linux, where a running process's writes can be made to fail."))
}
