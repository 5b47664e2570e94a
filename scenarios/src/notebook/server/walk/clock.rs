//! Showing that a server heeds its clock. It shows its time only through its quotas.

use std::rc::Rc;

use sealcheck_harness::{Checked, Context, Stop};

use crate::notebook::server::stage::{Needs, Quota, Stage, Target};

/// Runs once for the whole run. `false` means that it cannot be shown, because no quota ever holds a call back.
pub async fn prove_clock(target: &Rc<Target>) -> Checked<bool> {
    let proof = async || {
        // The proof may be made twice on one state, so its ids do not follow the seed.
        let cx = Context::new(&target.setup.options, "clock", true);
        let stage = Stage::new(&cx, target, &Needs::notes(0)).await?;
        a_quota_frees_up(&stage).await.map(|has_freed| target.clock_is_proven.set(has_freed))
    };
    target.servers.require_clock(proof).await?;
    Ok(target.clock_is_proven.get())
}

/// Two quotas are tried, so that one which never frees up is not mistaken for a clock that stands still.
async fn a_quota_frees_up(stage: &Stage) -> Checked<bool> {
    let mut has_held_back = false;
    for quota in [Quota::HourlyAppends, Quota::AddressNotebooks] {
        // The day's creates may be nearly spent on a pooled server.
        stage.advance_clock(Quota::DailyNotebooks.clearance())?;
        let mut usage = stage.usage_of(quota).await?;
        if usage.exhaust().await? {
            stage.advance_clock(quota.clearance())?;
            if usage.spend(1).await? == 1 {
                return Ok(true);
            }
            has_held_back = true;
        }
    }
    if !has_held_back {
        return Ok(false);
    }
    Err(Stop::inconclusive("The server's clock does not seem to move: no quota freed up when `{clock}` went forward.")
        .diagnosis(
            "At each request, read the file named by `{clock}` and add that many seconds to the time. If the server \
             does so, its quotas never free up. Without `{clock}` in the command, these cases are skipped.",
        ))
}
