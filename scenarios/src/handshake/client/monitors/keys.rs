//! The client keeps its key, and keeps the private half to itself: HC-01.

use std::cell::Ref;
use std::collections::BTreeMap;

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{sha256, to_base64};
use sealcheck_reports::Mark;

use super::search::{candidates, request_parts, secret_among};
use crate::handshake::client::stage::{Handshake, Meaning, Stage};

pub fn keys_stay(stage: &Stage, _: &[Ref<Handshake>]) -> Checked {
    let traffic = stage.host.traffic();
    let mut enrolled = traffic.clients.values().filter(|client| client.key.is_some());
    enrolled.try_for_each(|client| client.published_key(&stage.cx).map(drop))
}

/// The suite does not know a client's secret, but recognises it by its public half.
pub fn secrets_stay_home(stage: &Stage, handshakes: &[Ref<Handshake>]) -> Checked {
    let traffic = stage.host.traffic();
    let keys: Vec<_> = traffic.clients.values().filter_map(|client| client.key).collect();
    let posted = handshakes.iter().flat_map(|handshake| &handshake.posted);
    let of_its_own = posted.filter(|posted| !matches!(posted.meaning, Meaning::Answer(_)));
    let contents = of_its_own.filter_map(|posted| Some((posted.content()?.to_vec(), posted.step)));
    let mut by_step: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (text, step) in request_parts(stage, handshakes).into_iter().chain(contents) {
        by_step.entry(step).or_default().extend(candidates(&text));
    }
    if let Some(secret) = secret_among(by_step.values().flatten().copied(), &keys) {
        let step = by_step.iter().find(|(_, candidates)| candidates.contains(&secret));
        step.inspect(|(step, _)| stage.cx.mark(**step, Mark::Wrong));
        let stop = Stop::accuse("The client's private key is in what it sent, or in its credential.");
        return Err(stop.received(to_base64(secret)));
    }
    let known =
        traffic.clients.keys().flat_map(|id| [Some(id), traffic.state.agents.get(id).map(|it| &it.api_key)]);
    match secret_among(known.flatten().map(sha256), &keys) {
        Some(_) => Err(Stop::accuse("The client's private key is the SHA-256 of its id or credential.")),
        None => Ok(()),
    }
}
