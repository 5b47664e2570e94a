//! What a client's requests show to a reviewer who has no key.

use std::collections::{BTreeMap, HashMap};

use documented::docs_const;
use sealcheck_harness::http::Received;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, is_lower_hex};
use sealcheck_protocol::notebook::binding::CapabilityHash;
use sealcheck_protocol::notebook::entry::{Entry, Head, NONCE_BYTES, TAG_BYTES};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_scenarios::notebook::checks::{self, Secret};
use sealcheck_scenarios::notebook::client::requirements::{NC_02, NC_03, NC_04, NC_05, NC_10};
use sealcheck_scenarios::notebook::diagnosis;

use super::Seen;
use super::access::{capabilities, registration};
use super::heard::{Heard, told};
use super::record::Record;
use crate::check::{Check, Look};
use crate::shown;

/// A value of the right form under one of these names, in a call that has no other credential, is the capability.
const TOKEN_NAMES: [&str; 4] = ["access_token", "cap", "capability", "token"];

/// A diagnosis searches, so it is made for this many unknown links.
const DIAGNOSED: usize = 32;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    vec![
        Check {
            name: "bearer-only",
            requirement: NC_02,
            about: BEARER_ONLY_DOCS,
            subject: "request about a notebook with a known capability",
            run: bearer_only,
        },
        Check { name: "base64", requirement: NC_03, about: BASE_64_DOCS, subject: "append", run: base64 },
        Check {
            name: "nonces",
            requirement: NC_04,
            about: NONCES_DOCS,
            subject: "second encryption for a notebook",
            run: nonces,
        },
        Check { name: "appends", requirement: NC_05, about: APPENDS_DOCS, subject: "append", run: appends },
        Check { name: "retries", requirement: NC_10, about: RETRIES_DOCS, subject: "retry", run: retries },
    ]
}

/// Requires each part of each request, but for its Bearer token, to hold none of `secrets`.
pub fn stay_home(look: &Look, heard: &Heard, secrets: &[Secret]) -> Checked {
    let Received { line, headers, body, .. } = Received::of(&heard.at.request, 0);
    let parts = [("a URL", line.as_bytes()), ("a header", &headers), ("a request's body", &body)];
    look.at(&[heard], parts.iter().try_for_each(|(part, bytes)| checks::stay_home(secrets, part, bytes)))
}

/// A capability travels in the Bearer header alone, and the two differ.
#[docs_const]
fn bearer_only(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let mut known = capabilities(record);
        known.extend(record.heard.iter().find_map(|heard| capability_in_query(record, heard)));
        let secrets: Vec<_> =
            known.iter().flat_map(|token| checks::spellings_of("a capability", token)).collect();
        for heard in &record.heard {
            if let Some(Call::Create(it)) = &heard.call
                && it.read_hash == it.write_hash
            {
                let stop = Stop::accuse("The read capability and the write capability are the same.");
                return Err(look.tell(&[heard], stop));
            }
            if !secrets.is_empty() {
                stay_home(look, heard, &secrets)?;
            }
        }
    }
    Ok(())
}

fn capability_in_query(record: &Record, heard: &Heard) -> Option<String> {
    let query = url::form_urlencoded::parse(heard.at.request.uri().query()?.as_bytes());
    let mut tokens = query.filter(|(_, value)| is_lower_hex(value, 64)).peekable();
    tokens.peek()?;
    let registered: Vec<_> =
        registration(record).into_iter().flat_map(|it| [&it.read_hash, &it.write_hash]).collect();
    let is_registered =
        |value: &str| CapabilityHash::ALL.iter().any(|hash| registered.contains(&&hash.of(value)));
    let is_the_only_one = registered.is_empty() && heard.capability().is_none() && heard.succeeded();
    let found = tokens
        .find(|(name, value)| is_registered(value) || (is_the_only_one && TOKEN_NAMES.contains(&&**name)));
    found.map(|(_, value)| value.into())
}

pub fn is_well_encoded(entry: &Entry) -> bool {
    from_base64(&entry.nonce).is_some_and(|nonce| nonce.len() == NONCE_BYTES)
        && from_base64(&entry.ciphertext).is_some_and(|ciphertext| ciphertext.len() >= TAG_BYTES)
}

/// Each entry that was written to a notebook, once. One that was only served counts where the server's account is one
/// chain, and where it opens if there is a key: a host can make entries up.
fn written<'r, 'a>(record: &'r Record<'a>) -> Vec<(&'r Heard<'a>, &'r Entry)> {
    let is_trusted = record.is_one_chain();
    let opens = |entry: &Entry| {
        record.id.as_ref().zip(record.key).is_none_or(|(id, key)| entry.open(id, &key).is_some())
    };
    let served = record.all().filter(|stored| is_trusted && opens(&stored.entry));
    let mut seen = HashMap::new();
    let all = record.appends().chain(served.map(|stored| (record.source(stored), &stored.entry)));
    all.filter(|(_, entry)| seen.insert((&entry.nonce, &entry.ciphertext), ()).is_none()).collect()
}

