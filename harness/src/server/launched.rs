//! A server's process, which we start and may kill.

use std::cell::{Cell, RefCell};
use std::process::Stdio;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use tokio::process::Command;
use tokio::time::sleep;

use super::clock::{Clock, no_clock};
use super::disk::{Disk, limit_files};
use super::port::{Port, accepts};
use crate::folder::Folder;
use crate::http::{Caller, Endpoint};
use crate::process::{Logs, Process};
use crate::{Checked, CommandLine, Context, Kind, Stop};

const POLL: Duration = Duration::from_millis(5);

pub struct Launched {
    // Declared before the folder, so that it is killed before the folder is removed.
    process: RefCell<Option<Process>>,
    folder: Folder,
    port: RefCell<Port>,
    command: CommandLine,
    logs: Logs,
    clock: Rc<Clock>,
    endpoint: Rc<Endpoint>,
    /// Whether its latest start ended with the process exiting by itself.
    pub(super) exited_at_start: Cell<bool>,
}

impl Launched {
    /// Starts `command` on a new folder and port, and waits until it answers.
    pub async fn launch(cx: &Context, command: &CommandLine) -> Checked<Self> {
        Self::launch_at(cx, command, Endpoint::default(), Rc::new(Clock::new()?)).await
    }

    pub(super) async fn launch_at(
        cx: &Context,
        command: &CommandLine,
        endpoint: Endpoint,
        clock: Rc<Clock>,
    ) -> Checked<Self> {
        let logs = Logs::default();
        let server = Self {
            process: RefCell::default(),
            folder: Folder::new()?,
            port: Port::reserve()?.into(),
            command: command.clone(),
            endpoint: Rc::new(endpoint.logging_to(&logs)),
            logs,
            clock,
            exited_at_start: Cell::default(),
        };
        server.start(cx).await?;
        Ok(server)
    }

    /// A caller whose paths are put after `base_path`. It goes on working after a restart.
    pub fn caller(&self, cx: &Context, base_path: &str) -> Checked<Caller> {
        Caller::new(cx.options(), &self.endpoint, base_path)
    }

    pub fn is_running(&self) -> bool {
        self.process.borrow_mut().as_mut().is_some_and(|process| !process.has_exited())
    }

    /// Sends SIGKILL to the server's process group.
    pub async fn kill(&self, cx: &Context) {
        if let Some(process) = self.process.take() {
            cx.act("server", "is killed with SIGKILL");
            process.kill().await;
        }
    }

    /// Kills the server if it is running, and starts it again on the same folder, and the same port if it can.
    pub async fn restart(&self, cx: &Context) -> Checked {
        self.kill(cx).await;
        // Behind a wrapper script, the process that holds the port may die a moment after the one that we waited for.
        let (killed, address) = (Instant::now(), self.port.borrow().address);
        while accepts(address).await {
            if killed.elapsed() > cx.options().deadlines.start {
                return Err(Stop::inconclusive(
                    "The server's port stayed open after its process group was killed.",
                )
                .diagnosis("Run the server in the foreground, in the process group that sealcheck starts."));
            }
            sleep(POLL).await;
        }
        // Without SO_REUSEADDR, a server cannot bind a port on which its old connections linger.
        if self.start(cx).await.is_err() {
            self.port.replace(Port::reserve()?);
            let started = self.start(cx).await;
            started.map_err(|stop| {
                stop.as_kind(Kind::Inconclusive).reworded(|said| format!("After a kill: {said}"))
            })?;
        }
        cx.act("server", "starts again on the same folder");
        Ok(())
    }

    pub fn has_clock(&self) -> bool {
        self.command.has_clock()
    }

    pub fn clock_offset(&self) -> u64 {
        self.clock.offset()
    }

    pub fn advance_clock(&self, cx: &Context, seconds: u64) -> Checked {
        if self.has_clock() { self.clock.advance(cx, seconds) } else { Err(no_clock()) }
    }

    /// `None` gives the disk room again. A server that has died meanwhile needs nothing.
    pub(super) fn set_disk(&self, disk: Option<Disk>) -> Checked {
        let id = self.process.borrow().as_ref().and_then(|process| process.child.id());
        match id.and_then(|id| Pid::from_raw(id.cast_signed())).filter(|_| self.is_running()) {
            Some(id) => limit_files(id, disk.map(|disk| disk.limit(&self.folder.path()))),
            None => Ok(()),
        }
    }

    async fn start(&self, cx: &Context) -> Checked {
        let address = self.port.borrow().address;
        let (port, dir) = (address.port().to_string(), self.folder.path());
        let fill = |word: &String| {
            word.replace("{port}", &port)
                .replace("{dir}", &dir.to_string_lossy())
                .replace("{clock}", &self.clock.path.to_string_lossy())
        };
        let mut command = Command::new(fill(&self.command.program));
        command.args(self.command.arguments.iter().map(fill));
        command.env("PORT", &port).env("DATA_DIR", &dir).stdin(Stdio::null());
        let mut process = Process::spawn(&mut command, &self.logs)?;
        self.logs.drain(process.child.stdout.take().expect("standard output is piped"));
        self.endpoint.move_to(format!("http://{address}"));

        let caller = self.caller(cx, "")?;
        let Err(problem) = caller.until_ready(cx, || !process.has_exited()).await else {
            self.exited_at_start.set(false);
            self.process.replace(Some(process));
            return Ok(());
        };
        self.exited_at_start.set(process.has_exited());
        let problem = match self.exited_at_start.get() {
            true => {
                let status = process.last_status().await.map(|status| format!(" ({status})"));
                format!("The server exited{} before it answered a request.", status.unwrap_or_default())
            }
            false => problem.message.clone(),
        };
        Err(Stop::wiring(problem).stderr(self.logs.last_lines()).diagnosis(
            "The command must stay in the foreground and serve HTTP on 127.0.0.1, at the port given as `{port}` or \
             in $PORT. If it is only slow, raise `--start-deadline`.",
        ))
    }
}
