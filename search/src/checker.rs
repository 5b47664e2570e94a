//! One run of the model checker, within limits.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use stateright::{Checker as _, Model, Property};

use crate::claims::{Claim, has_an_honest_handshake};
use crate::model::{Protocol, State, Step};
use crate::setting::Attacker;

const HONEST_HANDSHAKE: &str = "an honest handshake finishes";
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// Where a search stops, whatever the bounds.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// For each run of the checker.
    pub states: usize,
    /// For all of its runs together.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { states: 4_000_000, time: Duration::from_secs(600) }
    }
}

/// What one run found out about one claim.
pub enum Found {
    /// A shortest one.
    Attack(Vec<Step>),
    Nothing {
        states: usize,
    },
    CutShort {
        states: usize,
    },
    NoHonestHandshake,
}

pub struct Checker<'a> {
    limits: Limits,
    started: Instant,
    told: Instant,
    progress: &'a dyn Fn(Attacker, usize),
}

impl<'a> Checker<'a> {
    pub fn new(limits: Limits, progress: &'a dyn Fn(Attacker, usize)) -> Self {
        Self { limits, started: Instant::now(), told: Instant::now(), progress }
    }

    pub fn check(&mut self, protocol: &Protocol, claims: &[Claim]) -> Vec<Found> {
        let (has_fallen, is_stopped) = Default::default();
        let run = Run { protocol: protocol.clone(), claims: claims.to_vec(), has_fallen, is_stopped };
        // On one thread, breadth first meets a shortest attack first, and always the same.
        let mut checker = run.checker().threads(1).spawn_bfs();
        let threads = checker.handles();
        while !threads.iter().all(|thread| thread.is_finished()) {
            let states = checker.unique_state_count();
            if states > self.limits.states || self.started.elapsed() > self.limits.time {
                checker.model().is_stopped.store(true, Relaxed);
            }
            if self.told.elapsed() > PROGRESS_EVERY {
                (self.progress)(protocol.attacker, states);
                self.told = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        threads.into_iter().for_each(|thread| thread.join().expect("the model does not panic"));

        // Paths are retraced through the model, which has to offer its steps again for that.
        let was_stopped = checker.model().is_stopped.swap(false, Relaxed);
        let (mut discoveries, states) = (checker.discoveries(), checker.unique_state_count());
        let is_vacuous = !discoveries.contains_key(HONEST_HANDSHAKE);
        let found = |claim: &Claim| match discoveries.remove(claim.name()) {
            Some(path) => Found::Attack(path.into_actions()),
            None if was_stopped => Found::CutShort { states },
            None if is_vacuous => Found::NoHonestHandshake,
            None => Found::Nothing { states },
        };
        claims.iter().map(found).collect()
    }
}

struct Run {
    protocol: Protocol,
    claims: Vec<Claim>,
    /// The checker keeps a property's latest counterexample, so each claim is reported false only once.
    has_fallen: [AtomicBool; Claim::ALL.len()],
    /// The checker's own time-out does not reach a single thread, so a stopped model offers no more steps.
    is_stopped: AtomicBool,
}

impl Run {
    fn stands<const CLAIM: usize>(&self, state: &State) -> bool {
        let has_fallen = &self.has_fallen[CLAIM];
        has_fallen.load(Relaxed)
            || Claim::ALL[CLAIM].victim(&self.protocol, state).is_none()
            || has_fallen.swap(true, Relaxed)
    }
}

impl Model for Run {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        vec![State::new()]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        if !self.is_stopped.load(Relaxed) {
            self.protocol.steps(state, steps);
        }
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        Some(step.taken_in(state))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let stands = [Self::stands::<0>, Self::stands::<1>, Self::stands::<2>, Self::stands::<3>];
        let claims = self.claims.iter().map(|&claim| Property::always(claim.name(), stands[claim as usize]));
        claims
            .chain([Property::sometimes(HONEST_HANDSHAKE, |_, state| has_an_honest_handshake(state))])
            .collect()
    }
}
