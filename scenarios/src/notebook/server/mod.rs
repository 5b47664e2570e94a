//! Testing a notebook server.

mod cases;
pub mod requirements;
mod shelf;
mod stage;
mod walk;

use std::rc::Rc;

use sealcheck_harness::{Case, Checked, Context, RequirementId, Suite};
use sealcheck_reports::Role;

use self::stage::{Needs, Stage, Venue};
use crate::Setup;

pub struct NotebookServer(Rc<Venue>);

impl NotebookServer {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self(Rc::new(Venue::new(setup))))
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

    /// Cases take turns on a running server, since they share its notebooks.
    fn width(&self) -> usize {
        if self.0.shelf().is_some() { 1 } else { 4 }
    }

    fn plan(&self, cases: &[&Case<Self>]) -> Vec<String> {
        self.0.shelf().map(|shelf| shelf.plan(cases)).unwrap_or_default()
    }

    async fn walk(&self, cx: &Context) -> Checked {
        let stage = self.0.bare_stage(cx, &Needs::default()).await?;
        match self.0.shelf() {
            Some(shelf) => shelf.open(&stage).await,
            None => walk::first_steps(&stage).await.map(drop),
        }
    }

    async fn examine(&self, cx: &Context) -> Checked {
        if !self.0.has_clock() {
            cx.reached(
                "cases that need time to pass will be skipped, since they need a command with `{clock}`",
            );
        } else if self.0.show_clock_moves().await? {
            cx.reached("the clock moves: a quota freed up when `{clock}` went forward");
        }
        Ok(())
    }

    async fn stage(&self, cx: &Context, needs: &Needs) -> Checked<Stage> {
        self.0.stage(cx, needs).await
    }
}
