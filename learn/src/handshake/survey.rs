//! Walks the honest path on a server, trying the usual spellings wherever the protocol names none.

use sealcheck_harness::http::{Caller, Request, Response};
use sealcheck_harness::server::Launched;
use sealcheck_harness::{Checked, Context, StateFile, Target};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Call, Credentials};
use sealcheck_protocol::handshake::sealed::KeyPair;
use sealcheck_reports::Role;

use super::dialect::Dialect;
use crate::Setup;
use crate::base_path::mentioned_base_path;
use crate::draft::{Draft, OPTIONS};

pub struct Survey {
    pub cx: Context,
    pub dialect: Dialect,
    /// The agents that are kept on a running server, for every command.
    pub saved: Option<StateFile>,
    /// How many more were asked for there, and gave no credential that works.
    pub strays: Option<StateFile>,
    caller: Caller,
    server: Option<Launched>,
}

impl Survey {
    pub async fn study(setup: &Setup, draft: Draft) -> Checked<Self> {
        let cx = Context::new(&setup.options, "handshake/init", setup.target.url().is_some());
        let binding = setup.binding.handshake.clone();
        let (caller, server) = match &setup.target {
            Target::Url(url) => (Caller::for_url(&setup.options, url)?, None),
            Target::Command(command) => {
                let server = Launched::launch(&cx, command).await?;
                (server.caller(&cx, binding.base_path())?, Some(server))
            }
        };
        let saved =
            setup.budgeted_url().map(|url| StateFile::new(&setup.options, Role::HandshakeServer, url));
        let saved = saved.transpose()?;
        let _lock = saved.as_ref().map(StateFile::lock).transpose()?;
        let strays = setup.budgeted_url().map(|url| setup.memory(Role::HandshakeServer, url)).transpose()?;
        let mut survey = Self { cx, dialect: Dialect { draft, binding }, saved, strays, caller, server };
        survey.find_base_path().await?;
        if let Some([alice, bob]) = survey.enrol().await? {
            survey.study_keys(&alice, &bob).await?;
            survey.study_trust(&alice, &bob).await?;
            survey.study_refusals(&alice).await?;
            survey.study_rooms(&alice, &bob).await?;
        } else {
            survey.dialect.draft.unknown(
                OPTIONS,
                "every reply that needs an agent; run `init` again with `--binding` and this file",
            );
        }
        Ok(survey)
    }

    pub async fn send(&self, caller: &Credentials, action: Action) -> Checked<Response> {
        self.send_as(&self.dialect.binding, &caller.call(action)).await
    }

    pub async fn send_as(&self, binding: &HandshakeBinding, call: &Call) -> Checked<Response> {
        self.fetch(binding.request(call)).await
    }

    /// A server may answer a guess with anything, so only a missing reply stops the survey.
    async fn fetch(&self, request: Request) -> Checked<Response> {
        let outcome = self.caller.try_send(&self.cx, request).await;
        outcome.or_else(|fault| self.caller.settle(Err(fault)))
    }

    /// Keeps an agent's credential out of all output, since a reply may repeat it.
    pub fn conceal(&self, agent: &Credentials) {
        self.cx.conceal(&agent.api_key);
        self.cx.conceal(agent.basic());
    }

    pub fn new_key(&self) -> String {
        to_base64(KeyPair::generate(&mut self.cx.secrets()).public)
    }

    /// A launched server may name its base path on its front page, as a served copy of the protocol does.
    async fn find_base_path(&mut self) -> Checked {
        let Some(server) = self.server.as_ref().filter(|_| self.dialect.binding.base_path().is_empty())
        else {
            return Ok(());
        };
        let Ok(page) = self.fetch(Request::default()).await else { return Ok(()) };
        let path = mentioned_base_path(page.body(), "/api/v1/agents").unwrap_or_default();
        let caller = server.caller(&self.cx, &path)?;
        if !path.is_empty() && self.dialect.adopt(&[(OPTIONS, "base_path", path)]) {
            self.caller = caller;
            self.dialect.draft.guessed(OPTIONS, "`base_path`, from the server's front page");
        }
        Ok(())
    }

    /// Only a client needs these, so a refusal that is not one is left for a run to judge.
    async fn study_refusals(&mut self, agent: &Credentials) -> Checked {
        let provocations = [
            ("unauthorized", Call { caller: None, action: Action::Publish { key: self.new_key() } }),
            ("not_found", agent.call(Action::Key { agent: format!("{}0000000000", agent.agent_id) })),
            ("invalid_request", agent.call(Action::Publish { key: String::new() })),
        ];
        let mut refusals = Vec::new();
        for (name, call) in provocations {
            let response = self.send_as(&self.dialect.binding, &call).await;
            refusals.extend(response.ok().map(|response| (name, response)));
        }
        self.dialect.describe_refusals(&refusals)
    }
}
