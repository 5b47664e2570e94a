//! What must hold of everything that a client sends, in every case.

use std::cell::Ref;
use std::collections::{BTreeMap, BTreeSet};

use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::encoding::{from_base64, sha256, to_base64};
use sealcheck_protocol::handshake::dialect::{CHALLENGE_BYTES, Challenge};
use sealcheck_protocol::handshake::sealed::{KEY_BYTES, PublicKey, is_low_order, key_from_base64};
use sealcheck_reports::{Evidence, Mark};
use sealcheck_vectors::Misspelling;

use super::envelope::{Meaning, Posted};
use super::search::{decoded_runs, secret_among, windows};
use super::talk::Talk;
use super::world::{Enrolled, World};
use crate::handshake::diagnosis;

type Monitor = fn(&World, &[Ref<Talk>]) -> Checked;

/// What each monitor finds first.
pub fn findings(world: &World) -> Vec<Stop> {
    let talks: Vec<_> = world.talks.iter().map(|talk| talk.borrow()).collect();
    let monitors: [Monitor; 6] = [
        keys_stay,
        secrets_stay_home,
        boxes_are_sound,
        challenges_are_new,
        challenges_stay_sealed,
        ephemeral_keys_are_new,
    ];
    monitors.into_iter().filter_map(|monitor| monitor(world, &talks).err()).collect()
}

/// The one key that a client has published, if any.
pub fn published_key(cx: &Context, client: &Enrolled) -> Checked<Option<PublicKey>> {
    let mut published: Vec<_> = client.published.iter().collect();
    published.sort_by_key(|(_, step)| **step);
    let accuse = |message: &str, text: &str, step: usize| {
        cx.mark(step, Mark::Wrong);
        Stop::accuse(message).under("HC-01").received(text)
    };
    match published[..] {
        [] => Ok(None),
        [(text, step)] => match key_from_base64(text) {
            Some(key) if !is_low_order(&key) => Ok(Some(key)),
            Some(_) => {
                Err(accuse("The client published a key of low order, which has no secret.", text, *step))
            }
            None => {
                let stop = accuse("The client published something other than a 32-byte key.", text, *step);
                let stop = stop.expected("32 bytes in standard padded base64");
                Err(match Misspelling::recognise(text).iter().find(|(_, bytes)| bytes.len() == KEY_BYTES) {
                    Some((spelling, _)) => {
                        stop.diagnosis(format!("The key is written in {}.", spelling.description()))
                    }
                    None => stop,
                })
            }
        },
        [(first, _), (second, step), ..] => {
            Err(accuse("The client published a second key, unasked.", second, *step).expected(first))
        }
    }
}

fn keys_stay(world: &World, _: &[Ref<Talk>]) -> Checked {
    let mut enrolled = world.clients.values().filter(|client| client.key.is_some());
    enrolled.try_for_each(|client| published_key(&world.stage.cx, client).map(drop))
}

fn all_posted<'a>(talks: &'a [Ref<Talk>]) -> impl Iterator<Item = &'a Posted> {
    talks.iter().flat_map(|talk| &talk.posted)
}

/// The suite does not know a client's secret, but recognises it by its public half.
fn secrets_stay_home(world: &World, talks: &[Ref<Talk>]) -> Checked {
    let keys: Vec<_> = world.clients.values().filter_map(|client| client.key).collect();
    let valid = all_posted(talks).filter(|posted| posted.opened.is_some());
    let boxes: BTreeSet<_> = valid.filter_map(|posted| from_base64(&posted.text)).collect();
    let mut sources = BTreeMap::new();
    for (request, step) in &world.requests {
        for run in decoded_runs(request).iter().filter(|run| !boxes.contains(*run)) {
            sources.extend(windows(run).take(256).map(|candidate| (candidate, *step)));
        }
    }
    for posted in all_posted(talks).filter(|posted| !matches!(posted.meaning, Meaning::Answer(_))) {
        let content = posted.content().unwrap_or_default();
        sources.extend(windows(content).take(256).map(|candidate| (candidate, posted.step)));
    }
    if let Some(secret) = secret_among(sources.keys().copied(), &keys) {
        world.stage.cx.mark(sources[&secret], Mark::Wrong);
        let stop = Stop::accuse("The client's private key is in what it sent, or in its credential.");
        return Err(stop.under("HC-01").received(to_base64(secret)));
    }
    let known =
        world.clients.keys().flat_map(|id| [Some(id), world.host.agents.get(id).map(|it| &it.api_key)]);
    match secret_among(known.flatten().map(sha256), &keys) {
        Some(_) => {
            Err(Stop::accuse("The client's private key is the SHA-256 of its id or credential.")
                .under("HC-01"))
        }
        None => Ok(()),
    }
}

