//! The agents of a case: new ones where the server allows it, and otherwise saved or supplied ones.

use std::cell::RefCell;
use std::collections::BTreeMap;

use sealcheck_harness::http::Response;
use sealcheck_harness::{Answer, Checked, Stop};
use sealcheck_protocol::handshake::binding::InboxReader;
use sealcheck_protocol::handshake::call::{Action, Call, Credentials, Envelope, Refusal, Reply, Route};

use super::calls::{is_taken, pick};
use super::{Fate, SAVED_AGENTS, Stage};

const NAMES: [&str; 8] = ["alice", "bob", "carol", "dave", "erin", "frank", "grace", "heidi"];
const KEYLESS: &str = "nora";

/// A credential this short could turn up in a reply by chance.
const TELLING_LENGTH: usize = 8;

/// An agent's place in one room's inbox.
pub(super) struct Place {
    pub reader: InboxReader,
    /// How many polls from a cursor have brought something new.
    pub hits: usize,
}

pub struct Agent {
    /// Its name in transcripts.
    pub name: &'static str,
    pub credentials: Credentials,
    /// The name that it registered under in this case, if it did.
    pub registered_as: Option<String>,
    /// The keys that it had when the case began, and then each that the server accepted.
    pub(super) keys: RefCell<Vec<String>>,
    pub(super) places: RefCell<BTreeMap<String, Place>>,
    /// Every envelope that it has been served, by room and content.
    pub(super) served: RefCell<BTreeMap<(String, String), Envelope>>,
}

impl Agent {
    pub fn id(&self) -> String {
        self.credentials.agent_id.clone()
    }

    pub fn keys(&self) -> Vec<String> {
        self.keys.borrow().clone()
    }

    /// Its current key, or nothing if it has none.
    pub fn key(&self) -> String {
        self.keys.borrow().last().cloned().unwrap_or_default()
    }

    /// Notes that the server accepted `key` from it.
    pub fn has_published(&self, key: &str) {
        self.keys.borrow_mut().push(key.into());
    }
}

impl Stage {
    /// Agents with a published key. Where agents are used again, each call of this gives the same ones.
    pub async fn agents<const N: usize>(&self) -> Checked<[Agent; N]> {
        let mut agents = Vec::new();
        for (place, name) in NAMES.into_iter().enumerate().take(N) {
            let agent = self.agent_at(place, name).await?;
            if agent.registered_as.is_none() {
                let state = self.state_of(&agent, &agent).await?;
                if state.key.is_some() {
                    self.cx.control_held();
                    agent.keys.replace(state.history);
                }
            }
            if agent.keys.borrow().is_empty() {
                self.grant_a_write();
                self.rotate(&agent).await?;
            }
            agents.push(agent);
        }
        agents
            .try_into()
            .map_err(|_| Stop::inconclusive("The case asked for more agents than there are names."))
    }

    /// An agent that has no key, and that the case will not give one.
    pub async fn keyless_agent(&self) -> Checked<Agent> {
        if self.deployment.servers.has_budget() {
            self.agents::<{ SAVED_AGENTS - 1 }>().await?;
        }
        let agent = self.agent_at(SAVED_AGENTS - 1, KEYLESS).await?;
        if self.has_supplied_agents() && self.fetch_key(&agent, &agent).await?.is_accepted()? {
            return Err(Stop::skip("This needs the binding's fourth agent to have no key."));
        }
        Ok(agent)
    }

    /// An agent that is registered now, and has no key yet.
    pub async fn newcomer(&self, name: &'static str) -> Checked<Agent> {
        self.register(name, self.unique_name(name)).await?.given("to register an agent").map_err(|stop| {
            stop.diagnosis(
                "The protocol has no call to register. Describe this server's in a binding, or list agents made \
                 beforehand. `sealcheck init` with the same target writes one to start from.",
            )
        })
    }

    /// Up to `count` newcomers with a key each. A server may limit how many register.
    pub async fn crowd(&self, count: usize) -> Checked<Vec<Agent>> {
        let mut crowd = vec![self.newcomer("agent").await?];
        while crowd.len() < count {
            let answer = self.register("agent", self.unique_name("agent")).await?;
            if !is_taken(&answer)? {
                self.cx.summarise(format!("The server took {} new agents.", crowd.len()));
                break;
            }
            crowd.extend(answer.either_way()?);
        }
        for agent in &crowd {
            self.rotate(agent).await?;
        }
        Ok(crowd)
    }

    pub async fn register(&self, name: &'static str, registered_as: String) -> Checked<Answer<Agent>> {
        self.needs_call(Route::Register)?;
        let call = Call { caller: None, action: Action::Register { name: registered_as.clone() } };
        Ok(pick(self.call_as(name, &call).await?, |reply| {
            let Reply::Registered(mut credentials) = reply else { return None };
            if credentials.agent_id.is_empty() {
                credentials.agent_id.clone_from(&registered_as);
            }
            Some(self.enlist(name, credentials, Some(registered_as)))
        }))
    }

