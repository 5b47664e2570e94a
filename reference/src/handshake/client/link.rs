//! The client's calls to its host.

use std::time::Instant;

use anyhow::{anyhow, bail, ensure};
use sealcheck_harness::http::Transport;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::binding::InboxReader;
use sealcheck_protocol::handshake::call::{Action, Reply};

use super::Client;
use super::state::Identity;

pub struct Link<'a> {
    pub client: &'a Client,
    pub identity: Identity,
    transport: Transport,
}

impl<'a> Link<'a> {
    pub fn new(client: &'a Client, identity: &Identity) -> anyhow::Result<Self> {
        Ok(Self {
            client,
            identity: identity.clone(),
            transport: client.settings.connection.open(&identity.url)?,
        })
    }

    /// A refusal is an error.
    pub async fn call(&self, mut action: Action) -> anyhow::Result<Reply> {
        let Client { binding, settings, .. } = self.client;
        (settings.intercept)(&self.identity, &mut action);
        let route = action.route();
        ensure!(binding.has(route), "the binding has no `{}` call", route.name());
        let request = binding.request(&self.identity.credentials.call(action));
        let response = (settings.fetch)(&self.transport, &self.identity, request).await?;
        match binding.read(route, &response).map_err(|mismatch| anyhow!(mismatch.message))? {
            Reply::Refused(_) => bail!("the host refused the `{}` call: {}", route.name(), response.status()),
            reply => Ok(reply),
        }
    }

    pub async fn publish(&self) -> anyhow::Result<()> {
        self.call(Action::Publish { key: to_base64(self.identity.keys()?.1) }).await.map(drop)
    }

    /// Every try sends the same box.
    pub async fn post(&self, room: &str, to: &str, envelope: &str) -> anyhow::Result<()> {
        let mut outcome = self.call(Action::post(room, to, envelope)).await;
        for _ in 1..self.client.settings.habits.post_tries {
            if outcome.is_err() {
                outcome = self.call(Action::post(room, to, envelope)).await;
            }
        }
        outcome.map(drop)
    }

    /// Reads the inbox to its end, which a host may never let come.
    pub async fn poll(&self, inbox: &mut InboxReader, deadline: Instant) -> anyhow::Result<()> {
        while let Reply::Inbox(page) = self.call(inbox.action()).await?
            && inbox.take(page)
        {
            ensure!(Instant::now() < deadline, "the time was up before the inbox had ended");
        }
        Ok(())
    }
}
