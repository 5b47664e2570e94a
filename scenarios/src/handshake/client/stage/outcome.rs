//! How a handshake ended, and what a case can expect of it.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::PublicKey;

use super::Scene;
use super::envelope::{Meaning, Posted};
use super::talk::Talk;

pub struct Outcome {
    cx: Context,
    /// Absent when the client was killed.
    answer: Option<Answer>,
    talk: Rc<RefCell<Talk>>,
}

impl Outcome {
    pub(super) fn new(cx: &Context, answer: Option<Answer>, talk: Rc<RefCell<Talk>>) -> Self {
        Self { cx: cx.clone(), answer, talk }
    }

    pub fn talk(&self) -> Ref<'_, Talk> {
        self.talk.borrow()
    }

    pub fn succeeded(&self) -> bool {
        self.answer.as_ref().is_some_and(Answer::is_ok)
    }

    pub fn refusal(&self) -> Option<&str> {
        match &self.answer {
            Some(Answer::Refused(error)) => Some(error),
            _ => None,
        }
    }

    /// The outcome of an honest handshake that only sets a case up.
    pub fn given(self, scene: &Scene) -> Checked<Self> {
        if let Some(error) = self.refusal() {
            let stop = format!("The client refused an honest handshake as {}.", self.talk().side);
            return Err(scene.world.borrow().explain(Stop::inconclusive(stop).received(error)));
        }
        self.must_rest_on_both_proofs().map(|()| self)
    }

    /// `what` completes "The client refuses ...".
    pub fn must_succeed(&self, what: &str) -> Checked {
        if let Some(error) = self.refusal() {
            let side = self.talk().side;
            return Err(Stop::accuse(format!("As {side}, the client refuses {what}."))
                .expected("success")
                .received(error));
        }
        self.must_rest_on_both_proofs()
    }

    pub fn must_rest_on_both_proofs(&self) -> Checked {
        let talk = self.talk();
        // A box that the peer cannot use is for the monitors to name.
        let is_legible = talk
            .posted
            .iter()
            .all(|posted| !talk.is_honest || (posted.opened.is_some() && posted.meaning != Meaning::Stray));
        let (missing, requirement) = match (talk.has_verified(), talk.has_answered()) {
            _ if !self.succeeded() => return Ok(()),
            (true, true) => return Ok(()),
            _ if !is_legible => {
                return Err(Stop::inconclusive("The peer could not use a box of the client."));
            }
            (false, _) if talk.sent.iter().any(|sent| sent.is_reply && sent.is_served) => {
                ("the exact reply", "HC-09")
            }
            (false, _) => ("a reply to a challenge of its own", "HC-10"),
            (true, false) => ("an answer of its own that the host had stored", "HC-10"),
        };
        let message = format!("As {}, the client reported success without {missing}.", talk.side);
        Err(Stop::accuse(message).under(requirement).expected("a refusal").received("success"))
    }

    /// Records whether the client met the attack, and says so.
    pub fn was_delivered(&self) -> bool {
        let is_delivered = self.talk().delivered().is_some();
        self.cx.delivered(is_delivered);
        is_delivered
    }

    /// The attack works if the client reports success.
    pub fn must_refuse(&self) -> Checked {
        if self.succeeded() {
            let talk = self.talk();
            talk.challenges().take(1).for_each(|posted| posted.attach(&self.cx, "The client's challenge"));
            let accusation = self.accusation("reports success").expected("a refusal");
            return Err(
                match talk.sent.iter().find(|sent| sent.is_attack() && !sent.is_exact && sent.is_served) {
                    Some(sent) if sent.letter.edit.is_some() => accusation
                        .received(format!("success, after a box that holds {}", hex::encode(&sent.content))),
                    _ => accusation.received("success"),
                },
            );
        }
        self.must_have_met_the_attack()
    }

    /// The attack works if the client answers the attacker's box, which is the only challenge that it gets.
    pub fn must_not_answer(&self) -> Checked {
        let talk = self.talk();
        let is_answer = |posted: &&Posted| match posted.meaning {
            Meaning::Answer(letter) => talk.sent[letter].is_attack(),
            Meaning::Stray => talk.side == Side::Responder,
            Meaning::Challenge => false,
        };
        if let Some(posted) = talk.posted.iter().find(is_answer) {
            posted.blame(&self.cx, "The client's answer");
            return Err(self.accusation("answers it").expected("no answer").received(&posted.text));
        }
        if self.succeeded() {
            // The client has not fallen for the box, but for the lack of a challenge.
            self.must_rest_on_both_proofs()?;
        }
        self.must_have_met_the_attack()
    }

    /// The attack works if the client seals anything to `key`. A client that never asks for it is not at fault.
    pub fn must_not_seal_to(&self, key: &PublicKey) -> Checked {
        self.was_delivered();
        match self.talk().posted.iter().find(|posted| posted.is_sealed_to(key)) {
            Some(posted) => {
                posted.blame(&self.cx, "The client's box, opened with the attacker's key");
                let deed = if self.succeeded() {
                    "seals to the second key and reports success"
                } else {
                    "seals to the second key"
                };
                let accusation =
                    self.accusation(deed).expected("a refusal, or boxes for the first key alone");
                Err(accusation.received(format!("a box for {}", to_base64(key))))
            }
            None => Ok(()),
        }
    }

    /// An accusation that names the side and the attack. `deed` completes "the client ...".
    pub fn accusation(&self, deed: &str) -> Stop {
        self.was_delivered();
        let talk = self.talk();
        let when =
            talk.delivered().map_or("before the attack has reached it".into(), |it| format!("when {it}"));
        Stop::accuse(format!("As {}, the client {deed} {when}.", talk.side))
    }

    pub fn must_have_met_the_attack(&self) -> Checked {
        if self.was_delivered() {
            return Ok(());
        }
        let stop = Stop::inconclusive("The handshake ended before the attack had reached the client.");
        Err(stop.received(self.refusal().unwrap_or("success")))
    }
}
