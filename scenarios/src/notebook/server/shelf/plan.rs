//! Sharing a running server's budget among the cases.

use std::collections::BTreeMap;

use sealcheck_harness::Case;

use crate::notebook::server::NotebookServer;
use crate::notebook::server::stage::Cost;

/// Ids from here on are hardenings, which get what the rules leave.
const FIRST_HARDENING: &str = "NS-20";

/// Gives a turn to as many cases as fit in `slots` notebooks with `room` appends each, and returns the appends
/// planned for each slot in use.
///
/// Every rule's first case comes before any rule's second, so that no rule goes unjudged for another's depth.
pub fn assign_turns(cases: &[&Case<NotebookServer>], slots: usize, room: usize) -> BTreeMap<usize, usize> {
    let mut seen = BTreeMap::new();
    let mut candidates = Vec::new();
    for case in cases {
        let Some(cost) = case.needs.cost else { continue };
        let requirement = case.info.requirement.as_str();
        let rank = *seen.entry(requirement).and_modify(|rank| *rank += 1).or_insert(0_usize);
        candidates.push(((requirement >= FIRST_HARDENING, rank), cost, &case.needs.turn));
    }
    candidates.sort_by_key(|(priority, ..)| *priority);

    let mut planned = BTreeMap::new();
    for (_, cost, turn) in candidates {
        turn.set(find_room(&planned, slots, room, cost));
        let Some([own, neighbour]) = turn.get() else { continue };
        *planned.entry(own).or_default() += cost.appends;
        if let Some(appends) = cost.neighbour_appends {
            *planned.entry(neighbour).or_default() += appends;
        }
    }
    planned
}

fn find_room(planned: &BTreeMap<usize, usize>, slots: usize, room: usize, cost: Cost) -> Option<[usize; 2]> {
    let fits = |slot: usize, appends: usize| planned.get(&slot).unwrap_or(&0) + appends <= room;
    let mut pairs = (0..slots).flat_map(|own| (0..slots).map(move |neighbour| [own, neighbour]));
    pairs.find(|&[own, neighbour]| {
        own != neighbour && fits(own, cost.appends) && fits(neighbour, cost.neighbour_appends.unwrap_or(0))
    })
}

#[cfg(test)]
mod tests {
    use sealcheck_harness::Suite;
    use sealcheck_protocol::notebook::budget;

    use super::super::SEED_NOTES;
    use super::*;

    #[test]
    fn the_budget_has_room_for_every_rule_about_one_notebook() {
        let mut cases = NotebookServer::cases();
        cases.sort_by_key(|case| std::cmp::Reverse(case.info.weight));
        let planned = assign_turns(&Vec::from_iter(&cases), budget::NOTEBOOKS, budget::APPENDS - SEED_NOTES);
        assert!(
            planned.len() <= 2 && planned.values().all(|appends| appends + SEED_NOTES <= 18),
            "{planned:?}"
        );
        for rule in ["NS-03", "NS-04", "NS-06", "NS-07", "NS-08", "NS-09", "NS-10", "NS-11", "NS-13"] {
            assert!(
                cases.iter().any(|case| case.info.requirement == rule && case.needs.turn.get().is_some()),
                "{rule}"
            );
        }
    }
}
