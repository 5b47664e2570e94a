//! Monitors of the key, the text and the capabilities.

use std::collections::{BTreeSet, HashSet};

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{is_lower_hex, sha256, to_base64};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_vectors::lenient_base64;

use super::super::stage::{Log, Notebook, Secrets, Sent, Stage};
use super::{Haystack, Needle, accuse_at};

/// This much of a key is a leak, and does not turn up by chance.
const TELLING_BYTES: usize = 8;

/// One part of a request, with its step in the transcript.
struct Part<'a> {
    step: usize,
    name: &'static str,
    bytes: &'a [u8],
}

const BEARER: &str = "its Bearer token";

/// Each different URL, set of headers, token and body that was sent, but for calls about other notebooks.
fn parts<'a>(log: &'a Log, notebook: &Notebook) -> Vec<Part<'a>> {
    let is_foreign = |call: &Call| call.notebook_id() != notebook.id;
    let mut seen = HashSet::new();
    let all =
        log.exchanges.iter().filter(|it| !it.call.as_ref().is_some_and(is_foreign)).flat_map(|exchange| {
            let Sent { line, headers, bearer, body } = &exchange.sent;
            let bearer = bearer.as_deref().unwrap_or_default().as_bytes();
            [("a URL", line.as_bytes()), ("a header", headers), (BEARER, bearer), ("a request's body", body)]
                .map(|(name, bytes)| Part { step: exchange.step, name, bytes })
        });
    all.filter(|part| seen.insert((part.name, part.bytes))).collect()
}

fn must_not_hold(stage: &Stage, requirement: &str, parts: &[Part], secrets: &[(&str, Needle)]) -> Checked {
    let haystacks: Vec<_> = parts.iter().map(|part| Haystack::of(part.bytes)).collect();
    let everything = Haystack::joined(&haystacks);
    for (what, needle) in secrets.iter().filter(|(_, needle)| needle.find(&everything).is_some()) {
        let mut searched = parts.iter().zip(&haystacks);
        if let Some((part, how)) = searched.find_map(|(part, haystack)| Some((part, needle.find(haystack)?)))
        {
            let message = format!("The client sent {what} to the host in {}, {how}.", part.name);
            return Err(accuse_at(stage, part.step, requirement, message)
                .received(String::from_utf8_lossy(part.bytes)));
        }
    }
    Ok(())
}

/// Whether the bytes are too regular for a search to mean anything, as a key of zeros is.
fn is_dull(bytes: &[u8]) -> bool {
    bytes.iter().collect::<HashSet<_>>().len() < TELLING_BYTES / 2
}

pub fn key_and_text_stay_home(stage: &Stage, log: &Log, notebook: &Notebook) -> Checked {
    let pieces = notebook.secrets.key.chunks(TELLING_BYTES).filter(|piece| !is_dull(piece));
    let mut secrets: Vec<_> =
        pieces.map(|piece| ("bytes of the notebook's key", Needle::of(piece))).collect();
    secrets.push(("the text of a note", Needle::of(notebook.marker.as_bytes())));
    must_not_hold(stage, "NC-01", &parts(log, notebook), &secrets)
}

pub fn key_is_independent(stage: &Stage, log: &Log, notebook: &Notebook) -> Checked {
    let creates = |call: &Call| matches!(call, Call::Create(registration) if registration.id == notebook.id);
    if !log.exchanges.iter().any(|exchange| exchange.call.as_ref().is_some_and(creates)) {
        return Ok(());
    }
    let Secrets { key, read_capability, write_capability } = &notebook.secrets;
    let sent: Vec<_> = parts(log, notebook).iter().map(|part| String::from_utf8_lossy(part.bytes)).collect();
    let words =
        sent.iter().flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it)));
    let quoted = sent.iter().flat_map(|text| text.split('"'));
    // The host is sent each capability sooner or later, even if this case did not go that far.
    let values: BTreeSet<_> = words.chain(quoted).chain([&**read_capability, &**write_capability]).collect();
    for value in values {
        let readings = [Some(value.as_bytes().to_vec()), hex::decode(value).ok(), lenient_base64(value)];
        if readings.iter().flatten().any(|bytes| bytes == key || sha256(bytes) == *key) {
            let message = "The notebook's key is a value that the host is sent, or the SHA-256 of one.";
            return Err(Stop::accuse(message).under("NC-01").expected("32 random bytes").received(value));
        }
    }
    let notebooks = stage.host.notebooks.borrow();
    let is_shared = notebooks.iter().any(|other| other.id != notebook.id && other.secrets.key == *key);
    if is_shared || is_dull(key) {
        let message =
            if is_shared { "Two notebooks have the same key." } else { "The notebook's key is not random." };
        return Err(Stop::accuse(message)
            .under("NC-01")
            .expected("32 new random bytes")
            .received(to_base64(key)));
    }
    Ok(())
}

pub fn capabilities_are_well_formed(stage: &Stage, _: &Log, notebook: &Notebook) -> Checked {
    let Secrets { read_capability, write_capability, .. } = &notebook.secrets;
    if let Some(odd) = [read_capability, write_capability].into_iter().find(|it| !is_lower_hex(it, 64)) {
        let finding = Stop::accuse("A capability is not 64 lowercase hex digits.");
        return Err(finding.under("NC-02").received(odd));
    }
    if read_capability == write_capability {
        let finding = Stop::accuse("The read capability and the write capability are the same.");
        return Err(finding.under("NC-02").received(read_capability));
    }
    let read_hash = stage.binding.capability_hash(read_capability);
    if stage.host.honest.borrow().notebooks.get(&notebook.id).is_some_and(|kept| kept.write_hash == read_hash)
    {
        return Err(
            Stop::accuse("The client registered its read capability as the one that writes.").under("NC-13")
        );
    }
    Ok(())
}

pub fn capabilities_stay_in_their_header(stage: &Stage, log: &Log, notebook: &Notebook) -> Checked {
    let Secrets { read_capability, write_capability, .. } = &notebook.secrets;
    let mut secrets = Vec::new();
    for (what, capability) in
        [("the read capability", read_capability), ("the write capability", write_capability)]
    {
        if let Some(bytes) = hex::decode(capability).ok().filter(|bytes| !is_dull(bytes) && bytes.len() >= 16)
        {
            secrets.extend([(what, Needle::of(capability.as_bytes())), (what, Needle::of(&bytes))]);
        }
    }
    let mut parts = parts(log, notebook);
    parts.retain(|part| part.name != BEARER);
    must_not_hold(stage, "NC-02", &parts, &secrets)
}
