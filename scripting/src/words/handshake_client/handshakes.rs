//! Handshakes, with an honest peer or step by step, and what a script may expect of them.

use std::cell::Cell;
use std::rc::Rc;

use sealcheck_harness::{Attack, Stop};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Action;
use sealcheck_protocol::handshake::dialect::{Exchange, Party};
use sealcheck_protocol::handshake::sealed::key_from_base64;
use sealcheck_scenarios::handshake::client::stage::{
    self, Envelope, Incoming, Meaning, Moves, Outcome, Posted, Room, Stage,
};
use tokio::sync::Notify;

use super::agents::{Agent, Client, Peer, Sealed};
use crate::convert::{Bytes, Thing};
use crate::mistake::{Halt, Played, choose, mistake};
use crate::play::{Play, Task};
use crate::vocabulary::functions;
use crate::words::faults::unless_held;

struct Handshake {
    client: &'static str,
    room: Room,
    task: Task<Outcome>,
    is_by_hand: bool,
    /// How many of the client's boxes the script has taken.
    taken: Cell<usize>,
    /// How many boxes the script has sent, or would have if the client had gone on.
    offered: Cell<usize>,
    /// Whether the script has ended it on purpose, or has seen that the client goes no further.
    is_over: Cell<bool>,
}

impl Thing for Handshake {
    const KIND: &'static str = "handshake";
}

impl Handshake {
    fn start(
        stage: &Stage,
        play: &Play,
        client: &Client,
        peer: &Agent,
        room: Room,
        is_by_hand: bool,
    ) -> Self {
        let (inner, in_room, kill) = (Rc::clone(&client.inner), room.clone(), Rc::new(Notify::new()));
        let (shown, moment) = (changed_key(stage, peer), Rc::clone(&kill));
        let task = play.spawn(async move {
            let _until_it_ends = shown;
            inner.perform(&in_room, moment.notified()).await
        });
        client.latest.replace(Some((task.clone(), kill)));
        Self {
            client: client.name,
            room,
            task,
            is_by_hand,
            taken: Cell::new(0),
            offered: Cell::new(0),
            is_over: Cell::new(false),
        }
    }

    /// The peer says no more, and the client comes to its end.
    async fn finish(&self) -> Played<Rc<Outcome>> {
        self.room.hand_back();
        Ok(self.task.clone().await?)
    }

    /// As [`Self::finish`], for a check of what the client reported.
    async fn reported(&self) -> Played<Rc<Outcome>> {
        let outcome = self.finish().await?;
        if !outcome.succeeded() && outcome.refusal().is_none() {
            return mistake(format!("{} was killed in this handshake, so it reported nothing", self.client));
        }
        Ok(outcome)
    }

    async fn send(&self, play: &Play, envelope: Envelope, due: &[u8], is_reply: bool) -> Played<Bytes> {
        self.offered.update(|count| count + 1);
        let position = self.room.send(envelope, due, is_reply);
        if let Some(position) = position {
            unless_held(play, self.room.until_served(position)).await;
        }
        let sent = position.map(|position| self.room.seen().sent[position].clone());
        if self.room.has_ended() && sent.as_ref().is_none_or(|sent| !sent.is_served) {
            let outcome = self.task.clone().await?;
            // A client that has stopped at an earlier part of the attack need not read the rest.
            if outcome.seen().delivered().is_none() {
                return Err(self.ended_before("the box reached it", &outcome));
            }
            outcome.may_have_stopped_early();
        }
        Ok(Bytes(sent.map(|sent| sent.sealed).unwrap_or_default()))
    }

