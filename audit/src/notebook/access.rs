//! What a server grants is put to the honest host, and its replies are searched.

use std::collections::BTreeSet;

use documented::docs_const;
use sealcheck_harness::http::fit_for_a_shared_cache;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::is_lower_hex;
use sealcheck_protocol::notebook::host::{Call, Caller, Host, Notebook, Quotas, Registration, Rule};
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};
use sealcheck_scenarios::notebook::checks::{self, Secret};
use sealcheck_scenarios::notebook::server::requirements::{NS_03, NS_04, NS_14, NS_20, NS_24, NS_27};

use super::Seen;
use super::heard::Heard;
use super::record::Record;
use crate::check::{Check, Look};

/// A notebook has two capabilities. Those that were tried beyond this many are not searched for.
const MOST_CAPABILITIES: usize = 16;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    let granted = "granted call with a capability, on a notebook whose create was recorded";
    vec![
        Check { name: "readers", requirement: NS_03, about: READERS_DOCS, subject: granted, run: readers },
        Check { name: "writers", requirement: NS_04, about: WRITERS_DOCS, subject: granted, run: writers },
        Check {
            name: "accepted-forms",
            requirement: NS_20,
            about: FORMS_DOCS,
            subject: "accepted append",
            run: forms,
        },
        Check {
            name: "secrets-in-replies",
            requirement: NS_24,
            about: SECRETS_DOCS,
            subject: "reply about a notebook with a known capability",
            run: secrets,
        },
        Check {
            name: "shared-cache",
            requirement: NS_27,
            about: CACHING_DOCS,
            subject: "reply that took a capability",
            run: caching,
        },
    ]
}

/// The one registration that the server accepted.
pub fn registration<'r>(record: &'r Record) -> Option<&'r Registration> {
    let mut accepted = record.heard.iter().filter_map(|heard| match &heard.call {
        Some(Call::Create(registration)) if heard.succeeded() => Some(registration),
        _ => None,
    });
    accepted.next().filter(|first| accepted.all(|other| other == *first))
}

/// Each Bearer token that has the form of a capability.
pub fn capabilities(record: &Record) -> BTreeSet<String> {
    let tokens = record.heard.iter().filter_map(Heard::capability).filter(|token| is_lower_hex(token, 64));
    BTreeSet::from_iter(tokens).into_iter().take(MOST_CAPABILITIES).collect()
}

/// Why an honest host that holds only `registration` refuses `call`, leaving the chain aside.
fn honest_refusal(
    seen: &Seen,
    registration: &Registration,
    call: &Call,
    without: &[Rule],
) -> Option<Refusal> {
    let mut host = Host::new(seen.binding.clone(), Quotas::OFF);
    host.notebooks.insert(call.notebook_id().into(), Notebook::new(registration));
    [Rule::EntryIdForm, Rule::NextSequence, Rule::HeadLink]
        .iter()
        .chain(without)
        .for_each(|rule| host.rules.remove(*rule));
    match host.decide(call, Caller::default()).reply {
        Reply::Refused(refusal) => Some(refusal),
        _ => None,
    }
}

/// A recorder may drop or replace a token, so one is judged only where another is seen to fit the registration.
fn granted(look: &Look, seen: &Seen, routes: &[Route], accusation: &str) -> Checked {
    for record in &seen.records {
        let Some(registration) = registration(record) else { continue };
        let registered = [&registration.read_hash, &registration.write_hash];
        if !capabilities(record)
            .iter()
            .any(|token| registered.contains(&&seen.binding.capability_hash(token)))
        {
            continue;
        }
        for heard in
            record.heard.iter().filter(|it| routes.contains(&it.route) && it.succeeded() && !it.at.cached)
        {
            let has_a_token = |call: &&Call| call.capability().is_some_and(|token| is_lower_hex(token, 64));
            let Some(call) = heard.call.as_ref().filter(has_a_token) else { continue };
            let refusal = honest_refusal(seen, registration, call, &[]);
            let is_allowed = !matches!(refusal, Some(Refusal::Unauthorized | Refusal::Forbidden));
            look.expect(&[heard], is_allowed, || Stop::accuse(accusation))?;
        }
    }
    Ok(())
}

/// Only a capability that was registered reads a notebook.
#[docs_const]
fn readers(look: &Look, seen: &Seen) -> Checked {
    granted(
        look,
        seen,
        &[Route::Metadata, Route::Read],
        "The server granted a read to neither of the notebook's capabilities.",
    )
}

/// Only the write capability appends.
#[docs_const]
fn writers(look: &Look, seen: &Seen) -> Checked {
    granted(
        look,
        seen,
        &[Route::Append],
        "The server acknowledged an append under another than the write capability.",
    )
}

/// An accepted append has the published version, a nonce and a ciphertext in canonical base64, and a legal size.
#[docs_const]
fn forms(look: &Look, seen: &Seen) -> Checked {
    let anyone = Registration { id: String::new(), read_hash: String::new(), write_hash: String::new() };
    for heard in seen
        .heard()
        .filter(|heard| heard.route == Route::Append && heard.succeeded() && heard.at.request_kept)
    {
        let refusal = heard.call.as_ref().map_or(Some(Refusal::InvalidRequest), |call| {
            honest_refusal(seen, &anyone, call, &[Rule::CapabilityForAppend])
        });
        look.expect(&[heard], refusal.is_none(), || match refusal {
            Some(Refusal::TooLarge) => {
                Stop::accuse("The server accepted a ciphertext above the limit.").under(NS_14)
            }
            _ => Stop::accuse("The server accepted a malformed append."),
        })?;
    }
    Ok(())
}

/// No reply holds a capability, or a hash that was registered.
#[docs_const]
fn secrets(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let hashes = registration(record).into_iter().flat_map(|it| [&it.read_hash, &it.write_hash]);
        let mut secrets: Vec<Secret> =
            hashes.flat_map(|hash| checks::spellings_of("the hash of a capability", hash)).collect();
        secrets.extend(
            capabilities(record).iter().flat_map(|token| checks::spellings_of("a capability", token)),
        );
        for heard in record.heard.iter().filter(|heard| heard.at.response_kept && !secrets.is_empty()) {
            let found = checks::find_any(&secrets, &heard.at.reply_bytes());
            look.at(
                &[heard],
                found.map_or(Ok(()), |(what, _)| Err(Stop::accuse(format!("A reply holds {what}.")))),
            )?;
        }
    }
    Ok(())
}

/// No reply that took a capability lets a shared cache keep it.
#[docs_const]
fn caching(look: &Look, seen: &Seen) -> Checked {
    for heard in seen.heard().filter(|heard| heard.route != Route::Create && heard.capability().is_some()) {
        let Some(response) = heard.at.response.as_ref().filter(|_| heard.succeeded()) else { continue };
        let marking = fit_for_a_shared_cache(&heard.at.request, response);
        let accusation = |header| {
            Stop::accuse("A reply took a capability, and lets a shared cache keep it.").received(header)
        };
        look.at(&[heard], marking.map(accusation).map_or(Ok(()), Err))?;
    }
    Ok(())
}
