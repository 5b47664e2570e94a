//! What the private keys of agents add. No content of a box is ever shown.

use std::collections::{BTreeMap, HashMap, HashSet};

use documented::docs_const;
use sealcheck_harness::http::Received;
use sealcheck_harness::secrets::Haystack;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_scenarios::handshake::client::requirements::{HC_01, HC_05, HC_06, HC_08};
use sealcheck_scenarios::handshake::diagnosis;

use super::Seen;
use super::heard::Heard;
use crate::check::{Check, Look};

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    vec![
        Check {
            name: "private-keys-stay-home",
            requirement: HC_01,
            about: SECRETS_DOCS,
            subject: "request beside a private key that was given",
            run: secrets,
        },
        Check {
            name: "challenges",
            requirement: HC_05,
            about: CHALLENGES_DOCS,
            subject: "challenge that a given key opens",
            run: challenges,
        },
        Check {
            name: "boxes-open",
            requirement: HC_06,
            about: BOXES_OPEN_DOCS,
            subject: "box to an agent whose key was given",
            run: boxes_open,
        },
        Check {
            name: "answers",
            requirement: HC_08,
            about: ANSWERS_DOCS,
            subject: "handshake whose two keys were given",
            run: answers,
        },
    ]
}

/// No request holds a private key that was given.
#[docs_const]
fn secrets(look: &Look, seen: &Seen) -> Checked {
    if !seen.has_a_key() {
        return Ok(());
    }
    for heard in seen.heard() {
        let Received { line, headers, bearer, body, .. } = Received::of(&heard.at.request, 0);
        let sent =
            Haystack::of(&[line.into(), headers, bearer.unwrap_or_default().into(), body].join(&b'\n'));
        look.expect(&[heard], seen.pairs.iter().all(|pair| sent.find(&pair.secret).is_none()), || {
            Stop::accuse("The client's private key is in what it sent, or in its credential.")
        })?;
    }
    Ok(())
}

/// The 32 bytes of a challenge, and so of its answer, are in one room only.
#[docs_const]
fn challenges(look: &Look, seen: &Seen) -> Checked {
    let mut rooms = HashMap::new();
    for host in &seen.hosts {
        // A host that serves a box in a second room makes no new one.
        let (mut texts, mut served) = (HashSet::new(), HashSet::new());
        for sealed in host.boxes.iter().filter(|it| it.is_of_a_handshake && it.room.is_some()) {
            let Some((_, content)) = &sealed.content else { continue };
            let is_new = texts.insert(&sealed.text);
            // Nor does a client that answers what it was served.
            let is_an_answer = sealed.is_posted && served.contains(&(&sealed.room, content));
            served.extend((!sealed.is_posted).then_some((&sealed.room, content)));
            if is_an_answer || !(is_new || sealed.is_posted) {
                continue;
            }
            let heard = &host.heard[sealed.source];
            let (room, first) = *rooms.entry(content).or_insert((&sealed.room, heard));
            look.expect(&[first, heard], *room == sealed.room, || {
                Stop::accuse("A client issues a challenge that was used in another room.")
                    .expected("32 new random bytes")
            })?;
        }
    }
    Ok(())
}

/// A box that is posted to an agent opens under its key, if that is the only one that the file shows for it.
#[docs_const]
fn boxes_open(look: &Look, seen: &Seen) -> Checked {
    for host in &seen.hosts {
        let mut pairs = HashMap::new();
        for (agent, calls) in host.by_agent() {
            let histories = calls
                .iter()
                .filter_map(|heard| heard.history())
                .flat_map(|it| &it.changes)
                .map(|it| it.key.as_str());
            let served = calls.iter().filter_map(|heard| Some(heard.current_key()?.1));
            let mut keys =
                served.clone().chain(histories).chain(calls.iter().filter_map(|heard| heard.published()));
            let only = served.clone().next().filter(|first| keys.all(|key| key == *first));
            pairs.extend(only.and_then(|key| Some((agent, seen.pair_of(key)?))));
        }
        for sealed in host.boxes.iter().filter(|sealed| sealed.is_posted && sealed.is_of_a_handshake) {
            let Some(pair) = sealed.to.as_deref().and_then(|to| pairs.get(to)) else { continue };
            let opens =
                sealed.content.as_ref().is_some_and(|(index, _)| seen.pairs[*index].public == pair.public);
            look.expect(&[&host.heard[sealed.source]], opens, || {
                let cause = diagnosis::envelope(&sealed.text, pair, None, &[]);
                let cause = cause.split_inclusive(". ").next().unwrap_or_default().trim_end();
                Stop::accuse("The client posts a box that libsodium does not open with the peer's key.")
                    .diagnosis(cause)
            })?;
        }
    }
    Ok(())
}

/// What one agent was sent in one room: each content once, with the exchange that first shows it.
type Contents<'h, 'a> = Vec<(&'h [u8], &'h Heard<'a>)>;

/// Of the two boxes that a client sends in a handshake, one holds the peer's challenge as it came.
#[docs_const]
fn answers(look: &Look, seen: &Seen) -> Checked {
    for host in &seen.hosts {
        let mut rooms: BTreeMap<_, BTreeMap<_, Contents>> = BTreeMap::new();
        for sealed in host.boxes.iter().filter(|sealed| sealed.room.is_some()) {
            let Some((reader, content)) = &sealed.content else { continue };
            let sent = rooms.entry(&sealed.room).or_default().entry(reader).or_default();
            if sent.len() < 4 && sent.iter().all(|(known, _)| known != content) {
                sent.push((content, &host.heard[sealed.source]));
            }
        }
        for sides in rooms.values().map(|room| Vec::from_iter(room.values())) {
            if let [one, other] = sides[..] {
                is_answered(look, one, other)?;
                is_answered(look, other, one)?;
            }
        }
    }
    Ok(())
}

/// Judges the agent that was sent `got`, and that sent `gave`.
fn is_answered(look: &Look, got: &Contents, gave: &Contents) -> Checked {
    let is_challenge = |content: &[u8]| content.len() == CHALLENGE_BYTES;
    let came_before = |earlier: &Heard, later: &Heard| earlier.at.started < later.at.started;
    for &(challenge, asked) in got.iter().take(2).filter(|(content, _)| is_challenge(content)) {
        if gave.iter().any(|(content, _)| *content == challenge) {
            look.count(1);
            continue;
        }
        let later = || gave.iter().take(2).filter(|(_, heard)| came_before(asked, heard));
        let respelled = later().find(|(content, _)| Haystack::of(content).find(challenge).is_some());
        // Of two boxes one is its own challenge, which the peer has answered. Anything else it may have been sent
        // is no challenge of the peer's, or came too late.
        let is_own = |content: &[u8]| got.iter().any(|(answer, _)| *answer == content);
        let has_two = gave.len() == 2 && gave.iter().all(|(content, _)| is_challenge(content));
        let is_whole =
            has_two && got.len() <= 2 && (got.len() == 1 || gave.iter().any(|(content, _)| is_own(content)));
        let other = later().rfind(|(content, _)| is_whole && !is_own(content));
        if let Some((_, answer)) = respelled.or(other) {
            let stop = Stop::accuse("The client answers with other bytes than the challenge.");
            return Err(look.tell(&[asked, *answer], stop));
        }
    }
    Ok(())
}
