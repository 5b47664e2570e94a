//! `sealcheck selftest`.

mod record;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use sealcheck_harness::{Ending, side_by_side};
use sealcheck_reference::{ModeInfo, modes};
use sealcheck_reports::{Level, Role};
use sealcheck_scenarios::suite;
use wildmatch::WildMatch;

use self::trial::Trial;
use super::{print, role_parser};

/// How many modes are tried at once. Much of a run is waiting.
const THREADS: usize = 4;

const EXAMPLES: &str = "\
The sound reference and each legal variant meet every case of their role. A defect meets the cases
of the requirement that it breaks. The sound reference may skip a case only if a variant judges it.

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
    /// Write what each mode met with into this folder, one file for each role; other modes keep their lines
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let roles = Role::ALL.into_iter().filter(|role| args.role.is_empty() || args.role.contains(role));
    let mut chosen: Vec<_> =
        roles.clone().flat_map(|role| args.modes(role).into_iter().map(move |mode| (role, mode))).collect();
    anyhow::ensure!(
        !chosen.is_empty(),
        "--mode matches nothing; `sealcheck reference ROLE --list` shows the modes"
    );
    // A legal mode meets its whole role, and some mostly wait. Started first, they overlap with the short defects.
    chosen.sort_by_key(|(_, mode)| mode.breaks.is_some());

    let mut trials = Vec::new();
    let try_one = async |&(role, mode): &(Role, ModeInfo), ending: &Ending| {
        Trial::run(role, mode, args.seed, ending).await.inspect_err(|_| ending.announce())
    };
    side_by_side(&chosen, THREADS, try_one, |tried| trials.push(tried.inspect(announce)));
    let trials: Vec<_> = trials.into_iter().collect::<anyhow::Result<_>>()?;

    let mut is_right = trials.iter().all(|trial| trial.outcome().is_ok());
    for role in roles {
        let trials: Vec<_> = trials.iter().filter(|trial| trial.role == role).collect();
        if args.mode.is_none() {
            is_right &= review_coverage(role, &trials);
        }
        if let Some(folder) = args.record.as_ref().filter(|_| !trials.is_empty()) {
            record::write(folder, role, &trials)?;
        }
    }
    let tally = |defects: bool| {
        let tried = trials.iter().filter(|trial| trial.mode.breaks.is_some() == defects);
        format!("{} of {}", tried.clone().filter(|trial| trial.outcome().is_ok()).count(), tried.count())
    };
    print(&format!("\n{} defects caught; {} legal modes drew no alarm.\n", tally(true), tally(false)));
    Ok(u8::from(!is_right))
}

impl Args {
    fn modes(&self, role: Role) -> Vec<ModeInfo> {
        let glob = WildMatch::new(self.mode.as_deref().unwrap_or("*"));
        let mut modes = modes(role);
        modes.retain(|mode| glob.matches(mode.name) || mode.breaks.is_some_and(|id| glob.matches(id)));
        // A variant is recorded by how it differs from the sound reference.
        let is_compared = self.record.is_some() && modes.iter().any(|mode| mode.breaks.is_none());
        if is_compared || glob.matches(ModeInfo::SOUND.name) {
            modes.insert(0, ModeInfo::SOUND);
        }
        modes
    }
}

fn announce(trial: &Trial) {
    let (Trial { role, mode, .. }, outcome) = (trial, trial.outcome());
    let word = if outcome.is_ok() { "ok   " } else { "WRONG" };
    let (Ok(detail) | Err(detail)) = outcome;
    print(&format!("{word} {role} {} {}: {detail}\n", mode.breaks.unwrap_or("legal"), mode.name));
}

/// Lists the cases that no defect made fail, and says whether each requirement has a defect.
fn review_coverage(role: Role, trials: &[&Trial]) -> bool {
    let mut requirements = suite(role).requirements();
    // The sound reference shows these.
    requirements.retain(|requirement| requirement.level != Level::Weakness);

    let proven: BTreeSet<_> = trials.iter().flat_map(|trial| trial.catchers()).map(|case| &case.id).collect();
    let cases = suite(role).cases();
    let mut families: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for case in cases.iter().filter(|case| requirements.iter().any(|it| it.id == case.requirement)) {
        let name = trial::short_name(role, &case.id);
        families.entry(name.split_once('/').map_or(name, |(family, _)| family)).or_default().push(&case.id);
    }
    for (family, ids) in families {
        let unproven = ids.iter().filter(|id| !proven.contains(*id)).map(|id| trial::short_name(role, id));
        match &unproven.collect::<Vec<_>>()[..] {
            [] => {}
            all if all.len() == ids.len() => {
                print(&format!("note  {role}: no defect made any case of the family {family} fail\n"))
            }
            some => print(&format!("note  {role}: no defect made these fail: {}\n", some.join(", "))),
        }
    }

    requirements.retain(|it| !trials.iter().any(|trial| trial.mode.breaks == Some(it.id.as_str())));
    for requirement in &requirements {
        print(&format!("WRONG {role} {}: no planted defect breaks it\n", requirement.id));
    }
    requirements.is_empty()
}
