//! `run --rerun`: takes up what an earlier run failed or did not judge.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use sealcheck_harness::CaseInfo;
use sealcheck_harness::run::select;
use sealcheck_reports::text::counted;
use sealcheck_reports::{Report, Role, Selection, Verdict};

use crate::commands::run::Request;
use crate::gate;
use crate::targets::{LONGEST_SAVED_SEARCH, TargetArgs, reference};

/// Narrows `request` to what `earlier` left open, and gives it that run's seed and settings where it has none.
///
/// Returns false if nothing was left open. The targets are never taken from the report, which anybody may have written.
pub fn narrow(earlier: &Report, targets: &mut TargetArgs, request: &mut Request) -> anyhow::Result<bool> {
    ensure!(!earlier.is_audit(), "that report is of an audit, and has no case to run again");
    let mut open = left_open(earlier, &request.scripts)?;
    let Some(first) = open.first().and_then(|case| Role::of_case(&case.id)) else { return Ok(false) };
    let by_role = |cases: &[CaseInfo]| {
        let mut counts = BTreeMap::<Role, usize>::new();
        cases
            .iter()
            .filter_map(|case| Role::of_case(&case.id))
            .for_each(|role| *counts.entry(role).or_default() += 1);
        counts
    };

    // The reference would clear anybody's bug, so it may stand in only for itself.
    let was_the_reference = |role| {
        let own = reference(role, "").map(|own| own.to_string());
        earlier.target(role).is_some_and(|used| own.is_ok_and(|own| own == used.target))
    };
    let has_target = |role| match targets.roles.given().next() {
        Some(_) => targets.roles.given().any(|(given, _)| given == role),
        None => was_the_reference(role),
    };
    let left_out: Vec<_> = by_role(&open).into_iter().filter(|(role, _)| !has_target(*role)).collect();
    open.retain(|case| Role::of_case(&case.id).is_some_and(has_target));
    ensure!(
        !open.is_empty(),
        "give the target again, with --{first}; --rerun never runs a command from a report"
    );
    for (role, cases) in left_out {
        gate::warn(&format!(
            "note: without --{role}, {} of it cannot be taken up.\n",
            counted(cases, "case")
        ));
    }

    let only = Selection { only: std::mem::take(&mut request.selection.only), ..Selection::default() };
    let open = select(open, &only)
        .map_err(|glob| anyhow!("`--only {glob}` matches nothing that is to run again"))?;
    if targets.seed.is_none() {
        let seeds: BTreeSet<_> = by_role(&open).into_keys().map(|role| earlier.seed_of(role)).collect();
        ensure!(
            seeds.len() == 1,
            "the roles of that report had different seeds; give one target at a time, or --seed"
        );
        targets.seed = seeds
            .first()
            .map(|seed| seed.parse())
            .transpose()
            .context("the report's seed is not a number")?;
    }
    request.strict |= earlier.strict;
    request.selection.quick |= earlier.selection.quick && open.iter().all(|case| case.quick);
    let search =
        earlier.fuzz_milliseconds.map(|search| Duration::from_millis(search).min(LONGEST_SAVED_SEARCH));
    request.fuzz = request.fuzz.or(search);
    request.selection.only = open.into_iter().map(|case| case.id).collect();
    Ok(true)
}

/// The cases that neither passed nor showed a weakness, and those that the run never reached.
fn left_open(earlier: &Report, scripts: &[sealcheck_scripting::Script]) -> anyhow::Result<Vec<CaseInfo>> {
    let mut cases: Vec<_> =
        earlier.targets.iter().flat_map(|used| crate::catalog::cases(used.role, scripts)).collect();
    let is_open: BTreeMap<_, _> = earlier
        .cases
        .iter()
        .map(|case| (&case.id, !matches!(case.verdict, Verdict::Pass | Verdict::Weakness)))
        .collect();
    let known: BTreeSet<_> = cases.iter().map(|case| &case.id).collect();
    let gone = is_open.iter().find(|(id, is_open)| **is_open && !known.contains(*id));
    ensure!(
        gone.is_none(),
        "some of that report's cases are unknown; give its scripts again with --scenario, or make a whole run"
    );

    let mut asked_for = BTreeSet::new();
    if !earlier.complete {
        let selected = select(cases.clone(), &earlier.selection);
        let selected = selected.map_err(|glob| anyhow!("that report's `--only {glob:?}` matches no case"))?;
        asked_for.extend(selected.into_iter().map(|case| case.id));
    }
    cases.retain(|case| is_open.get(&case.id).copied().unwrap_or_else(|| asked_for.contains(&case.id)));
    Ok(cases)
}
