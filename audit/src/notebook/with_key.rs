//! What a notebook's key adds. No plaintext is ever shown.

use std::collections::HashMap;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Key;
use sealcheck_scenarios::notebook::client::requirements::{NC_01, NC_03, NC_07, NC_10};
use sealcheck_scenarios::notebook::{checks, diagnosis};

use super::Seen;
use super::client::{is_unsettled, stay_home};
use super::heard::told;
use super::record::Record;
use crate::check::{Check, Look};

/// A shorter text may be in a request by chance.
const TELLING_TEXT: usize = 16;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    vec![
        Check {
            name: "key-and-text-stay-home",
            requirement: NC_01,
            about: SECRETS_DOCS,
            subject: "request about a notebook whose key was given",
            run: secrets,
        },
        Check {
            name: "notes-open",
            requirement: NC_03,
            about: NOTES_OPEN_DOCS,
            subject: "note whose key was given",
            run: notes_open,
        },
        Check {
            name: "one-entry-for-a-note",
            requirement: NC_10,
            about: ONE_ENTRY_DOCS,
            subject: "retry whose key was given",
            run: one_entry,
        },
    ]
}

fn keyed<'s, 'a>(seen: &'s Seen<'a>) -> impl Iterator<Item = (&'s Record<'a>, &'s str, Key)> {
    seen.named().filter_map(|(record, id)| Some((record, id, record.key?)))
}

/// No request holds the notebook's key, and no append holds its own text.
#[docs_const]
fn secrets(look: &Look, seen: &Seen) -> Checked {
    for (record, id, key) in keyed(seen).filter(|(record, ..)| !record.file.is_export) {
        for heard in &record.heard {
            let plaintext = heard.sent().and_then(|entry| entry.open(id, &key));
            let text =
                plaintext.map(|bytes| seen.binding.unwrap_text(&bytes).map_or(bytes, String::into_bytes));
            // A note may be about its own notebook, and quote an id or a hash.
            let text = text.filter(|text| text.len() >= TELLING_TEXT && text.contains(&b' '));
            let mut secrets = checks::pieces_of(&key);
            secrets.extend(text.map(|text| ("the text of a note", text)));
            stay_home(look, heard, &secrets)?;
        }
    }
    Ok(())
}

/// Each note opens under the key and the published AAD. One that was only served may have been changed by the host,
/// so a client is accused for it only if a usual mistake made it, or if the client then appended to it.
#[docs_const]
fn notes_open(look: &Look, seen: &Seen) -> Checked {
    let mut doubt = None;
    for (record, id, key) in keyed(seen) {
        let cause = |entry| diagnosis::encryption(entry, id, &key, None).to_string();
        for (heard, entry) in record.appends() {
            look.expect(&[heard], entry.open(id, &key).is_some(), || {
                Stop::accuse("A note that the client sent does not open with its key and the published AAD.")
                    .diagnosis(cause(entry))
            })?;
        }
        let Some(stored) = record.all().find(|stored| stored.entry.open(id, &key).is_none()) else {
            look.count(record.all().count());
            continue;
        };
        let (sequence, page) = (stored.entry.sequence, record.source(stored));
        let stop = Stop::accuse(format!("Note {sequence} does not open with the key and the published AAD."));
        let is_on_it = |link: &String| stored.hash.as_ref() == Some(link);
        if record.is_one_chain() && diagnosis::encryption(&stored.entry, id, &key, None).mistake.is_some() {
            return Err(look.tell(&[page], stop.diagnosis(cause(&stored.entry))));
        } else if let Some((heard, _)) = record.appends().find(|(_, entry)| is_on_it(&entry.previous_hash)) {
            let stop = stop.reworded(|said| format!("{said} The client appended to it all the same."));
            return Err(look.tell(&[page, heard], stop.under(NC_07)));
        }
        doubt.get_or_insert((page, stop));
    }
    let Some((page, stop)) = doubt else { return Ok(()) };
    let stop = Stop::inconclusive(&stop.message).diagnosis(
        "Either the host changed it, or someone who may append wrote it so. These files do not show which.",
    );
    Err(look.tell(&[page], stop))
}

/// After an ambiguous failure, a note is not encrypted again for the same place under a new id.
#[docs_const]
fn one_entry(look: &Look, seen: &Seen) -> Checked {
    for (record, id, key) in keyed(seen) {
        let mut latest = HashMap::new();
        for (heard, again) in record.appends() {
            let Some(plaintext) = again.open(id, &key) else { continue };
            let note = (heard.capability(), &again.previous_hash, plaintext);
            let Some((earlier, first)) = latest.insert(note, (heard, again)) else { continue };
            // Two writers may save one text at once.
            if is_unsettled(earlier) && (first == again || !earlier.succeeded()) {
                look.expect(&[earlier, heard], first == again, || {
                    checks::changed_retry().expected(told(first)).received(told(again))
                })?;
            }
        }
    }
    Ok(())
}