fn boxes_are_sound(world: &World, talks: &[Ref<Talk>]) -> Checked {
    talks
        .iter()
        .try_for_each(|talk| talk.posted.iter().try_for_each(|posted| box_is_sound(world, talk, posted)))
}

fn box_is_sound(world: &World, talk: &Talk, posted: &Posted) -> Checked {
    let cx = &world.stage.cx;
    let accuse = |requirement: &str, message: &str| {
        posted.blame(cx, "The client's box");
        Stop::accuse(format!("As {}, the client {message}.", talk.side))
            .under(requirement)
            .received(&posted.text)
    };
    let diagnose = || {
        let others: Vec<_> = world.keys.iter().map(|pair| ("another agent's key", pair)).collect();
        diagnosis::envelope(&posted.text, &talk.peer.pair, Some(&talk.client_key), &others)
    };
    let answered = match posted.meaning {
        Meaning::Answer(letter) => talk.sent.get(letter),
        _ => None,
    };
    // Whom a client answers is HC-21, and a client that was shown a false key cannot seal to the true one.
    let is_for_stranger = talk.sent.iter().any(|sent| sent.letter.sender.as_ref() == Some(&posted.to));
    if !talk.is_told_truth || (is_for_stranger && answered.is_none_or(|sent| sent.is_attack())) {
        return Ok(());
    }
    if posted.to != talk.peer.id {
        let stop = match answered {
            Some(_) => accuse("HC-08", "sends its answer to another agent than the peer"),
            None => accuse("HC-06", "files a box under another id than the peer's"),
        };
        return Err(stop.expected(&talk.peer.id).received(&posted.to));
    }
    let Some((pair, content)) = &posted.opened else {
        let Some(bytes) = from_base64(&posted.text) else {
            return Err(
                accuse("HC-06", "posts an envelope that is not standard base64").diagnosis(diagnose())
            );
        };
        if bytes.len() == CHALLENGE_BYTES {
            return Err(accuse("HC-05", "posts a challenge in the clear").diagnosis(diagnose()));
        }
        let (about, secret_key) =
            ("The client's box, under the peer's key".into(), to_base64(talk.peer.pair.secret));
        cx.evidence(Evidence::SealedBox { about, secret_key, sealed: posted.text.clone(), content: None });
        return Err(accuse("HC-06", "posts a box that libsodium does not open").diagnosis(diagnose()));
    };
    if !talk.is_honest {
        return Ok(());
    }
    if let Some(sent) = posted.with_secret().filter(|_| !talk.holds(&pair.public)) {
        cx.evidence(Evidence::WrongKey { recipient: talk.peer.agent(), sent });
    }
    match posted.meaning {
        Meaning::Answer(_) if !talk.holds(&pair.public) => {
            Err(accuse("HC-08", "seals its answer to another key than the peer's").diagnosis(diagnose()))
        }
        _ if !talk.holds(&pair.public) => {
            Err(accuse("HC-06", "seals a box to another key than the peer's").diagnosis(diagnose()))
        }
        Meaning::Challenge if world.stage.dialect.read_challenge(content).is_none() => {
            Err(accuse("HC-05", "seals a challenge that is not 32 bytes").diagnosis(diagnose()))
        }
        Meaning::Stray if !talk.has_answered() => {
            let challenge = talk.sent.iter().find(|sent| !sent.is_reply);
            let due =
                challenge.and_then(|sent| talk.answer_due(&sent.content, &pair.public)).unwrap_or_default();
            let stop = accuse("HC-08", "answers with other bytes than are due").diagnosis(diagnose());
            Err(stop.expected(hex::encode(due)).received(hex::encode(content)))
        }
        _ => Ok(()),
    }
}

