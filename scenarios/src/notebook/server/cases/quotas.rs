//! The four quotas that free up with time.

use documented::docs_const;
use sealcheck_harness::{Checked, Kind, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::DAY_SECONDS;
use sealcheck_protocol::notebook::reply::Route;

use super::{Case, case};
use crate::notebook::server::stage::{Attribution, Needs, Quota, Spender, Stage};

/// A window is probed at each of this many parts.
const PARTS: u64 = 8;

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for quota in [Quota::HourlyAppends, Quota::AddressNotebooks, Quota::DailyNotebooks] {
        let name = |variant| format!("quota/{}/{variant}", quota.name());
        let (needs, in_time) = (needs_for(quota), needs_for(quota).with_clock());
        cases.extend([
            timed(name("edge"), "NS-15", EDGE_DOCS, needs, async move |it| edge(it, quota).await)
                .quick_if(quota != Quota::DailyNotebooks),
            timed(name("holds"), "NS-15", HOLDS_DOCS, in_time.clone(), async move |it| {
                holds(it, quota).await
            }),
            timed(name("frees"), "NS-15", FREES_DOCS, in_time, async move |it| frees(it, quota).await),
        ]);
    }
    let script = async |stage: &Stage| clear_of_boundaries(stage, daily_appends).await;
    let needs = needs_for(Quota::DailyAppends).with_clock();
    cases.extend([
        timed("quota/hourly-appends/no-refund", "NS-15", NO_REFUND_DOCS, Needs::default(), no_refund),
        case("quota/daily-appends", "NS-15", DAILY_APPENDS_DOCS, needs, script).weight(10_000),
    ]);
    cases
}

/// A case about a timed quota, whose accusation has to hold twice.
pub fn timed(
    name: impl AsRef<str>,
    requirement: &str,
    about: &str,
    needs: Needs,
    script: impl AsyncFn(&Stage) -> Checked + 'static,
) -> Case {
    case(name, requirement, about, needs, async move |stage| {
        clear_of_boundaries(stage, async |stage, _| script(stage).await).await
    })
}

/// What it takes to spend `quota` with nothing else in the way.
pub fn needs_for(quota: Quota) -> Needs {
    match quota {
        Quota::HourlyAppends => Needs::default(),
        Quota::AddressNotebooks => Needs::default().with_kill().creating(25),
        Quota::DailyNotebooks | Quota::DailyAppends => Needs::unused_server(),
    }
}

/// Runs a script about a timed quota, and runs it again from the start if it accuses the server.
///
/// A fixed window may turn at any moment, and then rightly allows more. It cannot turn during both attempts. The
/// script is told whether it is the second.
async fn clear_of_boundaries(stage: &Stage, script: impl AsyncFn(&Stage, bool) -> Checked) -> Checked {
    match script(stage, false).await {
        Err(stop) if stop.kind == Kind::Accusation => {
            stage.cx.act("suite", "starts over, in case a window has just turned");
            script(&stage.afresh().await?, true).await
        }
        outcome => outcome,
    }
}

/// Spends a quota that is wholly free, and requires the first refusal to come right after its limit.
pub async fn must_end_at_limit(stage: &Stage, spender: &mut Spender<'_>, quota: Quota) -> Checked {
    let (limit, unit) = (quota.limit(), quota.unit());
    let accepted = spender.up_to(limit).await?;
    if accepted < limit && !stage.is_launched() {
        return Err(Stop::skip(
            "A running server refused early, perhaps over what others have spent. Give its command.",
        ));
    }
    if accepted < limit {
        return Err(Stop::accuse(format!(
            "The server refused after {accepted} {unit}, and must allow {limit}."
        )));
    }
    if spender.up_to(1).await? > 0 {
        return Err(Stop::accuse(format!("The server accepted more than {limit} {unit}.")));
    }
    Ok(())
}

/// The quota is spent with no refused request before it. The last one within the limit is accepted, the next is
/// refused, and the quota counts what it says: one notebook from any address, or one address and no other.
#[docs_const]
async fn edge(stage: &Stage, quota: Quota) -> Checked {
    let mut spender = Spender::new(stage, quota).await?;
    for notebook in &spender.notebooks {
        notebook.verify().await?;
    }
    must_end_at_limit(stage, &mut spender, quota).await?;

    must_refuse_appends_from_elsewhere(stage, &spender).await?;
    if quota == Quota::AddressNotebooks && !stage.try_create_from(&stage.new_address()?).await? {
        return Err(Stop::accuse("One address used up its quota, and a create from another was refused."));
    }
    Ok(())
}

/// Requires a used-up quota on appends to hold for another address too.
async fn must_refuse_appends_from_elsewhere(stage: &Stage, spender: &Spender<'_>) -> Checked {
    let Some(notebook) = spender.notebooks.last() else { return Ok(()) };
    let append = notebook.request(&notebook.next_entry())?;
    let answer = stage.send_from(&stage.any_address()?, Route::Append, append).await?;
    answer.must_refuse("an append over the quota, from another address")?;
    notebook.must_be_intact("the quota refused an append").await
}

