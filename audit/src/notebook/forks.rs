//! One sequence holds one entry, within a file and from file to file.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::is_lower_hex;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_reports::{Chain, Evidence, Link};
use sealcheck_scenarios::notebook::server::requirements::{NS_06, NS_08, NS_11, NS_13};

use super::Seen;
use super::heard::{Heard, told, told_head};
use super::record::{Record, Stored};
use crate::check::{Check, Look};
use crate::shown;

/// How many entries of each branch the evidence has.
const BRANCH: usize = 4;

pub fn checks<'a>() -> Vec<Check<Seen<'a>>> {
    vec![
        Check {
            name: "one-entry-at-a-sequence",
            requirement: NS_13,
            about: ONE_ENTRY_DOCS,
            subject: "entry or head that was seen again",
            run: one_entry,
        },
        Check {
            name: "files-agree",
            requirement: NS_13,
            about: FILES_AGREE_DOCS,
            subject: "entry that two files have",
            run: files_agree,
        },
    ]
}

/// The server never acknowledges or serves two different entries at one sequence. It catches an append that is
/// accepted on a stale head, a race with two winners, and a note that is replaced.
#[docs_const]
fn one_entry(look: &Look, seen: &Seen) -> Checked {
    for record in &seen.records {
        if let Some([one, other, ..]) =
            record.stored.values().map(Vec::as_slice).find(|rivals| rivals.len() > 1)
        {
            let mut pair = [one, other];
            pair.sort_by_key(|stored| record.source(stored).at.ended);
            let stop = rivals(record, pair).expected(told(&pair[0].entry)).received(told(&pair[1].entry));
            return Err(look.tell(&pair.map(|stored| record.source(stored)), stop));
        }
        look.count(record.heard.iter().flat_map(Heard::vouched_for).count() - record.all().count());

        let mut heads = HashMap::new();
        for (heard, head) in record.heard.iter().filter_map(|heard| Some((heard, heard.head()?))) {
            let Some((earlier, first)) = heads.insert(head.sequence, (heard, head)) else { continue };
            // Where the entry is known, a wrong head is a wrong hash.
            look.expect(&[earlier, heard], first == head || record.only(head.sequence).is_some(), || {
                let stop = Stop::accuse(format!("The server gives two heads at sequence {}.", head.sequence));
                stop.expected(told_head(first)).received(told_head(head))
            })?;
        }
    }
    Ok(())
}

/// What the server did wrong, to have both entries.
fn rivals(record: &Record, [first, second]: [&Stored; 2]) -> Stop {
    let (earlier, later, sequence) = (record.source(first), record.source(second), first.entry.sequence);
    let (requirement, deed) = match later.route {
        Route::Append if first.entry.id == second.entry.id => {
            (NS_11, "acknowledged a changed entry under a used id")
        }
        Route::Append if earlier.at.precedes(&later.at) => (NS_06, "accepted an append on a stale head"),
        Route::Append if earlier.route == Route::Append => (NS_08, "acknowledged both of two racing appends"),
        _ => (NS_13, "serves another note than it did or acknowledged"),
    };
    Stop::accuse(format!("The server {deed}, so two different entries stand at sequence {sequence}."))
        .under(requirement)
}

