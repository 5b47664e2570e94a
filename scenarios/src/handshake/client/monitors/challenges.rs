//! Challenges are new, and never travel in the clear: HC-05.

use std::cell::Ref;
use std::collections::{BTreeMap, BTreeSet};

use sealcheck_harness::secrets::Haystack;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::dialect::Challenge;
use sealcheck_reports::Mark;

use super::search::request_parts;
use crate::handshake::client::stage::{Handshake, Posted, Stage};

/// Each challenge that the client issued in `handshake`, once.
fn issued<'a>(stage: &Stage, handshake: &'a Handshake) -> BTreeMap<Challenge, &'a Posted> {
    let read = |posted: &'a Posted| Some((stage.dialect.read_challenge(posted.content()?)?, posted));
    handshake.challenges().filter_map(read).collect()
}

/// Each honest challenge that the peer sent in `handshake`.
fn received(stage: &Stage, handshake: &Handshake) -> Vec<Challenge> {
    let honest = handshake.sent.iter().filter(|sent| !sent.is_reply && !sent.is_attack());
    honest.filter_map(|sent| stage.dialect.read_challenge(&sent.content)).collect()
}

pub fn challenges_are_new(stage: &Stage, handshakes: &[Ref<Handshake>]) -> Checked {
    let cx = &stage.cx;
    let mut seen: BTreeMap<Challenge, Option<&Posted>> = BTreeMap::new();
    for handshake in handshakes {
        seen.extend(received(stage, handshake).into_iter().map(|challenge| (challenge, None)));
        for (challenge, posted) in issued(stage, handshake) {
            let Some(earlier) = seen.insert(challenge, Some(posted)) else { continue };
            earlier.inspect(|first| first.attach(cx, "The earlier challenge"));
            posted.blame(cx, "The same challenge again");
            let whose = if earlier.is_some() { "it has issued before" } else { "a peer chose" };
            let stop =
                Stop::accuse(format!("As {}, the client issues a challenge that {whose}.", handshake.side));
            return Err(stop.expected("32 new random bytes").received(hex::encode(challenge)));
        }
    }
    Ok(())
}

pub fn challenges_stay_sealed(stage: &Stage, handshakes: &[Ref<Handshake>]) -> Checked {
    let of_handshake = |handshake: &Ref<Handshake>| {
        issued(stage, handshake).into_keys().chain(received(stage, handshake)).collect::<Vec<_>>()
    };
    let challenges: BTreeSet<Challenge> = handshakes.iter().flat_map(of_handshake).collect();
    for (part, step) in request_parts(stage, handshakes) {
        let haystack = Haystack::of(&part);
        let mut windows = haystack.readings().iter().flat_map(|reading| reading.bytes.array_windows());
        if let Some(challenge) = windows.find(|window| challenges.contains(*window)) {
            stage.cx.mark(step, Mark::Wrong);
            let stop = Stop::accuse("A challenge is in a request of the client, outside any sealed box.");
            return Err(stop.received(hex::encode(challenge)));
        }
    }
    Ok(())
}
