//! A script runs in a process of its own, which can do nothing but compute and call the vocabulary.
//!
//! Rhai bounds each value, but not their sum, and checks a result only once it has been made. So a thread of ours could
//! not be kept from filling the memory.

mod complaints;
mod engine;
mod messages;

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::Signal;
use sealcheck_harness::{Checked, Stop};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

pub use self::engine::serve_if_asked;
pub use self::messages::Said;
use self::messages::{GREETING, Job, VARIABLE};
use crate::limits;
use crate::mistake::{Played, mistake};

/// The process ends when this is dropped, so no `catch` in a script can swallow a verdict.
pub struct Sandbox {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// How much more the script may say.
    bytes_left: u64,
}

impl Sandbox {
    pub async fn start(source: &str, functions: Vec<String>) -> Checked<Self> {
        let mut child = Command::new(std::env::current_exe()?)
            .env(VARIABLE, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let input = child.stdin.take().expect("it is piped");
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut sandbox = Self { child, input, output, bytes_left: limits::STAGE_BYTES as u64 };
        let mute = || Stop::inconclusive("sealcheck could not start the process that runs a script.");
        while sandbox.line().await.ok_or_else(mute)? != GREETING.as_bytes() {}
        sandbox.tell(&Job { source: source.into(), functions }).await;
        Ok(sandbox)
    }

    /// If the process has gone, [`Self::listen`] says why.
    pub async fn tell(&mut self, message: &impl Serialize) {
        let line = serde_json::to_string(message).expect("every key is text") + "\n";
        let _ = self.input.write_all(line.as_bytes()).await;
    }

    pub async fn listen(&mut self) -> Played<Said> {
        if let Some(line) = self.line().await {
            return serde_json::from_slice(&line)
                .or_else(|_| mistake("it made a value that JSON cannot hold"));
        } else if self.bytes_left == 0 {
            return mistake(format!("it handed the stage more than {} MiB", limits::STAGE_BYTES >> 20));
        }
        let signal = self.child.wait().await.ok().and_then(|status| status.signal());
        mistake(match signal.and_then(Signal::from_named_raw) {
            Some(Signal::XCPU) => format!("it computed for more than {} seconds", limits::CPU_SECONDS),
            Some(Signal::ABORT | Signal::SEGV) => {
                format!("it needed more than {} MiB of memory", limits::MEMORY_BYTES >> 20)
            }
            _ => "its process ended before it did".into(),
        })
    }

    async fn line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.output).take(self.bytes_left).read_until(b'\n', &mut line).await.ok()?;
        self.bytes_left -= line.len() as u64;
        (line.pop()? == b'\n').then_some(line)
    }
}
