//! The envelopes that were posted to a host, or read from it.

use std::collections::{HashMap, HashSet};

use sealcheck_protocol::handshake::call::{Action, Reply};
use sealcheck_protocol::handshake::dialect::CHALLENGE_BYTES;
use sealcheck_protocol::handshake::sealed::{KeyPair, OVERHEAD};
use sealcheck_vectors::lenient_base64;

use super::seen::Host;

pub struct Sealed {
    /// The position of its exchange among the host's.
    pub source: usize,
    /// Whether this is the post, and not a reading.
    pub is_posted: bool,
    pub room: Option<String>,
    /// The agents, where the file shows them. In a reading, the sender is the host's label.
    pub from: Option<String>,
    pub to: Option<String>,
    pub text: String,
    /// Whether it looks like a sealed challenge or answer. Later talk has no published form, and is not judged.
    pub is_of_a_handshake: bool,
    /// The position of the reviewer's key that opens it, and what it holds.
    pub content: Option<(usize, Vec<u8>)>,
}

pub fn of(host: &Host, pairs: &[KeyPair]) -> Vec<Sealed> {
    let (mut boxes, mut read, mut opened) = (Vec::new(), HashSet::new(), HashMap::new());
    for (source, heard) in host.heard.iter().enumerate() {
        let caller = host.agent(heard);
        let mut add =
            |is_posted, room: Option<&String>, from: Option<&str>, to: Option<&str>, text: &String| {
                let bytes = lenient_base64(text).unwrap_or_default();
                let open =
                    || pairs.iter().enumerate().find_map(|(index, pair)| Some((index, pair.open(&bytes)?)));
                boxes.push(Sealed {
                    source,
                    is_posted,
                    room: room.cloned(),
                    from: from.map(Into::into),
                    to: to.map(Into::into),
                    text: text.clone(),
                    is_of_a_handshake: bytes.len() == OVERHEAD + CHALLENGE_BYTES && !bytes.is_ascii(),
                    content: opened.entry(text.clone()).or_insert_with(open).clone(),
                });
            };
        match (&heard.action, &heard.reply) {
            (Action::Post { room, envelopes, .. }, _) => {
                envelopes.iter().for_each(|(to, text)| add(true, Some(room), caller, Some(to), text));
            }
            (Action::Inbox { room, .. }, Some(Reply::Inbox(inbox))) => {
                for envelope in &inbox.envelopes {
                    let room = envelope.room.as_ref().or(room.as_ref());
                    if read.insert((heard.credential(), room, &envelope.sealed)) {
                        add(false, room, envelope.from.as_deref(), caller, &envelope.sealed);
                    }
                }
            }
            _ => {}
        }
    }
    boxes
}