    async fn forward(&self, stage: &Stage, play: &Play, sealed: Vec<u8>, from: Option<Agent>) -> Played {
        let (content, about) = origin(stage, play, &sealed);
        let label =
            from.as_ref().map(|from| format!(", labelled as from {}", from.actor())).unwrap_or_default();
        let mut envelope = Envelope::attack(format!("{} {about}{label}", self.client)).holding(content);
        if let Some(sender) =
            from.map(|from| from.played(stage)).filter(|it| it.id != self.room.seen().peer.id)
        {
            if let Some(room) = stage.host.state().rooms.get_mut(&self.room.seen().room) {
                room.members.insert(sender.id.clone());
            }
            envelope = envelope.sent_by(&sender);
        }
        self.send(play, envelope.wrapped(move |_| sealed.clone()), &[], false).await.map(drop)
    }

    fn ended_before(&self, what: &str, outcome: &Outcome) -> Halt {
        let stop = Stop::inconclusive(format!("The handshake of {} ended before {what}.", self.client));
        stop.received(outcome.refusal().unwrap_or("success")).into()
    }

    /// The reply that the client waits for, if `content` is its challenge.
    fn reply_due(&self, stage: &Stage, content: &[u8]) -> Played<Vec<u8>> {
        let Some(challenge) = stage.dialect.read_challenge(content) else {
            return mistake("these bytes are not the content of a challenge");
        };
        let seen = self.room.seen();
        let published =
            stage.host.state().agents.get(&seen.peer.id).and_then(|it| key_from_base64(it.key()?));
        let challenger = Party { id: &seen.client_id, key: &seen.client_key };
        let prover = Party { id: &seen.peer.id, key: &published.unwrap_or(seen.peer.pair.public) };
        Ok(stage.dialect.reply(&challenge, &Exchange { room_id: &seen.room, challenger, prover }))
    }
}

/// A key that the script has changed is an attack, which a look-up delivers. A client that knows the peer may make none.
fn changed_key(stage: &Stage, peer: &Agent) -> Option<Attack> {
    let Agent::Peer(peer) = peer else { return None };
    let stage::Peer { id, name, .. } = peer.was_changed.get().then(|| peer.inner.clone())?;
    let show = move |incoming: &mut Incoming| {
        let is_of_peer = matches!(&incoming.call.action, Action::Key { agent } | Action::History { agent } if *agent == id);
        is_of_peer.then(|| incoming.rewrite(|_| {}))
    };
    Some(stage.host.attack(&format!("shows the changed key of {name}"), show).optional())
}

/// What a box holds, as far as the suite knows, and what to call it.
fn origin(stage: &Stage, play: &Play, sealed: &[u8]) -> (Vec<u8>, String) {
    if let Some(own) = play.all::<Sealed>().iter().find(|it| it.bytes == sealed) {
        return (own.content.clone(), "a box of its own making".into());
    }
    let traffic = stage.host.traffic();
    for handshake in traffic.handshakes.iter().map(|handshake| handshake.borrow()) {
        if let Some(posted) = handshake.posted.iter().find(|posted| bytes_of(posted) == sealed) {
            let author = traffic.clients.get(&handshake.client_id).map_or("a client", |client| client.name);
            return (posted.content().unwrap_or_default().into(), format!("a box that {author} posted"));
        } else if let Some(sent) = handshake.sent.iter().find(|sent| sent.sealed == sealed) {
            return (sent.content.clone(), "a box that was sent before".into());
        }
    }
    (Vec::new(), "bytes of its own making".into())
}

fn bytes_of(posted: &Posted) -> Vec<u8> {
    from_base64(&posted.text).unwrap_or_default()
}

fn side_named(name: &str) -> Played<Side> {
    choose(
        name,
        "a side",
        &Side::BOTH,
        |side| if side == Side::Initiator { "initiator" } else { "responder" },
    )
}

