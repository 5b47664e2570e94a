//! What a client has said in its errors and its log, for monitors to search for secrets.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::Context;

const MOST_REMARKS: usize = 128;
const REMARK_BYTES: usize = 32 << 10;

pub struct Remark {
    /// The end of the op during which it was made, in the transcript.
    pub step: usize,
    /// "an error" or "its log".
    pub place: &'static str,
    pub text: Vec<u8>,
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
    /// What the case's clients have said since the last call.
    pub fn take_remarks(&self) -> Vec<Remark> {
        self.remarks().0.take().into()
    }
}
