//! The user's commands for a server that something else owns.

use std::io::{Read, Seek, SeekFrom};
use std::process::Stdio;

use tokio::process::Command;
use tokio::time::timeout;

use crate::{Checked, CommandLine, Context, Stop};

const SHOWN_BYTES: i64 = 1024;

/// Runs `command` to its end. `job` is "restart" or "reset".
///
/// What it starts must live on, so it gets no process group of its own, and a file in place of a pipe.
pub(super) async fn run(cx: &Context, job: &str, command: &CommandLine) -> Checked {
    crate::Orphans::stop_adopting();
    let mut output = tempfile::tempfile()?;
    let mut process = Command::new(&command.program);
    process.args(&command.arguments).stdin(Stdio::null()).kill_on_drop(true);
    process.stdout(output.try_clone()?).stderr(output.try_clone()?);

    let deadline = cx.options().deadlines.start;
    let problem = match timeout(deadline, process.status()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(Ok(status)) => format!("failed ({status})"),
        Ok(Err(error)) => format!("could not be started: {error}"),
        Err(_) => format!("did not end within {deadline:?}"),
    };
    let mut said = Vec::new();
    output.seek(SeekFrom::End(-SHOWN_BYTES)).or_else(|_| output.seek(SeekFrom::Start(0)))?;
    output.take(SHOWN_BYTES.unsigned_abs()).read_to_end(&mut said)?;
    Err(Stop::wiring(format!("The server's {job} command {problem}."))
        .stderr(String::from_utf8_lossy(&said).lines().map(str::to_owned).collect())
        .diagnosis("It must do its job, and then exit with 0. If it is only slow, raise `--start-deadline`."))
}
