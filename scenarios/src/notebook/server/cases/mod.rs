//! The cases, one file for each topic.

mod access;
mod blessing;
mod capacity;
mod chain;
mod connections;
mod create;
mod disk;
mod document;
mod durability;
mod evasion;
mod exposure;
mod generated;
mod hashes;
mod isolation;
mod malformed;
mod moments;
mod paging;
mod quotas;
mod races;
mod retries;
mod robustness;
mod size;
mod vectors;

use sealcheck_harness::Case;

use super::NotebookServer;

type Cases = sealcheck_harness::Cases<NotebookServer>;

/// In the order of the report.
pub fn all() -> Vec<Case<NotebookServer>> {
    let mut cases = Cases::of(&[
        create::add,
        access::add,
        isolation::add,
        chain::add,
        races::add,
        hashes::add,
        retries::add,
        durability::add,
        disk::add,
        paging::add,
        size::add,
        quotas::add,
        capacity::add,
        blessing::add,
        malformed::add,
        robustness::add,
        connections::add,
        document::add,
        exposure::add,
        evasion::add,
        generated::add,
        vectors::add,
    ]);
    // By requirement, with weaknesses last. The sort is stable, so each family keeps its order.
    cases.sort_by(|a, b| a.info.requirement.cmp(&b.info.requirement));
    for Case { info, needs, .. } in &mut cases {
        // Cases that work from any head are cheap.
        info.quick |= needs.cost.is_some();
        // A disposable server may run out of notebooks for the day, so the cases that stand for their requirement go first.
        info.weight = info.weight.max(needs.weight()) + if info.quick { 50 } else { 0 };
    }
    cases
}
