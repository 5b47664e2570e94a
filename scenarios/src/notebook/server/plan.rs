//! Sharing a few notebooks among the cases, on a server whose data outlives the run.
//!
//! Such a server allows 5 new notebooks a day from one address and 60 appends an hour to each, and deletes nothing.
//! So the notebooks are kept from run to run, and three runs in a row fit in one hour's quota.

use std::cell::Cell;
use std::collections::BTreeMap;

use sealcheck_harness::CaseInfo;
use sealcheck_protocol::notebook::budget;
use sealcheck_reports::text::counted;

use super::stage::{Cost, Needs, SEED_NOTES, Target};

/// On a disposable server the shared notebooks only have to keep within the server's own quotas.
const DISPOSABLE_NOTEBOOKS: usize = 4;
const DISPOSABLE_APPENDS: usize = 58;

/// Ids from here on are hardenings, which get what the rules leave.
const FIRST_HARDENING: &str = "NS-20";

type Planned<'a> = (&'a CaseInfo, &'a Needs);

#[derive(Default)]
pub struct Plan {
    notebooks: Cell<usize>,
}

impl Plan {
    /// How many shared notebooks the cases have turns on.
    pub fn notebooks(&self) -> usize {
        self.notebooks.get().max(1)
    }

    /// Gives cases their turns, and says what the run would spend. A launched server gets a plan too, in case the
    /// walk finds that its data outlives it.
    pub fn make(&self, target: &Target, cases: &[Planned]) -> Vec<String> {
        let is_disposable = target.setup.options.disposable;
        let (slots, appends) = match is_disposable {
            true => (DISPOSABLE_NOTEBOOKS, DISPOSABLE_APPENDS),
            false => (budget::NOTEBOOKS, budget::APPENDS),
        };
        let possible =
            Vec::from_iter(cases.iter().copied().filter(|(_, needs)| target.can_meet(needs).is_ok()));
        let planned = assign_turns(&possible, slots, appends - SEED_NOTES);
        self.notebooks.set(planned.len());
        if target.servers.starts_empty() {
            return Vec::new();
        }

        let with_turns = Vec::from_iter(possible.iter().filter(|(_, needs)| needs.turn.get().is_some()));
        let creates: usize = with_turns.iter().filter_map(|(_, needs)| Some(needs.cost?.creates)).sum();
        let appends: Vec<_> = planned.iter().map(|appends| (appends + SEED_NOTES).to_string()).collect();
        let (origin, fate) = if is_disposable {
            ("new", "will make notebooks of their own, for as long as the server's quotas allow")
        } else {
            (
                "saved by an earlier run, or else new and saved for the next",
                "will be skipped; `--disposable` runs them",
            )
        };
        let (turns, notebooks) = (counted(with_turns.len(), "case"), counted(planned.len(), "notebook"));
        let beyond_reach = counted(cases.len() - possible.len(), "case");
        let lines = [
            Some(format!("{turns} will take turns on {notebooks}: {origin}")),
            Some(format!("at most {} appends will go to them, refused ones included", appends.join(" and "))),
            (creates > 0).then(|| format!("{} will name one of them again", counted(creates, "create"))),
            Some(format!("{} {fate}", counted(possible.len() - with_turns.len(), "case"))),
            Some(format!(
                "{beyond_reach} will be skipped; they need a command that starts or controls the server"
            )),
        ];
        lines.into_iter().flatten().collect()
    }
}

/// Gives a turn to as many cases as fit in `slots` notebooks with `room` appends each, and returns the appends
/// planned for each notebook in use.
///
/// Every rule's first case comes before any rule's second, so that no rule goes unjudged for another's depth.
fn assign_turns(cases: &[Planned], slots: usize, room: usize) -> Vec<usize> {
    let mut seen = BTreeMap::new();
    let mut candidates = Vec::new();
    for (info, needs) in cases {
        let Some(cost) = needs.cost else { continue };
        let requirement = info.requirement.as_str();
        let rank = *seen.entry(requirement).and_modify(|rank| *rank += 1).or_insert(0_usize);
        candidates.push(((requirement >= FIRST_HARDENING, rank), cost, &needs.turn));
    }
    candidates.sort_by_key(|(priority, ..)| *priority);

    let (mut planned, mut in_use) = (vec![0; slots], 1);
    for (_, cost, turn) in candidates {
        turn.set(find_room(&planned, room, cost));
        let Some([own, neighbour]) = turn.get() else { continue };
        for (slot, appends) in [(own, Some(cost.appends)), (neighbour, cost.neighbour_appends)] {
            if let Some(appends) = appends {
                planned[slot] += appends;
                in_use = in_use.max(slot + 1);
            }
        }
    }
    planned.truncate(in_use);
    planned
}

/// The walk writes to the first notebook, so a case that wants an unwritten one gets another.
fn find_room(planned: &[usize], room: usize, cost: Cost) -> Option<[usize; 2]> {
    let (slots, first) = (planned.len(), usize::from(cost.unwritten));
    let fits = |slot: usize, appends: usize| planned[slot] + appends <= room;
    let mut pairs = (first..slots).flat_map(|own| (0..slots).map(move |neighbour| [own, neighbour]));
    pairs.find(|&[own, neighbour]| {
        own != neighbour && fits(own, cost.appends) && fits(neighbour, cost.neighbour_appends.unwrap_or(0))
    })
}

#[cfg(test)]
mod tests {
    use sealcheck_harness::Suite;

    use super::*;
    use crate::notebook::server::NotebookServer;

    #[test]
    fn the_budget_has_room_for_every_rule_but_the_quotas() {
        let mut cases = NotebookServer::cases();
        cases.sort_by_key(|case| std::cmp::Reverse(case.info.weight));
        let cases = Vec::from_iter(cases.iter().map(|case| (&case.info, &case.needs)));
        let planned = assign_turns(&cases, budget::NOTEBOOKS, budget::APPENDS - SEED_NOTES);
        assert!(
            planned.len() <= 2 && planned.iter().all(|appends| appends + SEED_NOTES <= 18),
            "{planned:?}"
        );
        for rule in (1..=16).filter(|rule| *rule != 15).map(|rule| format!("NS-{rule:02}")) {
            let has_turn = |(info, needs): &Planned| info.requirement == rule && needs.turn.get().is_some();
            assert!(cases.iter().any(has_turn), "{rule}");
        }
    }
}
