//! One op on one notebook: its state, and how the history is fetched.

use std::path::Path;

use anyhow::{Context, bail};
use sealcheck_harness::http::Transport;
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::entry::{Entry, Head, Key};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Page, Reply};

use super::chain::Chain;
use super::settings::{Place, Purpose, Rule};
use super::store::State;
use super::{Client, Settings};

pub struct Session<'a> {
    pub(super) client: &'a Client,
    pub(super) transport: Transport,
    pub state: State,
    pub key: Key,
    dir: &'a Path,
}

impl<'a> Session<'a> {
    pub(super) fn new(client: &'a Client, dir: &'a Path, state: State) -> anyhow::Result<Self> {
        let key = from_base64(&state.invitation.key).and_then(|key| key.try_into().ok());
        let transport = client.settings.connection.open(&state.url)?;
        Ok(Self { client, transport, key: key.context("the key is not 32 bytes of base64")?, state, dir })
    }

    pub fn settings(&self) -> &'a Settings {
        &self.client.settings
    }

    pub fn notebook_id(&self) -> &str {
        &self.state.invitation.notebook_id
    }

    pub fn save(&self) -> anyhow::Result<()> {
        self.settings().store.save(self.dir, &self.state)
    }

    pub fn head_of(&self, entry: &Entry) -> Head {
        Head { sequence: entry.sequence, hash: (self.settings().hash)(entry, self.notebook_id()) }
    }

    pub fn text_of(&self, entry: &Entry) -> Option<String> {
        self.client.binding.unwrap_text(&(self.settings().open)(entry, self.notebook_id(), &self.key)?)
    }

    pub async fn read(&mut self) -> anyhow::Result<Vec<String>> {
        if self.settings().habits.settles_before_reading {
            self.settle(Purpose::Settle).await?;
        }
        Ok(self.sync(Purpose::Read).await?.texts)
    }

    /// Fetches and verifies the history, and moves the checkpoint to its head.
    pub async fn sync(&mut self, purpose: Purpose) -> anyhow::Result<Chain> {
        let (settings, chain) = (self.settings(), self.fetch(purpose).await?);
        let (head, checkpoint) = (chain.head(), &self.state.checkpoint);
        if head.sequence < checkpoint.sequence {
            settings.check(
                Rule::ReachesCheckpoint,
                purpose,
                false,
                "the history ends before the checkpoint",
            )?;
        } else {
            let matches = chain.passes_through(checkpoint);
            settings.check(
                Rule::MatchesCheckpoint,
                purpose,
                matches,
                "the history forks before the checkpoint",
            )?;
        }
        if settings.habits.keeps_entries {
            self.state.kept.clone_from(&chain.entries);
        }
        self.advance(purpose, head);
        self.save()?;
        Ok(chain)
    }

    pub fn advance(&mut self, purpose: Purpose, head: Head) {
        let settings = self.settings();
        let is_ahead = head.sequence >= self.state.checkpoint.sequence;
        if settings.follows(Rule::AdvancesCheckpoint, purpose)
            && (is_ahead || !settings.follows(Rule::NeverRewindsCheckpoint, purpose))
        {
            self.state.checkpoint = head;
        }
    }

    async fn fetch(&self, purpose: Purpose) -> anyhow::Result<Chain> {
        let mut chain = Chain::default();
        for entry in &self.state.kept {
            chain.push(self, purpose.into(), entry.clone())?;
        }
        let mut announced =
            if self.settings().habits.reads_metadata { self.announced().await? } else { None };
        // Each turn adds a note, and a chain refuses more than a notebook can hold.
        loop {
            let Page { notes, head } = self.page_after(chain.head().sequence).await?;
            announced = announced.max(head.map(|head| head.sequence));
            let is_empty = notes.is_empty();
            for (index, note) in notes.into_iter().enumerate() {
                let turns_page = index == 0 && !chain.entries.is_empty();
                chain.push(self, Place { purpose, turns_page }, note.entry)?;
            }
            let is_short = announced.map(|sequence| chain.head().sequence < sequence);
            if is_empty || is_short == Some(false) {
                let complaint = "the pages end before the announced head";
                self.settings().check(
                    Rule::ReachesAnnouncedHead,
                    purpose,
                    is_short != Some(true),
                    complaint,
                )?;
                return Ok(chain);
            }
        }
    }

    /// The sequence of the head in the metadata, if the binding has one there.
    async fn announced(&self) -> anyhow::Result<Option<u64>> {
        let capability = Some(self.state.invitation.read_capability.clone());
        match self.ask(&Call::Metadata { notebook_id: self.notebook_id().into(), capability }).await? {
            Reply::Metadata(summary) => Ok(summary.head.map(|head| head.sequence)),
            other => bail!("the host gave no metadata: {other:?}"),
        }
    }

    async fn page_after(&self, after: u64) -> anyhow::Result<Page> {
        let capability = Some(self.state.invitation.read_capability.clone());
        let limit = self.settings().habits.page_length;
        match self
            .ask(&Call::Read { notebook_id: self.notebook_id().into(), capability, after, limit })
            .await?
        {
            Reply::Page(page) => Ok(page),
            other => bail!("the host gave no notes: {other:?}"),
        }
    }
}
