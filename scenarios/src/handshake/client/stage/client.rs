//! An enrolled client under test, and its ops.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sealcheck_harness::adapter::{self, Snapshot};
use sealcheck_harness::{Answer, Checked, Context, Said};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{self as ops, Request, Side};
use sealcheck_protocol::handshake::call::Credentials;
use sealcheck_protocol::handshake::dialect::{Dialect, Party};
use sealcheck_protocol::handshake::sealed::PublicKey;
use sealcheck_reports::Agent;

use super::envelope::Envelope;
use super::handshake::Handshake;
use super::host::Host;
use super::moves::{Ending, Moves};
use super::outcome::Outcome;
use super::pace::{Pace, must_not_have_run_out};
use super::peer::Peer;
use super::room::Room;

pub struct Client {
    pub process: adapter::Client,
    pub credentials: Credentials,
    pub key: PublicKey,
    pub(super) cx: Context,
    pub(super) host: Host,
    pub(super) dialect: Dialect,
    pub(super) pace: Rc<Cell<Pace>>,
}

impl Client {
    pub fn agent(&self) -> Agent {
        Agent { id: self.credentials.agent_id.clone(), key: to_base64(self.key) }
    }

    /// Kills its process. The next op goes to a new one, on the same folder.
    pub async fn restart(&self) {
        self.process.restart().await;
    }

    /// Restarts it, and copies its folder.
    pub async fn snapshot(&self) -> Checked<Snapshot> {
        self.process.snapshot().await
    }

    /// Restarts it on a copy of its folder from earlier.
    pub async fn restore(&self, snapshot: &Snapshot) -> Checked {
        self.process.restore(snapshot).await
    }

    /// The same agent in `process`, on a copy of its folder. Copying takes a restart.
    pub async fn twin(&self, process: adapter::Client) -> Checked<Self> {
        process.restore(&self.snapshot().await?).await?;
        let (cx, host, pace) = (self.cx.clone(), self.host.clone(), Rc::clone(&self.pace));
        Ok(Self { process, credentials: self.credentials.clone(), cx, host, pace, ..*self })
    }

    /// The operator approves the peer's current key and history.
    pub async fn accept_key(&self, peer: &Peer) -> Checked<Answer> {
        Ok(self.process.ask(&Request::AcceptKey { peer_id: peer.id.clone() }).await?.map(drop))
    }

    /// One handshake with a peer that keeps to the protocol.
    pub async fn handshake(&self, peer: &Peer, side: Side) -> Checked<Outcome> {
        self.handshake_with(peer, side, Moves::honest()).await
    }

    pub async fn handshake_with(&self, peer: &Peer, side: Side, moves: Moves) -> Checked<Outcome> {
        let is_killed = moves.ending == Ending::Kill;
        let room = self.open_room(peer, side, moves).await?;
        self.perform(&room, room.until(|handshake| is_killed && handshake.delivered().is_some())).await
    }

    /// A handshake whose outcome is not judged, so that it does not matter if the client runs out of time.
    pub async fn handshake_however_late(&self, peer: &Peer, side: Side) -> Checked {
        let room = self.open_room(peer, side, Moves::honest()).await?;
        room.0.borrow_mut().may_run_out = true;
        self.perform(&room, pending::<()>()).await.map(drop)
    }

    /// A handshake that fails since the peer never replies. How the client takes that is for other cases to judge.
    pub async fn unanswered_handshake(&self, peer: &Peer, side: Side) -> Checked<Outcome> {
        self.handshake_with(peer, side, Moves::never_replying().for_set_up()).await
    }

    /// A handshake in which the peer sends only what `play` tells it to.
    pub async fn handshake_by_hand<T>(
        &self,
        peer: &Peer,
        side: Side,
        play: impl AsyncFnOnce(&Room) -> Checked<T>,
    ) -> Checked<(Outcome, T)> {
        let room = self.open_room(peer, side, Moves::by_hand()).await?;
        let playing = async {
            let played = play(&room).await;
            room.hand_back();
            played
        };
        let (outcome, played) = tokio::join!(self.perform(&room, pending::<()>()), playing);
        Ok((outcome?, played?))
    }

    /// Leaves the client waiting for a challenge, to see how often it polls and whether a closed room ends its wait.
    pub async fn measure_pace(&self, peer: &Peer) -> Checked<Pace> {
        let silence = Moves::challenging([Envelope::withheld("challenge")]).for_set_up();
        let room = self.open_room(peer, Side::Responder, silence).await?;
        self.pace.set(Pace { heeds_closed_room: true, ..Pace::default() });
        let outcome = self.perform(&room, room.until(|handshake| handshake.polls_refused > 1)).await;
        let outcome = outcome.inspect_err(|_| self.pace.set(Pace::default()))?;

        let polls = &room.0.borrow().polls;
        let poll = polls.array_windows().map(|[one, next]| *next - *one).max().unwrap_or_default();
        let has_left_at_once =
            polls.last().is_some_and(|last| last.elapsed() < 2 * poll + Duration::from_secs(1));
        self.pace.set(Pace {
            poll,
            heeds_closed_room: outcome.refusal().is_some() && has_left_at_once,
            ..Pace::default()
        });
        Ok(self.pace.get())
    }

    /// A new room, of which every agent is a member.
    pub async fn open_room(&self, peer: &Peer, side: Side, moves: Moves) -> Checked<Room> {
        self.process.warm_up().await?;
        let mut traffic = self.host.traffic_mut();
        let members: Vec<String> = traffic.state.agents.keys().cloned().collect();
        let room = traffic.state.add_room(members);
        let client = Party { id: &self.credentials.agent_id, key: &self.key };
        let mut handshake = Handshake::new(&self.cx, self.dialect, room, client, peer, side, moves);
        let published = traffic.state.agents.get(&peer.id).and_then(|agent| agent.key());
        handshake.is_told_truth = published == Some(&to_base64(peer.pair.public));
        handshake.is_honest &= self.host.is_honest();
        let handshake = Rc::new(RefCell::new(handshake));
        traffic.handshakes.push(Rc::clone(&handshake));
        Ok(Room(handshake))
    }

    /// Has the client do its part, and kills it if `moment` comes first.
    pub async fn perform(&self, room: &Room, moment: impl Future) -> Checked<Outcome> {
        let timeout = self.pace.get().timeout(&self.cx, &room.0.borrow(), self.host.is_honest());
        let request = {
            let Handshake { room, peer, side, .. } = &*room.0.borrow();
            let timeout_ms = timeout.as_millis().try_into().unwrap_or(u64::MAX);
            ops::Handshake { room_id: room.clone(), peer_id: peer.id.clone(), side: *side, timeout_ms }
        };
        let started = Instant::now();
        let answer = self.process.ask_until(&Request::Handshake(request), moment).await;
        let elapsed = started.elapsed();

        let mut handshake = room.0.borrow_mut();
        handshake.has_ended = true;
        handshake.changed.notify_one();
        let (attack, answer) = (handshake.attack.take(), answer?.map(drop));
        self.host.must_not_be_flooded()?;
        match answer.said() {
            Said::Refused(_) if !handshake.may_run_out => {
                must_not_have_run_out(&self.cx, &handshake, &self.host.traffic(), elapsed, timeout)?
            }
            Said::Accepted(()) if handshake.is_honest => {
                self.pace.update(|pace| pace.after_honest(&handshake, elapsed))
            }
            _ => {}
        }
        Ok(Outcome::new(&self.cx, &self.host, answer, attack, Rc::clone(&room.0)))
    }
}
