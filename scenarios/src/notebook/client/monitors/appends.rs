//! Monitors of each append: its form, its encryption, its head and its retries.

use std::collections::HashMap;

use sealcheck_harness::http::Received;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::reply::Refusal;
use sealcheck_reports::Evidence;
use serde_json::Value;

use super::super::requirements::{NC_03, NC_05, NC_10, NC_11, NC_26};
use super::super::stage::{Append, Flaw, Heard, Notebook, Stage, Traffic, is_host_text, parent};
use super::finding::{accuse_at, blame, strings};
use crate::notebook::{checks, diagnosis};

/// Every request to append to the notebook, well formed or not.
pub fn posts<'a>(
    stage: &Stage,
    log: &'a [Received],
    notebook: &Notebook,
) -> impl Iterator<Item = &'a Received> {
    let route = format!("POST {}/v1/notebooks/{}/notes", stage.binding.base_path(), notebook.id);
    log.iter().filter(move |request| request.line.split('?').next() == Some(&route))
}

pub fn have_six_fields(stage: &Stage, _: &Traffic, notebook: &Notebook) -> Checked {
    for request in posts(stage, &stage.host.log(), notebook) {
        checks::has_six_fields(&request.body).map_err(|stop| {
            blame(stage, request.step, NC_05, stop).received(String::from_utf8_lossy(&request.body))
        })?;
    }
    Ok(())
}

pub fn open_to_their_text(stage: &Stage, traffic: &Traffic, notebook: &Notebook) -> Checked {
    let key = &notebook.secrets.key;
    let was_asked = |text: &str| traffic.writes(&notebook.id).any(|asked| asked.text == text);
    for Append { index, step, entry, .. } in traffic.encryptions(&notebook.id) {
        if notebook.text_of(entry).is_some_and(|text| was_asked(&text)) {
            continue;
        }
        let meant = traffic.writes(&notebook.id).rfind(|asked| asked.at <= index).map(|asked| &asked.text);
        let expected = meant.map(|text| notebook.binding.wrap_text(text));
        let opened = entry.open(&notebook.id, key);
        let shown = |bytes: &[u8]| format!("{:?}", String::from_utf8_lossy(bytes));
        let finding = match &opened {
            None => {
                let message = "A note that the client sent does not open with its key and the published AAD.";
                let diagnosis = diagnosis::encryption(entry, &notebook.id, key, expected.as_deref());
                accuse_at(stage, step, NC_03, message).diagnosis(diagnosis.to_string())
            }
            Some(plaintext) if is_host_text(&stage.host, &String::from_utf8_lossy(plaintext)) => {
                accuse_at(stage, step, NC_26, "The client saved the host's own text in a note.")
                    .received(shown(plaintext))
            }
            Some(plaintext) => {
                let finding = if is_wrapped_otherwise(plaintext, was_asked) {
                    Stop::inconclusive(
                        "The client's plaintext holds the text, but not as the binding has it.",
                    )
                    .diagnosis("The protocol leaves this open. Set `plaintext` in a binding.")
                } else {
                    accuse_at(stage, step, NC_03, "A note opens to another text than the client was given.")
                };
                finding.expected(shown(expected.as_deref().unwrap_or_default())).received(shown(plaintext))
            }
        };
        stage.cx.evidence(Evidence::Note {
            about: "the note that the client sent".into(),
            key: to_base64(key),
            note: notebook.encryption(entry),
            plaintext: opened.map(to_base64),
            expected: expected.map(to_base64),
        });
        return Err(finding);
    }
    Ok(())
}

/// Whether the text is intact, bare or inside JSON, and only the binding expects it elsewhere.
fn is_wrapped_otherwise(plaintext: &[u8], was_asked: impl Fn(&str) -> bool) -> bool {
    let json = serde_json::from_slice::<Value>(plaintext).unwrap_or_default();
    strings(&json).into_iter().chain(str::from_utf8(plaintext)).any(was_asked)
}

