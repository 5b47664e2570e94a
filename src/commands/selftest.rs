//! `sealcheck selftest`.

use std::collections::BTreeSet;
use std::sync::Arc;

use sealcheck_harness::run::Outcome;
use sealcheck_harness::{Ending, Options, side_by_side};
use sealcheck_reference::{ModeInfo, modes};
use sealcheck_reports::{CaseResult, Level, Role, Selection, Verdict};
use sealcheck_scenarios::{Setup, suite};
use wildmatch::WildMatch;

use super::{print, role_parser};
use crate::assignment::Assignment;
use crate::targets::reference;

/// How many modes are tried at once. Much of a run is waiting.
const THREADS: usize = 4;

const EXAMPLES: &str = "\
The sound reference and each legal variant meet every case of their role. A defect meets the cases
of the requirement that it breaks.

Examples:
  sealcheck selftest
  sealcheck selftest --role notebook-client --mode 'NC-04'";

/// Show that the suite catches each planted defect of the reference, and accuses no legal variant
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Try only this role; may be repeated
    #[arg(long, value_parser = role_parser())]
    role: Vec<Role>,
    /// Try only the modes whose name or requirement matches; the reference itself is `sound`
    #[arg(long, value_name = "GLOB")]
    mode: Option<String>,
    /// The source of every random choice
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

const SOUND: ModeInfo = ModeInfo { name: "sound", breaks: None, about: "" };

pub fn run(args: Args) -> anyhow::Result<u8> {
    let roles = Role::ALL.into_iter().filter(|role| args.role.is_empty() || args.role.contains(role));
    let glob = WildMatch::new(args.mode.as_deref().unwrap_or("*"));
    let mut trials: Vec<_> = roles
        .clone()
        .flat_map(|role| [SOUND].into_iter().chain(modes(role)).map(move |mode| (role, mode)))
        .collect();
    trials.retain(|(_, mode)| glob.matches(mode.name) || mode.breaks.is_some_and(|id| glob.matches(id)));
    anyhow::ensure!(
        !trials.is_empty(),
        "--mode matches nothing; `sealcheck reference ROLE --list` shows the modes"
    );
    // A legal mode meets its whole role, and some mostly wait. Started first, they overlap with the short defects.
    trials.sort_by_key(|(_, mode)| mode.breaks.is_some());

    let mut held = Vec::new();
    let try_one = async |&(role, mode): &(Role, ModeInfo), ending: &Ending| {
        let outcome = try_mode(role, mode, args.seed, ending).await.inspect_err(|_| ending.announce())?;
        anyhow::Ok((role, mode, outcome))
    };
    side_by_side(&trials, THREADS, try_one, |tried| {
        held.push(tried.map(|(role, mode, outcome)| {
            let word = if outcome.is_ok() { "ok   " } else { "WRONG" };
            let (Ok(detail) | Err(detail)) = &outcome;
            print(&format!("{word} {role} {} {}: {detail}\n", mode.breaks.unwrap_or("legal"), mode.name));
            (mode, outcome.is_ok())
        }));
    });
    let held: Vec<_> = held.into_iter().collect::<anyhow::Result<_>>()?;

    let planted: BTreeSet<_> = trials.iter().filter_map(|(_, mode)| mode.breaks).collect();
    let mut unproven: Vec<_> = roles.flat_map(|role| suite(role).requirements()).collect();
    unproven
        .retain(|it| args.mode.is_none() && it.level != Level::Weakness && !planted.contains(it.id.as_str()));
    for requirement in &unproven {
        print(&format!("WRONG {} {}: no planted defect breaks it\n", requirement.role, requirement.id));
    }
    let tally = |defects: bool| {
        let tried = held.iter().filter(|(mode, _)| mode.breaks.is_some() == defects);
        format!("{} of {}", tried.clone().filter(|(_, held)| *held).count(), tried.count())
    };
    print(&format!("\n{} defects caught; {} legal modes drew no alarm.\n", tally(true), tally(false)));
    Ok(u8::from(!unproven.is_empty() || held.iter().any(|(_, held)| !held)))
}

/// Runs the suite against one mode, and says what happened: `Ok` when that is what should.
async fn try_mode(
    role: Role,
    mode: ModeInfo,
    seed: u64,
    ending: &Ending,
) -> anyhow::Result<Result<String, String>> {
    anyhow::ensure!(!ending.has_come(), "interrupted");
    let flags = match mode.breaks {
        Some(_) => format!(" --defect {}", mode.name),
        None if mode.name == SOUND.name => String::new(),
        None => format!(" --variant {}", mode.name),
    };
    let options = Arc::new(Options { seed, ..Options::default() });
    let setup = Setup { target: reference(role, &flags)?, binding: Arc::default(), options };
    let selection =
        Selection { only: mode.breaks.iter().map(ToString::to_string).collect(), ..Selection::default() };
    let part = Assignment::share_out(vec![(role, setup)], &selection)?[0].open()?;
    let Outcome { cases, complete, .. } = sealcheck_harness::run::run(&part, &|_| {}, ending).await;
    anyhow::ensure!(complete, "interrupted");

    let name = |case: &CaseResult| case.id.trim_start_matches(&role.case_prefix()).to_owned();
    let alarm_at = |verdicts: &[Verdict]| {
        let alarm = cases.iter().find(|case| verdicts.contains(&case.verdict));
        alarm.map(|case| {
            format!("{} under {} from {}: {:?}", case.verdict, case.requirement, name(case), case.message)
        })
    };
    let shown_by = |id: &str, verdict| -> Vec<_> {
        cases.iter().filter(|case| case.requirement == id && case.verdict == verdict).map(name).collect()
    };
    let requirements = &part.requirements;
    let problem = match requirements.iter().find(|requirement| Some(requirement.id.as_str()) == mode.breaks) {
        Some(broken) => {
            let catchers = shown_by(&broken.id, broken.level.verdict_when_broken());
            let false_alarm = alarm_at(&[Verdict::Fail]).filter(|_| broken.level == Level::Hardening);
            if false_alarm.is_none() && !catchers.is_empty() {
                return Ok(Ok(catchers.join(", ")));
            }
            false_alarm.or(Some("no case caught it".into()))
        }
        None => alarm_at(&[Verdict::Fail, Verdict::Warn, Verdict::Inconclusive]).or_else(|| {
            let mut weaknesses =
                requirements.iter().filter(|it| it.level == Level::Weakness && mode.name == SOUND.name);
            let unshown = weaknesses.find(|weakness| shown_by(&weakness.id, Verdict::Weakness).is_empty());
            unshown.map(|weakness| format!("{} was not shown", weakness.id))
        }),
    };
    Ok(problem.map_or_else(|| Ok(format!("{} cases, no alarm", cases.len())), Err))
}
