//! The agents that we made on a running server, kept so that later runs need no new ones.

use std::cell::OnceCell;
use std::fs::File;

use sealcheck_harness::{Checked, StateFile, Stop};
use sealcheck_protocol::handshake::call::Credentials;
use sealcheck_reports::Role;

use crate::Setup;

/// Three agents with keys, and one that never gets a key.
pub const SAVED_AGENTS: usize = 4;

pub struct Shelf {
    file: StateFile,
    lock: OnceCell<File>,
}

impl Shelf {
    /// Only a running server that is not disposable has one.
    pub fn of(setup: &Setup) -> Checked<Option<Self>> {
        let url = setup.target.url().filter(|_| !setup.options.disposable);
        let file = url.map(|url| StateFile::new(&setup.options, Role::HandshakeServer, url)).transpose()?;
        Ok(file.map(|file| Self { file, lock: OnceCell::new() }))
    }

    /// How many agents are saved. An unusable file is reported when the run starts.
    pub fn count(&self) -> usize {
        self.file.load::<Vec<Credentials>>().map_or(0, |agents| agents.len())
    }

    /// How many writes a case may make, given how many it declares.
    pub fn allowance(&self, declared: Option<u32>) -> Checked<u32> {
        self.hold()?;
        declared.ok_or_else(|| {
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
