//! Monitors of the key, the text and the capabilities.

use std::collections::{BTreeSet, HashSet};

use sealcheck_harness::http::Received;
use sealcheck_harness::{Checked, RequirementId, Stop};
use sealcheck_protocol::encoding::{is_lower_hex, sha256, to_base64};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_vectors::lenient_base64;

use super::super::requirements::{NC_01, NC_02, NC_13};
use super::super::stage::{Notebook, Secrets, Stage, Traffic};
use super::finding::blame;
use crate::notebook::checks::{self, Secret, is_dull};

/// One part of a request, with its step in the transcript.
struct Part<'a> {
    step: usize,
    name: &'static str,
    bytes: &'a [u8],
}

const BEARER: &str = "its Bearer token";

/// Each different URL, set of headers, token and body that was sent, but for calls about other notebooks.
fn parts<'a>(log: &'a [Received], traffic: &Traffic, notebook: &Notebook) -> Vec<Part<'a>> {
    let is_foreign = |call: &Call| call.notebook_id() != notebook.id;
    let own = log.iter().zip(&traffic.exchanges).filter(|(_, it)| !it.call.as_ref().is_some_and(is_foreign));
    let all = own.flat_map(|(Received { step, line, headers, bearer, body, .. }, _)| {
        let bearer = bearer.as_deref().unwrap_or_default().as_bytes();
        [("a URL", line.as_bytes()), ("a header", headers), (BEARER, bearer), ("a request's body", body)]
            .map(|(name, bytes)| Part { step: *step, name, bytes })
    });
    let mut seen = HashSet::new();
    all.filter(|part| seen.insert((part.name, part.bytes))).collect()
}

fn must_not_hold(stage: &Stage, requirement: RequirementId, parts: &[Part], secrets: &[Secret]) -> Checked {
    for part in parts {
        checks::stay_home(secrets, part.name, part.bytes).map_err(|stop| {
            blame(stage, part.step, requirement, stop).received(String::from_utf8_lossy(part.bytes))
        })?;
    }
    Ok(())
}

pub fn key_of(notebook: &Notebook) -> Vec<Secret> {
    checks::pieces_of(&notebook.secrets.key)
}

pub fn capabilities_of(notebook: &Notebook) -> Vec<Secret> {
    let Secrets { read_capability, write_capability, .. } = &notebook.secrets;
    let read = checks::spellings_of("the read capability", read_capability);
    [read, checks::spellings_of("the write capability", write_capability)].concat()
}

pub fn key_and_text_stay_home(stage: &Stage, traffic: &Traffic, notebook: &Notebook) -> Checked {
    let mut secrets = key_of(notebook);
    secrets.push(("the text of a note", notebook.marker.clone().into()));
    must_not_hold(stage, NC_01, &parts(&stage.host.log(), traffic, notebook), &secrets)
}

pub fn key_is_independent(stage: &Stage, traffic: &Traffic, notebook: &Notebook) -> Checked {
    let creates = |call: &Call| matches!(call, Call::Create(registration) if registration.id == notebook.id);
    if !traffic.exchanges.iter().any(|exchange| exchange.call.as_ref().is_some_and(creates)) {
        return Ok(());
    }
    let Secrets { key, read_capability, write_capability } = &notebook.secrets;
    let log = stage.host.log();
    let sent: Vec<_> =
        parts(&log, traffic, notebook).iter().map(|part| String::from_utf8_lossy(part.bytes)).collect();
    let words =
        sent.iter().flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it)));
    let quoted = sent.iter().flat_map(|text| text.split('"'));
    // The host is sent each capability sooner or later, even if this case did not go that far.
    let values: BTreeSet<_> = words.chain(quoted).chain([&**read_capability, &**write_capability]).collect();
    for value in values {
        let readings = [Some(value.as_bytes().to_vec()), hex::decode(value).ok(), lenient_base64(value)];
        if readings.iter().flatten().any(|bytes| bytes == key || sha256(bytes) == *key) {
            let message = "The notebook's key is a value that the host is sent, or the SHA-256 of one.";
            return Err(Stop::accuse(message).under(NC_01).expected("32 random bytes").received(value));
        }
    }
    let notebooks = stage.host.notebooks.borrow();
    let is_shared = notebooks.iter().any(|other| other.id != notebook.id && other.secrets.key == *key);
    if is_shared || is_dull(key) {
        let message =
            if is_shared { "Two notebooks have the same key." } else { "The notebook's key is not random." };
        return Err(Stop::accuse(message)
            .under(NC_01)
            .expected("32 new random bytes")
            .received(to_base64(key)));
    }
    Ok(())
}

pub fn capabilities_are_well_formed(stage: &Stage, _: &Traffic, notebook: &Notebook) -> Checked {
    let Secrets { read_capability, write_capability, .. } = &notebook.secrets;
    if let Some(odd) = [read_capability, write_capability].into_iter().find(|it| !is_lower_hex(it, 64)) {
        let finding = Stop::accuse("A capability is not 64 lowercase hex digits.");
        return Err(finding.under(NC_02).received(odd));
    }
    if read_capability == write_capability {
        let finding = Stop::accuse("The read capability and the write capability are the same.");
        return Err(finding.under(NC_02).received(read_capability));
    }
    let read_hash = stage.binding.capability_hash(read_capability);
    if stage.host.state.borrow().notebooks.get(&notebook.id).is_some_and(|kept| kept.write_hash == read_hash)
    {
        return Err(
            Stop::accuse("The client registered its read capability as the one that writes.").under(NC_13)
        );
    }
    Ok(())
}

pub fn capabilities_stay_in_their_header(stage: &Stage, traffic: &Traffic, notebook: &Notebook) -> Checked {
    let log = stage.host.log();
    let mut parts = parts(&log, traffic, notebook);
    parts.retain(|part| part.name != BEARER);
    must_not_hold(stage, NC_02, &parts, &capabilities_of(notebook))
}