    /// Replaces the saved agents if the server refuses their credentials and takes a new agent's. A wrong binding
    /// gets both refused, and so costs none of them.
    pub async fn replace_lost_agents(&self) -> Checked {
        let saved = self.deployment.saved_agents.as_ref().filter(|_| !self.has_supplied_agents());
        let Some(saved) = saved else { return Ok(()) };
        let Some(first) = saved.agents()?.into_iter().next() else { return Ok(()) };
        let first = self.enlist(NAMES[0], first, None);
        let has_a_key = self.fetch_key(&first, &first).await?.is_accepted()?;
        let publication = self.request(&first, Action::Publish { key: self.new_key() });
        let response = self.send_once(first.name, publication).await?;
        // Look-ups may need no credential, and a cooldown may refuse a good one.
        let refusal = response.as_ref().and_then(|response| self.binding().refusal_in(response));
        let is_lost = match refusal {
            Some(Refusal::Unauthorized | Refusal::NotFound) => true,
            Some(Refusal::RateLimited) => false,
            _ => !has_a_key && self.fate(&response) == Fate::Refused,
        };
        if !is_lost {
            return Ok(());
        }
        let successor = self.newcomer(NAMES[0]).await?;
        self.rotate(&successor).await?;
        saved.start_again_with(&successor.credentials)
    }

    /// Makes room for a write that the case could not have declared.
    pub fn grant_a_write(&self) {
        self.allowance.grant();
    }

    /// The credentials of the case's latest agents, unless they are too short to be told from chance.
    pub fn known_credentials(&self) -> Vec<Credentials> {
        self.credentials
            .borrow()
            .iter()
            .filter(|agent| agent.api_key.len() >= TELLING_LENGTH)
            .cloned()
            .collect()
    }

    /// Whether `id` names an agent of this or an earlier case.
    pub fn is_ours(&self, id: &str) -> bool {
        self.server.memory.agent_ids.borrow().contains(id)
    }

    pub fn unique_name(&self, stem: &str) -> String {
        format!("{stem}{}", hex::encode(self.cx.bytes::<5>()))
    }

    pub fn needs_call(&self, route: Route) -> Checked {
        if self.binding().has(route) {
            return Ok(());
        }
        Err(Stop::skip(format!("This needs a call under `[handshake.{}]` in the binding.", route.name())))
    }

    /// Masks a credential, or a near miss of one, unless it dies with a server that we launched.
    pub fn conceal(&self, credentials: &Credentials) {
        if self.outlives_the_run() && credentials.api_key.len() >= TELLING_LENGTH {
            self.cx.conceal(&credentials.api_key);
            self.cx.conceal(credentials.basic());
        }
    }

    /// A reply that the binding cannot read may still hold a working credential, as any long word in it.
    pub(super) fn conceal_all_in(&self, response: &Response) {
        let body = String::from_utf8_lossy(response.body());
        let words = body.split(|character: char| character == '"' || character.is_whitespace());
        for word in words.filter(|word| self.outlives_the_run() && word.len() >= 16).take(20) {
            self.cx.conceal(word);
        }
    }

    fn outlives_the_run(&self) -> bool {
        self.deployment.servers.shares_state() || self.has_supplied_agents()
    }

    fn has_supplied_agents(&self) -> bool {
        !self.binding().agents().is_empty()
    }

    async fn agent_at(&self, place: usize, name: &'static str) -> Checked<Agent> {
        if self.has_supplied_agents() {
            let too_few = || Stop::skip(format!("This needs {} `agents` in the binding.", place + 1));
            return Ok(self.enlist(
                name,
                self.binding().agents().get(place).ok_or_else(too_few)?.clone(),
                None,
            ));
        }
        let Some(kept) = &self.deployment.saved_agents else { return self.newcomer(name).await };
        if let Some(saved) = kept.agents()?.into_iter().nth(place) {
            return Ok(self.enlist(name, saved, None));
        }
        let agent = self.newcomer(name).await?;
        kept.add(&agent.credentials)?;
        Ok(agent)
    }

    fn enlist(&self, name: &'static str, credentials: Credentials, registered_as: Option<String>) -> Agent {
        self.conceal(&credentials);
        let mut known = self.credentials.borrow_mut();
        known.retain(|other| other.api_key != credentials.api_key);
        known.push(credentials.clone());
        // A long search makes agents without end, and only the recent ones need watching.
        if known.len() > 2 * NAMES.len() {
            self.server.memory.agent_ids.borrow_mut().remove(&known.remove(0).agent_id);
        }
        self.server.memory.agent_ids.borrow_mut().insert(credentials.agent_id.clone());
        let (keys, places, served) = Default::default();
        Agent { name, credentials, registered_as, keys, places, served }
    }
}
