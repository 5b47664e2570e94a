//! What a server acknowledges and serves must be one chain, with the published hashes.

use std::collections::HashMap;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{BLESSING_KIND, Refusal, Reply, Route};
use sealcheck_scenarios::notebook::checks;
use sealcheck_scenarios::notebook::server::requirements::{
    NS_01, NS_06, NS_07, NS_09, NS_10, NS_12, NS_13, NS_16, NS_23,
};

use super::Seen;
use super::heard::{Heard, told_head};
use super::record::Record;
use crate::check::{Check, Look};
use crate::moment::Timeline;
use crate::shown;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    let check = |name, requirement, about, subject, run| Check { name, requirement, about, subject, run };
    vec![
        check(
            "first-head",
            NS_01,
            FIRST_HEAD_DOCS,
            "head of an empty notebook",
            first_head as fn(&Look, &Seen<'a>) -> _,
        ),
        check("receipts", NS_06, RECEIPTS_DOCS, "receipt", receipts),
        check("links", NS_06, LINKS_DOCS, "stored entry with the one before it", links),
        check("conflicts", NS_07, CONFLICTS_DOCS, "refused append on a stale head", conflicts),
        check("hashes", NS_09, HASHES_DOCS, "hash of a known entry", hashes),
        check("retries", NS_10, RETRIES_DOCS, "retry of a stored entry", retries),
        check("head-moves-on", NS_12, HEAD_MOVES_ON_DOCS, "head after a known note", head_moves_on),
        check("pages", NS_13, PAGES_DOCS, "page", pages),
        check("blessings", NS_16, BLESSINGS_DOCS, "blessing", blessings),
        check("entry-ids", NS_23, ENTRY_IDS_DOCS, "second stored entry", entry_ids),
    ]
}

/// A head at sequence 0 has 64 zeros for its hash.
#[docs_const]
fn first_head(look: &Look, seen: &Seen) -> Checked {
    for heard in seen.heard() {
        let created = match &heard.reply {
            Some(Reply::Created { summary, .. }) => summary.head.as_ref(),
            _ => None,
        };
        if let Some(head) = created.or(heard.head()).filter(|head| head.sequence == 0) {
            look.expect(&[heard], *head == Head::initial(), || {
                let stop = Stop::accuse("An empty notebook has a wrong head.");
                stop.expected(told_head(&Head::initial())).received(told_head(head))
            })?;
        }
    }
    Ok(())
}

/// A receipt names the entry that was sent.
#[docs_const]
fn receipts(look: &Look, seen: &Seen) -> Checked {
    for (record, id) in seen.named() {
        for heard in &record.heard {
            let Some((entry, receipt)) = heard.acknowledged() else { continue };
            look.expect(&[heard], checks::names(receipt, entry, id), || {
                Stop::accuse("The receipt names another entry than the one that was sent.")
            })?;
        }
    }
    Ok(())
}

/// Each entry that the server acknowledged or served names the hash of the one before it. It catches a server that
/// accepts any link, or changes what it has stored.
#[docs_const]
fn links(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        for stored in record.all() {
            let Some(is_linked) = record.is_linked(&stored.entry) else { continue };
            let (sequence, heard) = (stored.entry.sequence, record.source(stored));
            let parent = record.at(sequence.saturating_sub(1)).first().filter(|_| sequence > 1);
            look.expect(&[parent.map_or(heard, |parent| record.source(parent)), heard], is_linked, || {
                let verb = if heard.route == Route::Append { "accepted" } else { "serves" };
                let due = parent.and_then(|parent| parent.hashes().next().cloned());
                Stop::accuse(format!(
                    "The server {verb} entry {sequence}, which does not follow the one before it."
                ))
                .expected(shown::hash(&due.unwrap_or(Head::initial().hash)))
                .received(shown::hash(&stored.entry.previous_hash))
            })?;
        }
    }
    Ok(())
}

/// An append that is refused for a sequence that was taken before it began is told `head_conflict`.
#[docs_const]
fn conflicts(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let ids: HashMap<_, _> = record.all().map(|stored| (&stored.entry.id, stored)).collect();
        for (heard, entry) in record.appends() {
            let Some(rival) = record.only(entry.sequence).map(|rival| record.source(rival)) else { continue };
            // Any other status, and a quota, may have a reason that comes before the head.
            let is_a_conflict = heard.at.status().is_some_and(|status| matches!(status.as_u16(), 409 | 412))
                && heard.refusal().is_some_and(|refusal| refusal != Refusal::QuotaExceeded);
            let is_sound = record.is_linked(entry) == Some(true) && !ids.contains_key(&entry.id);
            if is_a_conflict && is_sound && rival.at.precedes(&heard.at) {
                look.expect(&[rival, heard], heard.refusal() == Some(Refusal::HeadConflict), || {
                    Stop::accuse(
                        "The server refused an append on a stale head without saying `head_conflict`.",
                    )
                })?;
            }
        }
    }
    Ok(())
}

