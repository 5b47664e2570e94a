//! Sorts the files' exchanges by notebook, and leaves other sites' traffic out.

use std::collections::{BTreeMap, BTreeSet};

use sealcheck_harness::secrets::TELLING_BYTES;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::{Entry, Key};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_reports::text::counted;
use sealcheck_scenarios::notebook::diagnosis;
use serde_json::Value;

use super::client::is_well_encoded;
use super::heard::Heard;
use super::record::Record;
use crate::moment::Moment;
use crate::{Audit, File, shown};

/// A key or an id is tried on this many entries of a notebook.
const SAMPLE: usize = 8;

/// A diagnosis searches, so a key that opens nothing is tried in the usual wrong ways on this many notebooks.
const DIAGNOSED: usize = 32;

pub struct Seen<'a> {
    pub binding: &'a NotebookBinding,
    pub records: Vec<Record<'a>>,
}

impl<'a> Seen<'a> {
    pub fn of(audit: &Audit<'a>) -> Self {
        let binding = &audit.binding.notebook;
        let (exports, recordings): (Vec<_>, Vec<_>) = audit.files.iter().partition(|file| file.is_export);
        let mut records: Vec<_> = recordings.into_iter().flat_map(|file| recorded(file, binding)).collect();
        let given = audit.notebook_ids.iter().chain(&audit.keys.notebook_ids);
        let ids: BTreeSet<_> = given.chain(records.iter().flat_map(|record| &record.id)).cloned().collect();
        records.extend(exports.into_iter().map(|file| exported(file, binding, &ids)));

        for (position, record) in records.iter_mut().enumerate() {
            record.key = key_of(record, &audit.keys.secrets, position < DIAGNOSED);
            for heard in &record.heard {
                let hashes = match &heard.call {
                    Some(Call::Create(it)) => vec![it.read_hash.clone(), it.write_hash.clone()],
                    _ => Vec::new(),
                };
                let secrets = heard.capability().into_iter().chain(hashes);
                secrets.filter(|it| it.len() >= TELLING_BYTES).for_each(|it| audit.options.secrets.add(it));
            }
        }
        Self { binding, records }
    }

    pub fn heard(&self) -> impl Iterator<Item = &Heard<'a>> {
        self.records.iter().flat_map(|record| &record.heard)
    }

    /// The records whose notebook is known, each with its id.
    pub fn named(&self) -> impl Iterator<Item = (&Record<'a>, &str)> {
        self.records.iter().filter_map(|record| Some((record, record.id.as_deref()?)))
    }

    pub fn files(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.records.iter().map(|record| record.file.name.as_str()).collect();
        names.dedup();
        names
    }

    pub fn has_a_key(&self) -> bool {
        self.records.iter().any(|record| record.key.is_some())
    }

    pub fn traits(&self) -> Vec<String> {
        let named = BTreeSet::from_iter(self.named().map(|(_, id)| id)).len();
        let nameless = self.records.iter().filter(|record| record.id.is_none()).count();
        let unread = self.heard().filter(|heard| heard.reply.is_none()).count();
        let mut traits = shown::extent(counted(named.max(1), "notebook"), self.heard().count(), unread);
        if nameless > 0 {
            traits.push(format!(
                "No known id gives the hashes in {}, so those are taken on trust: give `--notebook-id`.",
                counted(nameless, "saved file")
            ));
        }
        traits
    }
}

/// Two hosts may use one id, so each address has its own notebooks.
fn recorded<'a>(file: &'a File, binding: &NotebookBinding) -> Vec<Record<'a>> {
    let mut hosts: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    for at in Moment::each_in(file) {
        if let Some((base, id, heard)) = Heard::of(at, binding) {
            hosts.entry((at.exchange.origin.as_str(), base)).or_default().entry(id).or_default().push(heard);
        }
    }
    hosts.retain(|_, notebooks| notebooks.values().flatten().any(Heard::is_telling));
    let records = hosts.into_iter().flat_map(|((origin, _), notebooks)| {
        notebooks.into_iter().map(move |(id, heard)| Record::new(file, origin, Some(id), heard))
    });
    records.collect()
}

/// An id is the pages' own if it gives one of their hashes. A dialect may have it in the page.
fn exported<'a>(file: &'a File, binding: &NotebookBinding, known: &BTreeSet<String>) -> Record<'a> {
    let heard = Moment::each_in(file).map(|at| Heard::new(at, Route::Read, None, binding)).collect();
    let nameless = Record::new(file, "", None, heard);
    let first = file.exchanges.first().and_then(|first| first.response.as_ref());
    let first: Value = first.and_then(|page| serde_json::from_slice(page.body()).ok()).unwrap_or_default();
    let mut candidates = known.iter().map(String::as_str).chain(texts(&first).into_iter().take(4 * SAMPLE));

    let links = nameless.all().flat_map(|stored| stored.claimed.iter().chain([&stored.entry.previous_hash]));
    let heads = nameless.heard.iter().filter_map(|heard| Some(&heard.head()?.hash));
    let hashes: BTreeSet<_> = links.chain(heads).collect();
    let fits = |id: &&str| nameless.all().take(SAMPLE).any(|stored| hashes.contains(&stored.entry.hash(id)));
    let id = candidates.find(fits).map(str::to_owned);
    Record::new(file, "", id, nameless.heard)
}

/// The texts of `json`, the outer ones first.
fn texts(json: &Value) -> Vec<&str> {
    let (mut level, mut found) = (vec![json], Vec::new());
    while !level.is_empty() {
        found.extend(level.iter().filter_map(|value| value.as_str()));
        let members = level.iter().filter_map(|value| value.as_object()).flat_map(|members| members.values());
        level = members.chain(level.iter().filter_map(|value| value.as_array()?.first())).collect();
    }
    found
}

/// A key is the notebook's if it opens a note, rightly or by a usual mistake.
fn key_of(record: &Record, keys: &[Key], may_diagnose: bool) -> Option<Key> {
    let id = record.id.as_ref()?;
    let sent = record.appends().map(|(_, entry)| entry).take(SAMPLE);
    let sample: Vec<&Entry> = sent.chain(record.all().map(|stored| &stored.entry).take(SAMPLE)).collect();
    let opens = |key: &&Key| sample.iter().any(|entry| entry.open(id, key).is_some());
    let first = sample.iter().find(|entry| is_well_encoded(entry)).filter(|_| may_diagnose);
    let opens_wrongly =
        |key: &&Key| first.is_some_and(|entry| diagnosis::encryption(entry, id, key, None).mistake.is_some());
    keys.iter().find(opens).or_else(|| keys.iter().find(opens_wrongly)).copied()
}
