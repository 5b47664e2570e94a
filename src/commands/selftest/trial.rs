//! The suite against one mode of the reference, and whether it said what it should.

use std::sync::Arc;

use sealcheck_harness::run::Outcome;
use sealcheck_harness::{Ending, Options};
use sealcheck_reference::{ModeInfo, modes};
use sealcheck_reports::{CaseResult, Level, Requirement, Role, Selection, Verdict};
use sealcheck_scenarios::Setup;
use wildmatch::WildMatch;

use crate::role_plan::RolePlan;
use crate::targets::reference;

pub struct Trial {
    pub role: Role,
    pub mode: ModeInfo,
    pub cases: Vec<CaseResult>,
    requirements: Vec<Requirement>,
}

/// A case's id without its role.
pub fn short_name(role: Role, id: &str) -> &str {
    id.trim_start_matches(&role.case_prefix())
}

impl Trial {
    pub async fn run(role: Role, mode: ModeInfo, seed: u64, ending: &Ending) -> anyhow::Result<Self> {
        anyhow::ensure!(!ending.has_come(), "interrupted");
        let flags = match mode.breaks {
            Some(_) => format!(" --defect {}", mode.name),
            None if mode.is_sound() => String::new(),
            None => format!(" --variant {}", mode.name),
        };
        let options = Arc::new(Options {
            seed,
            notebook_document: Some(crate::targets::REFERENCE_DOCUMENT.into()),
            ..Options::default()
        });
        let setup = Setup { target: reference(role, &flags)?, binding: Arc::default(), options };
        let selection =
            Selection { only: mode.breaks.iter().map(ToString::to_string).collect(), ..Selection::default() };
        let part = RolePlan::share_out(vec![(role, setup)], &selection, &[])?[0].open()?;
        let Outcome { mut cases, complete, .. } = sealcheck_harness::run::run(&part, &|_| {}, ending).await;
        anyhow::ensure!(complete, "interrupted");
        // Every trial is kept to the end, and these are most of its size.
        cases.iter_mut().for_each(|case| (case.transcript, case.evidence) = Default::default());
        Ok(Self { role, mode, cases, requirements: part.requirements })
    }

    /// What happened: `Ok` when that is what should.
    pub fn outcome(&self) -> Result<String, String> {
        let Some(broken) = self.broken() else {
            self.raises_none_of(&[Verdict::Fail, Verdict::Warn, Verdict::Inconclusive])?;
            self.skips_rightly()?;
            self.shows_the_weaknesses()?;
            return Ok(format!("{} cases, no alarm", self.cases.len()));
        };
        if broken.level == Level::Hardening {
            self.raises_none_of(&[Verdict::Fail])?;
        }
        let catchers: Vec<_> = self.catchers().map(|case| self.name(case)).collect();
        if catchers.is_empty() { Err("no case caught it".into()) } else { Ok(catchers.join(", ")) }
    }

    /// The cases that found the planted defect.
    pub fn catchers(&self) -> impl Iterator<Item = &CaseResult> {
        self.broken().into_iter().flat_map(|broken| self.breaches_of(broken))
    }

    pub fn name<'a>(&self, case: &'a CaseResult) -> &'a str {
        short_name(self.role, &case.id)
    }

    fn broken(&self) -> Option<&Requirement> {
        self.requirements.iter().find(|requirement| Some(requirement.id.as_str()) == self.mode.breaks)
    }

    fn breaches_of(&self, requirement: &Requirement) -> impl Iterator<Item = &CaseResult> {
        let verdict = requirement.level.verdict_when_broken();
        self.cases.iter().filter(move |case| case.requirement == requirement.id && case.verdict == verdict)
    }

    fn raises_none_of(&self, alarms: &[Verdict]) -> Result<(), String> {
        self.has_none(|case| alarms.contains(&case.verdict))
    }

    /// A variant judges each case that is left to it, and the sound reference judges all the others.
    fn skips_rightly(&self) -> Result<(), String> {
        let modes = modes(self.role);
        self.has_none(|case| {
            let is_left_to = |mode: &ModeInfo| {
                mode.judges.iter().any(|glob| WildMatch::new(glob).matches(self.name(case)))
            };
            case.verdict == Verdict::Skip
                && if self.mode.is_sound() { !modes.iter().any(is_left_to) } else { is_left_to(&self.mode) }
        })
    }

    fn shows_the_weaknesses(&self) -> Result<(), String> {
        let mut weaknesses = self.requirements.iter().filter(|it| it.level == Level::Weakness);
        match weaknesses.find(|weakness| self.breaches_of(weakness).next().is_none()) {
            Some(weakness) if self.mode.is_sound() => Err(format!("{} was not shown", weakness.id)),
            _ => Ok(()),
        }
    }

    fn has_none(&self, is_wrong: impl Fn(&CaseResult) -> bool) -> Result<(), String> {
        self.cases.iter().find(|case| is_wrong(case)).map_or(Ok(()), |case| {
            Err(format!(
                "{} under {} from {}: {:?}",
                case.verdict,
                case.requirement,
                self.name(case),
                case.message
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn after_a_skip(mode: &str, case: &str) -> Result<String, String> {
        let role = Role::HandshakeClient;
        let mode = modes(role).into_iter().find(|it| it.name == mode).unwrap_or(ModeInfo::SOUND);
        let skipped = json!({
            "id": format!("handshake/client/{case}"), "verdict": "skip", "requirement": "HC-25", "family": "HC-25",
            "message": "", "about": "", "rerun": "", "milliseconds": 0,
        });
        let cases = vec![serde_json::from_value(skipped).unwrap()];
        Trial { role, mode, cases, requirements: Vec::new() }.outcome()
    }

    #[test]
    fn the_sound_reference_may_skip_only_what_a_variant_must_judge() {
        assert!(after_a_skip("sound", "malformed-reply/key").unwrap_err().starts_with("skip under HC-25"));
        assert!(after_a_skip("sound", "malformed-reply/trust").is_ok());
        assert!(after_a_skip("busy", "malformed-reply/trust").is_err());
        assert!(after_a_skip("patient", "malformed-reply/trust").is_ok());
    }
}
