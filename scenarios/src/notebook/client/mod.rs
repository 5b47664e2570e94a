//! Testing a notebook client.

mod cases;
mod monitors;
pub mod requirements;
pub mod stage;
mod walk;

use sealcheck_harness::adapter::{Adapters, Hello};
use sealcheck_harness::{Case, Checked, Context, RequirementId, Suite};
use sealcheck_protocol::notebook::adapter::{PRIMITIVES, REQUIRED_OPS};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_reports::Role;

use self::stage::Stage;
use crate::Setup;

pub struct NotebookClient {
    adapters: Adapters,
    binding: NotebookBinding,
}

impl NotebookClient {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self {
            adapters: Adapters::new(setup.adapter_command()?),
            binding: setup.binding.notebook.clone(),
        })
    }
}

impl Suite for NotebookClient {
    const ROLE: Role = Role::NotebookClient;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::NC_25;
    type Stage = Stage;
    /// The primitive op, for a case that needs that and no client.
    type Needs = Option<&'static str>;

    fn cases() -> Vec<Case<Self>> {
        cases::all()
    }

    fn width(&self) -> usize {
        4
    }

    async fn walk(&self, cx: &Context) -> Checked {
        if !self.adapters.greet(cx, &REQUIRED_OPS, &PRIMITIVES).await? {
            return Ok(());
        }
        walk::walk(&self.stage(cx, &None).await?).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        if self.adapters.must_offer(None, &REQUIRED_OPS).is_err() {
            return Ok(());
        }
        walk::examine(&self.stage(cx, &None).await?).await
    }

    async fn stage(&self, cx: &Context, primitive: &Self::Needs) -> Checked<Stage> {
        self.adapters.must_offer(*primitive, &REQUIRED_OPS)?;
        Stage::open(cx, &self.adapters, &self.binding).await
    }

    async fn review(&self, stage: &Stage, _: &Checked) {
        monitors::review(stage).await;
    }

    fn hello(&self) -> Option<&Hello> {
        self.adapters.hello()
    }
}
