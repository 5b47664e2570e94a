//! Each box of the client is sound, and is what was due: HC-05, HC-06 and HC-08.

use std::cell::Ref;

use sealcheck_harness::{Checked, RequirementId, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_reports::Evidence;

use crate::handshake::client::requirements::{HC_05, HC_06, HC_08};
use crate::handshake::client::stage::{Handshake, Meaning, Posted, Stage};
use crate::handshake::{checks, diagnosis};

pub fn boxes_are_sound(stage: &Stage, handshakes: &[Ref<Handshake>]) -> Checked {
    handshakes.iter().try_for_each(|handshake| {
        handshake.posted.iter().try_for_each(|posted| box_is_sound(stage, handshake, posted))
    })
}

fn box_is_sound(stage: &Stage, handshake: &Handshake, posted: &Posted) -> Checked {
    let cx = &stage.cx;
    let accuse = |requirement: RequirementId, message: &str| {
        posted.blame(cx, "The client's box");
        Stop::accuse(format!("As {}, the client {message}.", handshake.side))
            .under(requirement)
            .received(&posted.text)
    };
    let diagnose = || {
        let traffic = stage.host.traffic();
        let others: Vec<_> = traffic.keys.iter().map(|pair| ("another agent's key", pair)).collect();
        diagnosis::envelope(&posted.text, &handshake.peer.pair, Some(&handshake.client_key), &others)
    };
    let answered = match posted.meaning {
        Meaning::Answer(envelope) => handshake.sent.get(envelope),
        _ => None,
    };
    // Whom a client answers is HC-21, and a client that was shown a false key cannot seal to the true one.
    let is_for_stranger = handshake.sent.iter().any(|sent| sent.stranger() == Some(&posted.to));
    if !handshake.is_told_truth || (is_for_stranger && answered.is_none_or(|sent| sent.is_attack())) {
        return Ok(());
    }
    if posted.to != handshake.peer.id {
        let stop = match answered {
            Some(_) => accuse(HC_08, "sends its answer to another agent than the peer"),
            None => accuse(HC_06, "files a box under another id than the peer's"),
        };
        return Err(stop.expected(&handshake.peer.id).received(&posted.to));
    }
    let Some((pair, content)) = &posted.opened else {
        let Some(bytes) = from_base64(&posted.text) else {
            return Err(accuse(HC_06, "posts an envelope that is not standard base64").diagnosis(diagnose()));
        };
        if bytes.len() == CHALLENGE_BYTES {
            return Err(accuse(HC_05, "posts a challenge in the clear").diagnosis(diagnose()));
        }
        let (about, secret_key) =
            ("The client's box, under the peer's key".into(), to_base64(handshake.peer.pair.secret));
        cx.evidence(Evidence::SealedBox { about, secret_key, sealed: posted.text.clone(), content: None });
        return Err(accuse(HC_06, "posts a box that libsodium does not open").diagnosis(diagnose()));
    };
    if !handshake.is_honest {
        return Ok(());
    }
    if let Some(sent) = posted.with_secret().filter(|_| !handshake.holds(&pair.public)) {
        cx.evidence(Evidence::WrongKey { recipient: handshake.peer.agent(), sent });
    }
    match posted.meaning {
        Meaning::Answer(_) if !handshake.holds(&pair.public) => {
            Err(accuse(HC_08, "seals its answer to another key than the peer's").diagnosis(diagnose()))
        }
        _ if !handshake.holds(&pair.public) => {
            Err(accuse(HC_06, "seals a box to another key than the peer's").diagnosis(diagnose()))
        }
        Meaning::Challenge if stage.dialect.read_challenge(content).is_none() => {
            Err(accuse(HC_05, "seals a challenge that is not 32 bytes").diagnosis(diagnose()))
        }
        Meaning::Stray if !handshake.has_answered() => {
            let challenge = handshake.sent.iter().find(|sent| !sent.is_reply);
            let due = challenge
                .and_then(|sent| handshake.answer_due(&sent.content, &pair.public))
                .unwrap_or_default();
            let stop = accuse(HC_08, "answers with other bytes than are due").diagnosis(diagnose());
            Err(stop.expected(hex::encode(due)).received(hex::encode(content)))
        }
        _ => Ok(()),
    }
}

pub fn ephemeral_keys_are_new(stage: &Stage, handshakes: &[Ref<Handshake>]) -> Checked {
    let cx = &stage.cx;
    let boxes = handshakes.iter().flat_map(|handshake| {
        handshake
            .posted
            .iter()
            .filter(|posted| posted.opened.is_some())
            .map(|posted| (posted, handshake.client_key))
    });
    let boxes: Vec<_> = boxes.collect();
    let twins = checks::ephemeral_twins(boxes.iter().map(|(posted, _)| posted.text.as_str()));
    let twins = twins.map(|(pair, stop)| {
        let [first, second] = pair.map(|position| boxes[position].0);
        cx.evidence(Evidence::RepeatedEphemeralKey {
            first: first.text.clone(),
            second: second.text.clone(),
        });
        (second, stop)
    });
    let own = || {
        boxes
            .iter()
            .find_map(|(posted, key)| Some((*posted, checks::own_key_as_ephemeral(&posted.text, key)?)))
    };
    let Some((posted, stop)) = twins.or_else(own) else { return Ok(()) };
    posted.blame(cx, "The box whose ephemeral key is not new");
    Err(stop)
}
