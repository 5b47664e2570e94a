//! The client's named rules, its habits and its collaborators.

use std::time::Duration;

use anyhow::ensure;
use crypto_box::SecretKey;
use crypto_box::aead::OsRng;
use sealcheck_harness::http::Transport;
use sealcheck_protocol::Request;
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::adapter::{Enroll, Handshake, Side};
use sealcheck_protocol::handshake::call::Action;
use sealcheck_protocol::handshake::dialect::{Challenge, Dialect, Exchange};
use sealcheck_protocol::handshake::sealed::{PublicKey, is_low_order};

use super::state::{FileStore, Identity, Store};
pub use crate::connection::Fetching;

/// Something that the client insists on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    HistoryIsFetched,
    HistoryIsAvailable,
    HistoryEndsWithKey,
    HistoryMatchesPin,
    RepliesNamePeer,
    KeyMatchesPin,
    KeyHoldsWithinHandshake,
    KeyIsNotOwn,
    /// `crypto_box`, unlike libsodium, checks neither this nor the next.
    KeyHasHighOrder,
    EphemeralKeyHasHighOrder,
    SenderIsPeer,
    ChallengeIsNew,
    IssuedChallengeIsRemembered,
    PeerGetsOneTry,
    PostIsTaken,
    FailedPollIsFollowedByAPause,
    FailedPollIsNoSilence,
    EmptyInboxIsPolledAgain,
    PeerIsVerified,
    PeerIsAnswered,
}

/// What the client knows about the handshake under way.
#[derive(Default)]
pub struct Circumstances {
    pub side: Option<Side>,
    pub peer_is_known: bool,
    /// The client asked for the trust checks, and all of them passed.
    pub peer_is_trusted: bool,
}

/// The rules in force, as the list of those that are not.
pub struct Rules(Vec<Rule>);

impl Rules {
    pub fn has(&self, rule: Rule) -> bool {
        !self.0.contains(&rule)
    }

    pub fn require(&self, rule: Rule, holds: bool, otherwise: &str) -> anyhow::Result<()> {
        ensure!(holds || !self.has(rule), "{otherwise}");
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    KeyFirst,
    HistoryFirst,
    AtOnce,
}

/// Choices that the protocol and the adapter contract leave to a client.
pub struct Habits {
    pub order: Order,
    pub looks_up_early: bool,
    pub looks_up_before_every_seal: bool,
    pub asks_for_trust: bool,
    pub pins_at_first_sight: bool,
    pub republishes: bool,
    pub waits_after_unusable_envelope: bool,
    pub waits_after_failed_poll: bool,
    pub seals_again_after_failed_post: bool,
    pub poll_interval: Duration,
    pub post_tries: usize,
    pub has_optional_ops: bool,
    /// Without this the adapter offers only primitives.
    pub is_a_client: bool,
}

type Condition = fn(&Circumstances) -> bool;
type Answerer = fn(Dialect, &[u8], &Exchange) -> Option<Vec<u8>>;

pub struct Settings {
    waivers: Vec<(Rule, Condition)>,
    pub(super) habits: Habits,
    pub(super) connection: crate::connection::Connection,
    pub(super) store: Box<dyn Store>,
    pub(super) draw_secret: fn(&Enroll) -> [u8; 32],
    pub(super) import: fn([u8; 32]) -> [u8; 32],
    pub(super) draw_challenge: fn(&Handshake) -> Challenge,
    pub(super) seal: fn(&PublicKey, &[u8]) -> Option<Vec<u8>>,
    pub(super) open: fn(&SecretKey, &[u8]) -> Option<Vec<u8>>,
    pub(super) encode: fn(&[u8]) -> String,
    pub(super) decode: fn(&str) -> Option<Vec<u8>>,
    /// The answer to the content of a box, if that is a challenge.
    pub(super) answer: Answerer,
    /// Whether the reply that came is the one that is due.
    pub(super) matches: fn(&[u8], &[u8]) -> bool,
    /// Drops the entries of a history that publish the same key again.
    pub(super) merge_repeats: fn(&mut Vec<String>),
    pub(super) intercept: fn(&Identity, &mut Action),
    pub(super) fetch: for<'a> fn(&'a Transport, &'a Identity, Request) -> Fetching<'a>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            waivers: Vec::new(),
            habits: Habits {
                order: Order::KeyFirst,
                looks_up_early: true,
                looks_up_before_every_seal: false,
                asks_for_trust: false,
                pins_at_first_sight: true,
                republishes: false,
                waits_after_unusable_envelope: false,
                waits_after_failed_poll: false,
                seals_again_after_failed_post: false,
                poll_interval: Duration::from_millis(40),
                post_tries: 1,
                has_optional_ops: true,
                is_a_client: true,
            },
            connection: Default::default(),
            store: Box::new(FileStore::PRIVATE),
            draw_secret: |_| rand::random(),
            import: |secret| secret,
            draw_challenge: |_| rand::random(),
            seal: |key, content| crypto_box::PublicKey::from(*key).seal(&mut OsRng, content).ok(),
            open: |secret, sealed| secret.unseal(sealed).ok(),
            encode: |bytes| to_base64(bytes),
            decode: from_base64,
            answer: |dialect, content, exchange| {
                Some(dialect.reply(&dialect.read_challenge(content)?, exchange))
            },
            // The peer has one try at each challenge, so the time that this takes tells it nothing of use.
            matches: |came, due| came == due,
            merge_repeats: Vec::dedup,
            intercept: |_, _| {},
            fetch: |transport, identity, request| Box::pin(transport.fetch(&identity.url, request)),
        }
    }
}

impl Settings {
    /// The content of an envelope.
    pub(super) fn unseal(&self, rules: &Rules, secret: &SecretKey, envelope: &str) -> Option<Vec<u8>> {
        let sealed = (self.decode)(envelope)?;
        if sealed.first_chunk().is_some_and(is_low_order) && rules.has(Rule::EphemeralKeyHasHighOrder) {
            return None;
        }
        (self.open)(secret, &sealed)
    }

    pub(super) fn remove(&mut self, rule: Rule) {
        self.remove_when(rule, |_| true);
    }

    pub(super) fn remove_when(&mut self, rule: Rule, condition: Condition) {
        self.waivers.push((rule, condition));
    }

    pub(super) fn rules(&self, circumstances: &Circumstances) -> Rules {
        Rules(self.waivers.iter().filter(|(_, holds)| holds(circumstances)).map(|(rule, _)| *rule).collect())
    }
}
