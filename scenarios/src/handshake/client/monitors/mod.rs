//! What must hold of everything that a client sends, in every case.

mod boxes;
mod challenges;
mod keys;
mod search;

use std::cell::Ref;

use sealcheck_harness::{Checked, RequirementId};

pub use self::search::secret_in;
use super::requirements::{HC_01, HC_05, HC_06};
use super::stage::{Handshake, Stage};

type Monitor = fn(&Stage, &[Ref<Handshake>]) -> Checked;

/// Tells the judge what each monitor finds first.
pub fn review(stage: &Stage) {
    for (requirement, outcome) in outcomes(stage) {
        stage.cx.monitor(requirement, outcome);
    }
}

/// What each monitor makes of the traffic so far, if it has had something to look at.
pub fn outcomes(stage: &Stage) -> Vec<(RequirementId, Checked)> {
    let traffic = stage.host.traffic();
    let handshakes: Vec<_> = traffic.handshakes.iter().map(|handshake| handshake.borrow()).collect();
    let has_keys = traffic.clients.values().any(|client| client.key.is_some());
    let has_boxes = handshakes.iter().any(|handshake| !handshake.posted.is_empty());
    let monitors: [(RequirementId, bool, Monitor); 6] = [
        (HC_01, has_keys, keys::keys_stay),
        (HC_01, has_keys, keys::secrets_stay_home),
        (HC_06, has_boxes, boxes::boxes_are_sound),
        (HC_05, has_boxes, challenges::challenges_are_new),
        (HC_05, has_boxes, challenges::challenges_stay_sealed),
        (HC_06, has_boxes, boxes::ephemeral_keys_are_new),
    ];
    let busy = monitors.into_iter().filter(|(_, has_traffic, _)| *has_traffic);
    busy.map(|(requirement, _, monitor)| (requirement, monitor(stage, &handshakes))).collect()
}
