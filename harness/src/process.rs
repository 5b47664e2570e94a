//! Child processes that never outlive their handle, nor a sealcheck that is killed.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::process::{ExitStatus, Stdio};
use std::rc::Rc;
use std::sync::RwLock;
use std::time::Duration;

use rustix::fs::Mode;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, umask, waitid};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::{Checked, Stop, keeper};

const LOG_BYTES: usize = 4096;
const LOG_LINES: usize = 12;
const UNREAD_BYTES: usize = 32 << 10;

/// How long a process that has closed its output gets to finish exiting, so that its last words can be shown.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Read while a process starts. A child holds a copy of every open descriptor until its program is loaded, so a thread
/// takes the write lock around one that must be truly closed when it is dropped.
pub(crate) static SPAWNING: RwLock<()> = RwLock::new(());

/// The end of what a target has logged.
#[derive(Clone, Default)]
pub(crate) struct Logs {
    tail: Rc<RefCell<VecDeque<u8>>>,
    unread: Rc<RefCell<Vec<u8>>>,
}

impl Logs {
    pub fn drain(&self, mut stream: impl AsyncRead + Unpin + 'static) -> JoinHandle<()> {
        let logs = self.clone();
        tokio::task::spawn_local(async move {
            let mut chunk = vec![0; 16 * LOG_BYTES];
            while let Ok(length @ 1..) = stream.read(&mut chunk).await {
                let mut unread = logs.unread.borrow_mut();
                let room = UNREAD_BYTES - unread.len();
                unread.extend(&chunk[..length.min(room)]);
                let mut tail = logs.tail.borrow_mut();
                tail.extend(&chunk[length.saturating_sub(LOG_BYTES)..length]);
                let excess = tail.len().saturating_sub(LOG_BYTES);
                tail.drain(..excess);
            }
        })
    }

    /// The start of what has been logged since the last call.
    pub fn take_unread(&self) -> Vec<u8> {
        self.unread.take()
    }

    pub fn last_lines(&self) -> Vec<String> {
        let mut tail = self.tail.borrow_mut();
        let text = String::from_utf8_lossy(tail.make_contiguous());
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
        lines[lines.len().saturating_sub(LOG_LINES)..].to_vec()
    }
}

/// A process in a group of its own. Dropping it sends SIGKILL to the whole group.
pub(crate) struct Process {
    pub child: Child,
    group: Pid,
    stderr: JoinHandle<()>,
}

impl Process {
    /// Starts `command` with its standard output piped and its standard error going to `logs`.
    pub fn spawn(command: &mut Command, logs: &Logs) -> Checked<Self> {
        let _spawning = SPAWNING.read();
        Self::start(command, logs)
    }

    /// Like [`Self::spawn`], under the umask 022. Under a stricter one, a careless client's key file would look private.
    pub fn spawn_adapter(command: &mut Command, logs: &Logs) -> Checked<Self> {
        // A child can only inherit the mask, so ours is changed for that moment, in which no other child starts.
        let _alone = SPAWNING.write();
        let own = umask(Mode::from_raw_mode(0o022));
        let process = Self::start(command, logs);
        umask(own);
        process
    }

    fn start(command: &mut Command, logs: &Logs) -> Checked<Self> {
        let program = command.as_std().get_program().display().to_string();
        keeper::start();
        command.env(keeper::MARK, keeper::run_id());
        let mut child =
            command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(
                |error| {
                    Stop::wiring(format!("`{program}` could not be started: {error}.")).diagnosis(
                    "Check the program's name, and that it is executable. The command runs from the current \
                     folder with no shell, so write `env NAME=value …` or `sh -c '…'` if it needs one.",
                )
                },
            )?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).expect("a new child has an id");
        keeper::watch(group);
        let stderr = logs.drain(child.stderr.take().expect("standard error is piped"));
        Ok(Self { child, group, stderr })
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits briefly for the process to exit and for its log to end.
    pub async fn last_status(&mut self) -> Option<ExitStatus> {
        let status = timeout(LAST_WORDS, self.child.wait()).await.ok()?.ok()?;
        let _ = timeout(LAST_WORDS, &mut self.stderr).await;
        Some(status)
    }

    /// Like dropping, but lets other cases run while the process dies.
    pub async fn kill(mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
        let _ = self.child.kill().await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
        keeper::forget(self.group);
        self.stderr.abort();
        // Its folder is removed or reused next, so it must have stopped writing. tokio reaps it later.
        if self.child.id().is_some() && self.child.start_kill().is_ok() {
            let _ = waitid(WaitId::Pid(self.group), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        }
    }
}

/// On Linux, adopts the descendants that leave their process group, and kills every child when dropped.
///
/// It acts on the whole process, so only a program's `main` should hold one.
pub struct Orphans(());

impl Orphans {
    pub fn adopt() -> Self {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self(())
    }

    /// Adopts no more, since the user's own server is about to be started and must outlive us. The keeper is left to
    /// find the strays of our targets.
    pub(crate) fn stop_adopting() {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(None);
    }
}

#[cfg(target_os = "linux")]
impl Drop for Orphans {
    fn drop(&mut self) {
        if matches!(rustix::process::child_subreaper(), Ok(None)) {
            return;
        }
        // Each child that dies hands its own children to us.
        while let children @ [_, ..] = children().as_slice() {
            for &child in children {
                if rustix::process::kill_process(child, Signal::KILL).is_err() {
                    return;
                }
                let _ = waitid(WaitId::Pid(child), WaitIdOptions::EXITED);
            }
        }
    }
}

#[cfg(target_os = "linux")]
fn children() -> Vec<Pid> {
    let parent_line = format!("\nPPid:\t{}\n", std::process::id());
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes
        .filter_map(|process| {
            let id = Pid::from_raw(process.file_name().to_str()?.parse().ok()?)?;
            let status = std::fs::read(process.path().join("status")).ok()?;
            memchr::memmem::find(&status, parent_line.as_bytes()).map(|_| id)
        })
        .collect()
}
