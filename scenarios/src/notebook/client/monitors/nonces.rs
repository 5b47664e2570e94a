//! The monitor of nonces.

use std::collections::HashMap;
use std::rc::Rc;

use sealcheck_harness::Checked;
use sealcheck_reports::Evidence;

use super::super::requirements::NC_04;
use super::super::stage::{Notebook, Stage, Traffic};
use super::finding::accuse_at;
use super::forgery::{self, Twin};

pub async fn never_repeat(stage: &Stage, notebook: &Rc<Notebook>) -> Checked {
    let Some([first, second]) = twins(&stage.host.traffic.borrow(), notebook) else { return Ok(()) };
    let [one, other] = [&first, &second].map(|twin| notebook.encryption(&twin.entry));
    stage.cx.evidence(Evidence::RepeatedNonce { first: one, second: other });
    let harm = forgery::attempt(stage, notebook, &first, &second).await;
    let message = format!(
        "The client encrypted two different entries, for sequences {} and {}, under one key and one nonce. {harm}",
        first.entry.sequence, second.entry.sequence
    );
    Err(accuse_at(stage, second.step, NC_04, message.trim_end())
        .expected("12 new random bytes")
        .received(format!("{} again", second.entry.nonce)))
}

/// The first two encryptions that share a nonce.
fn twins(traffic: &Traffic, notebook: &Notebook) -> Option<[Twin; 2]> {
    let mut seen = HashMap::new();
    let pair = traffic.encryptions(&notebook.id).into_iter().find_map(|second| {
        let first = seen.insert(&second.entry.nonce, second)?;
        // One ciphertext under two labels is a broken note, not a second encryption.
        (first.entry.ciphertext != second.entry.ciphertext).then_some([first, second])
    })?;
    Some(pair.map(|append| {
        let asked = traffic.writes(&notebook.id).rfind(|asked| asked.at <= append.index);
        let text = asked.map(|asked| asked.text.clone()).unwrap_or_default();
        Twin { entry: append.entry.clone(), step: append.step, text }
    }))
}
