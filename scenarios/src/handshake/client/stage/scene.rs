//! One take of a case: its host, its clients and its peers.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Instant;

use sealcheck_harness::adapter::{self, Answer};
use sealcheck_harness::{Checked, Stop, http};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Enroll, Handshake, IMPORT_KEY, Request, Side};
use sealcheck_protocol::handshake::call::{Credentials, KEY_KEPT_SECONDS, Route};
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_protocol::handshake::host::Host;
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey, SecretKey};
use sealcheck_reports::Agent;

use super::monitors::{findings, published_key};
use super::patience::Patience;
use super::talk::Talk;
use super::world::{Enrolled, World, now};
use super::{Ending, Outcome, Script, Stage};

/// An enrolled client under test.
pub struct Client {
    pub process: adapter::Client,
    pub credentials: Credentials,
    pub key: PublicKey,
}

/// An agent that the suite plays.
#[derive(Clone)]
pub struct Peer {
    pub id: String,
    /// Its name in transcripts.
    pub name: &'static str,
    /// The pair that whoever plays it holds, which need not be the published one.
    pub pair: KeyPair,
}

impl Client {
    pub fn agent(&self) -> Agent {
        Agent { id: self.credentials.agent_id.clone(), key: to_base64(self.key) }
    }
}

impl Peer {
    pub fn agent(&self) -> Agent {
        Agent { id: self.id.clone(), key: to_base64(self.pair.public) }
    }
}

pub struct Scene {
    stage: Stage,
    pub(super) world: Rc<RefCell<World>>,
    server: http::Host,
    pub(super) patience: Patience,
}

/// A handshake under way, for a case that plays the peer by hand.
pub struct Live(Rc<RefCell<Talk>>);

impl Deref for Scene {
    type Target = Stage;

    fn deref(&self) -> &Stage {
        &self.stage
    }
}

impl Scene {
    pub(super) async fn new(stage: &Stage, patience: Patience) -> Checked<Self> {
        stage.cx.set_hostile(false);
        if patience.is_a_retake() {
            stage
                .cx
                .act("suite", "starts again with longer time-outs, since the client may have lacked time");
        }
        let world = Rc::new(RefCell::new(World::new(stage)));
        let shared = Rc::clone(&world);
        let server = http::Host::start(async move |request, _| shared.borrow_mut().serve(&request)).await?;
        Ok(Self { stage: stage.clone(), world, server, patience })
    }

    /// What the monitors make of the scene so far.
    pub fn findings(&self) -> Vec<Stop> {
        findings(&self.world.borrow())
    }

