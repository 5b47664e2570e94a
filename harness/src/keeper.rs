//! Cleans up after a sealcheck that was killed, and so could not.
//!
//! The keeper is a shell in a process group of its own. It reads a pipe that only we hold open, and is told there of
//! each target's group. The pipe closes however we end. The keeper then kills the groups that are left and, on Linux,
//! each process that left its group but still has this run's mark in its environment, and removes our folders.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::LazyLock;

use rustix::process::Pid;

/// Set to [`run_id`] for every target.
pub(crate) const MARK: &str = "SEALCHECK_RUN";

const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change group; do
  case $change$groups in
    +*) groups="$groups$group " ;;
    -*" $group "*) groups="${groups%% $group *} ${groups#* $group }" ;;
  esac
done
for group in $groups; do kill -s KILL -- "-$group"; done
for pass in 1 2 3; do
  marked=$(grep -lsF "$NAME=$ID" /proc/[0-9]*/environ)
  [ "$marked" ] || break
  for file in $marked; do id=${file#/proc/}; kill -s KILL "${id%/environ}"; done
done
rm -rf -- "${FOLDERS:?}"*
"#;

/// Random, and the same for as long as this process lives.
pub(crate) fn run_id() -> &'static str {
    static ID: LazyLock<String> = LazyLock::new(|| format!("{:016x}", rand::random::<u64>()));
    &ID
}

/// How the name of each of our temporary folders starts.
pub(crate) fn folder_prefix() -> String {
    format!("sealcheck-{}-", run_id())
}

/// Where there is no shell there is no keeper, and only SIGKILL leaves anything behind.
static KEEPER: LazyLock<Option<ChildStdin>> = LazyLock::new(|| {
    let folders = std::path::absolute(std::env::temp_dir()).ok()?.join(folder_prefix());
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "sealcheck-keeper"]).current_dir("/").process_group(0);
    // The mark is given in two halves, or the keeper would find itself.
    shell.env_remove(MARK).env("NAME", MARK).env("ID", run_id()).env("FOLDERS", folders);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?.stdin
});

/// Call this before a target starts, so that no moment is left in which it could be missed.
pub(crate) fn start() {
    LazyLock::force(&KEEPER);
}

pub(crate) fn watch(group: Pid) {
    tell('+', group);
}

/// The number may now be given to somebody else's process.
pub(crate) fn forget(group: Pid) {
    tell('-', group);
}

fn tell(change: char, group: Pid) {
    if let Some(mut pipe) = KEEPER.as_ref() {
        // One short write, which a pipe never mixes with another thread's.
        let _ = pipe.write_all(format!("{change} {}\n", group.as_raw_nonzero()).as_bytes());
    }
}
