//! The cases and the requirements of a role in one run: its own, and those of the run's scripts.

use sealcheck_harness::CaseInfo;
use sealcheck_reports::{Requirement, Role};
use sealcheck_scenarios::suite;
use sealcheck_scripting::Script;

pub fn scripts_of(role: Role, scripts: &[Script]) -> impl Iterator<Item = &Script> {
    scripts.iter().filter(move |script| script.role == role)
}

pub fn cases(role: Role, scripts: &[Script]) -> Vec<CaseInfo> {
    suite(role).cases().into_iter().chain(scripts_of(role, scripts).map(Script::case)).collect()
}

pub fn requirements(role: Role, scripts: &[Script]) -> Vec<Requirement> {
    let mut requirements = suite(role).requirements();
    for script in scripts_of(role, scripts) {
        if !requirements.contains(&script.requirement) {
            requirements.push(script.requirement.clone());
        }
    }
    requirements
}
