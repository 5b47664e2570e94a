//! Puts reports together: the shards of one run, and the runs of different roles.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{log_line, shorten};
use crate::{BindingUsed, Known, Report, Role};

/// Why reports do not belong together.
#[derive(Debug, thiserror::Error)]
#[error("cannot merge {0}")]
pub struct MergeError(String);

/// The seed and the binding with which one role of a merged report was tested.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SeparateRun {
    pub role: Role,
    pub seed: String,
    pub binding: BindingUsed,
}

impl fmt::Display for SeparateRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { role, seed, binding } = self;
        write!(f, "The {role} was tested in a run of its own: seed {seed}, binding {}.", binding.name)
    }
}

/// A report, and the name to call it by.
type Named = (String, Report);

impl Report {
    /// Merges reports, each with the name to call it by. With a shard missing, the result is incomplete.
    pub fn merge(reports: Vec<Named>) -> Result<Self, MergeError> {
        let mut by_roles: BTreeMap<BTreeSet<Role>, Vec<Named>> = BTreeMap::new();
        for (name, report) in reports {
            by_roles
                .entry(report.targets.iter().map(|used| used.role).collect())
                .or_default()
                .push((name, report));
        }
        let mut runs = by_roles.into_values().map(Self::of_shards);
        let (mut names, mut merged) = runs.next().ok_or_else(|| MergeError("no reports".to_owned()))??;
        for run in runs {
            let (name, run) = run?;
            if let Some(reason) = clash(&merged, &run) {
                return Err(refusal(&names, &name, &reason));
            }
            merged.add_roles(run);
            names = format!("{names}, {name}");
        }
        match merged.baseline.take() {
            Some(baseline) => merged.apply_baseline(baseline.name, baseline.known),
            None => merged.conclude(),
        }
        Ok(merged)
    }

    pub fn seed_of(&self, role: Role) -> &str {
        self.separate_runs.iter().find(|run| run.role == role).map_or(&self.seed, |run| &run.seed)
    }

    pub fn binding_of(&self, role: Role) -> &BindingUsed {
        self.separate_runs.iter().find(|run| run.role == role).map_or(&self.binding, |run| &run.binding)
    }

    fn of_shards(mut shards: Vec<Named>) -> Result<Named, MergeError> {
        shards.sort_by_key(|(_, report)| report.selection.shard.map(|shard| shard.index));
        for pair in shards.windows(2) {
            if let [(first_name, first), (second_name, second)] = pair
                && let Some(reason) = disagreement(first, second)
            {
                return Err(refusal(first_name, second_name, &reason));
            }
        }
        let given = shards.len();
        let (name, mut merged) = shards.remove(0);
        merged.complete &= merged.selection.shard.is_none_or(|shard| shard.count as usize == given);
        if given > 1 {
            merged.selection.shard = None;
            shards.into_iter().for_each(|(_, shard)| merged.absorb(shard));
            merged.cases.sort_by_cached_key(|case| (Role::of_case(&case.id), case.id.clone()));
        }
        Ok((name, merged))
    }

    /// Takes in a run of other roles, which may have had a seed, a binding, a selection and a baseline of its own.
    fn add_roles(&mut self, mut run: Self) {
        for role in run.targets.iter().map(|used| used.role) {
            let (seed, binding) = (run.seed_of(role).to_owned(), run.binding_of(role).clone());
            if seed != self.seed || binding != self.binding {
                self.separate_runs.push(SeparateRun { role, seed, binding });
            }
        }
        if self.selection.only != run.selection.only {
            self.selection.only = [self.own_globs(), run.own_globs()].concat();
        }
        self.selection.quick |= run.selection.quick;
        self.selection.shard = None;
        self.fuzz_milliseconds = self.fuzz_milliseconds.max(run.fuzz_milliseconds);
        // A baseline speaks only for the roles that were run with it.
        let known = [self.own_known(), run.own_known()].concat();
        self.baseline = self.baseline.take().or(run.baseline.take());
        if let Some(baseline) = &mut self.baseline {
            baseline.known = known;
        }

        self.complete &= run.complete;
        self.milliseconds = self.milliseconds.max(run.milliseconds);
        self.required.append(&mut run.required);
        self.obstacles.append(&mut run.obstacles);
        self.targets.append(&mut run.targets);
        self.targets.sort_by_key(|used| used.role);
        self.requirements.append(&mut run.requirements);
        self.requirements.sort_by_key(|requirement| requirement.role);
        self.cases.append(&mut run.cases);
        self.cases.sort_by_cached_key(|case| Role::of_case(&case.id));
    }