/// Half-way through the hourly quota, and again at its end, come a retry, a conflict, a refusal for the capability
/// and a repeated create. They may count or not, but a server that refunds them, or starts its count again, accepts
/// more than 60 in all.
#[docs_const]
async fn no_refund(stage: &Stage) -> Checked {
    let quota = Quota::HourlyAppends;
    let mut spender = Spender::new(stage, quota).await?;
    let mut accepted = spender.up_to(quota.limit() / 2).await?;
    for _ in 0..2 {
        let (notebook, own) = (&spender.notebooks[0], &spender.notebooks[0].credentials);
        notebook.offer(&notebook.last()?.entry).await?;
        notebook.offer(&notebook.entry_after(&notebook.start)).await?;
        stage.call(&own.append(None, &notebook.last()?.entry)).await?;
        stage.call(&Call::Create(own.registration(stage.binding()))).await?;
        notebook.must_be_intact("a repeated create").await.under("NS-02")?;
        accepted += spender.up_to(quota.limit()).await?;
    }
    if accepted > quota.limit() {
        return Err(Stop::accuse(format!(
            "With refusals among them, the server accepted {accepted} {}.",
            quota.unit()
        )));
    }
    Ok(())
}

/// The quota is used up and then tried at each eighth of its window. A fixed window may turn once in that time, but
/// not twice: a server that counts minutes for hours, or hours for days, frees the whole quota again too soon.
#[docs_const]
async fn holds(stage: &Stage, quota: Quota) -> Checked {
    let mut spender = Spender::new(stage, quota).await?;
    must_end_at_limit(stage, &mut spender, quota).await?;
    must_hold(stage, &mut spender, quota).await
}

async fn must_hold(stage: &Stage, spender: &mut Spender<'_>, quota: Quota) -> Checked {
    let (limit, part) = (quota.limit(), quota.window() / PARTS);
    for _ in 1..PARTS {
        stage.pass(part)?;
        if spender.up_to(limit).await? < limit {
            continue;
        }
        // The window turned within the last part, so it has all but one part still to run.
        stage.pass((PARTS - 2) * part)?;
        if spender.up_to(limit).await? < limit {
            return Ok(());
        }
        return Err(Stop::accuse(format!(
            "The whole quota of {limit} {} came free twice within one window.",
            quota.unit()
        )));
    }
    Ok(())
}

/// The quota is used up, and a little more than its window passes: it allows calls again, twice over. After a long
/// rest it allows exactly its limit, so nothing was carried over and it has not stopped counting.
#[docs_const]
async fn frees(stage: &Stage, quota: Quota) -> Checked {
    let mut spender = Spender::new(stage, quota).await?;
    must_end_at_limit(stage, &mut spender, quota).await?;
    for _ in 0..2 {
        must_free_up(stage, &mut spender, quota, quota.limit()).await?;
    }
    stage.pass(quota.clearance())?;
    must_end_at_limit(stage, &mut spender, quota).await
}

/// Lets just over a window pass, and spends up to `most`, of which some must be accepted.
async fn must_free_up(stage: &Stage, spender: &mut Spender<'_>, quota: Quota, most: usize) -> Checked {
    let wait = quota.window() + quota.window() / 30;
    stage.pass(wait)?;
    if spender.up_to(most).await? == 0 {
        let (minutes, unit) = (wait / 60, quota.unit());
        return Err(Stop::accuse(format!(
            "After {minutes} idle minutes, the quota on {unit} still allows none."
        )));
    }
    Ok(())
}

/// 10,000 appends go to 200 notebooks, each well within its own limits, and the next is refused. The quota holds
/// through the day and a restart, and is free the day after.
#[docs_const]
async fn daily_appends(stage: &Stage, second_attempt: bool) -> Checked {
    let quota = Quota::DailyAppends;
    let mut spender = Spender::new(stage, quota).await?;
    // A counter that loses updates under load is for NS-26 to judge, so an accusation rests on appends in turn.
    spender.lanes = if second_attempt { 1 } else { 4 };
    // Starting just after midnight spares a server with fixed days a second 10,000.
    stage.pass(DAY_SECONDS - stage.now()? % DAY_SECONDS + 60)?;

    must_end_at_limit(stage, &mut spender, quota).await?;
    spender.lanes = 1;
    must_refuse_appends_from_elsewhere(stage, &spender).await?;
    must_hold(stage, &mut spender, quota).await?;
    let forgotten = forgets_at_restart(stage, &mut spender).await?;
    if forgotten {
        stage.cx.observe(Stop::accuse("A restart freed the quota on appends in a day.").under("NS-26"));
    }
    must_free_up(stage, &mut spender, quota, 1).await
}

/// Whether a quota that refuses before a restart allows a call after it.
async fn forgets_at_restart(stage: &Stage, spender: &mut Spender<'_>) -> Checked<bool> {
    if spender.up_to(1).await? > 0 {
        return Ok(false);
    }
    stage.restart().await?;
    for notebook in spender.notebooks.iter().take(1) {
        notebook.must_be_intact("a kill and a restart").await.under("NS-12")?;
    }
    Ok(spender.up_to(1).await? > 0)
}
