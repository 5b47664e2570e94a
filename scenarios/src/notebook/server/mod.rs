//! Testing a notebook server.

mod cases;
mod monitors;
mod plan;
pub mod requirements;
pub mod stage;
mod walk;

use std::rc::Rc;

use sealcheck_harness::{Case, Checked, Context, RequirementId, Suite};
use sealcheck_reports::Role;

use self::plan::Plan;
use self::stage::{Needs, Stage, Target};
use crate::Setup;

pub struct NotebookServer {
    target: Rc<Target>,
    plan: Plan,
}

impl NotebookServer {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self { target: Rc::new(Target::new(setup)), plan: Plan::default() })
    }
}

impl Suite for NotebookServer {
    const ROLE: Role = Role::NotebookServer;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::NS_21;
    type Stage = Stage;
    type Needs = Needs;

    fn cases() -> Vec<Case<Self>> {
        cases::all()
    }

    /// Cases take turns on one state, since they share its quotas.
    fn width(&self) -> usize {
        if self.target.servers.shares_state() { 1 } else { 4 }
    }

    fn outlives_the_run(&self) -> bool {
        self.target.servers.shares_state()
    }

    fn has_budget(&self) -> bool {
        self.target.keeps_notebooks()
    }

    fn plan(&self, cases: &[&Case<Self>]) -> Vec<String> {
        self.plan.make(&self.target, &Vec::from_iter(cases.iter().map(|case| (&case.info, &case.needs))))
    }

    async fn walk(&self, cx: &Context) -> Checked {
        walk::walk(cx, &self.target, self.plan.notebooks()).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        if self.target.require_clock().is_err() {
            cx.reached("cases that need time to pass will be skipped, since they need a clock to move");
        } else if walk::prove_clock(&self.target).await? {
            cx.reached("the clock moves: a quota freed up when it went forward");
        }
        Ok(())
    }

    async fn stage(&self, cx: &Context, needs: &Needs) -> Checked<Stage> {
        self.target.require(needs)?;
        if needs.clock {
            walk::prove_clock(&self.target).await?;
        }
        Stage::new(cx, &self.target, needs).await
    }

    async fn review(&self, stage: &Stage, _: &Checked) {
        monitors::review(stage);
    }
}
