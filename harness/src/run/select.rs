//! Which cases a run includes.

use std::collections::BTreeSet;

use sealcheck_reports::Selection;
use wildmatch::WildMatch;

use crate::CaseInfo;

/// The cases that `selection` asks for, or the first glob that matches none of `cases`.
///
/// A shard takes whole families, since a family is judged together on whether it delivered an attack.
pub fn select(mut cases: Vec<CaseInfo>, selection: &Selection) -> Result<Vec<CaseInfo>, String> {
    let matches =
        |glob: &WildMatch, case: &CaseInfo| glob.matches(&case.id) || glob.matches(&case.requirement);
    let globs: Vec<_> = selection.only.iter().map(|glob| WildMatch::new(glob)).collect();
    if let Some(unmatched) = globs.iter().position(|glob| !cases.iter().any(|case| matches(glob, case))) {
        return Err(selection.only[unmatched].clone());
    }
    cases.retain(|case| globs.is_empty() || globs.iter().any(|glob| matches(glob, case)));
    cases.retain(|case| case.quick || !selection.quick);
    if let Some(shard) = selection.shard {
        let families: BTreeSet<_> = cases.iter().map(|case| case.requirement.clone()).collect();
        let ours: Vec<_> =
            families.into_iter().skip(shard.index as usize - 1).step_by(shard.count as usize).collect();
        cases.retain(|case| ours.contains(&case.requirement));
    }
    Ok(cases)
}
