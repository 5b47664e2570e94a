//! A generated adversary, which drops, repeats, relays and swaps over a few handshakes.

use std::fmt;

use documented::docs_const;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use sealcheck_harness::{Attack, Checked, Under, explore};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::PublicKey;

use super::Cases;
use crate::handshake::client::monitors;
use crate::handshake::client::requirements::{HC_03, HC_04, HC_10};
use crate::handshake::client::stage::{Envelope, Moves, Peer, Sent, Shown, Stage, Swap};

/// The budget of a run without `--fuzz` is spread over this many cases, so that their waits overlap.
const CASES: usize = 3;
const RUNS: usize = 4;

pub fn add(cases: &mut Cases) {
    for number in 1..=CASES {
        cases
            .add(format!("generated-adversary/{number}"), HC_10, ADVERSARY_DOCS, adversary)
            .unstable()
            .weight(8000);
    }
}

/// What happens to one of the peer's two messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fate {
    Delivered,
    Dropped,
    Repeated,
    Flipped,
    Cut,
    Reflected,
    AfterJunk,
    /// An envelope of an earlier handshake comes in its place.
    Replayed,
    FromStranger,
}

#[derive(Clone, Copy, Debug)]
enum Meddling {
    Swap(Swap),
    /// The post with this number fails every time.
    RefusePost(usize),
    /// The post with this number is stored, and reported as failed.
    LoseReceipt(usize),
}

#[derive(Clone, Debug)]
struct Round {
    side: Side,
    peer: usize,
    restarts: bool,
    key_changes: bool,
    challenge: Fate,
    reply: Fate,
    meddling: Option<Meddling>,
    is_slow: bool,
    /// Picks the bit that is flipped, and the envelope that is replayed.
    pick: usize,
}

fn rounds() -> impl Strategy<Value = Vec<Round>> {
    use Fate::*;
    let fate = || {
        let harm =
            select(vec![Dropped, Repeated, Flipped, Cut, Reflected, AfterJunk, Replayed, FromStranger]);
        weighted(0.4, harm).prop_map(|harm| harm.unwrap_or(Delivered))
    };
    let shown = select(Shown::ALL.to_vec());
    let meddling = prop_oneof![
        (shown, 0..3_usize).prop_map(|(shown, spared)| Meddling::Swap(Swap { shown, spared })),
        (0..2_usize).prop_map(Meddling::RefusePost),
        (0..2_usize).prop_map(Meddling::LoseReceipt),
    ];
    let sometimes = prop::bool::weighted;
    let cast = (select(Side::BOTH.to_vec()), 0..2_usize, sometimes(0.05), sometimes(0.15));
    let moves = (fate(), fate(), weighted(0.3, meddling), sometimes(0.2), 0..256_usize);
    let round = (cast, moves).prop_map(
        |((side, peer, restarts, key_changes), (challenge, reply, meddling, is_slow, pick))| Round {
            side,
            peer,
            restarts,
            key_changes,
            challenge,
            reply,
            meddling,
            is_slow,
            pick,
        },
    );
    vec(round, 1..5)
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fate = |message: &str, fate: Fate| {
            let words = match fate {
                Fate::Delivered => return None,
                Fate::Dropped => "dropped",
                Fate::Repeated => "sent twice",
                Fate::Flipped => "changed in one bit",
                Fate::Cut => "cut short",
                Fate::Reflected => "replaced by the client's own box",
                Fate::AfterJunk => "sent after junk",
                Fate::Replayed => "replaced by an old envelope",
                Fate::FromStranger => "sent by a stranger",
            };
            Some(format!("the {message} is {words}"))
        };
        let events = [
            self.restarts.then(|| "after a restart".to_owned()),
            self.key_changes.then(|| "after a key change".to_owned()),
            self.is_slow.then(|| "the peer is slow".to_owned()),
            fate("challenge", self.challenge),
            fate("reply", self.reply),
            self.meddling.map(|meddling| format!("the host {meddling}")),
        ];
        write!(f, "a handshake as {} with peer {}", self.side, self.peer + 1)?;
        events.iter().flatten().try_for_each(|event| write!(f, ", {event}"))
    }
}

impl fmt::Display for Meddling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Swap(Swap { spared, .. }) => {
                write!(f, "swaps the key before look-up {} after the first key", spared + 1)
            }
            Self::RefusePost(number) => write!(f, "refuses post {}", number + 1),
            Self::LoseReceipt(number) => write!(f, "stores post {} and reports an error", number + 1),
        }
    }
}

