//! The content of `report.json`, from which every other output is made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;
use serde::{Deserialize, Serialize};

use crate::input::{Input, InputError};
use crate::{AppliedBaseline, Evidence, Requirement, Role, RunResult, SeparateRun, Step, Verdict};

/// The version of the report's format.
pub const REPORT_FORMAT: u32 = 1;

/// For all the reports that one command reads. With what is made of them, they then fit into 1 GB.
const LIMIT_MIB: u64 = 64;
const MOST_CASES: usize = 20_000;
const MOST_REQUIREMENTS: usize = 1000;

/// Everything that one run found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub format: u32,
    /// The version of sealcheck that made the run.
    pub version: String,
    /// The seed in decimal. It is text because not every JSON reader holds 64 bits.
    pub seed: String,
    pub result: RunResult,
    /// False when the run ended before every selected case had run.
    pub complete: bool,
    /// Whether a missing hardening fails the run.
    pub strict: bool,
    pub selection: Selection,
    /// How long the generated cases were asked to search, with `--fuzz`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fuzz_milliseconds: Option<u64>,
    pub targets: Vec<TargetUsed>,
    pub binding: BindingUsed,
    /// In a merge of several roles, those whose run had another seed or binding than the report's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub separate_runs: Vec<SeparateRun>,
    /// The requirements and cases that `--require` named. The run does not pass unless each was judged.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub required: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<AppliedBaseline>,
    /// How long the run took.
    pub milliseconds: u64,
    /// What kept a whole role from being judged.
    pub obstacles: Vec<Obstacle>,
    /// Every requirement of the roles that had a target, judged or not.
    pub requirements: Vec<Requirement>,
    pub cases: Vec<CaseResult>,
}

impl Report {
    /// A report of this version, with no target and no case yet.
    pub fn empty(seed: u64, binding: BindingUsed, took: Duration) -> Self {
        Self {
            format: REPORT_FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            seed: seed.to_string(),
            result: RunResult::Inconclusive,
            complete: true,
            strict: false,
            selection: Selection::default(),
            fuzz_milliseconds: None,
            targets: Vec::new(),
            binding,
            separate_runs: Vec::new(),
            required: BTreeSet::new(),
            baseline: None,
            milliseconds: took.as_millis().try_into().unwrap_or(u64::MAX),
            obstacles: Vec::new(),
            requirements: Vec::new(),
            cases: Vec::new(),
        }
    }

    pub fn load(path: &Path) -> Result<Self, InputError> {
        Self::parse(&Input::read(path, "report", LIMIT_MIB)?)
    }

    /// Reports that are to be in memory together, and so share one limit.
    pub fn load_all(paths: &[PathBuf]) -> Result<Vec<Self>, InputError> {
        let (mut weight, mut cases) = (0, 0);
        let load = |path: &PathBuf| {
            let input = Input::read(path, "report", LIMIT_MIB)?;
            let too_much = || input.refuse("with the reports before it, it is past the limits of one report");
            let before = weight;
            weight += input.weight();
            if before > 0 && weight > LIMIT_MIB << 20 {
                return Err(too_much());
            }
            let report = Self::parse(&input)?;
            cases += report.cases.len();
            if cases > MOST_CASES { Err(too_much()) } else { Ok(report) }
        };
        paths.iter().map(load).collect()
    }

    fn parse(input: &Input) -> Result<Self, InputError> {
        let report: Self = input.json(REPORT_FORMAT)?;
        report.damage().map_or(Ok(report), |damage| Err(input.refuse(damage)))
    }

    /// The JSON Schema of `report.json`.
    pub fn schema() -> String {
        // A strict validator refuses a format that the standard lacks, such as `uint64`.
        let settings = SchemaSettings::draft2020_12().with_transform(RestrictFormats::default());
        let mut schema = settings.into_generator().into_root_schema_for::<Self>().to_value();
        schema.sort_all_objects();
        format!("{schema:#}\n")
    }

    /// What no run could have written, though it has the right types.
    fn damage(&self) -> Option<String> {
        if self.cases.len() > MOST_CASES || self.requirements.len() > MOST_REQUIREMENTS {
            return Some(format!("it has more than {MOST_CASES} cases or {MOST_REQUIREMENTS} requirements"));
        }
        if Role::ALL.iter().filter(|&&role| self.target(role).is_some()).count() < self.targets.len() {
            return Some("it has two targets for one role".to_owned());
        }
        if self.selection.shard.is_some_and(|shard| !(1..=shard.count).contains(&shard.index)) {
            return Some("its shard is out of range".to_owned());
        }
        if let Some(odd) = self.requirements.iter().find(|requirement| !Requirement::is_id(&requirement.id)) {
            return Some(format!("{:?} is not a requirement id", odd.id));
        }
        let is_listed = |case: &CaseResult| {
            self.requirement(&case.requirement).is_some_and(|listed| self.target(listed.role).is_some())
        };
        let orphan = self.cases.iter().find(|case| !is_listed(case))?;
        Some(format!("it lacks the requirement or the target of the case {:?}", orphan.id))
    }

