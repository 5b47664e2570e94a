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

/// Limits the size of files for every process in the group of `member`, or lifts the limit.
#[cfg(target_os = "linux")]
pub(super) fn limit_files(member: Pid, bytes: Option<u64>) -> Checked {
    use rustix::process::{Resource, Rlimit, getpgid, getrlimit, prlimit};

    let group = getpgid(Some(member)).map_err(std::io::Error::from)?;
    let ours = getrlimit(Resource::Fsize);
    for process in std::fs::read_dir("/proc")?.flatten() {
        let id = process.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        if id.is_some() && getpgid(id) == Ok(group) {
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
