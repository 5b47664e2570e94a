//! What `--require` names.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use sealcheck_reports::Role;
use sealcheck_scripting::Script;
use wildmatch::WildMatch;

use crate::catalog;

/// The ids of the requirements and cases of `roles` that `globs` match.
pub fn ids(globs: &[String], roles: &[Role], scripts: &[Script]) -> Result<BTreeSet<String>> {
    let mut required = BTreeSet::new();
    for glob in globs {
        let cases = roles.iter().flat_map(|role| catalog::cases(*role, scripts)).map(|case| case.id);
        let requirements =
            roles.iter().flat_map(|role| catalog::requirements(*role, scripts)).map(|it| it.id);
        let pattern = WildMatch::new(glob);
        let matched: Vec<_> = cases.chain(requirements).filter(|id| pattern.matches(id)).collect();
        ensure!(
            !matched.is_empty(),
            "`--require {glob}` matches no case and no requirement of these targets; `sealcheck list` shows them"
        );
        required.extend(matched);
    }
    Ok(required)
}
