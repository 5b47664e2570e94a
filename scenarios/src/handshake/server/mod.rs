//! Testing a handshake server.

mod credentials;
mod envelopes;
mod forgery;
mod generated;
mod history;
mod hostile_input;
mod key_theft;
mod keys;
mod labels;
mod malformed_keys;
mod membership;
mod overwrites;
pub mod requirements;
mod restarts;
mod spelling;
mod spoil;
mod stage;
mod trust;
mod vectors;
mod walk;

use std::rc::Rc;

use sealcheck_harness::{Checked, Context, Kind, Pool, RequirementId, Suite};
use sealcheck_reports::Role;

use self::stage::{SAVED_AGENTS, Shelf, Site, Stage};
use crate::Setup;

type Case = sealcheck_harness::Case<HandshakeServer>;

/// What a case may spend on a running server that is not disposable.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// Keys, rooms and posts, refused ones included. A case with no limit does not run on such a server.
    writes: Option<u32>,
}

fn writes(limit: u32) -> Needs {
    Needs { writes: Some(limit) }
}

pub struct HandshakeServer {
    setup: Setup,
    sites: Pool<Site>,
    /// Present for a running server that is not disposable.
    shelf: Option<Rc<Shelf>>,
}

impl HandshakeServer {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self { shelf: Shelf::of(&setup)?.map(Rc::new), sites: Pool::default(), setup })
    }
}

impl Suite for HandshakeServer {
    const ROLE: Role = Role::HandshakeServer;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::HS_26;
    type Stage = Stage;
    type Needs = Needs;

    fn cases() -> Vec<Case> {
        let families = [
            keys::cases(),
            credentials::cases(),
            history::cases(),
            trust::cases(),
            envelopes::cases(),
            generated::cases(),
            malformed_keys::cases(),
            key_theft::cases(),
            membership::cases(),
            labels::cases(),
            overwrites::cases(),
            restarts::cases(),
            hostile_input::cases(),
            vectors::cases(),
        ];
        families.into_iter().flatten().collect()
    }

    /// Cases that share agents on one server take turns.
    fn width(&self) -> usize {
        let shares_agents = self.shelf.is_some() || !self.setup.binding.handshake.agents().is_empty();
        if self.setup.target.url().is_some() && shares_agents { 1 } else { 3 }
    }

    fn plan(&self, cases: &[&Case]) -> Vec<String> {
        let supplied = self.setup.binding.handshake.agents().len();
        let replaced = (supplied > 0).then(|| format!("new keys for the {supplied} agents in the binding"));
        let Some(shelf) = &self.shelf else {
            return replaced.into_iter().collect();
        };
        let limits: Vec<u32> = cases.iter().filter_map(|case| case.needs.writes).collect();
        let saved = shelf.count();
        vec![
            replaced.unwrap_or_else(|| {
                format!(
                    "at most {} new agents ({saved} are saved from earlier runs)",
                    SAVED_AGENTS.saturating_sub(saved)
                )
            }),
            format!(
                "at most {} keys, rooms and posts, refused ones included, over {} cases",
                walk::WRITES + limits.iter().sum::<u32>(),
                limits.len()
            ),
            format!("{} cases skip without `--disposable`", cases.len() - limits.len()),
        ]
    }

    async fn walk(&self, cx: &Context) -> Checked {
        let stage = self.stage(cx, &writes(walk::WRITES)).await?;
        walk::walk(&stage).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        let stage = self.stage(cx, &writes(walk::WRITES)).await?;
        walk::examine(&stage).await
    }

    async fn stage(&self, cx: &Context, needs: &Needs) -> Checked<Stage> {
        let allowance = self.shelf.as_ref().map(|shelf| shelf.allowance(needs.writes)).transpose()?;
        let site = self.sites.lease(Site::is_up, async || Site::open(cx, &self.setup).await).await?;
        Ok(Stage::new(cx, &self.setup, site, self.shelf.clone(), allowance))
    }

    async fn review(&self, stage: &Stage, outcome: &Checked) {
        if let Err(stop) = outcome {
            stage.retire_server_if(matches!(stop.kind, Kind::Breakdown | Kind::Hang));
        }
    }
}
