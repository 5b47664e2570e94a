//! How a server makes an agent, and how that agent then says who it is.

use http::StatusCode;
use sealcheck_harness::http::Response;
use sealcheck_harness::{Checked, StateFile, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Reply, Route};
use serde_json::Value;

use super::dialect::{Dialect, Setting};
use super::shapes::{candidates, make_up, place, place_id, place_text};
use super::survey::Survey;
use crate::draft::OPTIONS;
use crate::json::{as_literal, leaves};

const PATHS: [&str; 5] = ["agents", "agents/register", "register", "signup", "auth/register"];
const NAME_FIELDS: [&str; 3] = ["handle", "username", "agent_id"];
const HEADERS: [&str; 8] = [
    "Authorization: Bearer $api_key",
    "X-API-Key: $api_key",
    "X-Agent-Key: $api_key",
    "X-Agent-Token: $api_key",
    "X-Auth-Token: $api_key",
    "Api-Key: $api_key",
    "Authorization: Token $api_key",
    "Authorization: $api_key",
];

/// How many agents all commands together may make on a running server.
const BUDGET: usize = 4;

/// Shorter text in the reply to a registration is taken for no credential.
const LEAST_SECRET: usize = 16;

/// A registration that the server accepted.
struct Registration {
    name: String,
    response: Response,
}

impl Survey {
    /// Two agents that the server knows: supplied, saved or new.
    pub async fn enrol(&mut self) -> Checked<Option<[Credentials; 2]>> {
        let saved = self.saved.as_ref().map(StateFile::load).transpose()?.unwrap_or_default();
        let mut agents = if self.dialect.binding.has(Route::Register) {
            saved
        } else {
            self.dialect.binding.agents().to_vec()
        };
        agents.iter().for_each(|agent| self.conceal(agent));
        if let Some(first) = agents.first() {
            if self.find_credential(std::slice::from_ref(first), &self.new_key()).await?.is_none() {
                self.dialect.draft.unknown(OPTIONS, "whether the server still knows these agents; `doctor` replaces saved ones that it has lost");
                return Ok(None);
            }
            if agents.len() > 1 && self.dialect.binding.has(Route::Register) {
                self.dialect
                    .draft
                    .unknown("register", "this call, since agents saved from earlier were used");
            }
        }
        while agents.len() < 2 && self.dialect.binding.has(Route::Register) {
            let strays = self.strays.as_ref().map(StateFile::load).transpose()?.unwrap_or(0);
            if agents.len() + strays >= BUDGET {
                return Err(Stop::inconclusive(
                    "The budget's agents are spent, and `init` could not use them.",
                )
                .diagnosis(
                    "List `agents` in the binding. To spend more, give a new `--state-dir`, or pass \
                         `--disposable` if the server can be thrown away.",
                ));
            }
            let Some(registration) = self.register(strays).await? else { return Ok(None) };
            let Some(agent) = self.identify(&registration).await? else { return Ok(None) };
            agents.push(agent);
            self.saved.iter().try_for_each(|file| file.save(&agents))?;
            self.count_strays(strays)?;
        }
        if agents.len() < 2 {
            self.dialect.draft.fill_in(OPTIONS, "agents", "at least two `agents`, or a call to register");
        }
        Ok(agents.first_chunk().cloned())
    }

    fn count_strays(&self, count: usize) -> Checked {
        self.strays.iter().try_for_each(|file| file.save(&count))
    }