pub fn continue_a_seen_head(stage: &Stage, traffic: &Traffic, notebook: &Notebook) -> Checked {
    for append in traffic.encryptions(&notebook.id) {
        let Append { step, entry, .. } = append;
        let linked = notebook.witnessed(|seen, _| seen.sequence.checked_add(1) == Some(entry.sequence));
        let is_seen = parent(entry).is_some_and(|head| {
            head == Head::initial() || linked.iter().any(|seen| seen.hash(&notebook.id) == head.hash)
        });
        if is_seen {
            continue;
        }
        let received = format!("sequence {} after {}", entry.sequence, entry.previous_hash);
        let by_hash = Head { sequence: 0, hash: entry.previous_hash.clone() };
        if by_hash == Head::initial() || notebook.texts_at(&by_hash) != Err(Flaw::Unseen) {
            let message = "An append's sequence is not one above that of the head that it links to.";
            return Err(accuse_at(stage, step, NC_05, message).received(received));
        }
        let mut diagnoses = linked
            .iter()
            .take(4)
            .map(|seen| (seen, diagnosis::hash(seen, &notebook.id, &entry.previous_hash)));
        let explained = diagnoses.clone().find(|(_, diagnosis)| diagnosis.mistake.is_some());
        let is_alone =
            linked.len() == 1 && !traffic.exchanges.iter().any(|exchange| exchange.was_intercepted);
        let Some((seen, diagnosis)) = explained.or_else(|| diagnoses.next().filter(|_| is_alone)) else {
            let message = "The client appended on a head whose note it had never fetched, so it cannot have verified it.";
            let requirement = traffic.requirement_for_head_of(&notebook.id, &append);
            return Err(accuse_at(stage, step, requirement, message).received(received));
        };
        let (preimage, sha256) = (seen.hash_preimage(&notebook.id), seen.hash(&notebook.id));
        let message = format!("An append's `previous_hash` is not the hash of note {}.", seen.sequence);
        let finding = accuse_at(stage, step, NC_05, message).expected(&sha256).received(&entry.previous_hash);
        let (about, used) = (format!("note {}", seen.sequence), Some(entry.previous_hash.clone()));
        stage.cx.evidence(Evidence::Hash { about, preimage, sha256, used });
        return Err(finding.diagnosis(diagnosis.to_string()));
    }
    Ok(())
}

/// A note may be encrypted again once it is known not to be stored, and the client has looked at the history.
pub fn are_encrypted_again_only_with_cause(stage: &Stage, traffic: &Traffic, notebook: &Notebook) -> Checked {
    let appends = traffic.appends(&notebook.id);
    let mut latest: HashMap<String, Append> = HashMap::new();
    for again in traffic.encryptions(&notebook.id) {
        let Some(text) = notebook.text_of(again.entry) else { continue };
        let is_one_note = traffic.writes(&notebook.id).filter(|asked| asked.text == text).count() == 1;
        let Some(first) = latest.insert(text.clone(), again).filter(|_| is_one_note) else { continue };
        let attempts = appends.iter().filter(|it| it.entry == first.entry && it.index < again.index);
        let answers: Vec<_> = attempts.map(|attempt| attempt.heard).collect();
        let between = &traffic.exchanges[first.index..again.index];

        let (requirement, stop) = if answers.iter().all(|heard| *heard == Heard::Nothing) {
            let history = parent(again.entry).and_then(|head| notebook.texts_at(&head).ok());
            let is_displaced = again.entry.previous_hash != first.entry.previous_hash
                && history.is_none_or(|texts| !texts.contains(&text));
            if is_displaced {
                continue;
            }
            (NC_10, checks::changed_retry())
        } else if answers.contains(&Heard::Refused(Refusal::HeadConflict))
            && !between.iter().any(|exchange| matches!(exchange.heard, Heard::Page | Heard::Metadata))
        {
            let message =
                "After `head_conflict` the client encrypted its note again without reading the history.";
            (NC_11, Stop::accuse(message))
        } else {
            continue;
        };
        let [expected, received] = [first, again].map(|append| serde_json::json!(append.entry));
        let finding = blame(stage, again.step, requirement, stop).received(received);
        return Err(if requirement == NC_10 { finding.expected(expected) } else { finding });
    }
    Ok(())
}
