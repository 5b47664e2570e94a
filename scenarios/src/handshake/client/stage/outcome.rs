//! How a handshake ended, and what a case can expect of it.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use sealcheck_harness::{Answer, Attack, Checked, Context, Said, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::sealed::PublicKey;

use super::envelope::{Envelope, Sent};
use super::handshake::Handshake;
use super::host::Host;
use super::posted::{Meaning, Posted};
use crate::handshake::client::requirements::{HC_09, HC_10};

/// A client that looks its peer up more often than this does so as part of its polling.
const LOOK_UPS: usize = 8;

pub struct Outcome {
    cx: Context,
    host: Host,
    answer: Answer,
    /// What the peer sent that it should not. Unless a check finds it needless, it must have been delivered.
    attack: Cell<Option<Attack>>,
    handshake: Rc<RefCell<Handshake>>,
}

impl Outcome {
    pub(super) fn new(
        cx: &Context,
        host: &Host,
        answer: Answer,
        attack: Option<Attack>,
        handshake: Rc<RefCell<Handshake>>,
    ) -> Self {
        Self { cx: cx.clone(), host: host.clone(), answer, attack: attack.into(), handshake }
    }

    /// All that passed between the client and the peer.
    pub fn seen(&self) -> Ref<'_, Handshake> {
        self.handshake.borrow()
    }

    pub fn succeeded(&self) -> bool {
        matches!(self.answer.said(), Said::Accepted(()))
    }

    pub fn refusal(&self) -> Option<&str> {
        match self.answer.said() {
            Said::Refused(error) => Some(error),
            _ => None,
        }
    }

    /// How many look-ups of key or history followed the first of the key. Only those can show a swap.
    pub fn look_ups_after_first_key(&self) -> usize {
        let seen = self.seen();
        let later = seen.look_ups.iter().skip_while(|route| **route != Route::Key).skip(1);
        later.filter(|route| **route != Route::Trust).count().min(LOOK_UPS)
    }

    pub fn peers_challenge(&self) -> Checked<Sent> {
        let challenge = self.seen().sent.iter().find(|sent| !sent.is_reply).cloned();
        challenge.ok_or_else(|| Stop::inconclusive("The handshake ended before the peer had challenged."))
    }

    /// Each challenge that the client answered or issued, in a new box.
    pub fn challenges_in_new_boxes(&self) -> Vec<Envelope> {
        let seen = self.seen();
        let answered = seen.sent.iter().filter(|sent| !sent.is_reply && seen.has_answered());
        let answered = answered.map(|sent| ("a challenge that the client has answered", &sent.content[..]));
        let issued = seen
            .challenges()
            .filter_map(|it| Some(("a challenge that the client has issued", it.content()?)));
        answered.chain(issued).map(|(what, content)| Envelope::attack(what).holding(content)).collect()
    }

    /// The outcome of an honest handshake that only sets a case up.
    pub fn given(self) -> Checked<Self> {
        let what = format!("an honest handshake as {}", self.seen().side);
        self.answer.clone().given(&what).map_err(|stop| self.host.traffic().explain(stop))?;
        self.rests_on_both_proofs().map(|()| self)
    }

    /// `what` completes "The client refuses ...".
    pub fn must_succeed(&self, what: &str) -> Checked {
        let message = format!("As {}, the client refuses {what}.", self.seen().side);
        self.answer.clone().demanded(what).map_err(|stop| stop.reworded(|_| message))?;
        self.rests_on_both_proofs()
    }

    /// The client may refuse. If it reports success, it has verified the peer and answered it.
    pub fn must_rest_on_both_proofs(&self) -> Checked {
        self.cx.checked(self.rests_on_both_proofs())
    }

    fn rests_on_both_proofs(&self) -> Checked {
        let handshake = self.seen();
        // A box that the peer cannot use is for the monitors to name.
        let is_legible = handshake.posted.iter().all(|posted| {
            !handshake.is_honest || (posted.opened.is_some() && posted.meaning != Meaning::Stray)
        });
        let (missing, requirement) = match (handshake.has_verified(), handshake.has_answered()) {
            _ if !self.succeeded() => return Ok(()),
            (true, true) => return Ok(()),
            _ if !is_legible => {
                return Err(Stop::inconclusive("The peer could not use a box of the client."));
            }
            (false, _) if handshake.sent.iter().any(|sent| sent.is_reply && sent.is_served) => {
                ("the exact reply", HC_09)
            }
            (false, _) => ("a reply to a challenge of its own", HC_10),
            (true, false) => ("an answer of its own that the host had stored", HC_10),
        };
        let message = format!("As {}, the client reported success without {missing}.", handshake.side);
        Err(Stop::accuse(message).under(requirement).expected("a refusal").received("success"))
    }

    /// The attack works if the client reports success.
    pub fn must_refuse(&self) -> Checked {
        self.cx.checked(self.refuses())
    }

    fn refuses(&self) -> Checked {
        if self.succeeded() {
            let handshake = self.seen();
            handshake
                .challenges()
                .take(1)
                .for_each(|posted| posted.attach(&self.cx, "The client's challenge"));
            let accusation = self.accusation("reports success").expected("a refusal");
            return Err(
                match handshake.sent.iter().find(|sent| sent.is_attack() && !sent.is_exact && sent.is_served)
                {
                    Some(sent) if sent.envelope.edit.is_some() => accusation
                        .received(format!("success, after a box that holds {}", hex::encode(&sent.content))),
                    _ => accusation.received("success"),
                },
            );
        }
        self.must_have_met_the_attack()
    }

    /// The attack works if the client answers the attacker's box, which is the only challenge that it gets.
    pub fn must_not_answer(&self) -> Checked {
        let seen = self.seen();
        let is_answer = |posted: &Posted| match posted.meaning {
            Meaning::Answer(sent) => seen.sent[sent].is_attack(),
            Meaning::Stray => seen.side == Side::Responder,
            Meaning::Challenge => false,
        };
        self.must_post_no(is_answer, "The client's answer", |posted| {
            self.accusation("answers it").expected("no answer").received(&posted.text)
        })?;
        // A client that reports success has not fallen for the box, but for the lack of a challenge.
        self.rests_on_both_proofs()?;
        self.must_have_met_the_attack()
    }

    /// The attack works if the client seals anything to `key`. A client that never asks for it is not at fault.
    pub fn must_not_seal_to(&self, key: &PublicKey) -> Checked {
        self.must_post_no(
            |posted| posted.is_sealed_to(key),
            "The client's box, opened with the attacker's key",
            |_| {
                let and_more = if self.succeeded() { " and reports success" } else { "" };
                self.accusation(&format!("seals to the second key{and_more}"))
                    .expected("a refusal, or boxes for the first key alone")
                    .received(format!("a box for {}", to_base64(key)))
            },
        )
    }

    /// Accuses the client of the first box that `is_wrong`, which goes into the evidence as `about`.
    pub fn must_post_no(
        &self,
        is_wrong: impl Fn(&Posted) -> bool,
        about: &str,
        accusation: impl FnOnce(&Posted) -> Stop,
    ) -> Checked {
        let seen = self.seen();
        let wrong = seen
            .posted
            .iter()
            .find(|posted| is_wrong(posted))
            .inspect(|posted| posted.blame(&self.cx, about));
        self.cx.checked(wrong.map(accusation).map_or(Ok(()), Err))
    }

    /// An accusation that names the side and the attack. `deed` completes "the client ...".
    pub fn accusation(&self, deed: &str) -> Stop {
        let handshake = self.seen();
        let when = handshake
            .delivered()
            .map_or("before the attack has reached it".into(), |it| format!("when {it}"));
        Stop::accuse(format!("As {}, the client {deed} {when}.", handshake.side))
    }

    /// Stops the case if the handshake ended before the peer's attack had reached the client.
    pub fn must_have_met_the_attack(&self) -> Checked {
        let finished = self.attack.take().map_or(Ok(()), Attack::finish);
        finished.map_err(|stop| stop.received(self.refusal().unwrap_or("success")))
    }

    /// For a client that may rightly stop before it has read what the peer sent.
    pub fn may_have_stopped_early(&self) {
        self.attack.take().map(Attack::finish_unless_needless);
    }
}
