//! Clients under test, the agents that a script plays, and their boxes.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sealcheck_harness::adapter;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::{self, KeyPair, PublicKey, key_from_base64};
use sealcheck_scenarios::handshake::client::stage::{self, Outcome, Stage};
use tokio::sync::Notify;

use crate::convert::{Argument, Bytes, Named, Thing};
use crate::mistake::{Halt, Played, mistake};
use crate::play::{Play, Task};
use crate::value::Value;
use crate::vocabulary::functions;
use crate::words::common::lasting;

pub struct Client {
    pub name: &'static str,
    pub inner: Rc<stage::Client>,
    /// Its latest handshake, and the signal that kills it there.
    pub latest: RefCell<Option<(Task<Outcome>, Rc<Notify>)>>,
}

impl Thing for Client {
    const KIND: &'static str = "client";
}

impl Client {
    /// The client, if it can take another op.
    pub fn idle(&self) -> Played<&stage::Client> {
        if self.latest.borrow().as_ref().is_some_and(|(task, _)| task.peek().is_none()) {
            let advice = "call `finish` on that first, or make a `twin` before it begins";
            return mistake(format!("{} is in a handshake; {advice}", self.name));
        }
        Ok(&self.inner)
    }
}

pub struct Peer {
    pub inner: stage::Peer,
    /// Whether the script has changed what the host shows of this id.
    pub was_changed: Rc<Cell<bool>>,
}

impl Thing for Peer {
    const KIND: &'static str = "peer";
}

impl Peer {
    fn successor(&self, pair: KeyPair) -> Self {
        Self { inner: stage::Peer { pair, ..self.inner.clone() }, was_changed: Rc::clone(&self.was_changed) }
    }
}

struct Snapshot(adapter::Snapshot);

impl Thing for Snapshot {
    const KIND: &'static str = "snapshot";
}

/// A box that the script has sealed. Its content tells an answer to it from a client's other boxes.
pub struct Sealed {
    pub bytes: Vec<u8>,
    pub content: Vec<u8>,
}

pub enum Agent {
    Client(Rc<Client>),
    Peer(Rc<Peer>),
}

impl Named for Agent {
    const HAS_METHODS: bool = true;

    fn name() -> String {
        "agent".into()
    }
}

impl Argument for Agent {
    fn from_script(value: &Value, play: &Play) -> Option<Self> {
        let client = Argument::from_script(value, play).map(Self::Client);
        client.or_else(|| Argument::from_script(value, play).map(Self::Peer))
    }
}

impl Agent {
    fn key(&self) -> PublicKey {
        match self {
            Self::Client(client) => client.inner.key,
            Self::Peer(peer) => peer.inner.pair.public,
        }
    }

    /// The script plays a client's id without its private key.
    pub fn played(&self, stage: &Stage) -> stage::Peer {
        match self {
            Self::Client(client) => stage::Peer {
                id: client.inner.credentials.agent_id.clone(),
                name: "attacker",
                pair: stage.new_key(),
            },
            Self::Peer(peer) => peer.inner.clone(),
        }
    }

    pub fn actor(&self) -> &'static str {
        match self {
            Self::Client(client) => client.name,
            Self::Peer(peer) => peer.inner.name,
        }
    }
}

fn seal(play: &Play, content: Vec<u8>, key: &PublicKey) -> Played<Bytes> {
    let no_box = || Halt::Mistake("no box can be sealed to a key of low order".into());
    let bytes = sealed::seal(key, &content, &mut play.cx.secrets()).ok_or_else(no_box)?;
    play.keep(Rc::new(Sealed { bytes: bytes.clone(), content }));
    Ok(Bytes(bytes))
}

