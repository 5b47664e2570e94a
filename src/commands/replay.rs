//! `sealcheck replay`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use sealcheck_reports::{Fault, Finding, Selection, terminal};

use super::print;
use super::run::{Request, judge};
use crate::gate::Cleared;
use crate::targets::{LONGEST_SAVED_SEARCH, TargetArgs};

const EXAMPLES: &str = "\
The finding supplies its cases and its seed. The target is always yours to give: no command is taken from the file.

Exit status: 1 while the finding reproduces, 0 once it does not, 2 when that could not be judged.

Example:
  sealcheck replay report/findings/NC-04.json --notebook-client 'python3 adapter.py'";

/// Run the cases of a finding again
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file from the findings folder of a run
    #[arg(value_name = "FINDING.json")]
    finding: PathBuf,
    #[command(flatten)]
    targets: TargetArgs,
}

pub fn run(Args { finding, mut targets }: Args) -> anyhow::Result<u8> {
    let finding = Finding::load(&finding)?.finding;
    let role = finding.requirement.role;
    ensure!(
        !finding.target.recorded,
        "this finding comes from a recording, and has no case to run; audit the recording again, or test a target with \
         `sealcheck run --{role} … --only {}`",
        finding.requirement.id
    );
    // The reference would clear anybody's bug, so it may stand in only where the fault is the protocol's.
    let reference_will_do = finding.fault == Fault::Protocol && targets.roles.given().next().is_none();
    ensure!(
        reference_will_do || targets.roles.given().any(|(given, _)| given == role),
        "this finding is about a {role}, so give one with --{role}; replay never runs a command from a file"
    );
    let name = finding.case.id.rsplit('/').next().unwrap_or_default();
    let script = finding.case.script.as_ref().map(|source| sealcheck_scripting::Script::new(name, source));
    let scripts = Vec::from_iter(script.transpose().context("the finding's script is not valid, at line")?);
    let cases = crate::catalog::cases(role, &scripts);
    for id in finding.case_ids() {
        ensure!(cases.iter().any(|case| case.id == id), "this version of sealcheck has no case {id:?}");
    }
    targets.seed.get_or_insert(finding.seed.parse().context("the finding's seed is not a number")?);

    let request = Request {
        selection: Selection { only: finding.case_ids().map(Into::into).collect(), ..Selection::default() },
        fuzz: finding.fuzz_milliseconds.map(|search| Duration::from_millis(search).min(LONGEST_SAVED_SEARCH)),
        scripts,
        ..Request::default()
    };
    let report = Cleared::new(judge(&targets, &request, &|_| false)?);
    print(&terminal::replay(&finding, &report));
    Ok(finding.replayed_in(&report).exit_status())
}
