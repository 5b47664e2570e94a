//! One budget for all tests under cargo-nextest, which gives each test a process and starts several at once.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::anyhow;
use sealcheck_harness::Stop;
use sealcheck_reports::Report;
use serde::{Deserialize, Serialize};

use crate::role_plan::RolePlan;

/// What the processes of one nextest run have found out about one server.
#[derive(Default, Serialize, Deserialize)]
struct Shared {
    run_id: String,
    /// By a hash of the test target's program and flags. Each is read only by the run that wrote it.
    reports: BTreeMap<u64, serde_json::Value>,
}

/// Judges the `wanted` cases. If they are of a server with a budget, the first process to ask judges all of that
/// role's cases in one run, and the others wait and look their verdicts up.
pub fn judge_once(
    plans: &[RolePlan],
    flags: impl Hash,
    wanted: Vec<String>,
    judge: impl FnOnce(Vec<String>) -> anyhow::Result<Report>,
) -> anyhow::Result<Report> {
    let has_all = |role: &&RolePlan| wanted.iter().all(|id| role.cases.iter().any(|case| case.id == *id));
    let budgeted = plans.iter().find(has_all).and_then(|role| Some((role, role.meeting_place()?)));
    let (Ok(run_id), Some((role, file))) = (std::env::var("NEXTEST_RUN_ID"), budgeted) else {
        return judge(wanted);
    };
    let unusable = |stop: Stop| anyhow!("{} {}", stop.message, stop.diagnosis.as_deref().unwrap_or_default());
    let file = file.map_err(unusable)?;
    let _turn = file.wait_for_lock().map_err(unusable)?;
    let mut shared: Shared = file.load().map_err(unusable)?;
    if shared.run_id != run_id {
        shared = Shared { run_id, reports: BTreeMap::new() };
    }

    let mut hasher = DefaultHasher::new();
    (std::env::current_exe()?, flags).hash(&mut hasher);
    let mut report: Report = match shared.reports.remove(&hasher.finish()) {
        Some(report) => serde_json::from_value(report)?,
        None => {
            let report = judge(role.cases.iter().map(|case| case.id.clone()).collect())?;
            shared.reports.insert(hasher.finish(), serde_json::to_value(&report)?);
            file.save(&shared).map_err(unusable)?;
            report
        }
    };
    report.cases.retain(|case| wanted.contains(&case.id));
    report.selection.only = wanted;
    report.conclude();
    Ok(report)
}
