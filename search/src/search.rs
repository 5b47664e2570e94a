//! Running the checker for each attacker, and finding out what stops each attack.

use std::collections::VecDeque;

use crate::checker::{Checker, Found, Limits};
use crate::claims::Claim;
use crate::model::{Protocol, State, Step};
use crate::setting::{Attacker, Hardening, Hardenings, Setting};

pub struct Results {
    pub setting: Setting,
    pub cells: Vec<Cell>,
    pub attacks: Vec<Attack>,
}

/// One claim against one attacker.
pub struct Cell {
    pub claim: Claim,
    pub attacker: Attacker,
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Holds {
        states: usize,
    },
    Falls {
        /// The shortest attack, and then the shortest that is left when what stops the earlier ones is added.
        attacks: Vec<Fall>,
        /// The smallest sets of further hardenings with which the claim was shown to hold.
        holds_with: Vec<Hardenings>,
    },
    /// A limit came before an attack or the last state.
    CutShort {
        states: usize,
    },
    /// No honest handshake can finish within the bounds, so that the claim holds means nothing.
    Vacuous,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Fall {
    /// A position in [`Results::attacks`].
    pub attack: usize,
    /// Each of these sets stops that very attack.
    pub stopped_by: Vec<Hardenings>,
}

pub struct Attack {
    /// Such as `holds-the-key-2`.
    pub name: String,
    pub claim: Claim,
    pub(crate) protocol: Protocol,
    pub(crate) steps: Vec<Step>,
}

impl Results {
    pub fn has_a_fall(&self) -> bool {
        !self.attacks.is_empty()
    }

    pub fn is_complete(&self) -> bool {
        self.cells.iter().all(|cell| matches!(cell.outcome, Outcome::Holds { .. } | Outcome::Falls { .. }))
    }
}

/// `progress` is told the attacker and the number of states, about once a second during a long search.
pub fn search(
    setting: &Setting,
    attackers: &[Attacker],
    limits: Limits,
    progress: &dyn Fn(Attacker, usize),
) -> Results {
    let mut search = Search { checker: Checker::new(limits, progress), attacks: Vec::new() };
    let mut cells = Vec::new();
    for &attacker in attackers {
        let claims: Vec<_> = Claim::ALL.into_iter().filter(|claim| claim.is_made_against(attacker)).collect();
        let protocol = Protocol { setting: setting.clone(), attacker };
        for (&claim, found) in claims.iter().zip(search.checker.check(&protocol, &claims)) {
            let outcome = match found {
                Found::Attack(steps) => search.follow_up(&protocol, claim, steps),
                Found::Nothing { states } => Outcome::Holds { states },
                Found::CutShort { states } => Outcome::CutShort { states },
                Found::NoHonestHandshake => Outcome::Vacuous,
            };
            cells.push(Cell { claim, attacker, outcome });
        }
    }
    Results { setting: setting.clone(), cells, attacks: search.attacks }
}

struct Search<'a> {
    checker: Checker<'a>,
    attacks: Vec<Attack>,
}

impl Search<'_> {
    /// Adds what stops each attack, and searches again, until the claim holds or an attack is stopped by nothing.
    fn follow_up(&mut self, protocol: &Protocol, claim: Claim, shortest: Vec<Step>) -> Outcome {
        let with = |added: &Hardenings| {
            let mut hardened = protocol.clone();
            hardened.setting.hardenings.extend(added);
            hardened
        };
        let (mut attacks, mut holds_with) = (Vec::<Fall>::new(), Vec::<Hardenings>::new());
        let (mut to_try, mut shortest) = (VecDeque::from([Hardenings::new()]), Some(shortest));
        while let Some(added) = to_try.pop_front() {
            if holds_with.iter().any(|enough| enough.is_subset(&added)) {
                continue;
            }
            let survives = |fall: &Fall| !fall.stopped_by.iter().any(|set| set.is_subset(&added));
            if !attacks.iter().any(survives) {
                let again = || self.checker.check(&with(&added), &[claim]).remove(0);
                match shortest.take().map_or_else(again, Found::Attack) {
                    Found::Attack(steps) => {
                        let stopped_by = smallest_sets(|set| !works(&with(set), claim, &steps));
                        attacks.push(Fall { attack: self.keep(with(&added), claim, steps), stopped_by });
                    }
                    Found::Nothing { .. } => {
                        holds_with.retain(|larger| !added.is_subset(larger));
                        holds_with.push(added.clone());
                    }
                    Found::CutShort { .. } | Found::NoHonestHandshake => {}
                }
            }
            let stoppers = attacks.iter().find(|fall| survives(fall)).map(|fall| &fall.stopped_by);
            to_try.extend(stoppers.into_iter().flatten().map(|set| &added | set));
        }
        Outcome::Falls { attacks, holds_with }
    }

    /// The position of the attack, which another attacker may have had already.
    fn keep(&mut self, protocol: Protocol, claim: Claim, steps: Vec<Step>) -> usize {
        self.attacks.iter().position(|known| known.claim == claim && known.steps == steps).unwrap_or_else(
            || {
                let number = self.attacks.iter().filter(|known| known.claim == claim).count() + 1;
                self.attacks.push(Attack {
                    name: format!("{}-{number}", claim.name()),
                    claim,
                    protocol,
                    steps,
                });
                self.attacks.len() - 1
            },
        )
    }
}

/// Whether each of the steps can be taken, and they make the claim false.
fn works(protocol: &Protocol, claim: Claim, steps: &[Step]) -> bool {
    let take = |state: State, step: &Step| {
        let mut possible = Vec::new();
        protocol.steps(&state, &mut possible);
        possible.contains(step).then(|| step.taken_in(&state))
    };
    steps.iter().try_fold(State::new(), take).is_some_and(|end| claim.victim(protocol, &end).is_some())
}

fn smallest_sets(is_enough: impl Fn(&Hardenings) -> bool) -> Vec<Hardenings> {
    let mut smallest: Vec<Hardenings> = Vec::new();
    for set in Hardening::sets() {
        if !smallest.iter().any(|smaller| smaller.is_subset(&set)) && is_enough(&set) {
            smallest.push(set);
        }
    }
    smallest
}
