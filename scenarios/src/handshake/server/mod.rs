//! Testing a handshake server.

mod cases;
mod monitors;
pub mod requirements;
pub mod stage;
mod walk;

use std::rc::Rc;

use sealcheck_harness::{Case, Checked, Context, RequirementId, Suite};
use sealcheck_reports::Role;

use self::stage::{Deployment, Needs, SAVED_AGENTS, Stage};
use crate::Setup;

pub struct HandshakeServer(Rc<Deployment>);

impl HandshakeServer {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self(Rc::new(Deployment::of(&setup, monitors::watch)?)))
    }
}

impl Suite for HandshakeServer {
    const ROLE: Role = Role::HandshakeServer;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::HS_26;
    type Stage = Stage;
    type Needs = Needs;

    fn cases() -> Vec<Case<Self>> {
        cases::all()
    }

    /// On one state, cases take turns if they share agents, or if one may restart, age or empty the server.
    fn width(&self) -> usize {
        let Deployment { servers, binding, is_quick, .. } = &*self.0;
        let shares_agents = servers.has_budget() || !binding.handshake.agents().is_empty();
        let is_controlled = servers.can_restart() || servers.has_clock() || servers.starts_empty();
        // A quick run is too short to repay the start of a third copy.
        let copies = if *is_quick { 2 } else { 3 };
        if servers.shares_state() && (shares_agents || is_controlled) { 1 } else { copies }
    }

    fn outlives_the_run(&self) -> bool {
        !self.0.servers.starts_empty()
    }

    fn has_budget(&self) -> bool {
        self.0.servers.has_budget()
    }

    fn plan(&self, cases: &[&Case<Self>]) -> Vec<String> {
        let supplied = self.0.binding.handshake.agents().len();
        let replaced = (supplied > 0).then(|| format!("new keys for the {supplied} agents in the binding"));
        let Some(saved) = &self.0.saved_agents else {
            return replaced.into_iter().collect();
        };
        let limits: Vec<usize> = cases.iter().filter_map(|case| case.needs.writes).collect();
        let saved = saved.count();
        vec![
            replaced.unwrap_or_else(|| {
                format!(
                    "at most {} new agents ({saved} are saved from earlier runs)",
                    SAVED_AGENTS.saturating_sub(saved)
                )
            }),
            format!(
                "at most {} keys, rooms and posts, refused ones included, over {} cases",
                walk::WRITES + limits.iter().sum::<usize>(),
                limits.len()
            ),
            format!("{} cases skip without `--disposable`", cases.len() - limits.len()),
        ]
    }

    async fn walk(&self, cx: &Context) -> Checked {
        walk::walk(cx, &self.0).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        walk::examine(cx, &self.0).await
    }

    async fn stage(&self, cx: &Context, needs: &Needs) -> Checked<Stage> {
        Stage::new(cx, &self.0, *needs).await
    }

    async fn review(&self, stage: &Stage, outcome: &Checked) {
        if outcome.is_err() && stage.was_attacked() {
            stage.server.retire();
        }
    }
}
