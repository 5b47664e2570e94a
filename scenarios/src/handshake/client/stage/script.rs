//! What the peer and the host do in one handshake.

use std::rc::Rc;

use sealcheck_harness::Random;
use sealcheck_harness::http::{Action as Served, Request, Response};
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{Call, Reply, Route};
use sealcheck_protocol::handshake::host::Host;
use sealcheck_protocol::handshake::sealed::{PublicKey, seal};

use super::Peer;
use super::envelope::{Meaning, Sent};

type Edit = Rc<dyn Fn(&[u8]) -> Vec<u8>>;
type Wrap = Rc<dyn Fn(&mut Wrapping) -> Vec<u8>>;

/// One envelope for the client, described by how it differs from the challenge or reply that is due.
#[derive(Clone, Default)]
pub struct Letter {
    /// What the attacker does, as in "sends ...".
    pub(super) attack: Option<String>,
    pub(super) is_withheld: bool,
    pub(super) edit: Option<Edit>,
    pub(super) wrap: Option<Wrap>,
    pub(super) sender: Option<String>,
}

/// What an envelope is made from.
pub struct Wrapping<'a> {
    pub content: &'a [u8],
    pub recipient: &'a PublicKey,
    /// The client's latest box.
    pub heard: &'a [u8],
    pub rng: &'a mut Random,
}

impl Wrapping<'_> {
    /// The box that libsodium would make.
    pub fn sealed(&mut self) -> Vec<u8> {
        seal(self.recipient, self.content, self.rng).unwrap_or_default()
    }
}

impl Letter {
    pub fn honest() -> Self {
        Self::default()
    }

    /// `what` is a noun phrase, such as "a reply of 31 bytes".
    pub fn attack(what: impl Into<String>) -> Self {
        Self { attack: Some(what.into()), ..Self::default() }
    }

    /// Nothing comes where `what` is due. The attack is delivered when the client looks for it.
    pub fn withheld(what: &str) -> Self {
        Self { is_withheld: true, ..Self::attack(format!("no {what}")) }
    }

    /// The very envelope that was sent before.
    pub fn again(sent: &Sent, what: &str) -> Self {
        let envelope = sent.envelope.clone();
        Self::attack(what).holding(&*sent.content).wrapped(move |_| envelope.clone())
    }

    /// Changes what the box holds.
    pub fn edited(self, edit: impl Fn(&mut Vec<u8>) + 'static) -> Self {
        let edit = move |due: &[u8]| {
            let mut content = due.to_vec();
            edit(&mut content);
            content
        };
        Self { edit: Some(Rc::new(edit)), ..self }
    }

    pub fn holding(self, content: impl Into<Vec<u8>>) -> Self {
        let content = content.into();
        self.edited(move |due| due.clone_from(&content))
    }

    /// Makes the envelope's bytes in another way than by sealing the content.
    pub fn wrapped(self, wrap: impl Fn(&mut Wrapping) -> Vec<u8> + 'static) -> Self {
        Self { wrap: Some(Rc::new(wrap)), ..self }
    }

    /// Changes the box after it was sealed.
    pub fn damaged(self, damage: impl Fn(&mut Vec<u8>) + 'static) -> Self {
        self.wrapped(move |wrapping| {
            let mut sealed = wrapping.sealed();
            damage(&mut sealed);
            sealed
        })
    }

    pub fn sent_by(self, sender: &Peer) -> Self {
        Self { sender: Some(sender.id.clone()), ..self }
    }
}

/// What happens once the client has been sent everything and still polls.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ending {
    /// The host refuses further polls, which spares most clients the rest of their `timeout_ms`.
    #[default]
    CloseRoom,
    /// The client's own time-out ends the handshake.
    SitOut,
    /// The client gets SIGKILL as soon as the attack is delivered.
    Kill,
}

type Intercept = Box<dyn FnMut(&mut Turn) -> Option<Served>>;

/// The host's part in an attack. It answers the calls that it wants to, and the honest host answers the rest.
pub struct Interceptor {
    /// What the host does, as in "the host ...".
    pub about: String,
    pub intercept: Intercept,
}