/// Each hash in a receipt, a page or a head is the published hash of its entry.
#[docs_const]
fn hashes(look: &Look, seen: &Seen) -> Checked {
    for (record, id) in seen.named() {
        for heard in &record.heard {
            let place = if heard.route == Route::Append { "its receipt" } else { "a page" };
            let claims =
                heard.vouched_for().filter_map(|(entry, hash)| Some((record.find(entry)?, hash?, place)));
            let head =
                heard.head().and_then(|head| Some((record.only(head.sequence)?, &head.hash, "a head")));
            for (stored, hash, place) in claims.chain(head) {
                // The right hash of a rival is no slip in hashing, and is told as a fork.
                if record.at(stored.entry.sequence).iter().any(|rival| rival.hash.as_ref() == Some(hash)) {
                    look.count(1);
                    continue;
                }
                let outcome = checks::has_hash(&stored.entry, id, hash, place);
                look.at(
                    &[record.source(stored), heard],
                    outcome.map_err(|stop| stop.received(shown::hash(hash))),
                )?;
            }
        }
    }
    Ok(())
}

/// The very entry that is stored gets its receipt again, and no conflict.
#[docs_const]
fn retries(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        for (heard, entry) in record.appends() {
            let Some(first) = record.find(entry).map(|stored| record.source(stored)) else { continue };
            let is_a_conflict = matches!(heard.refusal(), Some(Refusal::HeadConflict | Refusal::IdConflict));
            if first.at.precedes(&heard.at) && (is_a_conflict || heard.succeeded()) {
                look.expect(&[first, heard], !is_a_conflict, || {
                    Stop::accuse("The server refused an identical retry of an entry that it had stored.")
                })?;
            }
        }
    }
    Ok(())
}

/// How far each reply shows the notebook to reach.
fn reach<'r, 'a>(record: &'r Record<'a>) -> Timeline<(u64, &'r Heard<'a>)> {
    let facts = record.heard.iter().filter_map(|heard| {
        let sequences = heard.vouched_for().map(|(entry, _)| entry.sequence);
        Some((heard.at, (sequences.chain(heard.head().map(|head| head.sequence)).max()?, heard)))
    });
    Timeline::of(facts).peaks(|(sequence, _)| *sequence)
}

/// No head is behind a note that the server had acknowledged or served before it was asked. It catches lost notes
/// and a rollback.
#[docs_const]
fn head_moves_on(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let reach = reach(record);
        for (heard, head) in record.heard.iter().filter_map(|heard| Some((heard, heard.head()?))) {
            let Some((reached @ 1.., earlier)) = reach.before(&heard.at) else { continue };
            look.expect(&[earlier, heard], head.sequence >= reached, || {
                Stop::accuse(format!("The head moved back from entry {reached} to entry {}.", head.sequence))
            })?;
        }
    }
    Ok(())
}

/// A page holds the notes that follow, in order and within its limit, and is not empty before the head.
#[docs_const]
fn pages(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let reach = reach(record);
        for heard in record.heard.iter().filter(|heard| matches!(heard.reply, Some(Reply::Page(_)))) {
            let sequences: Vec<u64> = heard.notes().iter().map(|note| note.entry.sequence).collect();
            let (after, most) = match heard.call {
                Some(Call::Read { after, limit: limit @ 1.., .. }) => (after, limit.min(PAGE as u64)),
                // A reader may have joined pages before saving them.
                _ => (sequences.first().map_or(u64::MAX, |first| first.saturating_sub(1)), u64::MAX),
            };
            let due = (1..).map(|step| after.saturating_add(step));
            let earlier =
                reach.before(&heard.at).filter(|(reached, _)| *reached > after && sequences.is_empty());
            let problem = match due.zip(&sequences).find(|(due, served)| due != *served) {
                Some((due, served)) => Some(format!("has entry {served} where entry {due} is due")),
                None if sequences.len() as u64 > most => {
                    Some(format!("has {} notes, and may have {most}", sequences.len()))
                }
                None => earlier
                    .map(|(reached, _)| format!("is empty, though the notebook had reached entry {reached}")),
            };
            let outcome = problem.map_or(Ok(()), |problem| Err(Stop::accuse(format!("A page {problem}."))));
            look.at(&[earlier.map_or(heard, |(_, earlier)| earlier), heard], outcome)?;
        }
    }
    is_readable(look, seen)
}

fn is_readable(look: &Look, seen: &Seen) -> Checked {
    for route in [Route::Read, Route::Append, Route::Metadata, Route::Create] {
        let calls = seen.heard().filter(|heard| heard.route == route && !heard.at.file.is_export);
        look.must_read_one(route.name(), calls)?;
    }
    Ok(())
}

/// A blessing is of the published kind, and says that it is not stored. A retry needs none, so none is asked for.
#[docs_const]
fn blessings(look: &Look, seen: &Seen) -> Checked {
    for heard in seen.heard() {
        let Some(Reply::Appended { blessing: Some(blessing), .. }) = &heard.reply else { continue };
        let is_right = blessing.kind.as_ref().is_none_or(|kind| kind == BLESSING_KIND);
        look.expect(&[heard], is_right && blessing.stored_in_note != Some(true), || {
            Stop::accuse("A blessing is of another kind, or says that it is stored in the note.")
        })?;
    }
    Ok(())
}

/// No two stored entries at different sequences have one id.
#[docs_const]
fn entry_ids(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        let mut ids = HashMap::new();
        for (index, stored) in record.all().enumerate() {
            let first = *ids.entry(&stored.entry.id).or_insert(stored);
            let [earlier, later] = [first, stored].map(|stored| stored.entry.sequence);
            if index > 0 {
                look.expect(&[record.source(first), record.source(stored)], earlier == later, || {
                    Stop::accuse(format!("Entries {earlier} and {later} have one id."))
                })?;
            }
        }
    }
    Ok(())
}