    /// The honest host's state, to read or to falsify.
    pub fn host(&self) -> RefMut<'_, Host> {
        RefMut::map(self.world.borrow_mut(), |world| &mut world.host)
    }

    pub fn needs_op(&self, op: &str) -> Checked {
        let reason = format!("The adapter's `hello` does not list `{op}`. Add that op to have this judged.");
        if self.adapters.supports(op) { Ok(()) } else { Err(Stop::skip(reason)) }
    }

    pub fn needs_version_1(&self) -> Checked {
        let reason = "This is about the messages of version 1, and the client speaks the `bound` dialect.";
        if self.dialect == Dialect::V1 { Ok(()) } else { Err(Stop::skip(reason)) }
    }

    pub fn needs_in_binding(&self, route: Route, hole: &str) -> Checked {
        let reason = format!(
            "The binding has no `${hole}` in `handshake.{}`. Place it to have this judged.",
            route.name()
        );
        if self.binding.handshake.carries(route, hole) { Ok(()) } else { Err(Stop::skip(reason)) }
    }

    /// A client with a key of its own making.
    pub async fn enroll(&self) -> Checked<Client> {
        self.enroll_named("client").await
    }

    pub async fn enroll_named(&self, name: &'static str) -> Checked<Client> {
        self.enroll_in(self.adapters.client(&self.cx, name)?, name, None).await
    }

    /// A client that takes `secret`. The case is skipped if it cannot.
    pub async fn enroll_with_secret(&self, secret: SecretKey) -> Checked<Client> {
        self.needs_op(IMPORT_KEY)?;
        let client =
            self.enroll_in(self.adapters.client(&self.cx, "client")?, "client", Some(secret)).await?;
        let due = KeyPair::from_secret(secret).public;
        if client.key != due {
            let stop = Stop::accuse("The client published another key than that of the secret it was given.");
            let advice =
                "The secret is a raw X25519 scalar. Multiply the base point by it, and do not hash it first.";
            return Err(stop
                .under("HC-01")
                .expected(to_base64(due))
                .received(to_base64(client.key))
                .diagnosis(advice));
        }
        Ok(client)
    }

    pub async fn enroll_in(
        &self,
        process: adapter::Client,
        name: &'static str,
        secret: Option<SecretKey>,
    ) -> Checked<Client> {
        let (credentials, answer) = self.try_to_enroll(&process, name, secret, Script::honest()).await?;
        let mut world = self.world.borrow_mut();
        answer.given("`enroll`").map_err(|stop| world.explain(stop))?;
        let enrolled = world.clients.get_mut(&credentials.agent_id).expect("the client was just added");
        let Some(key) = published_key(&self.cx, enrolled)? else {
            return Err(
                world.explain(Stop::inconclusive("The client reported an enrolment, and published no key."))
            );
        };
        enrolled.key = Some(key);
        Ok(Client { process, credentials, key })
    }

    /// An enrolment under the interceptor of `script`, which may end in any way.
    pub async fn try_to_enroll(
        &self,
        process: &adapter::Client,
        name: &'static str,
        secret: Option<SecretKey>,
        script: Script,
    ) -> Checked<(Credentials, Answer)> {
        let credentials = self.host().add_agent();
        let Credentials { agent_id, api_key } = credentials.clone();
        let enrolled = Enrolled { name, key: None, published: BTreeMap::new() };
        self.world.borrow_mut().clients.insert(agent_id.clone(), enrolled);
        self.world.borrow_mut().interceptor = script.interceptor;
        let url = self.server.origin() + self.binding.handshake.base_path();
        let request = Request::Enroll(Enroll { url, agent_id, api_key, secret_key: secret.map(to_base64) });
        let answer = process.call(&request).await;
        self.world.borrow_mut().interceptor = None;
        Ok((credentials, answer?))
    }

    /// A new pair that the suite can open boxes with.
    pub fn new_key(&self) -> KeyPair {
        self.keep_key(KeyPair::from_secret(self.cx.bytes()))
    }

    pub fn keep_key(&self, pair: KeyPair) -> KeyPair {
        self.world.borrow_mut().keys.push(pair.clone());
        pair
    }

    /// A new agent with a published key.
    pub fn peer(&self) -> Peer {
        self.peer_holding(self.new_key())
    }

    pub fn peer_holding(&self, pair: KeyPair) -> Peer {
        Peer { name: "peer", pair: pair.clone(), ..self.impostor(&to_base64(pair.public)) }
    }

    /// A new agent that publishes `key`, and holds an unrelated pair.
    pub fn impostor(&self, key: &str) -> Peer {
        let id = self.host().add_agent().agent_id;
        self.host().set_key(&id, key, now());
        Peer { id, name: "attacker", pair: self.new_key() }
    }

    /// Makes the peer pass every trust check, with a key that is two months old.
    pub fn vouch_for(&self, peer: &Peer) {
        let mut world = self.world.borrow_mut();
        world.trusted.push(peer.id.clone());
        for change in world.host.agents.get_mut(&peer.id).into_iter().flat_map(|agent| &mut agent.history) {
            change.published_at = Some(now().saturating_sub(2 * KEY_KEPT_SECONDS));
        }
    }

    pub fn publish(&self, peer: &Peer, key: &PublicKey) {
        self.cx.say(peer.name, "host", "publishes a key", &to_base64(key));
        self.host().set_key(&peer.id, to_base64(key), now());
    }

    /// Publishes a new key under the peer's id, and gives the one who holds it.
    pub fn rotate(&self, peer: &Peer) -> Peer {
        let successor = Peer { pair: self.new_key(), ..peer.clone() };
        self.publish(&successor, &successor.pair.public);
        successor
    }

    /// The host keeps only the latest `kept` entries of the peer's history.
    pub fn erase_history(&self, peer: &Peer, kept: usize) {
        self.cx.attack("host", "erases the older part of the peer's key history");
        if let Some(agent) = self.host().agents.get_mut(&peer.id) {
            agent.history.drain(..agent.history.len().saturating_sub(kept));
        }
    }

    pub async fn accept_key(&self, client: &Client, peer: &Peer) -> Checked {
        self.try_to_accept_key(client, peer).await?.given("`accept_key`").map(drop)
    }

    pub async fn try_to_accept_key(&self, client: &Client, peer: &Peer) -> Checked<Answer> {
        self.needs_op(ACCEPT_KEY)?;
        client.process.call(&Request::AcceptKey { peer_id: peer.id.clone() }).await
    }

    /// One handshake in a new room, of which every agent is a member.
    pub async fn handshake(
        &self,
        client: &Client,
        peer: &Peer,
        side: Side,
        script: Script,
    ) -> Checked<Outcome> {
        self.handshake_while(client, peer, side, script, async |_| Ok(())).await.map(|(outcome, ())| outcome)
    }

    /// A handshake during which `meanwhile` runs.
    pub async fn handshake_while<T>(
        &self,
        client: &Client,
        peer: &Peer,
        side: Side,
        script: Script,
        meanwhile: impl AsyncFnOnce(&Live) -> Checked<T>,
    ) -> Checked<(Outcome, T)> {
        client.process.warm_up().await?;
        let timeout = self.patience.timeout(&script);
        let live = Live(self.open_room(client, peer, side, script));
        let request = Request::Handshake(Handshake {
            room_id: live.talk().room.clone(),
            peer_id: peer.id.clone(),
            side,
            timeout_ms: timeout.as_millis().try_into().unwrap_or(u64::MAX),
        });

        let started = Instant::now();
        let call = async {
            let answer = client.process.call_until(&request, live.moment_to_kill()).await;
            live.talk().has_ended = true;
            live.talk().changed.notify_one();
            (answer, started.elapsed())
        };
        let aside = async {
            let result = meanwhile(&live).await;
            live.talk().hand_back();
            result
        };
        let ((answer, elapsed), aside) = tokio::join!(call, aside);
        self.world.borrow_mut().interceptor = None;

        let outcome = Outcome::new(&self.cx, answer?, live.0);
        if outcome.refusal().is_some() {
            self.patience.must_not_have_run_out(&outcome.talk(), elapsed, &self.world.borrow())?;
        }
        Ok((outcome, aside?))
    }

    fn open_room(&self, client: &Client, peer: &Peer, side: Side, mut script: Script) -> Rc<RefCell<Talk>> {
        let mut world = self.world.borrow_mut();
        let members: Vec<String> = world.host.agents.keys().cloned().collect();
        let room = world.host.add_room(members);
        let is_honest = script.is_honest();
        world.interceptor = script.interceptor.take();
        let mut talk = Talk::new(&self.cx, self.dialect, room, (client, peer, side), script);
        let published = world.host.agents.get(&peer.id).and_then(|agent| agent.key());
        talk.is_told_truth = published == Some(&to_base64(peer.pair.public));
        talk.is_honest = is_honest;
        let talk = Rc::new(RefCell::new(talk));
        world.talks.push(Rc::clone(&talk));
        talk
    }
}

impl Live {
    pub fn talk(&self) -> RefMut<'_, Talk> {
        self.0.borrow_mut()
    }

    /// The client's box at this position, once it is stored. Nothing, if the handshake ends first.
    pub async fn posted(&self, position: usize) -> Option<String> {
        let text =
            |talk: &Talk| Some(talk.posted.iter().filter(|it| it.is_stored).nth(position)?.text.clone());
        self.until(|talk| talk.has_ended || text(talk).is_some()).await;
        text(&self.talk())
    }

    async fn moment_to_kill(&self) {
        if self.talk().script.ending != Ending::Kill {
            std::future::pending::<()>().await;
        }
        self.until(|talk| talk.delivered().is_some()).await;
    }

    async fn until(&self, holds: impl Fn(&Talk) -> bool) {
        let changed = Rc::clone(&self.talk().changed);
        while !holds(&self.talk()) {
            changed.notified().await;
        }
    }
}