/// One call of the client, as an interceptor sees it.
pub struct Turn<'a> {
    /// For a post, what its box is.
    pub meaning: Option<Meaning>,
    pub request: &'a Request,
    pub(super) call: &'a Call,
    pub(super) binding: &'a HandshakeBinding,
    pub(super) host: &'a mut Host,
    pub(super) now: u64,
    pub(super) handled: Option<Reply>,
}

impl Turn<'_> {
    pub fn route(&self) -> Route {
        self.call.action.route()
    }

    pub fn is_look_up(&self) -> bool {
        matches!(self.route(), Route::Key | Route::History)
    }

    /// Lets the honest host carry the call out, once, and gives its reply.
    pub fn honest(&mut self) -> Reply {
        self.handled.get_or_insert_with(|| self.host.handle(self.call, self.now)).clone()
    }

    pub fn render(&self, reply: &Reply) -> Response {
        self.binding.render(self.request, reply)
    }

    /// Serves the honest reply after a change.
    pub fn rewrite(&mut self, change: impl FnOnce(&mut Reply)) -> Served {
        let mut reply = self.honest();
        change(&mut reply);
        Served::Reply(self.render(&reply))
    }
}

pub struct Script {
    pub(super) challenge: Vec<Letter>,
    pub(super) reply: Vec<Letter>,
    pub(super) challenges_first: bool,
    /// How many polls come back empty before each letter.
    pub(super) gap: usize,
    pub(super) ending: Ending,
    pub(super) interceptor: Option<Interceptor>,
    /// Another key that whoever plays the peer can open boxes with.
    pub(super) second_key: Option<PublicKey>,
    /// Set when the case itself sends letters while the client waits.
    pub(super) is_by_hand: bool,
}

impl Script {
    pub fn honest() -> Self {
        Self {
            challenge: vec![Letter::honest()],
            reply: vec![Letter::honest()],
            challenges_first: false,
            gap: 0,
            ending: Ending::default(),
            interceptor: None,
            second_key: None,
            is_by_hand: false,
        }
    }

    /// The peer sends these in place of its challenge, and replies honestly.
    pub fn challenging(letters: impl Into<Vec<Letter>>) -> Self {
        Self::honest().and_challenging(letters)
    }

    /// The peer sends these in place of each reply, and challenges honestly.
    pub fn replying(letters: impl Into<Vec<Letter>>) -> Self {
        Self { reply: letters.into(), ..Self::honest() }
    }

    /// The attack lies in what the host already holds about the peer, and the look-ups deliver it.
    pub fn showing(what: &str) -> Self {
        Self::honest()
            .intercepted(format!("shows {what}"), |turn| turn.is_look_up().then(|| turn.rewrite(|_| {})))
    }

    pub fn and_challenging(self, letters: impl Into<Vec<Letter>>) -> Self {
        Self { challenge: letters.into(), ..self }
    }

    /// The peer sends nothing until the case tells it to.
    pub fn played_by_hand(self) -> Self {
        Self { is_by_hand: true, challenge: Vec::new(), reply: Vec::new(), ..self }
    }

    /// The peer challenges at once, also when the client is the initiator.
    pub fn challenging_first(self) -> Self {
        Self { challenges_first: true, ..self }
    }

    /// Each letter comes alone, after this many empty polls.
    pub fn paced(self, gap: usize) -> Self {
        Self { gap, ..self }
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    pub fn intercepted(
        self,
        about: impl Into<String>,
        intercept: impl FnMut(&mut Turn) -> Option<Served> + 'static,
    ) -> Self {
        Self {
            interceptor: Some(Interceptor { about: about.into(), intercept: Box::new(intercept) }),
            ..self
        }
    }

    /// `key` comes from [`super::Scene::new_key`].
    pub fn also_holding(self, key: PublicKey) -> Self {
        Self { second_key: Some(key), ..self }
    }

    pub(super) fn is_honest(&self) -> bool {
        self.interceptor.is_none()
            && !self.is_by_hand
            && self.challenge.iter().chain(&self.reply).all(|letter| letter.attack.is_none())
    }
}
