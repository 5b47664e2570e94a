//! Monitors: checks that read the whole traffic of every case, whatever the case was about.

mod appends;
mod forgery;
mod nonces;
mod secrets;
mod spellings;

use sealcheck_harness::{Checked, Stop};
use sealcheck_reports::Mark;

pub use self::spellings::{Haystack, Needle, strings};
use super::stage::{Log, Notebook, Stage};

/// Looks at what was sent about one notebook.
type Monitor = fn(&Stage, &Log, &Notebook) -> Checked;

const MONITORS: [Monitor; 8] = [
    secrets::key_and_text_stay_home,
    secrets::key_is_independent,
    secrets::capabilities_are_well_formed,
    secrets::capabilities_stay_in_their_header,
    appends::have_six_fields,
    appends::open_to_their_text,
    appends::continue_a_seen_head,
    appends::are_encrypted_again_only_with_cause,
];

/// Everything that the monitors hold against the case's clients.
pub async fn findings(stage: &Stage) -> Vec<Stop> {
    let notebooks = stage.host.notebooks.borrow().clone();
    let mut findings = Vec::new();
    for notebook in &notebooks {
        let log = stage.host.log.borrow();
        findings.extend(MONITORS.iter().filter_map(|monitor| monitor(stage, &log, notebook).err()));
    }
    for notebook in &notebooks {
        if let Err(finding) = nonces::never_repeat(stage, notebook).await {
            findings.insert(0, finding);
            break;
        }
    }
    findings
}

/// Reports the findings to the case.
pub async fn review(stage: &Stage) {
    findings(stage).await.into_iter().for_each(|finding| stage.cx.observe(finding));
}

/// An accusation that rests on the request at this step of the transcript.
fn accuse_at(stage: &Stage, step: usize, requirement: &str, message: impl Into<String>) -> Stop {
    stage.cx.mark(step, Mark::Wrong);
    Stop::accuse(message).under(requirement)
}
