//! What a server says of keys must agree with what it has said before.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::{CheckName, KEY_KIND, Reply, Route};
use sealcheck_protocol::handshake::sealed::key_from_base64;
use sealcheck_scenarios::handshake::server::requirements::{HS_01, HS_03, HS_04, HS_20, HS_25};
use sealcheck_vectors::lenient_base64;

use super::Seen;
use super::heard::{Heard, key, listed};
use crate::check::{Check, Look};
use crate::moment::Timeline;

/// A history must hold this many changes. One that is as long may have dropped older ones.
const KEPT: usize = 25;

/// Days may be counted by the calendar, so 29 is the least that can be called 30.
const FEWER_THAN_30_DAYS: i64 = 28 * 86_400 * 1_000_000;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    vec![
        Check { name: "keys", requirement: HS_01, about: KEYS_DOCS, subject: "served key", run: keys },
        Check {
            name: "histories",
            requirement: HS_03,
            about: HISTORIES_DOCS,
            subject: "history after an earlier one, or after a publish",
            run: histories,
        },
        Check {
            name: "trust",
            requirement: HS_04,
            about: TRUST_DOCS,
            subject: "trust reply after a known key",
            run: trust,
        },
        Check {
            name: "accepted-keys",
            requirement: HS_20,
            about: ACCEPTED_DOCS,
            subject: "accepted key",
            run: accepted,
        },
    ]
}

/// The keys of a history, as bytes. Publishing the current key again may or may not add to it.
fn changes(heard: &Heard) -> Option<Vec<Option<Vec<u8>>>> {
    let mut keys: Vec<_> =
        heard.history()?.changes.iter().map(|change| lenient_base64(&change.key)).collect();
    keys.dedup();
    Some(keys)
}

/// The key that an exchange shows to be current.
fn current<'h>(heard: &'h Heard) -> Option<&'h str> {
    let listed = heard.history().filter(|history| history.ends_with_current).and_then(|it| it.changes.last());
    let published = heard.published().filter(|_| heard.succeeded());
    published.or(heard.current_key().map(|(_, key)| key)).or(listed.map(|change| change.key.as_str()))
}

/// A key is served of the published kind, under its own agent, and as it was published. Between its publishing and a
/// history that shows no later change, no other is served.
#[docs_const]
fn keys(look: &Look, seen: &Seen) -> Checked {
    for (agent, calls) in seen.hosts.iter().flat_map(|host| host.by_agent()) {
        let accepted = calls.iter().copied().filter(|heard| heard.published().is_some() && heard.succeeded());
        let publishes = Timeline::of(accepted.map(|heard| (heard.at, heard)));
        let histories: Vec<_> =
            calls.iter().copied().filter(|it| it.history().is_some() && !it.at.cached).collect();
        for &heard in &calls {
            let Some(Reply::Key(served)) = &heard.reply else { continue };
            look.expect(&[heard], served.kind.as_ref().is_none_or(|kind| kind == KEY_KIND), || {
                Stop::accuse("A key is served with another kind than the published one.").expected(KEY_KIND)
            })?;
            if served.agent_id.as_ref().is_some_and(|named| !named.eq_ignore_ascii_case(agent))
                && !agent.contains('%')
            {
                return Err(
                    look.tell(&[heard], Stop::accuse("The reply names another agent than was asked for."))
                );
            }
            let Some(publish) = publishes.before(&heard.at) else { continue };
            let due = publish.published().filter(|due| *due != served.key && key_from_base64(due).is_some());
            let Some(due) = due else { continue };
            let later = histories.get(histories.partition_point(|it| !heard.at.precedes(&it.at))).copied();
            let shows_no_change = |history: &&Heard| {
                let keys = changes(history).unwrap_or_default();
                let times = keys.iter().filter(|key| **key == lenient_base64(due)).count();
                current(history) == Some(due) && times == 1 && keys.len() < KEPT
            };
            let (story, deed) = match later.filter(shows_no_change) {
                _ if lenient_base64(due) == lenient_base64(&served.key) => {
                    (vec![publish, heard], "spelled anew")
                }
                Some(history) => (vec![publish, history, heard], "not the current one"),
                None => continue,
            };
            let stop = Stop::accuse(format!("The key that is served is {deed}."));
            return Err(look.tell(&story, stop.expected(key(due)).received(key(&served.key))));
        }
    }
    is_readable(look, seen)
}

fn is_readable(look: &Look, seen: &Seen) -> Checked {
    for route in [Route::Key, Route::History, Route::Inbox, Route::Publish, Route::Post, Route::Trust] {
        let calls = seen.heard().filter(|heard| heard.action.route() == route);
        look.must_read_one(route.name(), calls)?;
    }
    Ok(())
}

