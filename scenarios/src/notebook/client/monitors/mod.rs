//! Monitors: checks that read the whole traffic of every case, whatever the case was about.

mod appends;
mod finding;
mod forgery;
mod nonces;
mod secrets;

use sealcheck_harness::{Checked, RequirementId, Stop, Under};

pub use self::finding::strings;
pub use self::secrets::{capabilities_of, key_of};
use super::requirements::{NC_01, NC_02, NC_03, NC_04, NC_05, NC_10};
use super::stage::{Notebook, Stage, Traffic};

/// Looks at what was sent about one notebook.
type Monitor = fn(&Stage, &Traffic, &Notebook) -> Checked;

/// Tells the judge what each monitor finds.
pub async fn review(stage: &Stage) {
    for (requirement, outcome) in outcomes(stage).await {
        stage.cx.monitor(requirement, outcome);
    }
}

/// Everything that the monitors hold against the case's clients.
pub async fn findings(stage: &Stage) -> Vec<Stop> {
    let outcomes = outcomes(stage).await.into_iter();
    outcomes.filter_map(|(requirement, outcome)| outcome.under(requirement).err()).collect()
}

/// What each monitor makes of the traffic so far, if it has had something to look at.
async fn outcomes(stage: &Stage) -> Vec<(RequirementId, Checked)> {
    let notebooks = stage.host.notebooks.borrow().clone();
    let mut outcomes = Vec::new();
    for notebook in &notebooks {
        let traffic = stage.host.traffic.borrow();
        let (has_requests, encryptions) =
            (!traffic.exchanges.is_empty(), traffic.encryptions(&notebook.id).len());
        let has_posts = appends::posts(stage, &stage.host.log(), notebook).next().is_some();
        let monitors: [(RequirementId, bool, Monitor); 8] = [
            (NC_01, has_requests, secrets::key_and_text_stay_home),
            (NC_01, has_requests, secrets::key_is_independent),
            (NC_02, has_requests, secrets::capabilities_are_well_formed),
            (NC_02, has_requests, secrets::capabilities_stay_in_their_header),
            (NC_05, has_posts, appends::have_six_fields),
            (NC_03, encryptions > 0, appends::open_to_their_text),
            (NC_05, encryptions > 0, appends::continue_a_seen_head),
            (NC_10, encryptions > 1, appends::are_encrypted_again_only_with_cause),
        ];
        let busy = monitors.into_iter().filter(|(_, has_traffic, _)| *has_traffic);
        outcomes
            .extend(busy.map(|(requirement, _, monitor)| (requirement, monitor(stage, &traffic, notebook))));
    }
    // This one comes last, since it goes on to attack, and is told first, since nothing does more harm.
    for notebook in &notebooks {
        if stage.host.traffic.borrow().encryptions(&notebook.id).len() > 1 {
            outcomes.insert(0, (NC_04, nonces::never_repeat(stage, notebook).await));
            if outcomes[0].1.is_err() {
                break;
            }
        }
    }
    outcomes
}
