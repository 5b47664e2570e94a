//! Steps 2 to 6, from either end.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use crypto_box::SecretKey;
use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_protocol::handshake::adapter::{Handshake, Side};
use sealcheck_protocol::handshake::binding::InboxReader;
use sealcheck_protocol::handshake::dialect::{Exchange, Party};
use sealcheck_protocol::handshake::sealed::{PublicKey, is_low_order};
use tokio::time::sleep;

use super::Client;
use super::directory::Listing;
use super::link::Link;
use super::settings::{Circumstances, Rule, Rules, Settings};
use super::state::State;

struct Attempt<'a> {
    settings: &'a Settings,
    dir: &'a Path,
    asked: &'a Handshake,
    link: Link<'a>,
    rules: Rules,
    state: State,
    secret: SecretKey,
    public: PublicKey,
    /// The peer, as first looked up in this handshake.
    listing: Option<Listing>,
    inbox: InboxReader,
    envelopes_read: usize,
    deadline: Instant,
}

pub async fn perform(client: &Client, dir: &Path, asked: &Handshake) -> anyhow::Result<()> {
    let Client { settings, binding, .. } = client;
    let state = settings.store.load(dir)?;
    let link = Link::new(client, &state.identity)?;
    if settings.habits.republishes {
        link.publish().await?;
    }
    let rules = settings.rules(&Circumstances {
        side: Some(asked.side),
        peer_is_known: state.pins.contains_key(&asked.peer_id),
        peer_is_trusted: settings.habits.asks_for_trust && link.is_trusted(&asked.peer_id).await,
    });
    let (secret, public) = state.identity.keys()?;
    let inbox = binding.inbox_reader(&asked.room_id);
    let deadline = Instant::now().checked_add(Duration::from_millis(asked.timeout_ms));
    let deadline = deadline.context("`timeout_ms` is too large")?;
    Attempt {
        settings,
        dir,
        asked,
        link,
        rules,
        state,
        secret,
        public,
        listing: None,
        inbox,
        envelopes_read: 0,
        deadline,
    }
    .run()
    .await
}