/// A history begins with all that an earlier one held, and has each key that was published and then replaced.
#[docs_const]
fn histories(look: &Look, seen: &Seen) -> Checked {
    for calls in seen.hosts.iter().flat_map(|host| host.by_agent().into_values()) {
        let timeline = |is_wanted: fn(&Heard) -> bool| {
            Timeline::of(
                calls.iter().copied().filter(|heard| is_wanted(heard)).map(|heard| (heard.at, heard)),
            )
        };
        let earlier_ones = timeline(|heard| heard.history().is_some());
        let publishes = timeline(|heard| heard.published().is_some() && heard.succeeded());
        for &heard in calls.iter().filter(|heard| heard.history().is_some_and(|it| it.changes.len() < KEPT)) {
            let now = changes(heard).unwrap_or_default();
            if let Some((earlier, then)) =
                earlier_ones.before(&heard.at).and_then(|it| Some((it, changes(it)?)))
            {
                look.expect(&[earlier, heard], now.starts_with(&then), || {
                    shrunk(earlier, heard, &then, &now)
                })?;
            }
            // Some dialects list a key only once it is replaced.
            let latest = publishes.before(&heard.at);
            let replaced = latest.and_then(|latest| {
                publishes.before(&latest.at).filter(|it| it.published() != latest.published())
            });
            if let Some(publish) = replaced {
                let is_listed = now.contains(&publish.published().and_then(lenient_base64));
                look.expect(&[publish, heard], is_listed, || {
                    let stop = Stop::accuse("The history lacks a key that was published and then replaced.");
                    if now.is_empty() { stop.under(HS_25) } else { stop }
                })?;
            }
        }
    }
    Ok(())
}

fn shrunk(earlier: &Heard, later: &Heard, then: &[Option<Vec<u8>>], now: &[Option<Vec<u8>>]) -> Stop {
    let keys =
        |heard: &Heard| listed(heard.history().iter().flat_map(|it| &it.changes).map(|it| key(&it.key)));
    let stop = if now.ends_with(then) {
        Stop::inconclusive("The history grows at its start.")
            .diagnosis("If it is newest first, say so in a binding.")
    } else if now.is_empty() {
        // A restart may lie between the two.
        Stop::accuse("The whole history is gone.").under(HS_25)
    } else {
        Stop::accuse("The history has lost or changed a key that it listed before.")
    };
    stop.expected(keys(earlier)).received(keys(later))
}

/// An agent whose key was served has published one, and one whose key was seen to change has not kept it for 30 days.
#[docs_const]
fn trust(look: &Look, seen: &Seen) -> Checked {
    for calls in seen.hosts.iter().flat_map(|host| host.by_agent().into_values()) {
        let sightings = calls
            .iter()
            .copied()
            .filter_map(|heard| Some((heard.at, (heard, lenient_base64(current(heard)?)?))));
        let sightings: Vec<_> = sightings.filter(|(at, _)| !at.cached).collect();
        let known = Timeline::of(sightings.iter().map(|(at, (heard, key))| (*at, (*heard, key))));
        let rotations = sightings.iter().filter_map(|(at, (heard, key))| {
            let (before, _) = known.before(at).filter(|(_, old)| *old != key)?;
            Some((*at, (before, *heard)))
        });
        let rotations = Timeline::of(rotations);
        for &heard in &calls {
            let (Some(Reply::Trust(trust)), Some((sighting, _))) = (&heard.reply, known.before(&heard.at))
            else {
                continue;
            };
            let says = |name, passed| trust.check(name).is_some_and(|check| check.passed == passed);
            look.expect(&[sighting, heard], !says(CheckName::KeyPublished, false), || {
                Stop::accuse("Trust says that an agent with a key has published none.")
            })?;
            if let Some((before, after)) = rotations.before(&heard.at)
                && heard.at.ended.saturating_sub(before.at.started) < FEWER_THAN_30_DAYS
                && says(CheckName::KeyKept30Days, true)
            {
                let stop = Stop::accuse("Trust says that a key was kept for 30 days, just after it changed.");
                return Err(look.tell(&[before, after, heard], stop));
            }
        }
    }
    Ok(())
}

/// A key that the server accepts is 32 bytes in base64.
#[docs_const]
fn accepted(look: &Look, seen: &Seen) -> Checked {
    for heard in seen.heard().filter(|heard| heard.succeeded()) {
        let Some(text) = heard.published() else { continue };
        let is_a_key = lenient_base64(text).is_some_and(|bytes| bytes.len() == 32);
        look.expect(&[heard], is_a_key, || {
            Stop::accuse("The server accepted a key that is not 32 bytes of base64.")
        })?;
    }
    Ok(())
}