functions! {
    pub fn functions(stage: Stage, play);

    /// A new client under test. As its control, it has completed a handshake on each side, with strangers.
    fn client(name: String) -> Client {
        play.add_client()?;
        let name = lasting(&name)?;
        let client = stage.enroll_named(name).await?;
        for side in Side::BOTH {
            stage.control(&client, side).await?;
        }
        Ok(Client { name, inner: client.into(), latest: RefCell::default() })
    }

    /// A new agent that the script plays, which has published a key of its own.
    fn peer(name: String) -> Peer {
        Ok(Peer { inner: stage::Peer { name: lasting(&name)?, ..stage.peer() }, was_changed: Rc::default() })
    }

    /// The id of a client or a peer.
    fn id(agent: Agent) -> String {
        Ok(match agent {
            Agent::Client(client) => client.inner.credentials.agent_id.clone(),
            Agent::Peer(peer) => peer.inner.id.clone(),
        })
    }

    /// The public key whose private key it holds, in base64.
    fn key(agent: Agent) -> String {
        Ok(to_base64(agent.key()))
    }

    /// Publishes any text as the peer's key, such as another agent's.
    fn publish(peer: Rc<Peer>, key: String) -> () {
        stage.publish_text(&peer.inner, &key);
        peer.was_changed.set(true);
        Ok(())
    }

    /// The same id in the hands of somebody with a new key, which is not published.
    fn with_new_key(peer: Rc<Peer>) -> Peer {
        Ok(peer.successor(stage.new_key()))
    }

    /// As `with_new_key`, and publishes that key.
    fn rotate(peer: Rc<Peer>) -> Peer {
        peer.was_changed.set(true);
        Ok(peer.successor(stage.rotate(&peer.inner).pair))
    }

    /// The host keeps only the latest entries of the peer's key history.
    fn erase_history(peer: Rc<Peer>, kept: usize) -> () {
        stage.erase_history(&peer.inner, kept);
        peer.was_changed.set(true);
        Ok(())
    }

    /// Makes the peer pass every trust check.
    fn vouch_for(peer: Rc<Peer>) -> () {
        stage.vouch_for(&peer.inner);
        Ok(())
    }

    /// The content of a box, if it is sealed to the peer's key.
    fn open(peer: Rc<Peer>, sealed: Bytes) -> Option<Bytes> {
        let content = peer.inner.pair.open(&sealed.0);
        content.as_ref().inspect(|_| { play.cx.act(peer.inner.name, "opens a box with its own key"); });
        Ok(content.map(Bytes))
    }

    /// A sealed box for a client or a peer.
    fn seal(content: Bytes, to: Agent) -> Bytes {
        seal(play, content.0, &to.key())
    }

    /// A sealed box for a key in base64.
    fn seal(content: Bytes, key: String) -> Bytes {
        let Some(key) = key_from_base64(&key) else { return mistake("a key is 32 bytes in base64") };
        seal(play, content.0, &key)
    }

    /// The content of a new challenge, in the client's dialect. In version 1 that is 32 random bytes.
    fn new_challenge() -> Bytes {
        Ok(Bytes(stage.dialect.challenge(&play.cx.bytes())))
    }

    /// Kills its process, also in the middle of a handshake. Its next op starts another on the same folder.
    fn restart(client: Rc<Client>) -> () {
        if let Some((task, kill)) = client.latest.take() {
            kill.notify_one();
            task.await?;
        }
        client.inner.restart().await;
        Ok(())
    }

    /// Restarts it, and copies its folder.
    fn snapshot(client: Rc<Client>) -> Snapshot {
        Ok(Snapshot(client.idle()?.snapshot().await?))
    }

    /// Restarts it on a copy of its folder from earlier.
    fn restore(client: Rc<Client>, snapshot: Rc<Snapshot>) -> () {
        Ok(client.idle()?.restore(&snapshot.0).await?)
    }

    /// The same agent in a second process, on a copy of its folder, so that it can be in two handshakes at once.
    fn twin(client: Rc<Client>) -> Client {
        play.add_client()?;
        let twin = client.idle()?.twin(stage.adapters.client(&play.cx, client.name)?).await?;
        Ok(Client { name: client.name, inner: twin.into(), latest: RefCell::default() })
    }

    /// Its operator approves the peer's current key.
    fn accept_key(client: Rc<Client>, peer: Rc<Peer>) -> () {
        stage.adapters.needs(&["accept_key"])?;
        Ok(client.idle()?.accept_key(&peer.inner).await?.given("`accept_key`")?)
    }
}
