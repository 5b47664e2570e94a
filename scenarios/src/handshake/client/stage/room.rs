//! A handshake under way, for a case that plays the peer by hand.

use std::cell::{Ref, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::adapter::Side;

use super::envelope::Envelope;
use super::handshake::Handshake;
use super::posted::Posted;

/// A client that has polled this often, and for this long, with nothing new for it, is only waiting.
const IDLE_POLLS: usize = 3;
const IDLE: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Room(pub(super) Rc<RefCell<Handshake>>);

impl Room {
    /// Plays the peer honestly as far as the client's challenge, and gives that box. Nothing, if the client stops first.
    pub async fn await_challenge(&self) -> Option<Vec<u8>> {
        let is_responder = self.0.borrow().side == Side::Responder;
        if is_responder {
            self.0.borrow_mut().challenge_with(&[Envelope::honest()]);
        }
        let challenge = |handshake: &Handshake| {
            let posted = handshake.posted.iter().filter(|it| it.is_stored).nth(is_responder.into())?;
            Some(from_base64(&posted.text).unwrap_or_default())
        };
        self.until(|handshake| handshake.has_ended || challenge(handshake).is_some()).await;
        challenge(&self.0.borrow())
    }

    /// Sends `envelope` as the reply, and plays the peer honestly from there. It gives the box that was sent.
    pub fn reply(&self, envelope: Envelope) -> Vec<u8> {
        let mut handshake = self.0.borrow_mut();
        envelope.attack.as_ref().inspect(|what| handshake.begin_attack(what));
        handshake.reply_with(&[envelope], &[]);
        let sealed = handshake.sent.last().map(|sent| sent.sealed.clone()).unwrap_or_default();
        if handshake.side == Side::Initiator {
            handshake.challenge_with(&[Envelope::honest()]);
        }
        sealed
    }

    pub fn seen(&self) -> Ref<'_, Handshake> {
        self.0.borrow()
    }

    pub fn has_ended(&self) -> bool {
        self.seen().has_ended
    }

    /// Before the client begins, makes this a handshake in the room `id`.
    pub fn move_to(&self, id: String) {
        self.0.borrow_mut().room = id;
    }

    /// The peer has nothing more to say.
    pub fn hand_back(&self) {
        self.0.borrow_mut().hand_back();
    }

    /// Sends one envelope, made from the content that is `due`, and gives its position. Nothing, after the end.
    pub fn send(&self, envelope: Envelope, due: &[u8], is_reply: bool) -> Option<usize> {
        let mut handshake = Some(self.0.borrow_mut()).filter(|handshake| !handshake.has_ended)?;
        envelope.attack.as_ref().inspect(|what| handshake.begin_attack(what));
        handshake.queue(&[envelope], due, is_reply);
        Some(handshake.sent.len() - 1)
    }

    pub async fn until_served(&self, position: usize) {
        self.until(|handshake| handshake.has_ended || handshake.sent[position].is_served).await;
    }

    /// Ends once the client has posted, polled or stopped.
    pub async fn until_under_way(&self) {
        self.until(|it| it.has_ended || !it.polls.is_empty() || !it.posted.is_empty()).await;
    }

    /// The client's stored box at this position. Nothing, if it stops first or only waits.
    pub async fn await_box(&self, position: usize) -> Option<Posted> {
        let stored =
            |it: &Handshake| it.posted.iter().filter(|posted| posted.is_stored).nth(position).cloned();
        let (polls, since) = (self.seen().polls.len(), Instant::now());
        let only_waits = |it: &Handshake| it.polls.len() >= polls + IDLE_POLLS && since.elapsed() > IDLE;
        self.until(|it| it.has_ended || stored(it).is_some() || only_waits(it)).await;
        stored(&self.seen())
    }

    pub(super) async fn until(&self, holds: impl Fn(&Handshake) -> bool) {
        let changed = Rc::clone(&self.0.borrow().changed);
        while !holds(&self.0.borrow()) {
            changed.notified().await;
        }
    }
}
