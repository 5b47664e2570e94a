//! Running the built `sealcheck` from a test.
#![allow(dead_code, reason = "each test target uses its own part of this")]

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use sealcheck_reports::{CaseResult, Report, Role, Verdict};
use tempfile::TempDir;

pub const SEALCHECK: &str = env!("CARGO_BIN_EXE_sealcheck");

/// A file of the repository, quoted for use in a target's command.
pub fn in_repository(path: &str) -> String {
    quote(&Path::new(env!("CARGO_MANIFEST_DIR")).join(path).to_string_lossy())
}

pub fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}

/// The command that starts the reference in `role`, with `flags` after it.
pub fn reference(role: Role, flags: &str) -> String {
    let clock = if role.is_server() { " --clock {clock}" } else { "" };
    format!("sealcheck reference {role}{clock} {flags}").trim_end().to_owned()
}

/// An empty folder to work in, which also takes the temporary files and the state of each command run there.
pub struct Sandbox(TempDir);

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    /// Without the lines of progress, which depend on timing.
    pub stderr: String,
    pub progress: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let (progress, stderr) =
            text(output.stderr).split_inclusive('\n').partition(|line| line.starts_with('['));
        Self { status: output.status.code(), stdout: text(output.stdout), stderr, progress }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// `sealcheck` with these arguments. The built program is first on its `PATH`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program("sealcheck", arguments)
    }

    /// A shell that runs `line`, in the same surroundings.
    pub fn shell(&self, line: &str) -> Command {
        self.program("sh", &["-c", line])
    }

    fn program(&self, name: &str, arguments: &[&str]) -> Command {
        let path = std::env::var_os("PATH").unwrap();
        let ours = Path::new(SEALCHECK).parent().unwrap().to_owned();
        let mut command = Command::new(name);
        command.args(arguments).current_dir(self.0.path()).stdin(Stdio::null());
        command.env(
            "PATH",
            std::env::join_paths([ours].into_iter().chain(std::env::split_paths(&path))).unwrap(),
        );
        command.env("TMPDIR", self.path("tmp")).env("XDG_STATE_HOME", self.path("state"));
        command.env_remove("GITHUB_ACTIONS").env_remove("GITHUB_STEP_SUMMARY").env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn sealcheck(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    /// `sealcheck run` against one target, with the report that it wrote.
    pub fn run(&self, role: Role, target: &str, flags: &[&str]) -> (Finished, Report) {
        let finished =
            self.sealcheck(&[&["run", &format!("--{role}"), target, "--out", "out"], flags].concat());
        assert!(self.path("out/report.json").exists(), "{}{}", finished.stdout, finished.stderr);
        (finished, self.report("out"))
    }

    pub fn report(&self, folder: &str) -> Report {
        serde_json::from_slice(&std::fs::read(self.path(folder).join("report.json")).unwrap()).unwrap()
    }
}

/// The cases of `report` that have one of these verdicts.
pub fn with_verdict<'a>(report: &'a Report, verdicts: &[Verdict]) -> Vec<&'a CaseResult> {
    report.cases.iter().filter(|case| verdicts.contains(&case.verdict)).collect()
}

/// A server that a test started, to be reached by URL. It is killed on drop.
pub struct Running {
    child: Child,
    pub origin: String,
}

impl Running {
    /// Starts `command` with a free port in `PORT`, and waits until it listens.
    pub fn start(mut command: Command) -> Self {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let child = command.env("PORT", address.port().to_string()).stderr(Stdio::null()).spawn().unwrap();
        let running = Self { child, origin: format!("http://{address}") };
        wait_until("the server listens", || TcpStream::connect(address).is_ok());
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn wait_until(event: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {event}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
