//! One handshake, as the scripted peer plays and remembers it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sealcheck_harness::{Attack, Context, Random};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::{Inbox, Route};
use sealcheck_protocol::handshake::dialect::{Dialect, Exchange, Party};
use sealcheck_protocol::handshake::host::Host as State;
use sealcheck_protocol::handshake::sealed::{KeyPair, PublicKey};

use tokio::sync::Notify;

use super::envelope::{Envelope, Sent, Wrapping};
use super::moves::{Ending, Moves};
use super::peer::Peer;
use super::posted::{Meaning, Posted};

/// The peer replies to this many boxes in one handshake, and remembers this many.
const REPLIES: usize = 4;
const BOXES: usize = 64;
/// Look-ups beyond this many are part of a client's polling.
const LOOK_UPS: usize = 9;

/// A client that reads page by page makes one empty poll before it looks at what it got. The second shows that it
/// has looked, and waits for more.
const IDLE_CALLS: usize = 2;
/// How long a waiting client is left before the room closes: after an attack, and in an honest handshake.
const IDLE_AFTER_ATTACK: Duration = Duration::from_millis(100);
const IDLE_WHEN_HONEST: Duration = Duration::from_secs(2);

pub struct Handshake {
    pub room: String,
    pub side: Side,
    pub client_id: String,
    pub client_key: PublicKey,
    pub peer: Peer,
    pub posted: Vec<Posted>,
    pub sent: Vec<Sent>,
    /// The client's look-ups of the peer, in order.
    pub look_ups: Vec<Route>,
    pub(super) moves: Moves,
    /// Neither the peer nor the host departs from the protocol.
    pub is_honest: bool,
    /// What the peer sends that it should not.
    pub(super) attack: Option<Attack>,
    /// The client was shown the key that the peer holds, and its inbox as it is.
    pub is_told_truth: bool,
    /// What the host did, once the client has met it.
    pub(super) interception: Option<String>,
    pub(super) polls: Vec<Instant>,
    /// How often the client has polled since the room was closed.
    pub(super) polls_refused: usize,
    /// When the client last got a step further, or was kept waiting by the case.
    pub(super) advanced_at: Instant,
    pub(super) has_ended: bool,
    /// Whether the case has no use for the outcome.
    pub(super) may_run_out: bool,
    /// Fires when the client's box is stored, an attack is delivered or the handshake ends.
    pub(super) changed: Rc<Notify>,
    dialect: Dialect,
    cx: Context,
    rng: Random,
    released: usize,
    polls_waited: u32,
    hindered: BTreeSet<Route>,
    idle_calls: usize,
    idle_since: Instant,
}

impl Handshake {
    pub(super) fn new(
        cx: &Context,
        dialect: Dialect,
        room: String,
        client: Party,
        peer: &Peer,
        side: Side,
        moves: Moves,
    ) -> Self {
        let mut handshake = Self {
            room,
            side,
            client_id: client.id.to_owned(),
            client_key: *client.key,
            peer: peer.clone(),
            posted: Vec::new(),
            sent: Vec::new(),
            look_ups: Vec::new(),
            is_honest: moves.attack().is_none() && !moves.is_by_hand,
            attack: None,
            moves,
            is_told_truth: true,
            interception: None,
            polls: Vec::new(),
            polls_refused: 0,
            advanced_at: Instant::now(),
            has_ended: false,
            may_run_out: false,
            changed: Rc::default(),
            dialect,
            cx: cx.clone(),
            rng: cx.secrets(),
            released: 0,
            polls_waited: 0,
            hindered: BTreeSet::new(),
            idle_calls: 0,
            idle_since: Instant::now(),
        };
        if let Some(what) = handshake.moves.attack() {
            handshake.begin_attack(&what);
        }
        if side == Side::Responder || handshake.moves.challenges_first {
            handshake.challenge_once();
        }
        handshake
    }

    pub(super) fn begin_attack(&mut self, what: &str) {
        let begin = if self.moves.is_set_up { Context::begin_event } else { Context::begin_attack };
        self.attack = Some(begin(&self.cx, self.peer.name, &format!("sends {what}")));
    }

    fn challenge_once(&mut self) {
        let envelopes = std::mem::take(&mut self.moves.challenge);
        self.challenge_with(&envelopes);
    }

    pub(super) fn challenge_with(&mut self, envelopes: &[Envelope]) {
        self.queue(envelopes, &self.dialect.challenge(&self.cx.bytes()), false);
    }

    pub(super) fn reply_with(&mut self, envelopes: &[Envelope], due: &[u8]) {
        self.queue(envelopes, due, true);
    }

    /// From here on the peer has nothing more to say.
    pub(super) fn hand_back(&mut self) {
        self.moves.is_by_hand = false;
    }