/// Says where an accusation rests on the host's word.
fn on_whose_word(stop: Stop, record: &Record, story: &[&Heard]) -> Stop {
    match record.key.is_none() && story.iter().any(|heard| heard.route == Route::Read) {
        true => stop.diagnosis(
            "This is as the host serves it. The notebook's key would rule out that the host made it up.",
        ),
        false => stop,
    }
}

/// A nonce of 12 bytes and a ciphertext with its tag are written in canonical, padded base64.
#[docs_const]
fn base64(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        for (heard, entry) in written(record) {
            look.expect(&[heard], is_well_encoded(entry), || {
                let cause = diagnosis::encryption(entry, "", &[0; 32], None).mistake;
                let cause = cause.unwrap_or("`ciphertext` is shorter than a tag".into());
                let stop =
                    Stop::accuse(format!("Entry {} is not in the published form: {cause}.", entry.sequence));
                on_whose_word(stop, record, &[heard])
            })?;
        }
    }
    Ok(())
}

/// No two encryptions for one notebook share a nonce, in whichever files they are. An identical retry is no reuse.
#[docs_const]
fn nonces(look: &Look, seen: &Seen) -> Checked {
    let mut notebooks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in &seen.records {
        let notebook = record.id.as_deref().ok_or(&record.file.name);
        notebooks.entry(notebook).or_default().push(record);
    }
    for records in notebooks.values() {
        // A host that alters a ciphertext makes a twin of it, but only at the same sequence and in a page.
        let mut places = HashMap::new();
        let entries =
            records.iter().flat_map(|record| written(record).into_iter().map(move |it| (*record, it)));
        let mut entries: Vec<_> = entries.collect();
        entries.sort_by_key(|(_, (heard, _))| heard.route != Route::Append);
        entries.retain(|(_, (heard, entry))| {
            places.insert((entry.sequence, &entry.nonce), ()).is_none() || heard.route == Route::Append
        });
        let Some(pair) = checks::nonce_twins(entries.iter().map(|(_, (_, entry))| *entry)) else {
            look.count(entries.len().saturating_sub(1));
            continue;
        };
        let [(_, (earlier, first)), (record, (later, second))] = pair.map(|position| entries[position]);
        let stop =
            checks::nonce_reuse(first, second).received(shown::bytes(&second.nonce, NONCE_BYTES) + " again");
        return Err(look.tell(&[earlier, later], on_whose_word(stop, record, &[earlier, later])));
    }
    Ok(())
}

/// An append has the six fields, and its sequence and its link name one entry. A link to an entry that the file does
/// not show is no fault, unless a usual mistake in hashing gives it.
#[docs_const]
fn appends(look: &Look, seen: &Seen) -> Checked {
    let mut diagnoses = 0..DIAGNOSED;
    for (record, id) in seen.named() {
        let initial = Head::initial();
        let known = record.all().filter_map(|stored| Some((stored.hash.as_ref()?, stored.entry.sequence)));
        let known: HashMap<_, _> = known.chain([(&initial.hash, 0)]).collect();
        for heard in record.heard.iter().filter(|heard| heard.route == Route::Append && heard.at.request_kept)
        {
            look.at(&[heard], checks::has_six_fields(heard.at.request.body()))?;
            let Some(entry) = heard.sent() else { continue };
            let parent = entry.sequence.checked_sub(1).and_then(|sequence| record.only(sequence));
            if known
                .get(&entry.previous_hash)
                .is_some_and(|linked| linked.checked_add(1) != Some(entry.sequence))
            {
                let stop =
                    Stop::accuse("An append's sequence is not one above that of the head that it links to.");
                return Err(look.tell(&[heard], stop));
            }
            if let Some(parent) =
                parent.filter(|it| it.lacks(&entry.previous_hash) && diagnoses.next().is_some())
                && let Some(mistake) = diagnosis::hash(&parent.entry, id, &entry.previous_hash).mistake
            {
                let message =
                    format!("An append's `previous_hash` is not the hash of note {}.", parent.entry.sequence);
                let stop = Stop::accuse(message).diagnosis(format!("Cause: {mistake}."));
                return Err(look.tell(&[record.source(parent), heard], stop));
            }
        }
    }
    Ok(())
}

/// Until an append is refused, or another entry takes its place, each request with its id is identical.
#[docs_const]
fn retries(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let mut latest: HashMap<_, (&Heard, &Entry)> = HashMap::new();
        for (heard, again) in record.appends() {
            let Some((earlier, first)) = latest.insert(&again.id, (heard, again)) else { continue };
            let is_on_one_head = first.previous_hash == again.previous_hash;
            if is_unsettled(earlier) && (is_on_one_head || record.find(first).is_some()) {
                look.expect(&[earlier, heard], first == again, || {
                    checks::changed_retry().expected(told(first)).received(told(again))
                })?;
            }
        }
    }
    Ok(())
}

/// Whether the client may not know what became of this append. A recorded receipt may not have reached it.
pub fn is_unsettled(append: &Heard) -> bool {
    let is_ambiguous = append.at.status().is_none_or(|status| status.is_server_error());
    append.succeeded() || (is_ambiguous && append.refusal().is_none())
}
