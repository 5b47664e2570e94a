//! A handshake under way, for a case that plays the peer by hand.

use std::cell::RefCell;
use std::rc::Rc;

use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::adapter::Side;

use super::envelope::Envelope;
use super::handshake::Handshake;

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

    pub(super) async fn until(&self, holds: impl Fn(&Handshake) -> bool) {
        let changed = Rc::clone(&self.0.borrow().changed);
        while !holds(&self.0.borrow()) {
            changed.notified().await;
        }
    }
}
