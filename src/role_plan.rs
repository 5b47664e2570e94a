//! Sharing the selected cases out among the roles.

use std::sync::Arc;

use anyhow::{anyhow, ensure};
use sealcheck_harness::run::{RoleRun, select};
use sealcheck_harness::{CaseInfo, Checked, StateFile};
use sealcheck_reports::{Role, Selection};
use sealcheck_scenarios::Setup;
use sealcheck_scripting::Script;

use crate::catalog;

/// A role, its target and its cases. Unlike the [`RoleRun`] that it opens into, it can be handed to another thread.
pub struct RolePlan {
    role: Role,
    setup: Setup,
    scripts: Vec<Script>,
    pub cases: Vec<CaseInfo>,
}

impl RolePlan {
    pub fn share_out(
        setups: Vec<(Role, Setup)>,
        selection: &Selection,
        scripts: &[Script],
    ) -> anyhow::Result<Vec<Self>> {
        let cases = setups.iter().flat_map(|(role, _)| catalog::cases(*role, scripts)).collect();
        let selected = select(cases, selection).map_err(|glob| {
            anyhow!(
                "`--only {glob}` matches no case and no requirement of these targets; `sealcheck list` shows them"
            )
        })?;
        ensure!(!selected.is_empty(), "no case is left once --only, --quick and --shard are applied");
        let cases_of = |role| selected.iter().filter(move |case| Role::of_case(&case.id) == Some(role));
        let assign = |(role, setup)| Self {
            role,
            setup,
            scripts: catalog::scripts_of(role, scripts).cloned().collect(),
            cases: cases_of(role).cloned().collect(),
        };
        Ok(setups.into_iter().map(assign).collect())
    }

    /// A file in which the processes that test this role's target can meet, if they must take turns: it has a budget,
    /// or controls with which one process would pull it from under another.
    pub fn meeting_place(&self) -> Option<Checked<StateFile>> {
        let Setup { target, options, .. } = &self.setup;
        let is_controlled = options
            .controls
            .get(&self.role)
            .is_some_and(|it| it.restart.is_some() || it.reset.is_some() || it.clock.is_some());
        if !is_controlled && (target.url().is_none() || options.disposable) {
            return None;
        }
        let mut url = target.url().cloned().or_else(|| "launched:server".parse().ok())?;
        url.set_fragment(Some("tests"));
        Some(StateFile::new(options, self.role, &url))
    }

    /// Starts nothing and contacts nothing.
    pub fn open(&self) -> anyhow::Result<RoleRun> {
        let Self { role, setup, scripts, cases } = self;
        Ok(RoleRun {
            suite: sealcheck_scripting::open(*role, setup.clone(), scripts).map_err(|stop| {
                anyhow!("--{role}: {} {}", stop.message, stop.diagnosis.as_deref().unwrap_or_default())
            })?,
            target: setup.target.clone(),
            options: Arc::clone(&setup.options),
            requirements: catalog::requirements(*role, scripts),
            cases: cases.clone(),
        })
    }
}
