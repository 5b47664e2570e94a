//! One case's randomness and its record.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rand::{Rng, SeedableRng};
use sealcheck_reports::{Evidence, Mark, Step};
use sha2::{Digest, Sha256};

use crate::record::{Record, TEXT_BYTES};
use crate::{Options, Stop};

/// The generator behind every random choice.
pub type Random = rand_chacha::ChaCha12Rng;

/// A cheap handle to the state of one case.
#[derive(Clone)]
pub struct Context(Rc<Inner>);

struct Inner {
    options: Arc<Options>,
    choices: RefCell<Random>,
    secrets: RefCell<Random>,
    record: RefCell<Record>,
    delivered: Cell<Option<bool>>,
    summary: RefCell<Option<String>>,
    milestones: RefCell<Vec<String>>,
}

impl Context {
    /// The random streams depend on the seed and `id` alone, so a case chooses the same alone as in a full run.
    ///
    /// What is made on a running server outlives the run, and the seed is printed. So with `running_server` set,
    /// [`Self::secrets`] comes from the operating system.
    pub fn new(options: &Arc<Options>, id: &str, running_server: bool) -> Self {
        let mut choices = Random::from_seed(Sha256::digest(format!("{} {id}", options.seed)).into());
        let seeded = Random::from_rng(&mut choices);
        let secrets = if running_server { Random::from_rng(&mut rand::rng()) } else { seeded };
        Self(Rc::new(Inner {
            options: Arc::clone(options),
            choices: choices.into(),
            secrets: secrets.into(),
            record: RefCell::default(),
            delivered: Cell::default(),
            summary: RefCell::default(),
            milestones: RefCell::default(),
        }))
    }

    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// A new generator for choices, such as which position to tamper with.
    pub fn choices(&self) -> Random {
        Random::from_rng(&mut *self.0.choices.borrow_mut())
    }

    /// A new generator for keys, capabilities, ids and nonces.
    pub fn secrets(&self) -> Random {
        Random::from_rng(&mut *self.0.secrets.borrow_mut())
    }

    /// `N` bytes from [`Self::secrets`].
    pub fn bytes<const N: usize>(&self) -> [u8; N] {
        let mut bytes = [0; N];
        self.0.secrets.borrow_mut().fill_bytes(&mut bytes);
        bytes
    }

    /// Masks this exact text in every output of the run.
    pub fn conceal(&self, secret: impl Into<String>) {
        self.0.options.secrets.add(secret.into());
    }

    /// `text` as a report may keep it. Masking comes first, since half of a secret could not be found later.
    pub fn presentable(&self, text: &str) -> String {
        let masked = self.0.options.secrets.mask(&text[..text.floor_char_boundary(2 * TEXT_BYTES)]);
        if text.len() <= TEXT_BYTES {
            return masked.into_owned();
        }
        format!("{}… ({} bytes in all)", &masked[..masked.floor_char_boundary(TEXT_BYTES)], text.len())
    }

    /// Records a message between two actors, and returns its position for [`Self::mark`].
    pub fn say(&self, from: &str, to: &str, summary: &str, detail: &str) -> usize {
        self.0.record.borrow_mut().push(Step {
            from: from.to_owned(),
            to: to.to_owned(),
            summary: self.presentable(summary),
            detail: (!detail.is_empty()).then(|| self.presentable(detail)),
            mark: None,
        })
    }

    /// Records something that an actor does alone.
    pub fn act(&self, actor: &str, summary: &str) -> usize {
        self.say(actor, actor, summary, "")
    }

    /// Records the attacker's move, which makes the input hostile from here on.
    pub fn attack(&self, actor: &str, summary: &str) {
        self.mark(self.act(actor, summary), Mark::Attack);
        self.set_hostile(true);
    }

    /// While this is set, a crash, hang or server error is `warn` and not `inconclusive`.
    pub fn set_hostile(&self, hostile: bool) {
        self.0.record.borrow_mut().hostile = hostile;
    }

    /// Marks an earlier step. Without one marked as wrong, an accusation marks the step that it quotes, or the last.
    pub fn mark(&self, position: usize, mark: Mark) {
        self.0.record.borrow_mut().mark(position, mark);
    }

    /// Records whether the target asked for an attack's tampered data. One delivery in a case is enough.
    pub fn delivered(&self, delivered: bool) {
        self.0.delivered.set(Some(delivered || self.0.delivered.get() == Some(true)));
    }

    pub fn evidence(&self, evidence: Evidence) {
        self.0.record.borrow_mut().evidence.push(evidence);
    }

    /// Records a monitor's finding and lets the case go on. The most urgent stop gives the verdict.
    pub fn observe(&self, finding: Stop) {
        let observed = &mut self.0.record.borrow_mut().observed;
        if !observed.iter().any(|seen| seen.kind == finding.kind && seen.requirement == finding.requirement) {
            observed.push(finding);
        }
    }

    /// Sets the message that the case gets if it passes.
    pub fn summarise(&self, summary: impl Into<String>) {
        self.0.summary.replace(Some(summary.into()));
    }

    /// Tells `doctor` of a step that worked.
    pub fn reached(&self, milestone: impl Into<String>) {
        self.0.milestones.borrow_mut().push(milestone.into());
    }

    pub(crate) fn swap_record(&self, record: Record) -> Record {
        self.0.record.replace(record)
    }

    pub(crate) fn was_delivered(&self) -> Option<bool> {
        self.0.delivered.get()
    }

    pub(crate) fn take_summary(&self) -> Option<String> {
        self.0.summary.take()
    }

    pub(crate) fn take_milestones(&self) -> Vec<String> {
        self.0.milestones.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn context(seed: u64, id: &str, running_server: bool) -> Context {
        Context::new(&Arc::new(Options { seed, ..Options::default() }), id, running_server)
    }

    #[test]
    fn randomness_follows_the_seed_and_the_case() {
        let draw = |seed, id| context(seed, id, false).bytes::<16>();
        assert_eq!(draw(1, "a"), draw(1, "a"));
        assert_ne!(draw(1, "a"), draw(2, "a"));
        assert_ne!(draw(1, "a"), draw(1, "b"));
    }

    #[test]
    fn secrets_for_a_running_server_do_not_follow_the_seed() {
        let (first, second) = (context(1, "a", true), context(1, "a", true));
        assert_ne!(first.bytes::<16>(), second.bytes::<16>());
        assert_eq!(first.choices().next_u64(), second.choices().next_u64());
    }

    #[test]
    fn shortening_leaves_no_part_of_a_secret() {
        let cx = context(1, "a", true);
        cx.conceal("topsecret");
        let shown = cx.presentable(&format!("{}topsecret{}", "é".repeat(TEXT_BYTES / 2 - 3), "x".repeat(99)));
        assert!(!shown.contains("top") && shown.ends_with("bytes in all)"), "{shown}");
    }
}
