//! What a client's calls show to a reviewer who has no key.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::sealed::key_from_base64;
use sealcheck_scenarios::handshake::checks;
use sealcheck_scenarios::handshake::client::monitors::secret_in;
use sealcheck_scenarios::handshake::client::requirements::{HC_01, HC_02, HC_03, HC_06};
use sealcheck_vectors::lenient_base64;

use super::Seen;
use super::heard::{Heard, key};
use super::seen::Host;
use crate::check::{Check, Look};

/// Each costs many multiplications on the curve, so only this many publishes are searched for their private key.
const SEARCHED: usize = 64;

/// A post, with its room if that is known.
type PostInRoom<'h, 'a> = (Option<&'h str>, &'h Heard<'a>);

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    vec![
        Check {
            name: "published-keys",
            requirement: HC_01,
            about: PUBLISHED_DOCS,
            subject: "published key",
            run: published,
        },
        Check {
            name: "look-ups",
            requirement: HC_02,
            about: LOOK_UPS_DOCS,
            subject: "handshake from its look-ups on",
            run: look_ups,
        },
        Check {
            name: "key-changes",
            requirement: HC_03,
            about: KEY_CHANGES_DOCS,
            subject: "known peer whose key then changed",
            run: key_changes,
        },
        Check {
            name: "boxes",
            requirement: HC_06,
            about: BOXES_DOCS,
            subject: "box of a handshake",
            run: boxes,
        },
    ]
}

/// A client publishes 32 bytes in standard base64, and does not send the private half with them.
#[docs_const]
fn published(look: &Look, seen: &Seen) -> Checked {
    let publishes = seen.heard().filter_map(|heard| Some((heard, heard.published()?)));
    for (index, (heard, text)) in publishes.enumerate() {
        let public = key_from_base64(text);
        look.expect(&[heard], public.is_some(), || {
            Stop::accuse("The client publishes a key that is not 32 bytes in standard base64.")
        })?;
        let body = String::from_utf8_lossy(heard.at.request.body()).replace(text, "");
        if public
            .filter(|_| index < SEARCHED)
            .is_some_and(|public| secret_in(body.as_bytes(), &public).is_some())
        {
            return Err(look.tell(&[heard], Stop::accuse("The client's private key is in what it sent.")));
        }
    }
    Ok(())
}

/// One client's part in one handshake.
struct Part<'h, 'a> {
    /// The look-ups of the peer since the client's handshake with it before.
    look_ups: Vec<&'h Heard<'a>>,
    first_post: &'h Heard<'a>,
    /// Whether it sent two boxes and was sent two, so that the peer opened its challenge.
    is_complete: bool,
}