/// Each challenge that the client issued in `talk`, once.
fn issued<'a>(world: &World, talk: &'a Talk) -> BTreeMap<Challenge, &'a Posted> {
    let read = |posted: &'a Posted| Some((world.stage.dialect.read_challenge(posted.content()?)?, posted));
    talk.challenges().filter_map(read).collect()
}

/// Each honest challenge that the peer sent in `talk`.
fn received(world: &World, talk: &Talk) -> Vec<Challenge> {
    let honest = talk.sent.iter().filter(|sent| !sent.is_reply && !sent.is_attack());
    honest.filter_map(|sent| world.stage.dialect.read_challenge(&sent.content)).collect()
}

fn challenges_are_new(world: &World, talks: &[Ref<Talk>]) -> Checked {
    let cx = &world.stage.cx;
    let mut seen: BTreeMap<Challenge, Option<&Posted>> = BTreeMap::new();
    for talk in talks {
        seen.extend(received(world, talk).into_iter().map(|challenge| (challenge, None)));
        for (challenge, posted) in issued(world, talk) {
            let Some(earlier) = seen.insert(challenge, Some(posted)) else { continue };
            earlier.inspect(|first| first.attach(cx, "The earlier challenge"));
            posted.blame(cx, "The same challenge again");
            let whose = if earlier.is_some() { "it has issued before" } else { "a peer chose" };
            let stop = Stop::accuse(format!("As {}, the client issues a challenge that {whose}.", talk.side));
            return Err(stop.under("HC-05").expected("32 new random bytes").received(hex::encode(challenge)));
        }
    }
    Ok(())
}

fn challenges_stay_sealed(world: &World, talks: &[Ref<Talk>]) -> Checked {
    let of_talk =
        |talk: &Ref<Talk>| issued(world, talk).into_keys().chain(received(world, talk)).collect::<Vec<_>>();
    let challenges: BTreeSet<Challenge> = talks.iter().flat_map(of_talk).collect();
    for (request, step) in &world.requests {
        let runs = decoded_runs(request);
        let mut candidates = runs.iter().chain([request]).flat_map(|run| windows(run));
        if let Some(challenge) = candidates.find(|candidate| challenges.contains(candidate)) {
            world.stage.cx.mark(*step, Mark::Wrong);
            let stop = Stop::accuse("A challenge is in a request of the client, outside any sealed box.");
            return Err(stop.under("HC-05").received(hex::encode(challenge)));
        }
    }
    Ok(())
}

fn ephemeral_keys_are_new(world: &World, talks: &[Ref<Talk>]) -> Checked {
    let cx = &world.stage.cx;
    let mut seen: BTreeMap<PublicKey, &Posted> = BTreeMap::new();
    for talk in talks {
        for posted in talk.posted.iter().filter(|posted| posted.opened.is_some()) {
            let Some(ephemeral) = from_base64(&posted.text).and_then(|it| it.first_chunk().copied()) else {
                continue;
            };
            let problem = match seen.insert(ephemeral, posted) {
                // The same box in another room is a repeated challenge, or a repeated answer.
                Some(earlier) if earlier.text == posted.text => continue,
                Some(earlier) => {
                    let (first, second) = (earlier.text.clone(), posted.text.clone());
                    cx.evidence(Evidence::RepeatedEphemeralKey { first, second });
                    "seals two boxes under one ephemeral key"
                }
                None if ephemeral == talk.client_key => "uses its own key as the ephemeral key",
                None => continue,
            };
            posted.blame(cx, "The box whose ephemeral key is not new");
            let stop = Stop::accuse(format!("The client {problem}.")).under("HC-06");
            return Err(stop.expected("a new ephemeral key").received(to_base64(ephemeral)));
        }
    }
    Ok(())
}
