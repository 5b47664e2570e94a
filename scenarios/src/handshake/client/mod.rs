//! Testing a handshake client.

mod cases;
pub mod monitors;
pub mod requirements;
pub mod stage;
mod walk;

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use sealcheck_harness::adapter::{Adapters, Hello};
use sealcheck_harness::{Case, Checked, Context, RequirementId, Suite};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::adapter::{PRIMITIVES, REQUIRED_OPS};
use sealcheck_reports::Role;

use self::stage::{Pace, Stage};
use crate::Setup;

pub struct HandshakeClient {
    adapters: Adapters,
    binding: Arc<Binding>,
    pace: Cell<Pace>,
    is_quick: bool,
}

impl HandshakeClient {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self {
            adapters: Adapters::new(setup.adapter_command()?),
            binding: setup.binding,
            pace: Cell::default(),
            is_quick: setup.options.quick,
        })
    }
}

impl Suite for HandshakeClient {
    const ROLE: Role = Role::HandshakeClient;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::HC_25;
    type Stage = Stage;
    /// The primitive op, for a case that needs that and no client.
    type Needs = Option<&'static str>;

    fn cases() -> Vec<Case<Self>> {
        cases::all()
    }

    /// Cases mostly wait for a client that is polling, and the more so the more rarely it polls. A quick run is
    /// too short to repay the start of many processes.
    fn width(&self) -> usize {
        let Pace { poll, work, .. } = self.pace.get();
        let polls_rarely = poll > Duration::from_millis(200).max(4 * work);
        match (polls_rarely, self.is_quick) {
            (true, _) => 32,
            (false, false) => 16,
            (false, true) => 5,
        }
    }

    async fn walk(&self, cx: &Context) -> Checked {
        if !self.adapters.greet(cx, &REQUIRED_OPS, &PRIMITIVES).await? {
            return Ok(());
        }
        walk::walk(&self.stage(cx, &None).await?, &self.pace).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        if self.adapters.must_offer(None, &REQUIRED_OPS).is_err() {
            return Ok(());
        }
        walk::examine(&self.stage(cx, &None).await?).await
    }

    async fn stage(&self, cx: &Context, primitive: &Self::Needs) -> Checked<Stage> {
        self.adapters.must_offer(*primitive, &REQUIRED_OPS)?;
        Stage::open(cx, &self.adapters, &self.binding, self.pace.get()).await
    }

    async fn review(&self, stage: &Stage, _: &Checked) {
        monitors::review(stage);
    }

    fn hello(&self) -> Option<&Hello> {
        self.adapters.hello()
    }
}
