//! Known failures, which a run excuses for as long as they keep failing.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::input::{Input, InputError};
use crate::{CaseResult, Level, Report, Role, Verdict};

const BASELINE_FORMAT: u32 = 1;
const LIMIT_MIB: u64 = 1;
const HEADER: &str = "\
# Known failures, for `sealcheck run --baseline FILE`. Say why in each `reason`.
# A failure that is not listed fails the run, and so does a listed case that passes.
";

/// The content of a baseline file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    format: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known: Vec<Known>,
}

/// One case that is known to break one requirement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub case: String,
    pub requirement: String,
    #[serde(default)]
    pub reason: String,
}

/// What a baseline made of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AppliedBaseline {
    /// The file's path as it was given.
    pub name: String,
    /// Every entry of the file.
    pub known: Vec<Known>,
    /// The failures of this run that do not count against it.
    #[serde(deserialize_with = "sorted")]
    pub excused: Vec<Known>,
    /// The entries whose case passes, or does not exist. Any one fails the run.
    pub stale: Vec<Known>,
}

/// [`Report::excuse`] bisects the list.
fn sorted<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Known>, D::Error> {
    let mut entries = Vec::deserialize(deserializer)?;
    entries.sort();
    Ok(entries)
}

impl Default for Baseline {
    fn default() -> Self {
        Self { format: BASELINE_FORMAT, known: Vec::new() }
    }
}

impl Baseline {
    pub fn load(path: &Path) -> Result<Self, InputError> {
        Input::read(path, "baseline", LIMIT_MIB)?.toml(BASELINE_FORMAT)
    }

    /// The failures of `report`, with the reasons given in `self`. Entries that the run did not judge are kept, and
    /// so are those of hardenings that are still missing, which only a strict run would list.
    pub fn updated(&self, report: &Report) -> Self {
        let is_hardening = |entry: &Known| {
            report
                .requirement(&entry.requirement)
                .is_some_and(|requirement| requirement.level == Level::Hardening)
        };
        let stays = |entry: &&Known| match report.case(&entry.case) {
            Some(case) if case.verdict == Verdict::Warn => !report.strict && entry.names(case),
            Some(case) if case.verdict == Verdict::Pass => {
                !report.strict && case.unstable && is_hardening(entry)
            }
            Some(case) => !case.verdict.is_judged(),
            None => !report.would_have_run(&entry.case),
        };
        let failures = report.cases.iter().filter(|case| report.is_failure(case.verdict)).map(|case| {
            let earlier = entry_for(&self.known, case);
            Known::of(case, earlier.map_or("", |entry| &entry.reason))
        });
        let mut known: Vec<_> = self.known.iter().filter(stays).cloned().chain(failures).collect();
        known.sort_by(|a, b| (&a.requirement, &a.case).cmp(&(&b.requirement, &b.case)));
        Self { format: BASELINE_FORMAT, known }
    }

    /// Whether a failure of `case` would be excused.
    pub fn excuses(&self, case: &CaseResult) -> bool {
        entry_for(&self.known, case).is_some()
    }

    pub fn to_toml(&self) -> String {
        format!("{HEADER}{}", toml::to_string(self).expect("a baseline holds only text and a number"))
    }
}

impl Known {
    fn of(case: &CaseResult, reason: &str) -> Self {
        Self { case: case.id.clone(), requirement: case.requirement.clone(), reason: reason.to_owned() }
    }

    fn names(&self, case: &CaseResult) -> bool {
        self.case == case.id && self.requirement == case.requirement
    }
}

/// The entry that names `case`. Which generated or racing case fails depends on the seed and on timing, so for one
/// of those any entry of its requirement will do.
fn entry_for<'a>(known: &'a [Known], case: &CaseResult) -> Option<&'a Known> {
    let same_requirement = |entry: &&Known| case.unstable && entry.requirement == case.requirement;
    known.iter().find(|entry| entry.names(case)).or_else(|| known.iter().find(same_requirement))
}

impl Report {
    /// Excuses the failures in `known`, finds its stale entries, and concludes again.
    pub fn apply_baseline(&mut self, name: String, known: Vec<Known>) {
        let cases: HashMap<_, _> = self.cases.iter().map(|case| (&case.id, case)).collect();
        // Each case is shown only the entries that could be its own, which keeps a long baseline quick.
        let by_case: HashMap<_, _> = known.iter().rev().map(|it| ((&it.case, &it.requirement), it)).collect();
        let by_requirement: HashMap<_, _> = known.iter().rev().map(|it| (&it.requirement, it)).collect();
        let excuse = |case: &CaseResult| {
            let near =
                by_case.get(&(&case.id, &case.requirement)).or(by_requirement.get(&case.requirement))?;
            Some(Known::of(case, &entry_for(std::slice::from_ref(near), case)?.reason))
        };
        let is_stale = |entry: &&Known| match cases.get(&entry.case) {
            Some(case) => case.verdict == Verdict::Pass && !case.unstable,
            None => self.would_have_run(&entry.case),
        };
        let accusations =
            self.cases.iter().filter(|case| matches!(case.verdict, Verdict::Fail | Verdict::Warn));
        let mut excused: Vec<_> = accusations.filter_map(excuse).collect();
        excused.sort();
        let stale = known.iter().filter(is_stale).cloned().collect();
        self.baseline = Some(AppliedBaseline { name, known, excused, stale });
        self.conclude();
    }

    /// The baseline's entry for `case`, if it is excused.
    pub fn excuse(&self, case: &CaseResult) -> Option<&Known> {
        let excused = &self.baseline.as_ref()?.excused;
        let key = (&case.id, &case.requirement);
        excused.get(excused.binary_search_by_key(&key, |entry| (&entry.case, &entry.requirement)).ok()?)
    }

    pub fn stale(&self) -> &[Known] {
        self.baseline.as_ref().map_or(&[], |baseline| &baseline.stale)
    }

    /// The case that each stale entry names, and why the entry is stale.
    pub(crate) fn staleness(&self) -> impl ExactSizeIterator<Item = (&str, &'static str)> {
        let ran: HashSet<_> = self.cases.iter().map(|case| &case.id).collect();
        self.stale().iter().map(move |entry| {
            (
                entry.case.as_str(),
                if ran.contains(&entry.case) { "passes now" } else { "is not a case of this suite" },
            )
        })
    }

    /// Whether a case of this id would be in the report, if the suite had one.
    fn would_have_run(&self, id: &str) -> bool {
        let has_target = |role| self.target(role).is_some();
        self.complete && !self.selection.is_partial() && Role::of_case(id).is_none_or(has_target)
    }
}
