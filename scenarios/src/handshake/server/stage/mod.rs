//! One server, lent to one case, and what the case does to it.

mod agents;
mod budget;
mod calls;
mod deployment;
mod history;
mod inboxes;
mod keys;
mod restarts;
mod rooms;
pub mod spelling;
mod time;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use agents::Agent;
pub use budget::{FRESH_SERVER, Needs, SAVED_AGENTS, writes};
pub use calls::{Exchange, Fate, is_taken};
pub use deployment::{Cooldown, Deployment, Policies};
pub use history::{changes, is_part_of};
pub use keys::KeyState;
pub use restarts::forgetful;
pub use rooms::Room;
use sealcheck_harness::server::Server;
use sealcheck_harness::{Allowance, Checked, Context, Lease};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::Credentials;
pub use time::{DAY, HOUR, ROUNDING};

use self::deployment::Memory;

pub struct Stage {
    pub cx: Context,
    pub server: Lease<Server<Memory>>,
    pub deployment: Rc<Deployment>,
    /// How many more writes the case may make.
    allowance: Allowance,
    /// The agents of this case, whose credentials no reply may give away.
    credentials: RefCell<Vec<Credentials>>,
    was_attacked: Cell<bool>,
    clock_at_start: u64,
}

impl Stage {
    pub async fn new(cx: &Context, deployment: &Rc<Deployment>, needs: Needs) -> Checked<Self> {
        let limit = deployment.saved_agents.as_ref().map(|saved| saved.limit(needs)).transpose()?;
        let fits = |memory: &Memory| !(needs.fresh_server && memory.was_used.get());
        let server = deployment.servers.lease(cx, fits).await?;
        server.memory.was_used.set(true);
        Ok(Self {
            cx: cx.clone(),
            clock_at_start: server.clock_offset(),
            server,
            deployment: Rc::clone(deployment),
            allowance: Allowance::of(limit),
            credentials: RefCell::default(),
            was_attacked: Cell::default(),
        })
    }

    pub fn binding(&self) -> &HandshakeBinding {
        &self.deployment.binding.handshake
    }

    pub fn policies(&self) -> Policies {
        self.deployment.policies.get()
    }

    pub fn was_attacked(&self) -> bool {
        self.was_attacked.get()
    }
}
