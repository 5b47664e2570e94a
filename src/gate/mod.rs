//! The one way out. All that a command prints or writes passes through here, and loses its secrets on the way.
//!
//! `clippy.toml` lists the other ways, and the crate's lints close them.
#![allow(clippy::disallowed_methods, reason = "this is the gate")]

pub mod credentials;
mod files;

use std::io::{self, Write};
use std::ops::Deref;
use std::path::Path;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow};
use sealcheck_harness::Secrets;
use sealcheck_reports::{Mask, Report};

pub use self::files::probe;

/// A shorter secret is masked only in a report's fields. In finished text it would take our own words with it.
const SHORTEST_IN_TEXT: usize = 6;

static SHARED: LazyLock<Secrets> = LazyLock::new(Secrets::default);
static SUPPLIED: LazyLock<Secrets> = LazyLock::new(Secrets::default);
static LOST_OUTPUT: OnceLock<io::Error> = OnceLock::new();

/// The set to which cases add what they make for a running server.
pub fn secrets() -> Secrets {
    SHARED.clone()
}

/// Keeps secrets of the user's out of all later output.
pub fn conceal(secrets: Vec<String>) {
    secrets.into_iter().for_each(|secret| SUPPLIED.add(secret));
}

fn all_secrets() -> Vec<String> {
    [SHARED.all(), SUPPLIED.all()].concat()
}

/// `text` with every secret that is known by now blanked out.
pub fn mask(text: &str) -> String {
    // The sets only grow, so the mask holds for as long as their size does.
    static MADE: LazyLock<Mutex<(usize, Mask)>> = LazyLock::new(Mutex::default);
    let secrets = all_secrets();
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    if made.0 != secrets.len() {
        *made = (secrets.len(), secrets.iter().filter(|secret| secret.len() >= SHORTEST_IN_TEXT).collect());
    }
    made.1.apply(text).into_owned()
}

/// Writes to standard output, with colour only where it is wanted. See [`all_was_printed`].
pub fn print(text: &str) {
    let mut stdout = anstream::stdout();
    let outcome = stdout.write_all(mask(text).as_bytes()).and_then(|()| stdout.flush());
    if let Some(error) = outcome.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        LOST_OUTPUT.get_or_init(|| error);
    }
}

/// Fails if some of the standard output was lost. A reader that has left, as `head` does, is no error.
pub fn all_was_printed() -> Result<()> {
    LOST_OUTPUT.get().map_or(Ok(()), |error| Err(anyhow!("cannot write to standard output: {error}")))
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn warn(text: &str) {
    let _ = anstream::stderr().write_all(mask(text).as_bytes());
}

/// Sends the message of a panic, which may quote anything, through [`warn`].
pub fn catch_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let (message, trace) = (panic.to_string(), std::backtrace::Backtrace::capture());
        // On another thread, and not for long, since this one may have panicked while it held the secrets.
        let (done, wait) = std::sync::mpsc::channel::<()>();
        std::thread::spawn(move || {
            warn(&format!("sealcheck {message}\n{trace}\n"));
            drop(done);
        });
        let _ = wait.recv_timeout(std::time::Duration::from_secs(5));
    }));
}

/// Replaces the file at `path`, in one step.
#[allow(dead_code, reason = "for the commands that write a file of their own")]
pub fn write(path: &Path, text: &str) -> Result<()> {
    files::replace(path, &mask(text))
}

/// Saves a file that is the user's own, and may rightly hold their secrets. [`mask`] what you have added to it.
///
/// The file keeps its permissions, and a link to it stays a link.
pub fn write_back(path: &Path, text: &str) -> Result<()> {
    files::replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), text)
}

/// Writes text that is compiled in, and so holds no secret.
pub fn write_fixed(path: &Path, text: &'static str) -> Result<()> {
    files::replace(path, text)
}

/// A report whose secrets are masked.
///
/// That is done field by field, and not in the finished files, where it could break a format or a digest.
pub struct Cleared(Report);

impl Cleared {
    pub fn new(mut report: Report) -> Self {
        report.mask(&all_secrets());
        Self(report)
    }

    /// Writes the files that `render` makes of the report, by their paths in `folder`.
    pub fn write<'a, Name: AsRef<Path>, Files: IntoIterator<Item = (Name, String)>>(
        &'a self,
        folder: &Path,
        render: impl FnOnce(&'a Report) -> Files,
    ) -> Result<()> {
        for (name, text) in render(&self.0) {
            let path = folder.join(name);
            let made = path.parent().map(std::fs::create_dir_all).transpose();
            made.with_context(|| format!("cannot write {}", path.display()))?;
            files::replace(&path, &text)?;
        }
        Ok(())
    }

    /// Adds what `render` makes of the report to the end of a file.
    pub fn append(&self, path: &Path, render: fn(&Report) -> String) -> io::Result<()> {
        writeln!(std::fs::File::options().create(true).append(true).open(path)?, "{}", render(&self.0))
    }
}

impl Deref for Cleared {
    type Target = Report;

    fn deref(&self) -> &Report {
        &self.0
    }
}