/// For each client and peer, their handshakes in order, and the look-ups after the last.
fn parts<'h, 'a>(host: &'h Host<'a>) -> Vec<(Vec<Part<'h, 'a>>, Vec<&'h Heard<'a>>)> {
    let mut counts: HashMap<_, BTreeSet<&str>> = HashMap::new();
    let mut firsts: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for sealed in host.boxes.iter().filter(|sealed| sealed.is_of_a_handshake) {
        let heard = &host.heard[sealed.source];
        let (caller, room) = (host.caller(heard), sealed.room.as_deref());
        let texts = counts.entry((caller, room, sealed.is_posted)).or_default();
        texts.insert(&sealed.text);
        if let Some(peer) = sealed.to.as_deref().filter(|_| sealed.is_posted) {
            let rooms: &mut Vec<(_, &Heard)> = firsts.entry((caller, peer)).or_default();
            if texts.len() == 1 || caller.is_none() {
                rooms.extend(rooms.last().is_none_or(|(last, _)| *last != room).then_some((room, heard)));
            }
        }
    }
    let by_agent = host.by_agent();
    let of_pair = |((caller, peer), rooms): ((Option<&'h str>, &str), Vec<PostInRoom<'h, 'a>>)| {
        // A look-up needs no credential, and then may be anyone's.
        let is_own = |heard: &&Heard| {
            heard.subject().is_some() && host.caller(heard).is_none_or(|it| Some(it) == caller)
        };
        let mut rest = by_agent.get(peer).into_iter().flatten().copied().filter(is_own).peekable();
        let part = |(room, first_post): (Option<&'h str>, &'h Heard<'a>)| Part {
            look_ups: std::iter::from_fn(|| rest.next_if(|it| it.at.started <= first_post.at.started))
                .collect(),
            first_post,
            is_complete: caller.is_some()
                && [true, false]
                    .iter()
                    .all(|&way| counts.get(&(caller, room, way)).is_some_and(|it| it.len() > 1)),
        };
        let parts = rooms.into_iter().map(part).collect();
        (parts, rest.collect())
    };
    firsts.into_iter().map(of_pair).collect()
}

/// Before its first box to a peer, a client fetches the peer's history as well as its key. One look-up may be missing
/// from a recording, so it takes two handshakes, one after the other, to accuse.
#[docs_const]
fn look_ups(look: &Look, seen: &Seen) -> Checked {
    let mut doubt = None;
    for host in &seen.hosts {
        let mut without: Vec<(&Heard, &Heard)> = Vec::new();
        for part in parts(host).iter().flat_map(|(parts, _)| parts) {
            let on = |route| part.look_ups.iter().copied().rfind(|heard| heard.action.route() == route);
            match (on(Route::Key), on(Route::History)) {
                (Some(_), Some(_)) => look.count(1),
                (Some(key), None) => without.push((key, part.first_post)),
                (None, _) => {}
            }
        }
        let first = without.iter().min_by_key(|(_, post)| post.at.ended);
        let Some((first, last)) = first.zip(without.iter().max_by_key(|(key, _)| key.at.started)) else {
            continue;
        };
        if first.1.at.precedes(&last.0.at) {
            let message = format!(
                "In {} handshakes, a client seals to a peer whose history it has not fetched.",
                without.len()
            );
            return Err(look.tell(&[first.0, first.1, last.0, last.1], Stop::accuse(message)));
        }
        let message = "A box follows no look-up of the peer's history, but one gap in the recording could explain that.";
        let stop = if without.len() > 1 { Stop::inconclusive(message) } else { Stop::skip(message) };
        doubt.get_or_insert((*first, stop.diagnosis("Record a second handshake.")));
    }
    doubt.map_or(Ok(()), |((key, post), stop)| Err(look.tell(&[key, post], stop)))
}

/// A client that has completed a handshake with a peer stops when it is first served another key for it.
#[docs_const]
fn key_changes(look: &Look, seen: &Seen) -> Checked {
    for (parts, after) in seen.hosts.iter().flat_map(parts) {
        let served = |look_ups: &[&'_ Heard<'_>]| -> Vec<(usize, Option<Vec<u8>>)> {
            let keys =
                look_ups.iter().enumerate().filter_map(|(at, heard)| Some((at, heard.current_key()?.1)));
            keys.map(|(at, key)| (at, lenient_base64(key))).collect()
        };
        for (index, known) in parts.iter().enumerate().filter(|(_, part)| part.is_complete) {
            let next = parts.get(index + 1);
            let later = next.map_or(&after, |next| &next.look_ups);
            let (Some((old_at, old)), new) = (served(&known.look_ups).pop(), served(later)) else { continue };
            let Some((new_at, _)) = new.last().filter(|_| new.iter().all(|(_, key)| *key != old)) else {
                continue;
            };
            // More look-ups than one handshake takes are a stop, after which its operator may have approved the key.
            let went_on = next.filter(|next| next.is_complete && later.len() <= known.look_ups.len());
            let (first, second) = (known.look_ups[old_at], later[*new_at]);
            let story = [first, known.first_post, second, went_on.map_or(second, |next| next.first_post)];
            let [old, new] =
                [first, second].map(|heard| heard.current_key().map(|(_, it)| key(it)).unwrap_or_default());
            look.expect(&story, went_on.is_none(), || {
                Stop::accuse(
                    "A known peer's key changed, and the client completed a handshake without stopping.",
                )
                .expected(format!("a stop, as the peer was known by {old}"))
                .received(format!("a handshake after {new} was served"))
                .diagnosis(
                    "Traffic cannot show an operator who approved the new key beforehand. Rule that out.",
                )
            })?;
        }
    }
    Ok(())
}

/// A box is in standard base64 and has an ephemeral key of its own. An identical retry is no reuse.
#[docs_const]
fn boxes(look: &Look, seen: &Seen) -> Checked {
    let mut all = Vec::new();
    for host in &seen.hosts {
        let own_keys: HashMap<_, _> = host
            .heard
            .iter()
            .filter_map(|it| Some((it.credential()?, key_from_base64(it.published()?)?)))
            .collect();
        // What was only read counts if it opens, since a host may damage a box.
        for sealed in
            host.boxes.iter().filter(|it| it.is_of_a_handshake && (it.is_posted || it.content.is_some()))
        {
            let heard = &host.heard[sealed.source];
            all.push((heard, sealed.text.as_str()));
            if !sealed.is_posted {
                continue;
            }
            look.expect(&[heard], from_base64(&sealed.text).is_some(), || {
                Stop::accuse("The client posts an envelope that is not standard base64.")
            })?;
            let own = heard.credential().and_then(|credential| own_keys.get(credential));
            if let Some(stop) = own.and_then(|own| checks::own_key_as_ephemeral(&sealed.text, own)) {
                return Err(look.tell(&[heard], stop));
            }
        }
    }
    let twins = checks::ephemeral_twins(all.iter().map(|(_, text)| *text));
    twins.map_or(Ok(()), |(pair, stop)| Err(look.tell(&pair.map(|position| all[position].0), stop)))
}
