//! Testing a handshake client.

mod cases;
mod monitors;
pub mod requirements;
pub mod stage;
mod walk;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use sealcheck_harness::adapter::{Adapters, Hello};
use sealcheck_harness::{Case, Checked, Context, RequirementId, Suite};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::adapter::REQUIRED_OPS;
use sealcheck_reports::Role;

use self::stage::{Pace, Stage};
use crate::Setup;

pub struct HandshakeClient {
    adapters: Adapters,
    binding: Arc<Binding>,
    pace: Cell<Pace>,
}

impl HandshakeClient {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self {
            adapters: Adapters::new(setup.adapter_command()?),
            binding: setup.binding,
            pace: Cell::default(),
        })
    }
}

impl Suite for HandshakeClient {
    const ROLE: Role = Role::HandshakeClient;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::HC_25;
    const ON_THE_KIT: bool = true;
    type Stage = Stage;
    type Needs = ();

    fn cases() -> Vec<Case<Self>> {
        cases::all()
    }

    /// Cases mostly wait for a client that is polling, and the more so the more rarely it polls.
    fn width(&self) -> usize {
        let Pace { poll, work, .. } = self.pace.get();
        if poll > Duration::from_millis(200).max(4 * work) { 32 } else { 16 }
    }

    async fn walk(&self, cx: &Context) -> Checked {
        self.adapters.greet(cx, &REQUIRED_OPS).await?;
        walk::walk(&self.stage(cx, &()).await?, &self.pace).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        walk::examine(&self.stage(cx, &()).await?).await
    }

    async fn stage(&self, cx: &Context, (): &()) -> Checked<Stage> {
        Stage::open(cx, &self.adapters, &self.binding, self.pace.get()).await
    }

    async fn review(&self, stage: &Stage, _: &Checked) {
        monitors::review(stage);
    }

    fn hello(&self) -> Option<&Hello> {
        self.adapters.hello()
    }
}
