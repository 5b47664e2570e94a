//! What a run says while it lasts, on standard error: how far it is, and each broken requirement as it is found.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sealcheck_reports::text::{log_line, shorten};
use sealcheck_reports::{CaseResult, Verdict};

use crate::gate;

/// How often a log, which cannot show a bar, gets a line.
const LINE_EVERY: Duration = Duration::from_secs(15);
const MESSAGE_CHARACTERS: usize = 300;

pub struct Progress {
    /// Hidden unless standard error is a terminal.
    bar: ProgressBar,
    started: Instant,
    cases: usize,
    seed: u64,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    verdicts: BTreeMap<Verdict, usize>,
    broken: BTreeSet<String>,
}

impl Progress {
    /// Shows the progress of `work`, which is to report on this many `cases`.
    pub fn of<T>(cases: usize, seed: u64, work: impl FnOnce(&Self) -> T) -> T {
        let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {wide_msg}");
        let bar = ProgressBar::new(cases as u64)
            .with_style(style.expect("the template is valid"))
            .with_prefix(format!("seed {seed}"))
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        let progress = &Self { bar, started: Instant::now(), cases, seed, seen: Mutex::default() };
        std::thread::scope(|scope| {
            let (_working, done) = mpsc::channel::<()>();
            scope.spawn(move || {
                while progress.bar.is_hidden()
                    && done.recv_timeout(LINE_EVERY) == Err(RecvTimeoutError::Timeout)
                {
                    progress.say(&progress.so_far());
                }
            });
            work(progress)
        })
    }

    /// Counts `case`. If it `fails_the_run`, and is the first to do so for its requirement, it is told at once.
    pub fn add(&self, case: &CaseResult, fails_the_run: bool) {
        *self.seen().verdicts.entry(case.verdict).or_default() += 1;
        if fails_the_run && self.seen().broken.insert(case.requirement.clone()) {
            // Masked before it is cut, or the start of a secret could be left.
            let message = log_line(&shorten(&gate::mask(&case.message), MESSAGE_CHARACTERS));
            let verdict = case.verdict.name().to_uppercase();
            self.say(&format!("{verdict} {} in {}: {message}", case.requirement, case.id));
        }
        self.bar.set_message(format!("{} {}", case.verdict, case.id));
        self.bar.inc(1);
    }

    fn so_far(&self) -> String {
        let seen = self.seen();
        let tally: String =
            seen.verdicts.iter().rev().map(|(verdict, count)| format!(", {count} {verdict}")).collect();
        format!(
            "{} of {} cases{tally} (seed {})",
            seen.verdicts.values().sum::<usize>(),
            self.cases,
            self.seed
        )
    }

    fn say(&self, line: &str) {
        let seconds = self.started.elapsed().as_secs_f64();
        self.bar.suspend(|| gate::warn(&format!("[{seconds:.1} s] {line}\n")));
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
