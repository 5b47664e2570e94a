//! The suite as a `cargo test` target.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::ensure;
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use sealcheck_reports::text::log_line;
use sealcheck_reports::{Verdict, terminal};

use crate::commands::Command;
use crate::commands::run::{Prepared, Request, judge};
use crate::gate::{Cleared, print};
use crate::nextest;

/// Runs the suite as the `main` of a test target with `harness = false`, one test for each case.
///
/// `flags` are those of `sealcheck run`, and must name a target, unless `sealcheck.toml` does. A case that is
/// skipped shows as ignored. One that is `fail` or `inconclusive` fails, and so does `warn` with `--strict`.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     sealcheck::test(["--notebook-server", "target/debug/my-server --port {port} --dir {dir}"])
/// }
/// ```
pub fn test(flags: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    if let Some(status) = sealcheck_scripting::serve_if_asked() {
        return status;
    }
    let words = ["sealcheck".into(), "run".into()].into_iter().chain(flags.into_iter().map(Into::into));
    crate::finish(run_as_tests(words.collect()))
}

fn run_as_tests(words: Vec<OsString>) -> anyhow::Result<u8> {
    let Command::Run(args) = crate::config::parse(words.clone())?.command else {
        unreachable!("the subcommand is ours")
    };
    ensure!(args.targets.roles.given().next().is_some(), "name a target, in the flags or in sealcheck.toml");
    let mut request = args.request()?;
    let report = Arc::new(OnceLock::new());
    let trial = |id: String| {
        let (report, request) = (Arc::clone(&report), request.clone());
        Trial::ignorable_test(id.clone(), move || completion(report.get(), &request, &id))
    };
    let plans = Prepared::new(&args.targets, &request)?.plans;
    let trials: Vec<_> =
        plans.iter().flat_map(|role| &role.cases).map(|case| trial(case.id.clone())).collect();

    // The cases that the test runner asks for run side by side first; each test then looks up its verdict.
    let arguments = Arguments::from_args();
    let wanted =
        trials.iter().filter(|trial| !arguments.is_filtered_out(trial) && !arguments.is_ignored(trial));
    let wanted: Vec<_> = wanted.map(|trial| trial.name().to_owned()).collect();
    request.selection.shard = None;
    if !arguments.list && !wanted.is_empty() {
        let judged = nextest::judge_once(&plans, words, wanted, |only| {
            request.selection.only = only;
            judge(&args.targets, &request, &|_| false)
        })?;
        report.get_or_init(|| Cleared::new(judged));
    }
    let failed = libtest_mimic::run(&arguments, trials).has_failed();
    if let Some(report) = report.get().filter(|_| failed) {
        print(&terminal::render(report));
    }
    Ok(failed.into())
}

fn completion(report: Option<&Cleared>, request: &Request, id: &str) -> Result<Completion, Failed> {
    let case =
        report.and_then(|report| report.cases.iter().find(|case| case.id == id)).ok_or("it did not run")?;
    let message = format!("{} under {}: {}", case.verdict, case.requirement, log_line(&case.message));
    match case.verdict {
        verdict if verdict == Verdict::Inconclusive || request.fails_on(verdict) => Err(message.into()),
        Verdict::Skip => Ok(Completion::ignored_with(message)),
        _ => Ok(Completion::Completed),
    }
}