    pub(super) fn queue(&mut self, envelopes: &[Envelope], due: &[u8], is_reply: bool) {
        let heard = self.posted.last().and_then(|posted| from_base64(&posted.text)).unwrap_or_default();
        for envelope in envelopes {
            let content = envelope.edit.as_ref().map_or_else(|| due.to_vec(), |edit| edit(due));
            let mut wrapping = Wrapping {
                content: &content,
                recipient: &self.client_key,
                heard: &heard,
                rng: &mut self.rng,
            };
            let sealed = match &envelope.wrap {
                Some(wrap) => wrap(&mut wrapping),
                None => wrapping.sealed(),
            };
            let is_valid = !envelope.is_withheld && (envelope.wrap.is_none() || envelope.attack.is_none());
            let (is_exact, envelope) = (is_valid && content == due, envelope.clone());
            self.sent.push(Sent {
                content,
                sealed,
                is_reply,
                is_exact,
                is_served: false,
                envelope,
                seq: None,
            });
        }
    }

    /// The direction in which the client challenges.
    fn exchange<'a>(&'a self, peer_key: &'a PublicKey) -> Exchange<'a> {
        Exchange {
            room_id: &self.room,
            challenger: Party { id: &self.client_id, key: &self.client_key },
            prover: Party { id: &self.peer.id, key: peer_key },
        }
    }

    /// What the client should answer to `content`, if that is a challenge.
    pub fn answer_due(&self, content: &[u8], peer_key: &PublicKey) -> Option<Vec<u8>> {
        Some(self.dialect.reply(&self.dialect.read_challenge(content)?, &self.exchange(peer_key).reversed()))
    }

    /// Notes an envelope that the client wants to post, and says what it is.
    pub(super) fn hear(&mut self, to: &str, text: &str, keys: &[KeyPair], step: usize) -> Meaning {
        if let Some(retried) = self.posted.iter().find(|posted| posted.to == to && posted.text == text) {
            return retried.meaning;
        }
        let opened = from_base64(text).and_then(|sealed| {
            let mut pairs = [&self.peer.pair].into_iter().chain(keys.iter().rev());
            pairs.find_map(|pair| Some((pair.clone(), pair.open(&sealed)?)))
        });
        let meaning = self.meaning_of(opened.as_ref());
        if self.posted.len() < BOXES {
            let (to, text, after) = (to.into(), text.into(), self.look_ups.iter().copied().collect());
            self.posted.push(Posted { to, text, opened, meaning, after, is_stored: false, step });
        }
        meaning
    }

    /// Version 1 does not mark its messages, so content decides, and then position.
    fn meaning_of(&self, opened: Option<&(KeyPair, Vec<u8>)>) -> Meaning {
        let is_challenge_next = self.posted.iter().all(|posted| posted.meaning != Meaning::Challenge)
            && (self.side == Side::Initiator
                || self.posted.iter().any(|it| it.is_stored && it.to == self.peer.id));
        if let Some((pair, content)) = opened {
            let answers = |sent: &Sent| {
                sent.is_served
                    && !sent.envelope.is_withheld
                    && (sent.content == *content
                        || self.answer_due(&sent.content, &pair.public).as_ref() == Some(content))
            };
            // In an honest handshake a responder has no cause to answer twice: it is reusing the peer's challenge.
            if self.is_honest && is_challenge_next && self.side == Side::Responder && self.holds(&pair.public)
            {
                return Meaning::Challenge;
            } else if let Some(envelope) = self.sent.iter().rposition(answers) {
                return Meaning::Answer(envelope);
            } else if let Some(resealed) = self.posted.iter().find(|posted| posted.content() == Some(content))
            {
                return resealed.meaning;
            }
        }
        let has_read = self.sent.iter().any(|sent| sent.is_served && !sent.envelope.is_withheld);
        if is_challenge_next || !has_read { Meaning::Challenge } else { Meaning::Stray }
    }

    /// The host has stored an envelope, so the peer reads it and reacts.
    pub(super) fn stored(&mut self, to: &str, text: &str) {
        let is_it = |posted: &&mut Posted| posted.to == to && posted.text == text && !posted.is_stored;
        let Some(posted) = self.posted.iter_mut().find(is_it) else { return };
        posted.is_stored = true;
        let posted = posted.clone();
        self.advanced_at = Instant::now();
        self.end_idling();

        let is_wanted = to == self.peer.id && !matches!(posted.meaning, Meaning::Answer(_));
        let same = self.posted.iter().filter(|other| other.is_stored && other.opened == posted.opened);
        if let Some((pair, content)) = &posted.opened
            && is_wanted
            && self.holds(&pair.public)
            && same.filter(|other| other.meaning == posted.meaning).count() == 1
            && self.posted.len() <= REPLIES
        {
            let challenge = self.dialect.read_challenge(content);
            let due =
                challenge.map_or(content.clone(), |n| self.dialect.reply(&n, &self.exchange(&pair.public)));
            self.reply_with(&self.moves.reply.clone(), &due);
            self.challenge_once();
        }
    }

