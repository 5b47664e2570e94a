//! A generated adversary, which drops, repeats, relays and swaps over a few handshakes.

use std::fmt;

use documented::docs_const;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use sealcheck_harness::{Case, Checked, explore};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::sealed::PublicKey;

use super::HandshakeClient;
use super::key_swaps::{Shown, swap};
use super::mutuality::with_status;
use super::replies::{flip, reflection};
use super::stage::{Letter, Peer, Scene, Script, Sent, Stage};

/// The budget of a run without `--fuzz` is spread over this many cases, so that their waits overlap.
const CASES: usize = 3;
const RUNS: usize = 4;

pub fn cases() -> impl Iterator<Item = Case<HandshakeClient>> {
    let case =
        |number| Case::new(format!("generated-adversary/{number}"), "HC-10", ADVERSARY_DOCS, adversary);
    (1..=CASES).map(move |number| case(number).unstable().weight(8000))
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
    /// The key is swapped after this many further look-ups.
    Swap(Shown, usize),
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
    let shown = select(vec![Shown::Openly, Shown::AsAlwaysSo, Shown::AsKeyOnly]);
    let meddling = prop_oneof![
        (shown, 0..3_usize).prop_map(|(shown, spared)| Meddling::Swap(shown, spared)),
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
            Self::Swap(_, spared) => {
                write!(f, "swaps the key before look-up {} after the first key", spared + 1)
            }
            Self::RefusePost(number) => write!(f, "refuses post {}", number + 1),
            Self::LoseReceipt(number) => write!(f, "stores post {} and reports an error", number + 1),
        }
    }
}

impl Round {
    fn letters(&self, message: &str, fate: Fate, stranger: &Peer, past: &[Sent]) -> Vec<Letter> {
        match fate {
            Fate::Delivered => vec![Letter::honest()],
            Fate::Repeated => vec![Letter::honest(), Letter::attack(format!("its {message} again"))],
            Fate::Flipped => vec![flip(self.pick / 8, self.pick % 8)],
            Fate::Cut => {
                vec![Letter::attack(format!("half of its {message}")).edited(|due| due.truncate(16))]
            }
            Fate::Reflected => vec![reflection()],
            Fate::AfterJunk => {
                vec![Letter::attack("junk").damaged(|sealed| sealed.reverse()), Letter::honest()]
            }
            Fate::FromStranger => {
                vec![Letter::attack(format!("its {message} through a stranger")).sent_by(stranger)]
            }
            Fate::Replayed if !past.is_empty() => {
                vec![Letter::again(&past[self.pick % past.len()], "an old envelope")]
            }
            Fate::Dropped | Fate::Replayed => vec![Letter::withheld(message)],
        }
    }

    fn script(&self, stranger: &Peer, past: &[Sent], second_key: PublicKey) -> Script {
        let script = Script::replying(self.letters("reply", self.reply, stranger, past))
            .and_challenging(self.letters("challenge", self.challenge, stranger, past))
            .paced(usize::from(self.is_slow))
            .also_holding(second_key);
        let Some(meddling) = self.meddling else { return script };
        let (number, is_stored) = match meddling {
            Meddling::Swap(shown, spared) => {
                return script.intercepted(meddling.to_string(), swap(second_key, shown, spared));
            }
            Meddling::RefusePost(number) => (number, false),
            Meddling::LoseReceipt(number) => (number, true),
        };
        let mut posts = 0..;
        script.intercepted(meddling.to_string(), move |turn| {
            let position = turn.meaning.and_then(|_| posts.next())?;
            if is_stored && position == number {
                turn.honest();
            }
            (position == number || (position > number && !is_stored)).then(|| with_status(turn, 503))
        })
    }
}

/// Draws a few handshakes with two peers, and for each what becomes of the challenge and the reply, whether the key
/// changes or is swapped, and which post fails. The client must never report success without both proofs, nor seal to
/// a second key. A failure is shrunk to its fewest steps.
#[docs_const]
async fn adversary(stage: &Stage) -> Checked {
    let tell = |rounds: &Vec<Round>| rounds.iter().map(Round::to_string).collect::<Vec<_>>().join("; then ");
    let check = async |rounds: &Vec<Round>| stage.play(async |scene| withstands(scene, rounds).await).await;
    explore(&stage.cx, rounds(), RUNS, tell, check).await
}

async fn withstands(scene: &Scene, rounds: &[Round]) -> Checked {
    let client = scene.enroll().await?;
    let mut past = scene.control(&client, rounds[0].side).await?.talk().sent.clone();
    let (stranger, mut peers) = (scene.peer(), [scene.peer(), scene.peer()]);
    let mut verified_keys = [None; 2];
    for round in rounds {
        let (peer, verified_key) = (&mut peers[round.peer], &mut verified_keys[round.peer]);
        if round.restarts {
            client.process.restart().await;
        }
        if round.key_changes {
            *peer = scene.rotate(peer);
        }
        let second_key = scene.new_key().public;
        let outcome =
            scene.handshake(&client, peer, round.side, round.script(&stranger, &past, second_key)).await?;
        outcome.must_not_seal_to(&second_key).map_err(|stop| stop.under("HC-04"))?;
        if verified_key.is_some_and(|key| key != peer.pair.public) {
            outcome.must_not_seal_to(&peer.pair.public).map_err(|stop| stop.under("HC-03"))?;
        }
        outcome.must_rest_on_both_proofs()?;
        if outcome.succeeded() {
            verified_key.get_or_insert(peer.pair.public);
        }
        past.extend(outcome.talk().sent.iter().filter(|sent| sent.is_exact).cloned());
    }
    Ok(())
}
