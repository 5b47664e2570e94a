//! Works a notebook binding out of recorded traffic.

use std::collections::{BTreeMap, HashMap, HashSet};

use sealcheck_harness::Checked;
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::binding::{
    CapabilityHash, DEFAULT, HEAD_CONFLICT, IdForm, NotebookBinding, hole_values,
};
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Note, Page, Receipt, Refusal, Reply, Route, Summary};
use serde::Deserialize;
use serde_json::Value;

use super::refusals::says_no;
use super::replies::Observation;
use super::{TABLES, refusals, replies};
use crate::draft::{Draft, OPTIONS};
use crate::json;
use crate::recorded::{Recall, Recorded, tell_check};

/// So many replies of each kind are studied.
const SAMPLES: usize = 40;

type Heard<'a> = (Call, Recall<'a>);

/// What the recording shows of one notebook.
#[derive(Default)]
struct Notebook {
    /// By their ciphertexts.
    notes: HashMap<String, Note>,
    /// The sequence of each of their hashes.
    sequences: HashMap<String, u64>,
    /// The latest head so far.
    head: Option<Head>,
    /// The ids of the creates and appends that were accepted so far.
    accepted: HashSet<String>,
}

/// The `[notebook]` part of a binding file, unless the recording has no notebook in it.
pub fn from_recording<'a>(recorded: &Recorded<'a>, guess: &NotebookBinding) -> Checked<Option<Draft>> {
    let is_telling = |recall: &Recall| {
        let call = Call::parse(&recall.request, "").ok().filter(|_| !says_no(recall.response));
        call.is_some_and(|call| matches!(call, Call::Create(_)) || !entries(&call, recall).is_empty())
    };
    let Some((base, recalls)) = recorded.service(&["/v1/notebooks"], is_telling) else { return Ok(None) };
    let parsed = |recall: Recall<'a>| Some((Call::parse(&recall.request, "").ok()?, recall));
    let heard: Vec<Heard> = recalls.into_iter().filter_map(parsed).collect();
    let (refused, accepted): (Vec<&Heard>, _) = heard.iter().partition(|(_, it)| says_no(it.response));
    heard.iter().flat_map(|(call, _)| secrets(call)).for_each(recorded.conceal);

    let mut draft = Draft::new("notebook", DEFAULT, TABLES);
    draft.start_from(&guess.settings);
    draft.set(OPTIONS, "base_path", base);
    let mut notebooks = notebooks(&accepted);
    describe_ids(&mut draft, guess, &notebooks);
    describe_capability_hash(&mut draft, &accepted);
    describe_replies(&mut draft, guess, &accepted, &mut notebooks);
    refusals::describe(&mut draft, &deserved_refusals(&refused));
    draft.unknown(OPTIONS, "`plaintext`, which is never sent; to test a client, add `--notebook-client`");

    let binding = draft.binding()?.notebook;
    let is_read =
        |(call, recall): &Heard| (recall.number, binding.read(call.route(), recall.response).is_ok());
    tell_check(&mut draft, heard.iter().map(is_read));
    Ok(Some(draft))
}

fn secrets(call: &Call) -> Vec<&str> {
    match call {
        Call::Create(registration) => vec![&registration.read_hash, &registration.write_hash],
        _ => Vec::from_iter(call.capability()),
    }
}

fn body(recall: &Recall) -> Value {
    serde_json::from_slice(recall.response.body()).unwrap_or_default()
}

/// The entry that was sent, or those that were served with their published fields side by side.
fn entries(call: &Call, recall: &Recall) -> Vec<Entry> {
    match call {
        Call::Append { entry, .. } => vec![entry.clone()],
        Call::Read { .. } => {
            json::objects(&body(recall)).into_iter().filter_map(|it| Entry::deserialize(it).ok()).collect()
        }
        _ => Vec::new(),
    }
}

fn notebooks<'a>(accepted: &[&'a Heard]) -> BTreeMap<&'a str, Notebook> {
    let mut notebooks = BTreeMap::<_, Notebook>::new();
    for (call, recall) in accepted {
        let notebook = notebooks.entry(call.notebook_id()).or_default();
        for entry in entries(call, recall) {
            let Head { sequence, hash } = entry.head(call.notebook_id());
            notebook.sequences.insert(hash.clone(), sequence);
            notebook.notes.entry(entry.ciphertext.clone()).or_insert(Note { entry, hash: Some(hash) });
        }
    }
    notebooks
}

fn describe_ids(draft: &mut Draft, guess: &NotebookBinding, notebooks: &BTreeMap<&str, Notebook>) {
    let notes = notebooks.values().flat_map(|notebook| notebook.notes.values());
    for (key, so_far, ids) in [
        ("notebook_id", &guess.notebook_id, Vec::from_iter(notebooks.keys().copied())),
        ("entry_id", &guess.entry_id, Vec::from_iter(notes.map(|note| note.entry.id.as_str()))),
    ] {
        // A few odd ones that the server let through must not hide the form of the rest.
        let usual = |form: &IdForm| ids.iter().filter(|id| form.accepts(id)).count() * 2 > ids.len();
        let of_one = || ids.iter().take(SAMPLES).filter_map(|id| IdForm::fitting(&[id])).find(usual);
        match IdForm::fitting(&ids).or_else(of_one) {
            _ if ids.is_empty() => draft.unknown(OPTIONS, format!("`{key}`, since no such id was recorded")),
            _ if usual(so_far) => {}
            Some(form) => {
                draft.guessed(OPTIONS, format!("`{key}` is {form}, going by {} of them", ids.len()));
                draft.set(OPTIONS, key, form.to_string());
            }
            None => draft.fill_in(OPTIONS, key, format!("`{key}`, since the ids have no form that is known")),
        }
    }
}

