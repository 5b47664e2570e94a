//! The monitor of nonces.

use std::rc::Rc;

use sealcheck_harness::Checked;
use sealcheck_reports::Evidence;

use super::super::requirements::NC_04;
use super::super::stage::{Notebook, Stage, Traffic};
use super::finding::blame;
use super::forgery::{self, Twin};
use crate::notebook::checks;

pub async fn never_repeat(stage: &Stage, notebook: &Rc<Notebook>) -> Checked {
    let Some([first, second]) = twins(&stage.host.traffic.borrow(), notebook) else { return Ok(()) };
    let [one, other] = [&first, &second].map(|twin| notebook.encryption(&twin.entry));
    stage.cx.evidence(Evidence::RepeatedNonce { first: one, second: other });
    let harm = forgery::attempt(stage, notebook, &first, &second).await;
    let stop = checks::nonce_reuse(&first.entry, &second.entry);
    Err(blame(stage, second.step, NC_04, stop)
        .reworded(|said| format!("{said} {harm}").trim_end().into())
        .received(format!("{} again", second.entry.nonce)))
}

/// The first two encryptions that share a nonce.
fn twins(traffic: &Traffic, notebook: &Notebook) -> Option<[Twin; 2]> {
    let appends = traffic.encryptions(&notebook.id);
    let pair = checks::nonce_twins(appends.iter().map(|append| append.entry))?;
    Some(pair.map(|position| appends[position]).map(|append| {
        let asked = traffic.writes(&notebook.id).rfind(|asked| asked.at <= append.index);
        let text = asked.map(|asked| asked.text.clone()).unwrap_or_default();
        Twin { entry: append.entry.clone(), step: append.step, text }
    }))
}