/// Every hash by which a file knows the entry at each sequence, and an exchange that shows it.
type Hashes<'r, 'a> = BTreeMap<u64, (BTreeSet<&'r String>, &'r Heard<'a>)>;

fn hashes<'r, 'a>(record: &'r Record<'a>) -> Hashes<'r, 'a> {
    let own =
        record.all().flat_map(|it| it.hashes().map(move |hash| (it.entry.sequence, hash, record.source(it))));
    let links = record
        .all()
        .map(|it| (it.entry.sequence.saturating_sub(1), &it.entry.previous_hash, record.source(it)));
    let heads =
        record.heard.iter().filter_map(|heard| heard.head().map(|head| (head.sequence, &head.hash, heard)));
    let mut all = Hashes::new();
    for (sequence, hash, heard) in own.chain(links).chain(heads).filter(|(sequence, ..)| *sequence > 0) {
        all.entry(sequence).or_insert((BTreeSet::new(), heard)).0.insert(hash);
    }
    all
}

/// Two readers of one notebook were shown the same entries. This is the comparison that the notebook document leaves
/// to its users, and the only way to see a fork. A shorter file may just be older.
#[docs_const]
fn files_agree(look: &Look, seen: &Seen) -> Checked {
    let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
    seen.records.iter().for_each(|record| by_id.entry(record.id.as_deref()).or_default().push(record));
    let (nameless, mut doubt) = (by_id.get(&None).cloned().unwrap_or_default(), None);
    for (id, records) in &by_id {
        let is_ambiguous =
            |record: &Record| records.iter().filter(|it| std::ptr::eq(it.file, record.file)).count() > 1;
        for (index, one) in records.iter().enumerate() {
            for other in records[index + 1..].iter().filter(|other| !std::ptr::eq(one.file, other.file)) {
                if one.origin == other.origin || !(is_ambiguous(one) || is_ambiguous(other)) {
                    doubt = doubt.or(compare(look, one, other, id.is_some())?);
                }
            }
            for other in nameless.iter().filter(|_| id.is_some()) {
                compare(look, one, other, false)?;
            }
        }
    }
    doubt.map_or(Ok(()), Err)
}

/// Without an id, only a shared entry shows two files to be of one notebook. Returns the doubt that is left.
fn compare(look: &Look, one: &Record, other: &Record, is_one_notebook: bool) -> Checked<Option<Stop>> {
    let (ours, theirs) = (hashes(one), hashes(other));
    let shared = ours.iter().filter_map(|(sequence, (hashes, heard))| {
        let (their_hashes, their_heard) = theirs.get(sequence)?;
        let are_rivals = one.only(*sequence).zip(other.only(*sequence)).map(|(a, b)| a.entry != b.entry);
        Some((*sequence, are_rivals.unwrap_or(hashes.is_disjoint(their_hashes)), [*heard, *their_heard]))
    });
    let shared: Vec<_> = shared.collect();
    let (names, agreed) =
        ([one, other].map(|it| &it.file.name), shared.iter().filter(|(_, differs, _)| !differs));
    let Some((parting, _, story)) = shared.iter().find(|(_, differs, _)| *differs) else {
        look.count(shared.len());
        return Ok(None);
    };
    if !is_one_notebook && agreed.clone().next().is_none() {
        let stop = Stop::inconclusive(format!(
            "{} and {} share no entry, and do not name their notebook.",
            names[0], names[1]
        ));
        return Ok(Some(stop.diagnosis("If they are of one notebook, give its id with `--notebook-id`.")));
    }
    let is_exact = *parting == 1 || agreed.clone().any(|(sequence, ..)| *sequence == parting - 1);
    let chains = [one, other].map(|record| branch(record, *parting));
    if chains.iter().all(|chain| chain.links.iter().any(|link| link.sequence == *parting)) {
        look.cx.evidence(Evidence::Chains { chains: chains.into(), checkpoint: None });
    }
    let side = |name: &str, hashes: &Hashes| {
        format!(
            "in {name}, the hash {}",
            hashes[parting].0.first().map(|hash| shown::hash(hash)).unwrap_or_default()
        )
    };
    let stop = Stop::accuse(format!(
        "The host forked the notebook: {} and {} part at entry {parting}{}.",
        names[0],
        names[1],
        if is_exact { "" } else { " or before it" }
    ));
    Err(look.tell(story, stop.expected(side(names[0], &ours)).received(side(names[1], &theirs))))
}

/// The linked entries around `parting`, by their hashes alone.
fn branch(record: &Record, parting: u64) -> Chain {
    let mut links: Vec<Link> = Vec::new();
    for stored in record.stored.range(parting - 1..).take(BRANCH).map(|(_, rivals)| &rivals[0]) {
        let (sequence, previous_hash) = (stored.entry.sequence, stored.entry.previous_hash.clone());
        let follows =
            links.last().is_none_or(|last| last.sequence + 1 == sequence && last.hash == previous_hash);
        match stored.hashes().next().filter(|hash| is_lower_hex(hash, 64) && is_lower_hex(&previous_hash, 64))
        {
            Some(hash) if follows => links.push(Link { sequence, previous_hash, hash: hash.clone() }),
            _ => break,
        }
    }
    Chain { label: record.file.name.clone(), links }
}