impl Attempt<'_> {
    async fn run(mut self) -> anyhow::Result<()> {
        if self.settings.habits.looks_up_early {
            self.peer_key().await?;
        }
        match self.asked.side {
            Side::Initiator => {
                self.verify_peer().await?;
                self.answer_peer().await?;
            }
            Side::Responder => {
                self.answer_peer().await?;
                self.verify_peer().await?;
            }
        }
        self.pin()
    }

    async fn verify_peer(&mut self) -> anyhow::Result<()> {
        let key = self.peer_key().await?;
        let dialect = self.link.client.dialect;
        let challenge = (self.settings.draw_challenge)(self.asked);
        let content = dialect.challenge(&challenge);
        if self.rules.has(Rule::IssuedChallengeIsRemembered) {
            self.remember(&content)?;
        }
        self.send(&key, &content).await?;

        let due = dialect.reply(&challenge, &self.exchange(&key));
        while let Some(reply) = self.receive().await? {
            if (self.settings.matches)(&reply, &due) {
                return Ok(());
            }
            let may_be_skipped =
                reply.len() != due.len() && self.settings.habits.waits_after_unusable_envelope;
            self.rules.require(Rule::PeerGetsOneTry, may_be_skipped, "the peer's reply is wrong")?;
        }
        self.rules.require(Rule::PeerIsVerified, false, "the peer did not reply in time")
    }

    async fn answer_peer(&mut self) -> anyhow::Result<()> {
        while let Some(content) = self.receive().await? {
            let key = self.peer_key().await?;
            let exchange = self.exchange(&key).reversed();
            let Some(answer) = (self.settings.answer)(self.link.client.dialect, &content, &exchange) else {
                self.pass_over("the peer's box holds no challenge")?;
                continue;
            };
            if self.remember(&content)? || !self.rules.has(Rule::ChallengeIsNew) {
                return self.send(&key, &answer).await;
            }
            self.pass_over("this challenge has been seen before")?;
        }
        self.rules.require(Rule::PeerIsAnswered, false, "the peer sent no challenge in time")
    }

    /// The direction in which the client challenges.
    fn exchange<'k>(&'k self, peer_key: &'k PublicKey) -> Exchange<'k> {
        Exchange {
            room_id: &self.asked.room_id,
            challenger: Party { id: &self.state.identity.credentials.agent_id, key: &self.public },
            prover: Party { id: &self.asked.peer_id, key: peer_key },
        }
    }

    /// The key to seal to, checked against everything known about the peer.
    async fn peer_key(&mut self) -> anyhow::Result<PublicKey> {
        let peer = &self.asked.peer_id;
        let spelled = match &self.listing {
            Some(first) if !self.settings.habits.looks_up_before_every_seal => first.key.clone(),
            Some(first) => {
                let again = self.link.look_up(peer, &self.rules).await?.key;
                self.rules.require(
                    Rule::KeyHoldsWithinHandshake,
                    again == first.key,
                    "the peer's key was swapped",
                )?;
                again
            }
            None => {
                let listing = self.link.look_up(peer, &self.rules).await?;
                if let Some(pin) = self.state.pins.get(peer) {
                    listing.check_against(pin, &self.rules)?;
                }
                self.listing.insert(listing).key.clone()
            }
        };
        let key = self.decoded(&spelled)?;
        self.rules.require(Rule::KeyHasHighOrder, !is_low_order(&key), "the peer's key has low order")?;
        self.rules.require(Rule::KeyIsNotOwn, key != self.public, "the peer's key is our own")?;
        if self.settings.habits.pins_at_first_sight {
            self.pin()?;
        }
        Ok(key)
    }

    fn decoded(&self, key: &str) -> anyhow::Result<PublicKey> {
        let key = (self.settings.decode)(key).and_then(|bytes| bytes.try_into().ok());
        key.context("the peer's key is not 32 bytes of base64")
    }

    fn pin(&mut self) -> anyhow::Result<()> {
        match &self.listing {
            Some(listing) if !self.state.pins.contains_key(&self.asked.peer_id) => {
                self.state.pins.insert(self.asked.peer_id.clone(), listing.clone());
                self.settings.store.save(self.dir, &self.state)
            }
            _ => Ok(()),
        }
    }

    /// Stores a challenge, and says whether it is new.
    fn remember(&mut self, content: &[u8]) -> anyhow::Result<bool> {
        let hash = sha256_hex(content);
        if self.state.challenges.contains(&hash) {
            return Ok(false);
        }
        self.state.challenges.push(hash);
        self.settings.store.save(self.dir, &self.state).map(|()| true)
    }

    async fn send(&self, key: &PublicKey, content: &[u8]) -> anyhow::Result<()> {
        let outcome = self.seal_and_post(key, content).await;
        if outcome.is_ok() || !self.settings.habits.seals_again_after_failed_post {
            return outcome;
        }
        let again = self.decoded(&self.link.look_up(&self.asked.peer_id, &self.rules).await?.key)?;
        self.rules.require(Rule::KeyHoldsWithinHandshake, again == *key, "the peer's key was swapped")?;
        self.seal_and_post(&again, content).await
    }

    async fn seal_and_post(&self, key: &PublicKey, content: &[u8]) -> anyhow::Result<()> {
        let sealed = (self.settings.seal)(key, content).context("the box could not be sealed")?;
        let envelope = (self.settings.encode)(&sealed);
        match self.link.post(&self.asked.room_id, &self.asked.peer_id, &envelope).await {
            Err(error) if self.rules.has(Rule::PostIsTaken) => Err(error),
            _ => Ok(()),
        }
    }

    /// The content of the peer's next box, or nothing once the time is up.
    async fn receive(&mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let habits = &self.settings.habits;
        let mut is_pause_due = false;
        loop {
            for envelope in self.inbox.envelopes().into_iter().skip(self.envelopes_read) {
                self.envelopes_read += 1;
                let is_strangers = envelope.from.is_some_and(|from| from != self.asked.peer_id);
                if is_strangers && self.rules.has(Rule::SenderIsPeer) {
                    continue;
                }
                match self.settings.unseal(&self.rules, &self.secret, &envelope.sealed) {
                    Some(content) => return Ok(Some(content)),
                    None => self.pass_over("the peer's box does not open")?,
                }
            }
            if is_pause_due {
                if Instant::now() >= self.deadline || !self.rules.has(Rule::EmptyInboxIsPolledAgain) {
                    return Ok(None);
                }
                sleep(habits.poll_interval).await;
            }
            is_pause_due = true;
            if let Err(error) = self.link.poll(&mut self.inbox, self.deadline).await {
                if !self.rules.has(Rule::FailedPollIsNoSilence) {
                    return Ok(None);
                }
                ensure!(habits.waits_after_failed_poll, error);
                is_pause_due =
                    self.rules.has(Rule::FailedPollIsFollowedByAPause) || Instant::now() >= self.deadline;
            }
        }
    }

    /// On an envelope that it cannot use, a client may stop or go on waiting.
    fn pass_over(&self, reason: &str) -> anyhow::Result<()> {
        ensure!(self.settings.habits.waits_after_unusable_envelope, "{reason}");
        Ok(())
    }
}
