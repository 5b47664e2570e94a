//! One distinct problem, in a file that stands on its own.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::input::{Input, InputError};
use crate::overview::Problem;
use crate::{
    BindingUsed, CaseResult, Evidence, Level, Report, Requirement, Role, RunResult, TargetUsed, Verdict,
};

const FINDING_FORMAT: u32 = 1;
const LIMIT_MIB: u64 = 16;
const DIGEST: &str = "digest";

/// The content of `findings/<requirement>.json`, less its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub format: u32,
    pub version: String,
    pub seed: String,
    /// The `--fuzz` of the run, if it took a generated case to show the problem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzz_milliseconds: Option<u64>,
    pub fault: Fault,
    pub requirement: Requirement,
    pub target: TargetUsed,
    pub binding: BindingUsed,
    /// The case that shows the problem best.
    pub case: CaseResult,
    /// The ids of the other cases that show it.
    pub other_cases: Vec<String>,
}

/// Who can put a problem right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    Implementation,
    Protocol,
}

/// A finding as it was read from a file.
pub struct SavedFinding {
    pub finding: Finding,
    /// Whether the file's content still has the digest that was written into it.
    intact: bool,
}

/// A saved finding whose claims have been recomputed.
pub struct Verification {
    pub(crate) finding: Finding,
    pub(crate) intact: bool,
    /// For each piece of evidence, why its claim is false if it is.
    pub(crate) claims: Vec<Result<(), &'static str>>,
}

impl SavedFinding {
    pub fn verify(self, recompute: impl Fn(&Evidence) -> Result<(), &'static str>) -> Verification {
        let claims = self.finding.case.evidence.iter().map(recompute).collect();
        Verification { finding: self.finding, intact: self.intact, claims }
    }
}

impl Verification {
    pub fn holds(&self) -> bool {
        self.intact && self.claims.iter().all(Result::is_ok)
    }
}

impl Report {
    /// One finding for each requirement that did not hold, most urgent first.
    pub fn findings(&self) -> Vec<Finding> {
        let finding = |problem: Problem| {
            let requirement = problem.requirement.filter(|_| problem.case.verdict.is_breach())?;
            Some(Finding {
                format: FINDING_FORMAT,
                version: self.version.clone(),
                seed: self.seed_of(requirement.role).to_owned(),
                fuzz_milliseconds: self.fuzz_milliseconds.filter(|_| problem.case.unstable),
                fault: if requirement.level == Level::Weakness {
                    Fault::Protocol
                } else {
                    Fault::Implementation
                },
                requirement: requirement.clone(),
                target: self.target(requirement.role)?.clone(),
                binding: self.binding_of(requirement.role).clone(),
                case: problem.case.clone(),
                // Only the first case's script is in the finding, so no other could be replayed.
                other_cases: problem
                    .others
                    .iter()
                    .filter(|case| case.script.is_none())
                    .map(|case| case.id.clone())
                    .collect(),
            })
        };
        self.problems().into_iter().filter_map(finding).map(Finding::fit_to_post).collect()
    }
}

impl Finding {
    pub fn load(path: &Path) -> Result<SavedFinding, InputError> {
        let input = Input::read(path, "finding", LIMIT_MIB)?;
        let finding: Self = input.json(FINDING_FORMAT)?;
        let is_case_id =
            |id: &&str| Role::of_case(id) == Some(finding.requirement.role) && !id.contains(['*', '?']);
        if let Some(odd) = finding.case_ids().find(|id| !is_case_id(id)) {
            return Err(input.refuse(format!("{odd:?} is not the id of a {} case", finding.requirement.role)));
        }
        // The digest covers the file's own JSON, so that a field which the parser ignores still counts.
        let mut content: Value = input.json(FINDING_FORMAT)?;
        let written = content.as_object_mut().and_then(|fields| fields.remove(DIGEST));
        Ok(SavedFinding { finding, intact: written == Some(digest(content).into()) })
    }

    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct WithDigest<'a> {
            #[serde(flatten)]
            finding: &'a Finding,
            digest: String,
        }
        let file = WithDigest { finding: self, digest: digest(json!(self)) };
        serde_json::to_string_pretty(&file).expect("a finding has only text keys") + "\n"
    }

    pub fn case_ids(&self) -> impl Iterator<Item = &str> {
        [&self.case.id].into_iter().chain(&self.other_cases).map(String::as_str)
    }

    /// What a new run of the finding's cases says: `Fail` while it reproduces, `Pass` once it is gone.
    ///
    /// Every case must be judged. One that breaks something else may have stopped short of the problem, so at least
    /// one must have a milder verdict than the finding's.
    pub fn replayed_in(&self, report: &Report) -> RunResult {
        let verdicts =
            || self.case_ids().map(|id| report.case(id).map_or(Verdict::Skip, |case| case.verdict));
        if report.cases.iter().any(|case| self.is_shown_by(case)) {
            RunResult::Fail
        } else if verdicts().all(Verdict::is_judged) && verdicts().any(|verdict| verdict < self.case.verdict)
        {
            RunResult::Pass
        } else {
            RunResult::Inconclusive
        }
    }

    pub(crate) fn is_shown_by(&self, case: &CaseResult) -> bool {
        case.verdict.is_breach() && case.requirement == self.requirement.id
    }

    pub fn title(&self) -> String {
        let kind = match self.requirement.level {
            Level::Rule => "Broken rule",
            Level::Hardening => "Missing hardening",
            Level::Weakness => "Protocol weakness",
        };
        format!("{kind} {}: {}", self.requirement.id, self.requirement.title)
    }
}

/// SHA-256 of compact JSON with sorted keys, so that saving the file in another layout changes nothing.
fn digest(mut content: Value) -> String {
    content.sort_all_objects();
    hex::encode(Sha256::digest(content.to_string()))
}