    pub fn target(&self, role: Role) -> Option<&TargetUsed> {
        self.targets.iter().find(|target| target.role == role)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only text keys") + "\n"
    }

    pub fn case(&self, id: &str) -> Option<&CaseResult> {
        self.cases.iter().find(|case| case.id == id)
    }

    pub fn requirement(&self, id: &str) -> Option<&Requirement> {
        self.requirements.iter().find(|requirement| requirement.id == id)
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.cases.iter().filter(|case| case.verdict == verdict).count()
    }

    /// Whether `verdict` fails this run, unless a baseline excuses it.
    pub fn is_failure(&self, verdict: Verdict) -> bool {
        verdict == Verdict::Fail || (self.strict && verdict == Verdict::Warn)
    }

    /// Sets `result` from the cases and the baseline.
    pub fn conclude(&mut self) {
        let failed =
            self.cases.iter().any(|case| self.is_failure(case.verdict) && self.excuse(case).is_none());
        let undecided = self.cases.iter().any(CaseResult::is_undecided) || !self.obstacles.is_empty();
        let judged = self.cases.iter().any(|case| case.verdict.is_judged());
        self.result = if failed || !self.stale().is_empty() {
            RunResult::Fail
        } else if undecided || !judged || !self.complete || !self.unmet().is_empty() {
            RunResult::Inconclusive
        } else {
            RunResult::Pass
        };
    }
}

/// Which cases were asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Selection {
    /// Globs over case ids and requirement ids. Empty means every case.
    pub only: Vec<String>,
    pub quick: bool,
    pub shard: Option<Shard>,
}

impl Selection {
    pub fn is_partial(&self) -> bool {
        *self != Self::default()
    }
}

/// Part `index` of a run split `count` ways, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// The implementation that played one role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TargetUsed {
    pub role: Role,
    /// The command or the URL.
    pub target: String,
    /// The name that an adapter gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Set when a client does not speak version 1, and so cannot conform to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<String>,
    /// What the first look at the target found out, such as its legal policies. The cases adapt to these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traits: Vec<String>,
    /// True in an audit: `target` names recorded files, and nothing was sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recorded: bool,
}

/// The binding that supplied what the protocols leave open.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BindingUsed {
    /// `default`, or the file's path as it was given.
    pub name: String,
    /// A SHA-256 of the binding's content, in hex.
    pub sha256: String,
}

/// One wiring mistake, told once in place of every case that it kept from running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    pub role: Role,
    pub message: String,
    pub expected: Option<String>,
    pub received: Option<String>,
    /// What to try next.
    pub advice: Option<String>,
    /// The last lines that the target wrote to its standard error.
    pub stderr: Vec<String>,
}

/// The outcome of one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    pub id: String,
    pub verdict: Verdict,
    /// What the verdict is about. A monitor's finding, or a crash, names another requirement than `family`.
    pub requirement: String,
    /// The requirement that the case was written for.
    pub family: String,
    pub message: String,
    /// What the case does, and which mistake it catches.
    pub about: String,
    /// The command that runs this case again.
    pub rerun: String,
    /// True for generated and racing cases, whose verdict on a faulty target may vary from run to run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unstable: bool,
    /// True when an obstacle kept the case from running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocked: bool,
    /// True for a warning from a case whose rest could not be judged. It counts as inconclusive too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unjudged: bool,
    /// For an attack, whether the target ever asked for the tampered data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivered: Option<bool>,
    pub milliseconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received: Option<String>,
    /// The mistake that reproduces the target's bytes, or what to try next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<String>,
    /// The target's last lines of standard error, after a crash or a hang.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stderr: Vec<String>,
    /// Cut to a few key steps for a case that passed, and left out for one that was skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcript: Vec<Step>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// The source of the user's script that this case is, if it showed a breach.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<String>,
}

impl CaseResult {
    /// Whether the case, or the rest of it, could not be judged.
    pub(crate) fn is_undecided(&self) -> bool {
        self.verdict == Verdict::Inconclusive || self.unjudged
    }
}
