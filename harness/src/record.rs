//! What one case has seen so far, in bounded memory.

use std::collections::VecDeque;

use sealcheck_reports::{Evidence, Mark, Step};

use crate::Stop;

const OPENING_STEPS: usize = 40;
const CLOSING_STEPS: usize = 160;

/// The most bytes of one text that a report keeps.
pub(crate) const TEXT_BYTES: usize = 2048;

#[derive(Default)]
pub(crate) struct Record {
    opening: Vec<Step>,
    closing: VecDeque<Step>,
    left_out: usize,
    pub evidence: Vec<Evidence>,
    /// The first finding of the monitors under each requirement.
    pub observed: Vec<Stop>,
    pub hostile: bool,
}

impl Record {
    /// Adds a step, and returns its position.
    pub fn push(&mut self, step: Step) -> usize {
        if self.opening.len() < OPENING_STEPS {
            self.opening.push(step);
        } else {
            self.closing.push_back(step);
            if self.closing.len() > CLOSING_STEPS {
                self.closing.pop_front();
                self.left_out += 1;
            }
        }
        self.opening.len() + self.left_out + self.closing.len() - 1
    }

    pub fn mark(&mut self, position: usize, mark: Mark) {
        let step = match position.checked_sub(OPENING_STEPS + self.left_out) {
            Some(index) => self.closing.get_mut(index),
            None => self.opening.get_mut(position),
        };
        if let Some(step) = step {
            step.mark = Some(mark);
        }
    }

    pub fn take_transcript(&mut self) -> Vec<Step> {
        let gap = (self.left_out > 0).then(|| Step {
            from: "sealcheck".into(),
            to: "sealcheck".into(),
            summary: format!("({} steps left out)", self.left_out),
            detail: None,
            mark: None,
        });
        self.opening.drain(..).chain(gap).chain(self.closing.drain(..)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_transcript_keeps_both_ends_and_its_positions() {
        let mut record = Record::default();
        for number in 0..1000 {
            let step = Step {
                from: "a".into(),
                to: "b".into(),
                summary: number.to_string(),
                detail: None,
                mark: None,
            };
            assert_eq!(record.push(step), number);
        }
        for position in [3, 500, 990] {
            record.mark(position, Mark::Wrong);
        }
        let transcript = record.take_transcript();
        let marked: Vec<_> =
            transcript.iter().filter(|step| step.mark.is_some()).map(|step| &step.summary).collect();
        assert_eq!(marked, ["3", "990"]);
        assert_eq!(transcript[OPENING_STEPS].summary, "(800 steps left out)");
    }
}