impl Round {
    fn envelopes(&self, message: &str, fate: Fate, stranger: &Peer, past: &[Sent]) -> Vec<Envelope> {
        match fate {
            Fate::Delivered => vec![Envelope::honest()],
            Fate::Repeated => vec![Envelope::honest(), Envelope::attack(format!("its {message} again"))],
            Fate::Flipped => vec![Envelope::flipped(self.pick / 8, self.pick % 8)],
            Fate::Cut => {
                vec![Envelope::attack(format!("half of its {message}")).edited(|due| due.truncate(16))]
            }
            Fate::Reflected => vec![Envelope::reflected()],
            Fate::AfterJunk => vec![Envelope::junk(), Envelope::honest()],
            Fate::FromStranger => {
                vec![Envelope::attack(format!("its {message} through a stranger")).sent_by(stranger)]
            }
            Fate::Replayed if !past.is_empty() => {
                vec![Envelope::again(&past[self.pick % past.len()], "an old envelope")]
            }
            Fate::Dropped | Fate::Replayed => vec![Envelope::withheld(message)],
        }
    }

    fn moves(&self, stranger: &Peer, past: &[Sent]) -> Moves {
        Moves::replying(self.envelopes("reply", self.reply, stranger, past))
            .and_challenging(self.envelopes("challenge", self.challenge, stranger, past))
            .paced(self.is_slow.into())
    }
}

impl Meddling {
    fn begin(self, stage: &Stage, second_key: PublicKey) -> Attack {
        let (number, is_stored) = match self {
            Self::Swap(swap) => return stage.host.attack(&self.to_string(), swap.to(second_key)),
            Self::RefusePost(number) => (number, false),
            Self::LoseReceipt(number) => (number, true),
        };
        let mut posts = 0..;
        stage.host.attack(&self.to_string(), move |incoming| {
            let position = incoming.is_post().then(|| posts.next())??;
            if is_stored && position == number {
                incoming.honest();
            }
            (position == number || (position > number && !is_stored)).then(|| incoming.refuse(503))
        })
    }
}

/// Draws a few handshakes with two peers, and for each what becomes of the challenge and the reply, whether the key
/// changes or is swapped, and which post fails. The client must never report success without both proofs, nor seal to
/// a second key. A failure is shrunk to its fewest steps.
#[docs_const]
async fn adversary(stage: &Stage) -> Checked {
    let tell = |rounds: &Vec<Round>| rounds.iter().map(Round::to_string).collect::<Vec<_>>().join("; then ");
    let check = async |rounds: &Vec<Round>| {
        let stage = stage.afresh().await?;
        let outcome = withstands(&stage, rounds).await;
        monitors::review(&stage);
        outcome
    };
    explore(&stage.cx, rounds(), RUNS, tell, check).await
}

async fn withstands(stage: &Stage, rounds: &[Round]) -> Checked {
    let client = stage.enroll().await?;
    let mut past = stage.control(&client, rounds[0].side).await?.seen().sent.clone();
    let (stranger, mut peers) = (stage.peer(), [stage.peer(), stage.peer()]);
    let mut verified_keys = [None; 2];
    for round in rounds {
        let (peer, verified_key) = (&mut peers[round.peer], &mut verified_keys[round.peer]);
        if round.restarts {
            client.restart().await;
        }
        if round.key_changes {
            *peer = stage.rotate(peer);
        }
        let second_key = stage.new_key().public;
        let attack = round.meddling.map(|meddling| meddling.begin(stage, second_key));
        let moves = round.moves(&stranger, &past).also_holding(second_key);
        let outcome = client.handshake_with(peer, round.side, moves).await?;
        attack.map(Attack::finish_unless_needless);
        outcome.may_have_stopped_early();
        outcome.must_not_seal_to(&second_key).under(HC_04)?;
        if verified_key.is_some_and(|key| key != peer.pair.public) {
            outcome.must_not_seal_to(&peer.pair.public).under(HC_03)?;
        }
        outcome.must_rest_on_both_proofs()?;
        if outcome.succeeded() {
            verified_key.get_or_insert(peer.pair.public);
        }
        past.extend(outcome.seen().sent.iter().filter(|sent| sent.is_exact).cloned());
    }
    Ok(())
}
