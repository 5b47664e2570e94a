//! A server that we launch, and may kill, restart and move through time.

use std::cell::{Cell, RefCell};
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, io};

use tokio::net::{TcpSocket, TcpStream};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::folder::Folder;
use crate::http::Caller;
use crate::process::{Logs, Process, SPAWNING};
use crate::{Checked, CommandLine, Context, Kind, Stop};

const POLL: Duration = Duration::from_millis(5);

pub struct Server {
    // Declared before the folder, so that it is killed before the folder is removed.
    process: RefCell<Option<Process>>,
    folder: Folder,
    port: Port,
    command: CommandLine,
    logs: Logs,
    clock_offset: Cell<u64>,
}

impl Server {
    /// Starts `command` on a new folder and port, and waits until it accepts a connection.
    pub async fn launch(cx: &Context, command: &CommandLine) -> Checked<Self> {
        let server = Self {
            process: RefCell::default(),
            folder: Folder::new()?,
            port: Port::reserve()?,
            command: command.clone(),
            logs: Logs::default(),
            clock_offset: Cell::new(0),
        };
        server.write_clock()?;
        server.start(cx).await?;
        Ok(server)
    }

    /// A caller whose paths are put after `base_path`. It goes on working after a restart.
    pub fn caller(&self, cx: &Context, base_path: &str) -> Checked<Caller> {
        Caller::new(
            cx.options(),
            &format!("http://{}{base_path}", self.port.address),
            Some(self.logs.clone()),
        )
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

    /// Kills the server if it is running, and starts it again on the same folder and port.
    pub async fn restart(&self, cx: &Context) -> Checked {
        self.kill(cx).await;
        // Behind a wrapper script, the process that holds the port may die a moment after the one that we waited for.
        let killed = Instant::now();
        while self.port.accepts().await {
            if killed.elapsed() > cx.options().deadlines.start {
                return Err(Stop::inconclusive(
                    "The server's port stayed open after its process group was killed.",
                )
                .diagnosis("Run the server in the foreground, in the process group that sealcheck starts."));
            }
            sleep(POLL).await;
        }
        let started = self.start(cx).await;
        started.map_err(|stop| {
            stop.as_kind(Kind::Inconclusive).reworded(|said| format!("After a kill: {said}"))
        })?;
        cx.act("server", "starts again on the same folder");
        Ok(())
    }

    pub fn has_clock(&self) -> bool {
        self.command.has_clock()
    }

    /// How many seconds the server has been told to add to the real time.
    pub fn clock_offset(&self) -> u64 {
        self.clock_offset.get()
    }

    /// Tells the server that time has passed. Whether it listens is for the case to show.
    pub fn advance_clock(&self, cx: &Context, seconds: u64) -> Checked {
        if !self.has_clock() {
            return Err(Stop::skip("This needs to move the server's clock. Add `{clock}` to its command."));
        }
        self.clock_offset.update(|offset| offset + seconds);
        cx.act("server", &format!("its clock moves {seconds} s ahead"));
        Ok(self.write_clock()?)
    }

    fn write_clock(&self) -> io::Result<()> {
        let draft = self.folder.beside("clock.new");
        fs::write(&draft, self.clock_offset.get().to_string())?;
        fs::rename(draft, self.folder.beside("clock"))
    }

    async fn start(&self, cx: &Context) -> Checked {
        let (port, dir) = (self.port.address.port().to_string(), self.folder.path());
        let fill = |word: &String| {
            word.replace("{port}", &port)
                .replace("{dir}", &dir.to_string_lossy())
                .replace("{clock}", &self.folder.beside("clock").to_string_lossy())
        };
        let mut command = Command::new(fill(&self.command.program));
        command.args(self.command.arguments.iter().map(fill));
        command.env("PORT", &port).env("DATA_DIR", &dir).stdin(Stdio::null());
        let mut process = Process::spawn(&mut command, &self.logs)?;
        self.logs.drain(process.child.stdout.take().expect("standard output is piped"));

        let (started, deadline) = (Instant::now(), cx.options().deadlines.start);
        while !self.port.accepts().await {
            let problem = if process.has_exited() {
                let status =
                    process.last_status().await.map_or_else(String::new, |status| format!(" ({status})"));
                format!("The server exited{status} before it accepted a connection.")
            } else if started.elapsed() > deadline {
                format!("Nothing was listening on the server's port after {deadline:?}.")
            } else {
                sleep(POLL.max(started.elapsed() / 20)).await;
                continue;
            };
            return Err(Stop::wiring(problem).stderr(self.logs.last_lines()).diagnosis(
                "The command must stay in the foreground and listen on 127.0.0.1, at the port given as `{port}` \
                 or in $PORT. If it is only slow, raise `--start-deadline`.",
            ));
        }
        self.process.replace(Some(process));
        Ok(())
    }
}

/// A TCP port that stays ours while its server is down.
///
/// It lies below the range that systems give to outgoing connections, and other runs of sealcheck keep off it
/// because we hold the UDP port of the same number.
struct Port {
    address: SocketAddr,
    _claim: UdpSocket,
}

impl Port {
    fn reserve() -> io::Result<Self> {
        let attempt = || {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, rand::random_range(10_100..30_000)));
            let claim = UdpSocket::bind(address)?;
            let _no_spawning = SPAWNING.write();
            TcpSocket::new_v4()?.bind(address)?;
            Ok(Self { address, _claim: claim })
        };
        (0..200).find_map(|_| attempt().ok()).map_or_else(attempt, Ok)
    }

    async fn accepts(&self) -> bool {
        matches!(timeout(Duration::from_secs(1), TcpStream::connect(self.address)).await, Ok(Ok(_)))
    }
}