    pub fn holds(&self, key: &PublicKey) -> bool {
        self.peer.pair.public == *key || self.moves.second_key == Some(*key)
    }

    /// Before a poll, files the envelopes whose time has come.
    pub(super) fn release(&mut self, state: &mut State) {
        self.polls.push(Instant::now());
        let waiting = self.sent.len() - self.released;
        let count = match self.moves.gap {
            0 => waiting,
            gap if self.polls_waited < gap => 0,
            _ => waiting.min(1),
        };
        self.polls_waited = if count == 0 && waiting > 0 { self.polls_waited + 1 } else { 0 };
        for sent in self.sent.iter_mut().skip(self.released).take(count).filter(|it| !it.envelope.is_withheld)
        {
            let (from, text) = (sent.envelope.sender.as_ref(), to_base64(&sent.sealed));
            sent.seq = Some(state.deliver(&self.room, from.unwrap_or(&self.peer.id), &self.client_id, &text));
            let summary = match (sent.is_attack(), sent.is_reply) {
                (true, _) => "posts an envelope",
                (false, true) => "sends its reply",
                (false, false) => "sends its challenge",
            };
            self.cx.say(if from.is_some() { "stranger" } else { self.peer.name }, "host", summary, &text);
        }
        self.released += count;
    }

    /// Notes what a poll brought the client.
    pub(super) fn polled(&mut self, inbox: &Inbox) {
        let mut is_news = false;
        for sent in self.sent.iter_mut().take(self.released).filter(|sent| !sent.is_served) {
            sent.is_served =
                sent.envelope.is_withheld || inbox.envelopes.iter().any(|found| found.seq == sent.seq);
            is_news |= sent.is_served;
            if let Some(attack) = self.attack.as_ref().filter(|_| sent.is_served && sent.is_attack()) {
                attack.deliver();
            }
        }
        if is_news || self.moves.is_by_hand {
            self.advanced_at = Instant::now();
        }
        if is_news || self.moves.is_by_hand || self.sent.iter().any(|sent| !sent.is_served) {
            self.end_idling();
        } else {
            self.idle_calls += 1;
        }
    }

    fn end_idling(&mut self) {
        (self.idle_calls, self.idle_since) = (0, Instant::now());
        self.changed.notify_one();
    }

    pub(super) fn looked_up(&mut self, route: Route) {
        self.look_ups.push(route);
        // A client that polls while it looks its peer up is not waiting yet.
        if self.look_ups.len() <= LOOK_UPS {
            (self.idle_since, self.advanced_at) = (Instant::now(), Instant::now());
        }
    }

    /// Notes a call that was refused or tampered with. A client that makes it again has acted on the first.
    pub(super) fn hindered(&mut self, route: Route) {
        self.idle_calls += usize::from(!self.hindered.insert(route));
    }

    /// The client has had all that there is, and time to act on it.
    pub(super) fn is_settled(&self) -> bool {
        self.idle_calls >= IDLE_CALLS
    }

    pub(super) fn is_room_closed(&self) -> bool {
        let is_on_course = self.is_honest
            && self.posted.iter().all(|posted| {
                posted.opened.is_some() && posted.meaning != Meaning::Stray && posted.to == self.peer.id
            });
        self.moves.ending == Ending::CloseRoom
            && !self.moves.is_by_hand
            && self.released == self.sent.len()
            && self.is_settled()
            && self.idle_since.elapsed() >= if is_on_course { IDLE_WHEN_HONEST } else { IDLE_AFTER_ATTACK }
    }

    /// What the client has met of the attack, as a sentence with no full stop.
    pub fn delivered(&self) -> Option<String> {
        let served =
            self.sent.iter().filter(|sent| sent.is_served).find_map(|sent| sent.envelope.attack.as_ref());
        let by_host = self.interception.as_ref().map(|about| format!("the host {about}"));
        by_host.or(served.map(|what| format!("the peer sends {what}")))
    }

    /// The client was served the exact reply to a challenge of its own.
    pub fn has_verified(&self) -> bool {
        self.sent.iter().any(|sent| sent.is_reply && sent.is_exact && sent.is_served)
    }

    /// The host stored the client's answer to something that the client was sent.
    pub fn has_answered(&self) -> bool {
        self.posted.iter().any(|posted| posted.is_stored && matches!(posted.meaning, Meaning::Answer(_)))
    }

    pub fn challenges(&self) -> impl Iterator<Item = &Posted> {
        self.posted.iter().filter(|posted| posted.meaning == Meaning::Challenge)
    }
}
