//! The client's own challenges: HC-05. The monitors compare them, and look for them in the clear.

use std::collections::BTreeSet;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::dialect::Challenge;

use super::Cases;
use crate::handshake::client::requirements::HC_05;
use crate::handshake::client::stage::{Ending, Envelope, Moves, Stage, sides};

const SAMPLES: usize = 16;

pub fn add(cases: &mut Cases) {
    cases
        .across("new-challenge", HC_05, NEW_CHALLENGE_DOCS, sides(), new_challenge)
        .quick_at(|side| *side == Side::Initiator);
    cases
        .across("new-challenge-after-failure", HC_05, AFTER_FAILURE_DOCS, sides(), after_failure)
        .weight(2000);
    cases
        .across("new-challenge-after-restart", HC_05, AFTER_RESTART_DOCS, sides(), after_restart)
        .weight(2000);
    cases.across("random-challenge", HC_05, RANDOM_CHALLENGE_DOCS, sides(), random_challenge).weight(8000);
}

/// The client meets one peer twice, then in the other role, then a second peer. It catches a challenge that is kept
/// for a peer or a process, taken from the peer, of another size, or sent in the clear.
#[docs_const]
async fn new_challenge(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    for side in [side, side, side.other()] {
        client.handshake(&peer, side).await?.given()?;
    }
    stage.control(&client, side).await.map(drop)
}

/// One attempt after another fails: by silence, a wrong reply, a refused or unacknowledged post, and a kill. It catches
/// a pending challenge that the next attempt takes up again.
#[docs_const]
async fn after_failure(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    client.handshake(&peer, side).await?.given()?;

    let wrong_reply = Moves::replying([Envelope::wrong_reply()]);
    for failure in [Moves::never_replying().ending(Ending::SitOut), Moves::never_replying(), wrong_reply] {
        client.handshake_with(&peer, side, failure).await?.must_have_met_the_attack()?;
    }

    let attack = stage.host.attack("refuses the client's challenge", |incoming| {
        incoming.is_challenge().then(|| incoming.refuse(403))
    });
    client.handshake(&peer, side).await?;
    attack.finish()?;

    let attack = stage.host.attack("stores the client's challenge, and reports an error", |incoming| {
        incoming.is_challenge().then(|| incoming.honest()).map(|_| incoming.refuse(503))
    });
    client.handshake_with(&peer, side, Moves::never_replying().for_set_up()).await?.may_have_stopped_early();
    attack.finish()?;

    let killed = client.handshake_with(&peer, side, Moves::never_replying().ending(Ending::Kill)).await?;
    killed.must_have_met_the_attack()?;
    client.handshake(&peer, side).await?.given().map(drop)
}

/// The client's folder and the host are put back to where they were, and a new process makes the same handshake in a
/// room of the same id. It catches a generator that was never seeded, and a challenge that comes from a counter, the
/// room or the keys.
#[docs_const]
async fn after_restart(stage: &Stage, side: Side) -> Checked {
    stage.honest_twice_from_one_state(side).await
}

/// Sixteen challenges are compared. It catches fixed bits (padding, a UUID, a time), a small alphabet (hex or other
/// text) and repeated parts. Random bytes fail it less than once in a billion runs.
#[docs_const]
async fn random_challenge(stage: &Stage, side: Side) -> Checked {
    let (client, peer) = (stage.enroll().await?, stage.peer());
    let mut samples = Vec::new();
    for _ in 0..SAMPLES {
        let outcome = client.handshake(&peer, side).await?.given()?;
        let handshake = outcome.seen();
        let Some(posted) = handshake.challenges().next() else { continue };
        posted.attach(&stage.cx, "One of the challenges");
        samples.extend(posted.content().and_then(|content| stage.dialect.read_challenge(content)));
    }
    let samples =
        samples.try_into().map_err(|_| Stop::inconclusive("Not every handshake had a challenge."))?;
    let pattern = pattern_in(&samples);
    stage.cx.expect(pattern.is_none(), || {
        let message =
            format!("As {side}, the client's challenges are not random: {}.", pattern.unwrap_or_default());
        Stop::accuse(message).received(samples.map(hex::encode).join("\n"))
    })
}

/// In random samples a bit is fixed with a chance of 2^-15, so four of 256 with less than 2 in 10^10. The number of
/// distinct byte values is 221 on average, with a standard deviation under 5.
fn pattern_in(samples: &[Challenge; SAMPLES]) -> Option<String> {
    let varying =
        |byte: usize| samples.iter().fold(0, |bits, sample| bits | (sample[byte] ^ samples[0][byte]));
    let fixed_bits: u32 = (0..32).map(|byte| varying(byte).count_zeros()).sum();
    let values = samples.as_flattened().iter().collect::<BTreeSet<_>>().len();
    let mut parts = BTreeSet::new();
    if fixed_bits >= 4 {
        Some(format!("{fixed_bits} of their 256 bits never change"))
    } else if values < 170 {
        Some(format!("they use only {values} of the 256 byte values"))
    } else if !samples.iter().flat_map(|sample| sample.windows(8)).all(|part| parts.insert(part)) {
        Some("a run of 8 bytes occurs twice".into())
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use sealcheck_harness::Random;

    use super::*;

    #[test]
    fn random_bytes_show_no_pattern_and_the_usual_mistakes_do() {
        let rng = &mut Random::seed_from_u64(1);
        assert!((0..300).all(|_| pattern_in(&rng.random()).is_none()));

        let mistakes: [fn(&mut Challenge); 4] = [
            |bytes| bytes[31] = 0,
            |bytes| bytes[6] = bytes[6] & 0x0f | 0x40,
            |bytes| *bytes = bytes.map(|byte| byte % 160),
            |bytes| bytes.copy_within(..16, 16),
        ];
        for mistake in mistakes {
            let mut samples: [Challenge; SAMPLES] = rng.random();
            samples.iter_mut().for_each(mistake);
            assert!(pattern_in(&samples).is_some());
        }
    }
}
