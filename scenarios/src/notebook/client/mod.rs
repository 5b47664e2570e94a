//! Testing a notebook client.

mod appends;
mod checkpoint;
mod conflicts;
mod encryption;
mod generated;
mod histories;
mod host_text;
mod irregular;
mod journeys;
mod monitors;
mod noise;
mod nonces;
mod paging;
mod receipts;
mod redirects;
pub mod requirements;
mod retries;
mod secrets;
mod spoilers;
mod stage;
mod tampering;
mod texts;
mod vectors;
mod walk;
mod weaknesses;

use sealcheck_harness::adapter::{Adapters, Hello};
use sealcheck_harness::{Checked, Context, RequirementId, Suite};
use sealcheck_protocol::notebook::adapter::REQUIRED_OPS;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_reports::Role;

use self::stage::Stage;
use crate::Setup;

type Case = sealcheck_harness::Case<NotebookClient>;

/// About what it costs to start an adapter, in milliseconds.
const RESTART: u32 = 100;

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
    type Needs = ();

    fn cases() -> Vec<Case> {
        let topics = [
            secrets::cases,
            encryption::cases,
            nonces::cases,
            appends::cases,
            histories::cases,
            tampering::cases,
            checkpoint::cases,
            retries::cases,
            conflicts::cases,
            receipts::cases,
            irregular::cases,
            redirects::cases,
            paging::cases,
            noise::cases,
            host_text::cases,
            generated::cases,
            vectors::cases,
            weaknesses::cases,
        ];
        let mut cases: Vec<_> = topics.iter().flat_map(|topic| topic()).collect();
        cases.sort_by(|one, other| one.info.requirement.cmp(&other.info.requirement));
        cases
    }

    fn width(&self) -> usize {
        4
    }

    async fn walk(&self, cx: &Context) -> Checked {
        self.adapters.greet(cx, &REQUIRED_OPS).await?;
        walk::honest_path(&self.stage(cx, &()).await?).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        walk::other_ops(&self.stage(cx, &()).await?).await
    }

    async fn stage(&self, cx: &Context, (): &()) -> Checked<Stage> {
        Stage::new(cx, &self.adapters, &self.binding).await
    }

    async fn review(&self, stage: &Stage, _outcome: &Checked) {
        monitors::review(stage).await;
    }

    fn hello(&self) -> Option<&Hello> {
        self.adapters.hello()
    }
}
