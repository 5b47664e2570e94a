//! One case's randomness and its record.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;

use rand::{Rng, SeedableRng};
use sealcheck_reports::{Evidence, Mark, Step};
use sha2::{Digest, Sha256};

use crate::adapter::Remarks;
use crate::record::{Record, TEXT_BYTES};
use crate::tally::Tally;
use crate::timing::Timing;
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
    tally: RefCell<Tally>,
    timing: Timing,
    remarks: Remarks,
    take: u32,
    summary: RefCell<Option<String>>,
    milestones: RefCell<Vec<String>>,
    traits: RefCell<Vec<String>>,
}

impl Context {
    /// The random streams depend on the seed and `id` alone, so a case chooses the same alone as in a full run.
    ///
    /// What is made on a running server outlives the run, and the seed is printed. So with `running_server` set,
    /// [`Self::secrets`] comes from the operating system.
    pub fn new(options: &Arc<Options>, id: &str, running_server: bool) -> Self {
        Self::for_take(options, id, running_server, 0)
    }

    /// A case that is played again draws anew, since what it made the first time may still be on the target.
    pub(crate) fn for_take(options: &Arc<Options>, id: &str, running_server: bool, take: u32) -> Self {
        let mut choices = Random::from_seed(Sha256::digest(format!("{} {id}", options.seed)).into());
        choices.set_stream(take.into());
        let seeded = Random::from_rng(&mut choices);
        let secrets = if running_server { Random::from_rng(&mut rand::rng()) } else { seeded };
        Self(Rc::new(Inner {
            options: Arc::clone(options),
            choices: choices.into(),
            secrets: secrets.into(),
            record: RefCell::default(),
            tally: RefCell::default(),
            timing: Timing::default(),
            remarks: Remarks::default(),
            take,
            summary: RefCell::default(),
            milestones: RefCell::default(),
            traits: RefCell::default(),
        }))
    }

    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// How often the case has been played before in this run: 0, 1 or 2. A stage may allow more time for each.
    pub fn take(&self) -> u32 {
        self.0.take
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

    /// While this is set, a crash, hang or server error is `warn` and not `inconclusive`.
    pub(crate) fn set_hostile(&self, hostile: bool) {
        self.0.record.borrow_mut().hostile = hostile;
    }

    /// Marks an earlier step. Without one marked as wrong, an accusation marks the step that it quotes, or the last.
    pub fn mark(&self, position: usize, mark: Mark) {
        self.0.record.borrow_mut().mark(position, mark);
    }

    pub fn evidence(&self, evidence: Evidence) {
        self.0.record.borrow_mut().evidence.push(evidence);
    }

    /// Records a monitor's finding and lets the case go on. The most urgent stop gives the verdict.
    pub fn observe(&self, finding: Stop) {
        let Record { observed, hostile, .. } = &mut *self.0.record.borrow_mut();
        if !observed.iter().any(|seen| seen.kind == finding.kind && seen.requirement == finding.requirement) {
            observed.push(finding.after_attack(*hostile));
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

    /// During the walk, tells the report what kind of target this is, in a sentence.
    pub fn found(&self, sentence: impl Into<String>) {
        let sentence = sentence.into();
        self.0.traits.borrow_mut().push(self.presentable(&sentence));
        self.reached(sentence);
    }

    pub(crate) fn traits(&self) -> Vec<String> {
        self.0.traits.borrow().clone()
    }

    pub(crate) fn tally(&self) -> RefMut<'_, Tally> {
        self.0.tally.borrow_mut()
    }

    pub(crate) fn timing(&self) -> &Timing {
        &self.0.timing
    }

    pub(crate) fn remarks(&self) -> &Remarks {
        &self.0.remarks
    }

    pub(crate) fn is_hostile(&self) -> bool {
        self.0.record.borrow().hostile
    }

    /// The case's own stop, and then those that were observed.
    pub(crate) fn stops_with(&self, own: Option<Stop>) -> Vec<Stop> {
        let own = own.map(|stop| stop.after_attack(self.is_hostile()));
        own.into_iter().chain(self.0.record.borrow().observed.iter().cloned()).collect()
    }

    pub(crate) fn swap_record(&self, record: Record) -> Record {
        self.0.record.replace(record)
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
