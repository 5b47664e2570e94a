//! What a client has said in its errors and its log, for monitors to search for secrets.

use std::cell::RefCell;
use std::collections::VecDeque;

use sealcheck_reports::Mark;

use crate::{Checked, Context, Stop};

const MOST_REMARKS: usize = 128;
const REMARK_BYTES: usize = 32 << 10;

struct Remark {
    /// The end of the op during which it was made, in the transcript.
    step: usize,
    /// "an error" or "its log".
    place: &'static str,
    text: Vec<u8>,
}

/// The latest ones that differ.
#[derive(Default)]
pub(crate) struct Remarks(RefCell<VecDeque<Remark>>);

impl Remarks {
    pub(super) fn keep(&self, step: usize, place: &'static str, text: &[u8]) {
        let (text, mut remarks) = (&text[..text.len().min(REMARK_BYTES)], self.0.borrow_mut());
        if !text.is_empty() && remarks.iter().all(|remark| remark.text != text) {
            let excess = (remarks.len() + 1).saturating_sub(MOST_REMARKS);
            remarks.drain(..excess);
            remarks.push_back(Remark { step, place, text: text.to_vec() });
        }
    }
}

impl Context {
    /// Requires that no client has let a secret slip in an error or in its log. `find` names one that a text holds.
    pub fn must_not_have_let_slip(&self, find: impl Fn(&[u8]) -> Option<&'static str>) -> Checked {
        let remarks = self.remarks().0.take();
        let slip = remarks.iter().find_map(|remark| Some((remark, find(&remark.text)?)));
        self.checked(slip.map_or(Ok(()), |(Remark { step, place, text }, what)| {
            self.mark(*step, Mark::Wrong);
            let stop = Stop::accuse(format!("The client put {what} in {place}."));
            Err(stop.received(String::from_utf8_lossy(text)))
        }))
    }
}
