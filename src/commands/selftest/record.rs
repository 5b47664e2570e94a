//! What the trials saw, as sorted lines that can be compared from one version to the next.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Context;
use sealcheck_reference::{ModeInfo, modes};
use sealcheck_reports::{CaseResult, Role, Verdict};

use super::trial::Trial;
use crate::gate;

const HEADING: &str = "\
# Written by `sealcheck selftest --record`, format 1. Each line is a mode, a verdict, a requirement and a case.
# `sound` lists what did not pass, a variant what differs from `sound`, and a defect the cases that catch it.
# Racing and generated cases catch a defect by chance, so they are left out of its lines.
";

/// Replaces the lines of the modes that were tried, and drops those of modes that are gone.
pub fn write(folder: &Path, role: Role, trials: &[&Trial]) -> anyhow::Result<()> {
    let path = folder.join(format!("{role}.txt"));
    let write = || -> anyhow::Result<()> {
        fs::create_dir_all(folder)?;
        let old = if path.exists() { fs::read_to_string(&path)? } else { String::new() };
        let mut untried: BTreeSet<_> =
            modes(role).iter().chain([&ModeInfo::SOUND]).map(|it| it.name).collect();
        untried.retain(|name| !trials.iter().any(|trial| trial.mode.name == *name));
        let kept =
            old.lines().filter(|line| line.split_once(' ').is_some_and(|(mode, _)| untried.contains(mode)));

        let sound = trials.iter().copied().find(|trial| trial.mode.is_sound());
        let all: BTreeSet<_> =
            kept.map(str::to_owned).chain(trials.iter().flat_map(|trial| lines(trial, sound))).collect();
        gate::write(&path, &all.iter().fold(HEADING.to_owned(), |text, line| text + line.as_str() + "\n"))
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

fn lines(trial: &Trial, sound: Option<&Trial>) -> Vec<String> {
    let is_as_sound = |case: &CaseResult| {
        sound.is_some_and(|sound| sound.cases.iter().any(|it| it.id == case.id && it.verdict == case.verdict))
    };
    let (cases, otherwise): (Vec<_>, _) = if trial.mode.breaks.is_some() {
        let is_caught = trial.catchers().next().is_some();
        let otherwise = if is_caught { "is caught only by racing or generated cases" } else { "is missed" };
        (trial.catchers().filter(|case| !case.unstable).collect(), otherwise)
    } else if trial.mode.is_sound() {
        (trial.cases.iter().filter(|case| case.verdict != Verdict::Pass).collect(), "passes every case")
    } else {
        (trial.cases.iter().filter(|case| !is_as_sound(case)).collect(), "does as sound does")
    };
    let mode = trial.mode.name;
    if cases.is_empty() {
        return vec![format!("{mode} {otherwise}")];
    }
    cases
        .iter()
        .map(|case| format!("{mode} {} {} {}", case.verdict, case.requirement, trial.name(case)))
        .collect()
}