    /// Each attempt counts as one more of the `strays` until it is refused, since its reply may be lost.
    async fn register(&mut self, strays: usize) -> Checked<Option<Registration>> {
        let name = format!("sealcheck{}", hex::encode(self.cx.bytes::<5>()));
        let call = Call { caller: None, action: Action::Register { name: name.clone() } };
        let usual = PATHS.map(|path| vec![("register", "call", format!("POST /api/v1/{path}"))]);
        for address in [Vec::new()].into_iter().chain(usual) {
            let fields =
                NAME_FIELDS.map(|field| vec![("register", "request", format!(r#"{{"{field}": "$name"}}"#))]);
            for request in [Vec::new()].into_iter().chain(fields) {
                let settings: Vec<Setting> = [address.clone(), request].concat();
                let Some(binding) = self.dialect.trial(&settings) else { continue };
                self.count_strays(strays + 1)?;
                let response = self.send_as(&binding, &call).await?;
                if self.dialect.accepts(&response) {
                    self.dialect.adopt(&settings);
                    return Ok(Some(Registration { name, response }));
                }
                let status = response.status();
                if self.strays.is_some() && status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED
                {
                    return Err(
                        Stop::inconclusive("The server broke down on a registration.").received(status)
                    );
                }
                self.count_strays(strays)?;
                // Only a complaint about the body shows that the path is right.
                if !matches!(response.status().as_u16(), 400 | 422) {
                    break;
                }
            }
        }
        self.dialect.draft.fill_in(OPTIONS, "base_path", "`base_path`, if anything comes before /api/v1");
        self.dialect.draft.fill_in(
            "register",
            "call",
            "the call that makes an agent, since no usual one did",
        );
        self.dialect.draft.fill_in("register", "request", "its body");
        Ok(None)
    }

    /// Finds which values of the reply are the credential and the id, by using them.
    async fn identify(
        &mut self,
        Registration { name, response }: &Registration,
    ) -> Checked<Option<Credentials>> {
        let mut body = as_literal(response.body()).unwrap_or_default();
        let read = match self.dialect.read(Route::Register, response) {
            Some(Reply::Registered(agent)) if agent.agent_id.is_empty() => {
                Some(Credentials { agent_id: name.clone(), ..agent })
            }
            Some(Reply::Registered(agent)) => Some(agent),
            _ => None,
        };
        let ids = candidates(&body, &["agent_id", "id", "no"]).into_iter().map(|(_, id)| id).take(5);
        let ids: Vec<String> =
            read.iter().map(|agent| agent.agent_id.clone()).chain(ids).chain([name.clone()]).collect();
        let tokens = candidates(&body, &["key", "token", "secret", "credential"]).into_iter().take(2);
        let guesses = tokens.map(|(_, api_key)| Credentials { agent_id: ids[0].clone(), api_key });
        let guesses: Vec<Credentials> = read.clone().map_or_else(|| guesses.collect(), |agent| vec![agent]);

        // Whichever guess is right may be repeated in an error.
        let is_secret = |guess: &&Credentials| read.is_some() || guess.api_key.len() >= LEAST_SECRET;
        guesses.iter().filter(is_secret).for_each(|guess| self.cx.conceal(&guess.api_key));

        let key = self.new_key();
        let Some(mut agent) = self.find_credential(&guesses, &key).await? else {
            self.dialect.draft.fill_in("register", "body", "where the reply has `$agent_id` and `$api_key`");
            return Ok(None);
        };
        for id in ids {
            agent.agent_id.clone_from(&id);
            let shown = self.send(&agent, Action::Key { agent: id }).await?;
            if read.as_ref() == Some(&agent) || self.dialect.accepts(&shown) {
                if read.as_ref() != Some(&agent) {
                    self.dialect.describe_registration(&mut body, &agent, name, response)?;
                }
                self.dialect.keep_status(Route::Register, response)?;
                return Ok(Some(agent));
            }
        }
        self.dialect.draft.fill_in(
            "register",
            "body",
            "where the reply has `$agent_id`, since no value in it led to the key",
        );
        Ok(None)
    }

    /// The first of `guesses` that can publish `key`, under the draft's header or a usual one.
    async fn find_credential(&mut self, guesses: &[Credentials], key: &str) -> Checked<Option<Credentials>> {
        let usual = HEADERS.map(|header| vec![(OPTIONS, "credential", header.to_owned())]);
        for settings in [Vec::new()].into_iter().chain(usual) {
            let Some(binding) = self.dialect.trial(&settings) else { continue };
            for guess in guesses {
                if self
                    .dialect
                    .accepts(&self.send_as(&binding, &guess.call(Action::Publish { key: key.into() })).await?)
                {
                    self.dialect.adopt(&settings);
                    self.conceal(guess);
                    return Ok(Some(guess.clone()));
                }
            }
        }
        self.dialect.draft.fill_in(
            OPTIONS,
            "credential",
            "the header that carries a credential, since no usual one set a key",
        );
        Ok(None)
    }
}

impl Dialect {
    pub fn describe_registration(
        &mut self,
        body: &mut Value,
        agent: &Credentials,
        name: &str,
        response: &Response,
    ) -> Checked {
        let is_numeric =
            |(_, leaf): &(String, &Value)| leaf.is_number() && leaf.to_string() == agent.agent_id;
        if leaves(body).iter().any(is_numeric) {
            self.set(OPTIONS, "agent_ids", "number")?;
        }
        place_text(body, "api_key", &agent.api_key);
        place_id(body, "agent_id", &agent.agent_id, &["id", "no", "agent"]);
        place_text(body, "name", name);
        // Any other long text may be a second credential, so none is written down.
        let mut template = make_up(body.take(), None);
        place(&mut template, "fresh_id", |_, leaf| {
            leaf.as_str().is_some_and(|text| text.len() >= LEAST_SECRET)
        });
        self.describe(Route::Register, response, Some(template)).map(drop)
    }
}