    /// The `--only` that selects this run's cases among those of other roles too.
    fn own_globs(&self) -> Vec<String> {
        match &self.selection.only[..] {
            [] => self.targets.iter().map(|used| format!("{}*", used.role.case_prefix())).collect(),
            globs => globs.to_vec(),
        }
    }

    fn own_known(&self) -> Vec<Known> {
        let is_own =
            |entry: &&Known| Role::of_case(&entry.case).is_none_or(|role| self.target(role).is_some());
        self.baseline.iter().flat_map(|baseline| &baseline.known).filter(is_own).cloned().collect()
    }

    fn absorb(&mut self, shard: Self) {
        self.complete &= shard.complete;
        self.milliseconds = self.milliseconds.max(shard.milliseconds);
        self.cases.extend(shard.cases);
        self.required.extend(shard.required);
        // A shard with no case for a client never greets its adapter, so knows less about it.
        for (ours, theirs) in self.targets.iter_mut().zip(shard.targets) {
            ours.name = ours.name.take().or(theirs.name);
            ours.dialect = ours.dialect.take().or(theirs.dialect);
            if ours.traits.is_empty() {
                ours.traits = theirs.traits;
            }
        }
        for obstacle in shard.obstacles {
            if !self.obstacles.iter().any(|known| known.role == obstacle.role) {
                self.obstacles.push(obstacle);
            }
        }
    }
}

fn refusal(first_name: &str, second_name: &str, reason: &str) -> MergeError {
    MergeError(format!("{first_name} and {second_name}: {}", log_line(&shorten(reason, 600))))
}

/// Why two runs cannot stand side by side in one report.
fn clash(first: &Report, second: &Report) -> Option<String> {
    if let Some(used) = second.targets.iter().find(|used| first.target(used.role).is_some()) {
        return Some(format!("they differ in their targets, and both tested a {}", used.role));
    }
    if first.version != second.version {
        return Some(format!(
            "they differ in the version of sealcheck ({} and {})",
            first.version, second.version
        ));
    }
    (first.strict != second.strict).then(|| "only one of them was run with --strict".to_owned())
}

/// Why two reports of the same roles are not shards of one run.
fn disagreement(first: &Report, second: &Report) -> Option<String> {
    let mut settings = settings(first).into_iter().zip(settings(second));
    if let Some(((what, a), (_, b))) = settings.find(|(a, b)| a != b) {
        return Some(format!("they differ in {what} ({a} and {b})"));
    }
    let known = |report: &Report| report.baseline.clone().map(|baseline| baseline.known);
    if known(first) != known(second) {
        return Some("they were run with different baselines".to_owned());
    }
    let (Some(a), Some(b)) = (first.selection.shard, second.selection.shard) else {
        return Some("runs of the same roles can be merged only if they were made with --shard".to_owned());
    };
    if a.count != b.count {
        return Some(format!("one is a shard of {}, and the other of {}", a.count, b.count));
    }
    if a.index == b.index {
        return Some(format!("both are shard {}/{}", a.index, a.count));
    }
    let ids: BTreeSet<_> = first.cases.iter().map(|case| &case.id).collect();
    second
        .cases
        .iter()
        .find(|case| ids.contains(&case.id))
        .map(|case| format!("both hold the case {}", case.id))
}

/// What every shard of one run has in common.
fn settings(report: &Report) -> [(&'static str, String); 8] {
    let targets: Vec<_> =
        report.targets.iter().map(|used| format!("--{} {:?}", used.role, used.target)).collect();
    [
        ("the version of sealcheck", report.version.clone()),
        ("the seed", report.seed.clone()),
        ("their targets", targets.join(" ")),
        ("the binding's SHA-256", report.binding.sha256.clone()),
        ("--strict", report.strict.to_string()),
        ("--quick", report.selection.quick.to_string()),
        ("--fuzz", format!("{} ms", report.fuzz_milliseconds.unwrap_or(0))),
        ("--only", format!("{:?}", BTreeSet::from_iter(&report.selection.only))),
    ]
}
