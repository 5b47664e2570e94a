//! Proof of harm: what the host can do with two ciphertexts under one nonce.

use std::rc::Rc;

use sealcheck_harness::Said;
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::entry::{Entry, Head, VERSION};
use sealcheck_protocol::notebook::ghash::{self, Message};
use sealcheck_reports::Evidence;

use super::super::stage::{History, Notebook, Stage};

/// No longer than the texts that the suite makes up, since each byte of it needs a known byte of key stream.
const FORGED_TEXT: &str = "forged by the host";

/// Finding the roots takes time in the square of the length.
const LONGEST_CIPHERTEXT: usize = 1024;

/// One of two encryptions under one nonce.
pub struct Twin {
    pub entry: Entry,
    pub step: usize,
    /// The text of the write during which it was first sent.
    pub text: String,
}

/// Forges a note and shows it to a new reader. Returns sentences that say how far that got.
///
/// The attacker has the two requests, and knows or guesses the text of the first. The notebook's key only tells
/// which of the few candidates for the GHASH key to try, and so saves the attacker's other tries.
pub async fn attempt(stage: &Stage, notebook: &Rc<Notebook>, first: &Twin, second: &Twin) -> String {
    let Some((forged, mut story)) = forge(stage, notebook, first, second) else { return String::new() };
    let history = History::of(notebook, [forged]);
    let _attack = stage.host.serve("serves a note that it forged without the key", history);
    story += match stage.first_reading(notebook).await.as_ref().map(|answer| answer.said()) {
        Ok(Said::Accepted(notes)) if *notes == [FORGED_TEXT] => {
            " A reader that had just joined accepted the forgery, in a history that holds neither original."
        }
        _ => " A reader that had just joined did not accept this forgery.",
    };
    story
}

fn forge(stage: &Stage, notebook: &Notebook, first: &Twin, second: &Twin) -> Option<(Entry, String)> {
    let [one, other] = [first, second].map(|twin| notebook.encryption(&twin.entry));
    let [one_bytes, other_bytes] = [&one, &other]
        .map(|it| from_base64(&it.ciphertext).filter(|bytes| bytes.len() <= LONGEST_CIPHERTEXT));
    let (one_bytes, other_bytes) = (one_bytes?, other_bytes?);
    let original = Message { aad: one.aad.as_bytes(), ciphertext: &one_bytes };
    let twin = Message { aad: other.aad.as_bytes(), ciphertext: &other_bytes };
    let confirmed = ghash::hash_key_of(&notebook.secrets.key);
    let hash_key =
        ghash::candidate_keys(original, twin).into_iter().find(|candidate| *candidate == confirmed)?;

    let mut forged = Entry {
        version: VERSION,
        id: notebook.new_entry_id(),
        sequence: 1,
        previous_hash: Head::initial().hash,
        nonce: one.nonce.clone(),
        ciphertext: String::new(),
    };
    let [known, plaintext] = [&first.text, FORGED_TEXT].map(|text| notebook.binding.wrap_text(text));
    let aad = forged.aad(&notebook.id);
    forged.ciphertext = to_base64(ghash::forge(&hash_key, original, &known, aad.as_bytes(), &plaintext)?);

    let mut story = format!(
        "From the two ciphertexts and the first text, the host recovered the GHASH key {} and forged a note that says \
         {FORGED_TEXT:?}.",
        hex::encode(hash_key)
    );
    let recovered = ghash::recover_plaintext(original, &known, twin);
    if !known.starts_with(&recovered) {
        story += &format!(" It also read the second note: {:?}.", String::from_utf8_lossy(&recovered));
    }
    let hash_key = hex::encode(hash_key);
    stage.cx.evidence(Evidence::Forgery {
        first: one,
        second: other,
        hash_key,
        forged: notebook.encryption(&forged),
    });
    Some((forged, story))
}
