//! The cases, with a file for each topic.

mod answers;
mod boxes;
mod challenges;
mod connections;
mod damaged_state;
mod generated;
mod histories;
mod identity;
mod key_changes;
mod key_swaps;
mod look_ups;
mod low_order;
mod malformed;
mod mutuality;
mod odd_values;
mod own_key_as_peers;
mod primitives;
mod privacy;
mod replays;
mod replies;
mod slips;
mod top_bit;
mod unfit_challenges;
mod vectors;
mod weaknesses;

use sealcheck_harness::Case;

use super::HandshakeClient;

type Cases = sealcheck_harness::Cases<HandshakeClient>;

/// In the order of the report.
pub fn all() -> Vec<Case<HandshakeClient>> {
    Cases::of(&[
        identity::add,
        look_ups::add,
        key_changes::add,
        key_swaps::add,
        challenges::add,
        boxes::add,
        low_order::add,
        answers::add,
        replies::add,
        mutuality::add,
        own_key_as_peers::add,
        unfit_challenges::add,
        replays::add,
        histories::add,
        privacy::add,
        malformed::add,
        top_bit::add,
        damaged_state::add,
        slips::add,
        connections::add,
        odd_values::add,
        weaknesses::add,
        generated::add,
        vectors::add,
        primitives::add,
    ])
}
