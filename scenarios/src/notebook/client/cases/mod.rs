//! The cases, with a file for each topic.

mod appends;
mod checkpoint;
mod conflicts;
mod connections;
mod damaged_state;
mod encryption;
mod generated;
mod histories;
mod host_text;
mod irregular;
mod journeys;
mod kills;
mod noise;
mod nonces;
mod odd_values;
mod paging;
mod primitives;
mod receipts;
mod redirects;
mod retries;
mod rollback;
mod secrets;
mod slips;
mod tampering;
mod vectors;
mod weaknesses;

use sealcheck_harness::Case;

pub use self::appends::hash_is_the_published_one;
use super::NotebookClient;

type Cases = sealcheck_harness::Cases<NotebookClient>;

/// About what it costs to start an adapter, in milliseconds.
const RESTART: u32 = 100;

/// In the order of the report.
pub fn all() -> Vec<Case<NotebookClient>> {
    let mut cases = Cases::of(&[
        secrets::add,
        encryption::add,
        nonces::add,
        appends::add,
        histories::add,
        tampering::add,
        rollback::add,
        checkpoint::add,
        retries::add_lost_replies,
        kills::add,
        retries::add_other_outages,
        conflicts::add,
        receipts::add,
        irregular::add,
        redirects::add,
        paging::add,
        noise::add,
        host_text::add,
        odd_values::add,
        connections::add,
        slips::add,
        damaged_state::add,
        generated::add,
        vectors::add,
        primitives::add,
        weaknesses::add,
    ]);
    cases.sort_by(|one, other| one.info.requirement.cmp(&other.info.requirement));
    cases
}