fn describe_capability_hash(draft: &mut Draft, accepted: &[&Heard]) {
    let known: HashSet<&str> = accepted.iter().flat_map(|(call, _)| secrets(call)).collect();
    let explains = |hash: &CapabilityHash| known.iter().any(|secret| known.contains(&*hash.of(secret)));
    match CapabilityHash::ALL.into_iter().find(explains) {
        Some(hash) => draft.set(OPTIONS, "capability_hash", hash.name()),
        None => draft.unknown(OPTIONS, "`capability_hash`, since no notebook was both made and used"),
    }
}

fn describe_replies(
    draft: &mut Draft,
    guess: &NotebookBinding,
    accepted: &[&Heard],
    notebooks: &mut BTreeMap<&str, Notebook>,
) {
    // Empty pages and repeats are kinds of their own, so that polls crowd nothing out.
    let mut kinds = HashMap::<(Route, bool), Vec<Observation>>::new();
    for (call, recall) in accepted {
        let Some(notebook) = notebooks.get_mut(call.notebook_id()) else { continue };
        let meaning = notebook.meaning(call, &body(recall));
        let is_repeat =
            matches!(meaning, Reply::Created { repeat: true, .. } | Reply::Appended { repeat: true, .. });
        let is_empty = matches!(&meaning, Reply::Page(page) if page.notes.is_empty());
        let kind = kinds.entry((call.route(), is_repeat || is_empty)).or_default();
        if kind.len() < SAMPLES {
            let body = String::from_utf8_lossy(recall.response.body()).into_owned();
            kind.push(Observation {
                status: recall.response.status().as_u16(),
                body: secrets(call).into_iter().fold(body, |body, secret| body.replace(secret, "[masked]")),
                truth: hole_values(&recall.request, &meaning),
                is_repeat,
            });
        }
    }

    let is_as_guessed = accepted.iter().all(|(call, it)| guess.read(call.route(), it.response).is_ok());
    for route in [Route::Create, Route::Metadata, Route::Read, Route::Append] {
        let [usual, others] = [false, true].map(|kind| kinds.remove(&(route, kind)).unwrap_or_default());
        let (table, is_unseen) = (route.name(), usual.is_empty());
        if is_unseen && is_as_guessed {
            draft.guessed(table, "the recording does not show this reply in full, so it is left as it was");
        } else if is_unseen && matches!(route, Route::Read | Route::Append) {
            draft.fill_in(
                table,
                "body",
                format!("the {table} reply, or record a note being written and read"),
            );
        } else if let Err(stop) = replies::describe(draft, route, &[usual, others].concat()) {
            draft.fill_in(table, "body", &stop.message);
        }
    }
}

impl Notebook {
    /// What an honest server meant by accepting `call` with `body`.
    fn meaning(&mut self, call: &Call, body: &Value) -> Reply {
        let (id, texts) = (call.notebook_id(), json::texts(body));
        // The recording may lack the append that moved the head.
        let named = texts.iter().filter_map(|(_, text)| self.sequences.get_key_value(*text));
        let named = named.map(|(hash, sequence)| Head { sequence: *sequence, hash: hash.clone() });
        let sent = if let Call::Append { entry, .. } = call { Some(entry.head(id)) } else { None };
        self.head = named.chain(sent).chain(self.head.take()).max_by_key(|head| head.sequence);

        let head = Some(self.head.clone().unwrap_or_else(Head::initial));
        let summary = Summary { id: Some(id.into()), head: head.clone() };
        match call {
            Call::Create(_) => Reply::Created { summary, repeat: !self.accepted.insert(String::new()) },
            Call::Metadata { .. } => Reply::Metadata(summary),
            Call::Read { .. } => {
                let notes = texts.iter().filter_map(|(_, text)| self.notes.get(*text)).cloned().collect();
                Reply::Page(Page { notes, head })
            }
            Call::Append { entry, .. } => Reply::Appended {
                receipt: Receipt {
                    notebook_id: Some(id.into()),
                    id: Some(entry.id.clone()),
                    sequence: Some(entry.sequence),
                    hash: Some(entry.head(id).hash),
                },
                blessing: None,
                repeat: !self.accepted.insert(entry.id.clone()),
            },
        }
    }
}

/// The first of each refusal whose cause is plain from the exchange alone.
fn deserved_refusals(refused: &[&Heard]) -> Vec<(Refusal, Response)> {
    let mut found: Vec<(Refusal, Response)> = Vec::new();
    for (call, recall) in refused {
        let refusal = match call {
            Call::Append { .. }
                if String::from_utf8_lossy(recall.response.body()).contains(HEAD_CONFLICT) =>
            {
                Refusal::HeadConflict
            }
            Call::Metadata { capability: None, .. } | Call::Read { capability: None, .. }
                if recall.response.status().is_client_error() =>
            {
                Refusal::Unauthorized
            }
            _ => continue,
        };
        if found.iter().all(|(earlier, _)| *earlier != refusal) {
            found.push((refusal, recall.response.clone()));
        }
    }
    found
}
