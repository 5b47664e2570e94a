//! What a case may spend on a running server, and the agents that are kept for later runs there.

use std::cell::OnceCell;
use std::fs::File;

use sealcheck_harness::{Checked, Options, StateFile, Stop};
use sealcheck_protocol::handshake::call::Credentials;
use sealcheck_reports::Role;
use url::Url;

/// Three agents with keys, and one that never gets a key.
pub const SAVED_AGENTS: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// Keys, rooms and posts, refused ones included. A case with no limit does not run where there is a budget.
    pub writes: Option<usize>,
    /// A copy that no case has used, whose counters are still low.
    pub fresh_server: bool,
}

pub const FRESH_SERVER: Needs = Needs { writes: None, fresh_server: true };

pub fn writes(limit: usize) -> Needs {
    Needs { writes: Some(limit), ..Needs::default() }
}

pub struct SavedAgents {
    file: StateFile,
    lock: OnceCell<File>,
}

impl SavedAgents {
    pub fn at(options: &Options, url: &Url) -> Checked<Self> {
        Ok(Self { file: StateFile::new(options, Role::HandshakeServer, url)?, lock: OnceCell::new() })
    }

    /// How many agents are saved. An unusable file is reported when the run starts.
    pub fn count(&self) -> usize {
        self.file.load::<Vec<Credentials>>().map_or(0, |agents| agents.len())
    }

    /// How many writes a case may make.
    pub fn limit(&self, needs: Needs) -> Checked<usize> {
        self.hold()?;
        needs.writes.ok_or_else(|| {
            Stop::skip(
                "This needs new agents, a flood of calls or control of the server. Give the server's command in \
                 place of its URL, or pass `--disposable` if it can be thrown away.",
            )
        })
    }

    pub fn agents(&self) -> Checked<Vec<Credentials>> {
        self.hold()?;
        self.file.load()
    }

    pub fn add(&self, agent: &Credentials) -> Checked {
        let mut agents = self.agents()?;
        agents.push(agent.clone());
        self.file.save(&agents)
    }

    pub fn start_again_with(&self, agent: &Credentials) -> Checked {
        self.file.save(&[agent])
    }

    fn hold(&self) -> Checked {
        if self.lock.get().is_none() {
            let _ = self.lock.set(self.file.lock()?);
        }
        Ok(())
    }
}
