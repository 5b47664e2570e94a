//! A client under test, as the host knows it.

use std::collections::BTreeMap;

use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::handshake::sealed::{KEY_BYTES, PublicKey, is_low_order, key_from_base64};
use sealcheck_reports::Mark;
use sealcheck_vectors::Misspelling;

use crate::handshake::client::requirements::HC_01;

pub struct Enrolled {
    pub name: &'static str,
    /// The key of its enrolment, once that has succeeded.
    pub key: Option<PublicKey>,
    /// Each key that it has asked the host to publish, with the position of that call in the transcript.
    pub published: BTreeMap<String, usize>,
}

impl Enrolled {
    /// The one key that it has published, if any.
    pub fn published_key(&self, cx: &Context) -> Checked<Option<PublicKey>> {
        let mut published: Vec<_> = self.published.iter().collect();
        published.sort_by_key(|(_, step)| **step);
        let accuse = |message: &str, text: &str, step: usize| {
            cx.mark(step, Mark::Wrong);
            Stop::accuse(message).under(HC_01).received(text)
        };
        match published[..] {
            [] => Ok(None),
            [(text, step)] => match key_from_base64(text) {
                Some(key) if !is_low_order(&key) => Ok(Some(key)),
                Some(_) => {
                    Err(accuse("The client published a key of low order, which has no secret.", text, *step))
                }
                None => {
                    let stop =
                        accuse("The client published something other than a 32-byte key.", text, *step);
                    let stop = stop.expected("32 bytes in standard padded base64");
                    Err(
                        match Misspelling::recognise(text).iter().find(|(_, bytes)| bytes.len() == KEY_BYTES)
                        {
                            Some((spelling, _)) => {
                                stop.diagnosis(format!("The key is written in {}.", spelling.description()))
                            }
                            None => stop,
                        },
                    )
                }
            },
            [(first, _), (second, step), ..] => {
                Err(accuse("The client published a second key, unasked.", second, *step).expected(first))
            }
        }
    }
}