functions! {
    pub fn functions(stage: Stage, play);

    /// A whole handshake with a peer that keeps to the protocol. `side` is the client's: `"initiator"` or `"responder"`.
    fn handshake(client: Rc<Client>, peer: Rc<Peer>, side: String) -> Handshake {
        let room = client.idle()?.open_room(&peer.inner, side_named(&side)?, Moves::honest()).await?;
        let handshake = Handshake::start(stage, play, &client, &Agent::Peer(peer), room, false);
        unless_held(play, async { drop(handshake.task.clone().await) }).await;
        Ok(handshake)
    }

    /// Begins a handshake in which the client gets only what the script sends it. The other agent is a peer or a
    /// client. The room is a new one, unless another handshake's is given.
    fn begin(client: Rc<Client>, other: Agent, side: String, room: Option<String>) -> Handshake {
        let shared = room;
        let room = client.idle()?.open_room(&other.played(stage), side_named(&side)?, Moves::by_hand()).await?;
        if let Some(id) = shared {
            let mut state = stage.host.state();
            let everybody = Vec::from_iter(state.agents.keys().cloned());
            let Some(shared) = state.rooms.get_mut(&id) else { return mistake("no handshake has that room") };
            shared.members.extend(everybody);
            room.move_to(id);
        }
        let handshake = Handshake::start(stage, play, &client, &other, room, true);
        unless_held(play, handshake.room.until_under_way()).await;
        Ok(handshake)
    }

    /// The id of its room.
    fn room(handshake: Rc<Handshake>) -> String {
        Ok(handshake.room.seen().room.clone())
    }

    /// Takes the next box that the client posts. An initiator posts its challenge and then its answer, and a responder
    /// its answer and then its challenge. The case is inconclusive if none comes.
    fn next_box(handshake: Rc<Handshake>) -> Bytes {
        let Some(posted) = handshake.room.await_box(handshake.taken.get()).await else {
            if handshake.room.has_ended() {
                return Err(handshake.ended_before("it posted this box", &*handshake.finish().await?));
            }
            return Err(Stop::inconclusive(format!("{} posts no box, and waits for one.", handshake.client)).into());
        };
        handshake.taken.update(|taken| taken + 1);
        Ok(Bytes(bytes_of(&posted)))
    }

    /// Whether there is a next box to take. It is false once the client has ended, or only waits.
    fn posts(handshake: Rc<Handshake>) -> bool {
        let posts = handshake.room.await_box(handshake.taken.get()).await.is_some();
        handshake.is_over.set(!posts);
        Ok(posts)
    }

    /// Every box that the client has been sent in it. An honest peer sends a responder its challenge first, and an
    /// initiator its reply.
    fn received(handshake: Rc<Handshake>) -> Vec<Bytes> {
        Ok(handshake.room.seen().sent.iter().map(|sent| Bytes(sent.sealed.clone())).collect())
    }

    /// Attacks: sends the client any box, and waits until it has fetched it. The label is its peer's, or `from`'s.
    fn send(handshake: Rc<Handshake>, sealed: Bytes, from: Option<Agent>) -> () {
        handshake.forward(stage, play, sealed.0, from).await
    }

    /// The peer sends an honest, new challenge. It gives the box.
    fn challenge(handshake: Rc<Handshake>) -> Bytes {
        handshake.send(play, Envelope::honest(), &stage.dialect.challenge(&play.cx.bytes()), false).await
    }

    /// The peer waits for the client's challenge, and sends the honest reply. It gives the box.
    fn reply(handshake: Rc<Handshake>) -> Bytes {
        let is_responder = handshake.room.seen().side == Side::Responder;
        let challenge = handshake.room.await_box(is_responder.into()).await;
        let Some(content) = challenge.as_ref().and_then(Posted::content) else {
            if handshake.room.has_ended() {
                return handshake.send(play, Envelope::honest(), &[], true).await;
            }
            return Err(Stop::inconclusive("The client posted no challenge that the script can open.").into());
        };
        handshake.send(play, Envelope::honest(), &handshake.reply_due(stage, content)?, true).await
    }

    /// The content of the reply that the client would accept to this challenge of its own. In version 1 it is the same.
    fn reply_due(handshake: Rc<Handshake>, challenge: Bytes) -> Bytes {
        handshake.reply_due(stage, &challenge.0).map(Bytes)
    }

    /// Sends no more, and waits for the client to end. Each function below does this first.
    fn finish(handshake: Rc<Handshake>) -> () {
        handshake.is_over.set(true);
        handshake.finish().await.map(drop)
    }

    /// Whether the client reported its peer as verified.
    fn succeeded(handshake: Rc<Handshake>) -> bool {
        Ok(handshake.finish().await?.succeeded())
    }

    /// The handshake only sets the case up, so a refusal makes it inconclusive.
    fn given(handshake: Rc<Handshake>) -> Rc<Handshake> {
        let outcome = handshake.reported().await?;
        match outcome.succeeded() {
            true => Ok(handshake),
            false => Err(handshake.ended_before("it had verified its peer", &outcome)),
        }
    }

    /// Accuses a client that refuses. `what` completes "The client refuses …".
    fn must_succeed(handshake: Rc<Handshake>, what: String) -> () {
        let outcome = handshake.reported().await?;
        // The stage cannot tell whether a box of the script's was the right reply.
        if handshake.is_by_hand && outcome.succeeded() {
            return Ok(play.cx.checked(Ok(()))?);
        }
        Ok(outcome.must_succeed(&what)?)
    }

    /// Accuses a client that reports success. `deed` follows its name in the finding, as in "has verified Mallory".
    fn must_refuse(handshake: Rc<Handshake>, deed: Option<String>) -> () {
        let outcome = handshake.reported().await?;
        if handshake.offered.get() == 1 && !handshake.is_over.get() && !outcome.succeeded() {
            return mistake(
                "any client refuses a handshake with one box; send the other with `challenge` or `reply`, or call \
                 `finish` if that is the test",
            );
        }
        Ok(outcome.must_refuse().map_err(|stop| match deed.filter(|_| outcome.succeeded()) {
            Some(deed) => stop.reworded(|_| format!("{} {}.", handshake.client, deed.trim_end_matches('.'))),
            None => stop,
        })?)
    }

    /// Accuses a client that has answered this box, which the script sent it.
    fn must_not_answer(handshake: Rc<Handshake>, sealed: Bytes) -> () {
        let outcome = handshake.finish().await?;
        let seen = outcome.seen();
        let Some(sent) = seen.sent.iter().find(|sent| sent.sealed == sealed.0) else {
            return match seen.delivered() {
                Some(_) if !outcome.succeeded() => Ok(play.cx.checked(Ok(()))?),
                _ => mistake("that box was not sent in this handshake"),
            };
        };
        let is_opaque = |sent: &stage::Sent| sent.content.is_empty();
        let is_answer = |posted: &Posted| match posted.meaning {
            Meaning::Answer(other) => seen.sent[other].content == sent.content,
            // It answers something that the suite cannot open, which has to be this box if there is no other such.
            Meaning::Stray => seen.sent.iter().all(|it| is_opaque(it) == (it.sealed == sealed.0)),
            Meaning::Challenge => false,
        };
        let accusation = |posted: &Posted| outcome.accusation("gives an answer").expected("no answer").received(&posted.text);
        Ok(outcome.must_post_no(is_answer, "The client's answer", accusation)?)
    }

    /// Accuses a client that has sealed anything to the key which this peer holds.
    fn must_not_seal_to(handshake: Rc<Handshake>, peer: Rc<Peer>) -> () {
        Ok(handshake.finish().await?.must_not_seal_to(&peer.inner.pair.public)?)
    }

    /// Accuses a client that has put these bytes, at least 16, in a box that a peer of the script can open.
    fn must_not_reveal(handshake: Rc<Handshake>, secret: Bytes) -> () {
        if secret.0.len() < 16 {
            return mistake("a secret of fewer than 16 bytes could be in a box by chance");
        }
        let holds_it = |posted: &Posted| posted.content().is_some_and(|it| it.windows(secret.0.len()).any(|it| it == secret.0));
        let accusation = |_: &Posted| {
            Stop::accuse(format!("{} sealed a secret to the attacker.", handshake.client)).received(hex::encode(&secret.0))
        };
        Ok(handshake.finish().await?.must_post_no(holds_it, "The box that holds the secret", accusation)?)
    }
}
