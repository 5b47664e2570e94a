//! What all cases share: the server's copies, and what the walk found out about it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use sealcheck_harness::Checked;
use sealcheck_harness::server::Servers;
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::call::{Action, Call};
use sealcheck_reports::Role;

use super::budget::SavedAgents;
use super::{Exchange, Stage};
use crate::Setup;

pub struct Deployment {
    pub servers: Servers<Memory>,
    pub binding: Arc<Binding>,
    /// Present for a running server that is not disposable.
    pub saved_agents: Option<SavedAgents>,
    pub policies: Cell<Policies>,
    pub is_quick: bool,
    /// Is shown every request that got a reply.
    pub(super) monitor: fn(&Stage, &Exchange),
}

/// What earlier cases have done to one copy of the server.
#[derive(Default)]
pub struct Memory {
    pub(super) was_used: Cell<bool>,
    pub(super) agent_ids: RefCell<BTreeSet<String>>,
}

/// Rules of the server's own, which the protocol allows.
#[derive(Clone, Copy, Default)]
pub struct Policies {
    pub cooldown: Cooldown,
    pub one_recipient: bool,
    /// It takes an envelope only once the one before has been read.
    pub one_unread: bool,
    /// A key gains a day at midnight, whenever it was published.
    pub counts_dates: bool,
}

/// How long an agent must keep a key before the server takes another.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Cooldown {
    #[default]
    None,
    /// It is over when the clock has moved by this many seconds.
    AtMost(u64),
    /// No clock of ours ends it.
    Unending,
}

impl Deployment {
    pub fn of(setup: &Setup, monitor: fn(&Stage, &Exchange)) -> Checked<Self> {
        let binding = &setup.binding.handshake;
        let probe = binding.request(&Call { caller: None, action: Action::Key { agent: "0".into() } });
        let (role, probe) = (Role::HandshakeServer, probe.uri().path());
        let servers = Servers::new(role, &setup.target, &setup.options, binding.base_path(), probe);
        let url = setup.target.url().filter(|_| servers.has_budget());
        Ok(Self {
            saved_agents: url.map(|url| SavedAgents::at(&setup.options, url)).transpose()?,
            servers,
            binding: Arc::clone(&setup.binding),
            policies: Cell::default(),
            is_quick: setup.options.quick,
            monitor,
        })
    }
}
