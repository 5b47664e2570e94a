//! One copy of the server under test, and what a case may do to it besides calling it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::UNIX_EPOCH;

use super::clock::{Clock, no_clock};
use super::control;
use super::disk::Disk;
use super::launched::Launched;
use crate::http::Caller;
use crate::{Checked, CommandLine, Context, Stop};

pub struct Server<T> {
    /// What the role remembers about this copy from case to case.
    pub memory: T,
    pub caller: Caller,
    pub(super) number: usize,
    process: Option<Launched>,
    restart: Option<CommandLine>,
    clock: Option<Rc<Clock>>,
    is_retired: Cell<bool>,
    /// Set when a kill was made by the restart command, which starts the server again too.
    is_starting: Cell<bool>,
}

impl<T: Default> Server<T> {
    pub(super) fn new(
        number: usize,
        caller: Caller,
        process: Option<Launched>,
        restart: Option<CommandLine>,
        clock: Option<Rc<Clock>>,
    ) -> Self {
        let (memory, is_retired, is_starting) = Default::default();
        Self { memory, caller, number, process, restart, clock, is_retired, is_starting }
    }

    /// Keeps this copy from later cases, where another can be had. One that broke down is kept from them anyway.
    pub fn retire(&self) {
        self.is_retired.set(true);
    }

    pub(super) fn is_sound(&self) -> bool {
        !self.is_retired.get() && !self.caller.has_met_a_fault() && !self.has_exited()
    }

    /// Whether a server that we launched is gone.
    pub fn has_exited(&self) -> bool {
        self.process.as_ref().is_some_and(|process| !process.is_running())
    }

    /// After a restart has failed, whether that is because the server exited, and not because it was slow.
    pub fn exited_at_start(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.exited_at_start.get())
    }

    /// Kills the server without warning. [`Self::restart`] must follow.
    pub async fn kill(&self, cx: &Context) -> Checked {
        match (&self.process, &self.restart) {
            (Some(process), _) => process.kill(cx).await,
            (None, Some(_)) if self.is_starting.replace(true) => {}
            (None, Some(command)) => {
                cx.act("server", "is restarted by its restart command");
                control::run(cx, "restart", command).await?;
            }
            (None, None) => {
                return Err(Stop::skip(
                    "This needs to restart the server. Give its command in place of its URL, or a command that \
                     restarts it.",
                ));
            }
        }
        Ok(())
    }

    /// Kills the server if it is running, and waits until it answers again on the same data.
    pub async fn restart(&self, cx: &Context) -> Checked {
        if let Some(process) = &self.process {
            return process.restart(cx).await;
        }
        self.kill(cx).await?;
        self.is_starting.set(false);
        self.caller.until_ready(cx, || true).await
    }

    pub fn has_clock(&self) -> bool {
        self.clock.is_some()
    }

    /// How many seconds the server has been told to add to the real time.
    pub fn clock_offset(&self) -> u64 {
        self.clock.as_ref().map_or(0, |clock| clock.offset())
    }

    /// Seconds since 1970, by the clock that the server has been told to keep.
    pub fn now(&self) -> u64 {
        UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() + self.clock_offset()
    }

    /// Tells the server that time has passed. A case that counts on its listening asks
    /// [`Servers::require_clock`](super::Servers::require_clock) first.
    pub fn advance_clock(&self, cx: &Context, seconds: u64) -> Checked {
        self.clock.as_ref().ok_or_else(no_clock)?.advance(cx, seconds)
    }

    /// Makes the server's writes fail until [`Self::free_disk`] or a restart. No later case gets this copy.
    pub fn fill_disk(&self, cx: &Context, disk: Disk) -> Checked {
        self.retire();
        self.launched()?.set_disk(Some(disk))?;
        cx.act("server", if disk == Disk::Full { "its disk is full" } else { "its disk is nearly full" });
        Ok(())
    }

    pub fn free_disk(&self, cx: &Context) -> Checked {
        cx.act("server", "its disk has room again");
        self.launched()?.set_disk(None)
    }

    fn launched(&self) -> Checked<&Launched> {
        let not_ours = || Stop::skip("This needs a server that sealcheck launches. Give its command.");
        self.process.as_ref().ok_or_else(not_ours)
    }
}
