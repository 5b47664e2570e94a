//! Walks the honest path on a server, trying the usual spellings wherever the protocol names none.

use sealcheck_harness::http::{Caller, Request, Response, describe};
use sealcheck_harness::server::Launched;
use sealcheck_harness::{Checked, Context, StateFile, Target};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Reply, Route};
use sealcheck_protocol::handshake::sealed::KeyPair;
use sealcheck_reports::Role;
use serde_json::Value;

use super::shapes::{candidates, make_up, place, put};
use crate::Setup;
use crate::base_path::mentioned_base_path;
use crate::draft::{Draft, OPTIONS};
use crate::json::{as_literal, laid_out, leaves};
use crate::values::made_up;

/// A table, a key and a value.
pub type Setting = (&'static str, &'static str, String);

pub struct Survey {
    pub cx: Context,
    pub draft: Draft,
    /// The draft as it stands.
    pub binding: HandshakeBinding,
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
        let mut survey = Self { cx, draft, binding, saved, strays, caller, server };
        survey.find_base_path().await?;
        if let Some([alice, bob]) = survey.enrol().await? {
            survey.study_keys(&alice, &bob).await?;
            survey.study_trust(&alice, &bob).await?;
            survey.study_refusals(&alice).await?;
            survey.study_rooms(&alice, &bob).await?;
        } else {
            survey.draft.unknown(
                OPTIONS,
                "every reply that needs an agent; run `init` again with `--binding` and this file",
            );
        }
        Ok(survey)
    }

    pub async fn send(&self, caller: &Credentials, action: Action) -> Checked<Response> {
        self.send_as(&self.binding, &caller.call(action)).await
    }

    pub async fn send_as(&self, binding: &HandshakeBinding, call: &Call) -> Checked<Response> {
        self.fetch(binding.request(call)).await
    }

    /// A server may answer a guess with anything, so only a missing reply stops the survey.
    async fn fetch(&self, request: Request) -> Checked<Response> {
        let outcome = self.caller.try_send(&self.cx, request).await;
        outcome.or_else(|fault| self.caller.settle(Err(fault)))
    }

    pub fn accepts(&self, response: &Response) -> bool {
        response.status().is_success() && self.binding.refusal_in(response).is_none()
    }

    /// The reply, if the draft can read it already.
    pub fn read(&self, route: Route, response: &Response) -> Option<Reply> {
        self.binding.read(route, response).ok()
    }

    /// Keeps an agent's credential out of all output, since a reply may repeat it.
    pub fn conceal(&self, agent: &Credentials) {
        self.cx.conceal(&agent.api_key);
        self.cx.conceal(agent.basic());
    }

    pub fn new_key(&self) -> String {
        to_base64(KeyPair::generate(&mut self.cx.secrets()).public)
    }

    /// The draft with these settings, if they make a binding.
    pub fn trial(&self, settings: &[Setting]) -> Option<HandshakeBinding> {
        let mut draft = self.draft.clone();
        settings.iter().for_each(|(table, key, value)| draft.set(table, key, value.as_str()));
        draft.binding().ok().map(|binding| binding.handshake)
    }

    /// Keeps these settings if they make a binding, and says whether they did.
    pub fn adopt(&mut self, settings: &[Setting]) -> bool {
        let Some(binding) = self.trial(settings) else { return false };
        settings.iter().for_each(|(table, key, value)| self.draft.set(table, key, value.as_str()));
        self.binding = binding;
        true
    }

    pub fn set(&mut self, table: &'static str, key: &str, value: impl Into<toml::Value>) -> Checked {
        self.draft.set(table, key, value);
        self.binding = self.draft.binding()?.handshake;
        Ok(())
    }

    /// Keeps the status of `response`, and `template` as its shape. With no usable template, it asks the user.
    pub fn describe(&mut self, route: Route, response: &Response, template: Option<Value>) -> Checked<bool> {
        let table = route.name();
        let is_described = self.accepts(response)
            && template
                .is_some_and(|template| self.adopt(&[(table, "body", laid_out(&make_up(template, None)))]));
        if !is_described {
            self.draft.fill_in(
                table,
                "body",
                format!("the {table} reply, which was: {:.300}", describe(response)),
            );
        }
        self.keep_status(route, response)?;
        Ok(is_described)
    }

    pub fn keep_status(&mut self, route: Route, response: &Response) -> Checked {
        if self.accepts(response) {
            self.set(route.name(), "status", i64::from(response.status().as_u16()))
        } else {
            Ok(())
        }
    }

    /// A launched server may name its base path on its front page, as a served copy of the protocol does.
    async fn find_base_path(&mut self) -> Checked {
        let Some(server) = self.server.as_ref().filter(|_| self.binding.base_path().is_empty()) else {
            return Ok(());
        };
        let Ok(page) = self.fetch(Request::default()).await else { return Ok(()) };
        let path = mentioned_base_path(page.body(), "/api/v1/agents").unwrap_or_default();
        let caller = server.caller(&self.cx, &path)?;
        if !path.is_empty() && self.adopt(&[(OPTIONS, "base_path", path)]) {
            self.caller = caller;
            self.draft.guessed(OPTIONS, "`base_path`, from the server's front page");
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
        let mut bodies = Vec::new();
        for (name, call) in provocations {
            let Ok(response) = self.send_as(&self.binding, &call).await else { continue };
            if response.status().is_client_error() {
                self.set("refusals", &format!("{name}.status"), i64::from(response.status().as_u16()))?;
                bodies.extend(as_literal(response.body()).map(|body| (name, body)));
            }
        }
        let Some((_, first)) = bodies.first() else { return Ok(()) };
        let words = candidates(first, &["code", "reason", "error", "type"]);
        let Some((pointer, _)) = words.into_iter().find(|(_, word)| word.parse::<u16>().is_err()) else {
            return Ok(());
        };
        let mut template = first.clone();
        put(&mut template, &pointer, "$code");
        let is_particular =
            |at: &str, leaf: &Value| bodies.iter().any(|(_, body)| body.pointer(at) != Some(leaf));
        let own_status = self.binding.settings()["refusals"][bodies[0].0]["status"].as_integer();
        place(&mut template, "status", |_, leaf| leaf.is_number() && leaf.as_i64() == own_status);
        for (at, leaf) in
            leaves(first).into_iter().filter(|(at, leaf)| *at != pointer && is_particular(at, leaf))
        {
            if let Some(text) = leaf.as_str() {
                let is_an_id =
                    !text.contains(' ') && text.contains(|character: char| character.is_ascii_digit());
                put(&mut template, &at, made_up(leaf, is_an_id).unwrap_or("$code:copy"));
            }
        }
        self.adopt(&[("refusals", "body", laid_out(&make_up(template, None)))]);
        for (name, body) in &bodies {
            if let Some(code) = body.pointer(&pointer).and_then(Value::as_str).filter(|code| code != name) {
                self.set("refusals", &format!("{name}.code"), code)?;
            }
        }
        Ok(())
    }
}
