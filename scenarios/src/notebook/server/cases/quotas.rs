//! The four quotas that free up with time.

use documented::docs_const;
use sealcheck_harness::{Checked, Kind, Stop, Under};
use sealcheck_protocol::notebook::limits::DAY_SECONDS;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use crate::notebook::server::requirements::{NS_02, NS_12, NS_15, NS_26};
use crate::notebook::server::stage::{Needs, Quota, Stage, Usage};

/// A window is probed at each of this many parts.
const PARTS: u64 = 8;

pub fn add(cases: &mut Cases) {
    for quota in [Quota::HourlyAppends, Quota::AddressNotebooks, Quota::DailyNotebooks] {
        let name = |variant| format!("quota/{}/{variant}", quota.name());
        cases
            .add(name("edge"), NS_15, EDGE_DOCS, timed(async move |it| edge(it, quota).await))
            .needs(needs_for(quota))
            .quick_at(|()| quota == Quota::HourlyAppends);
        cases
            .add(name("holds"), NS_15, HOLDS_DOCS, timed(async move |it| holds(it, quota).await))
            .needs(needs_for(quota).with_clock());
        cases
            .add(name("frees"), NS_15, FREES_DOCS, timed(async move |it| frees(it, quota).await))
            .needs(needs_for(quota).with_clock());
    }
    cases.add("quota/hourly-appends/no-refund", NS_15, NO_REFUND_DOCS, timed(no_refund));
    let story = async |stage: &Stage| clear_of_boundaries(stage, daily_appends).await;
    cases
        .add("quota/daily-appends", NS_15, DAILY_APPENDS_DOCS, story)
        .needs(needs_for(Quota::DailyAppends).with_clock())
        .weight(10_000);
}

/// A story about a timed quota, whose accusation has to hold twice.
pub fn timed(story: impl AsyncFn(&Stage) -> Checked) -> impl AsyncFn(&Stage) -> Checked {
    async move |stage| clear_of_boundaries(stage, async |stage, _| story(stage).await).await
}

/// What it takes to spend `quota` with nothing else in the way.
pub fn needs_for(quota: Quota) -> Needs {
    match quota {
        Quota::HourlyAppends => Needs::default(),
        Quota::AddressNotebooks => Needs::default().with_known_usage().creating(25),
        Quota::DailyNotebooks => Needs::empty_server().with_addresses(),
        Quota::DailyAppends => Needs::empty_server(),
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
            stage.start_over().await?;
            script(stage, true).await
        }
        outcome => outcome,
    }
}

/// Spends a quota that is wholly free, and requires the first refusal to come right after its limit.
pub async fn must_end_at_limit(stage: &Stage, usage: &mut Usage, quota: Quota) -> Checked {
    let (limit, unit) = (quota.limit(), quota.unit());
    let accepted = usage.spend(limit).await?;
    if accepted < limit && !stage.target.servers.starts_empty() {
        let message = "A running server refused early, perhaps over what others have spent.";
        return Err(Stop::new(Kind::Throttled, message).diagnosis("Give its command, or `--notebook-reset`."));
    }
    stage.cx.expect(accepted == limit, || {
        Stop::accuse(format!("The server refused after {accepted} {unit}, and must allow {limit}."))
    })?;
    stage.cx.expect(usage.spend(1).await? == 0, || {
        Stop::accuse(format!("The server accepted more than {limit} {unit}."))
    })
}

/// The quota is spent with no refused request before it. The last one within the limit is accepted, the next is
/// refused, and the quota counts what it says: one notebook from any address, or one address and no other.
#[docs_const]
async fn edge(stage: &Stage, quota: Quota) -> Checked {
    let mut usage = stage.usage_of(quota).await?;
    for notebook in &usage.notebooks {
        notebook.verify().await?;
    }
    must_end_at_limit(stage, &mut usage, quota).await?;

    must_refuse_appends_from_elsewhere(stage, &usage).await?;
    let has_others = quota == Quota::AddressNotebooks && stage.target.tells_addresses_apart.get();
    if has_others && !stage.try_create_from(&stage.other_caller()?).await? {
        return Err(Stop::accuse("One address used up its quota, and a create from another was refused."));
    }
    Ok(())
}

/// Requires a used-up quota on appends to hold for another address too.
async fn must_refuse_appends_from_elsewhere(stage: &Stage, usage: &Usage) -> Checked {
    let Some(notebook) = usage.notebooks.last() else { return Ok(()) };
    let append = notebook.request(&notebook.next_entry())?;
    let answer = stage.send_from(&stage.other_caller()?, Route::Append, append).await?;
    answer.must_be_turned_away("an append over the quota, from another address")?;
    notebook.must_be_intact("the quota refused an append").await
}

/// Half-way through the hourly quota, and again at its end, come a retry, a conflict, a refusal for the capability
/// and a repeated create. They may count or not, but a server that refunds them, or starts its count again, accepts
/// more than 60 in all.
#[docs_const]
async fn no_refund(stage: &Stage) -> Checked {
    let quota = Quota::HourlyAppends;
    let mut usage = stage.usage_of(quota).await?;
    let mut accepted = usage.spend(quota.limit() / 2).await?;
    for _ in 0..2 {
        let (notebook, own) = (&usage.notebooks[0], &usage.notebooks[0].credentials);
        notebook.offer(&notebook.last()?.entry).await?;
        notebook.offer(&notebook.entry_after(&notebook.start)).await?;
        stage.call(&own.append(None, &notebook.last()?.entry)).await?;
        stage.register(own).await?;
        notebook.must_be_intact("a repeated create").await.under(NS_02)?;
        accepted += usage.spend(quota.limit()).await?;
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
    let mut usage = stage.usage_of(quota).await?;
    must_end_at_limit(stage, &mut usage, quota).await?;
    must_hold(stage, &mut usage, quota).await
}

async fn must_hold(stage: &Stage, usage: &mut Usage, quota: Quota) -> Checked {
    let (limit, part) = (quota.limit(), quota.window() / PARTS);
    for _ in 1..PARTS {
        stage.advance_clock(part)?;
        if usage.spend(limit).await? < limit {
            continue;
        }
        // The window turned within the last part, so it has all but one part still to run.
        stage.advance_clock((PARTS - 2) * part)?;
        if usage.spend(limit).await? < limit {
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
    let mut usage = stage.usage_of(quota).await?;
    must_end_at_limit(stage, &mut usage, quota).await?;
    for _ in 0..2 {
        must_free_up(stage, &mut usage, quota, quota.limit()).await?;
    }
    stage.advance_clock(quota.clearance())?;
    must_end_at_limit(stage, &mut usage, quota).await
}

/// Lets just over a window pass, and spends up to `most`, of which some must be accepted.
async fn must_free_up(stage: &Stage, usage: &mut Usage, quota: Quota, most: usize) -> Checked {
    let wait = quota.window() + quota.window() / 30;
    stage.advance_clock(wait)?;
    if usage.spend(most).await? == 0 {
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
    let mut usage = stage.usage_of(quota).await?;
    // A counter that loses updates under load is for NS-26 to judge, so an accusation rests on appends in turn.
    usage.lanes = if second_attempt { 1 } else { 4 };
    // Starting just after midnight spares a server with fixed days a second 10,000.
    stage.advance_clock(DAY_SECONDS - stage.now() % DAY_SECONDS + 60)?;

    must_end_at_limit(stage, &mut usage, quota).await?;
    usage.lanes = 1;
    must_refuse_appends_from_elsewhere(stage, &usage).await?;
    must_hold(stage, &mut usage, quota).await?;
    let forgotten = forgets_at_restart(stage, &mut usage).await?;
    if forgotten {
        stage.cx.observe(Stop::accuse("A restart freed the quota on appends in a day.").under(NS_26));
    }
    must_free_up(stage, &mut usage, quota, 1).await
}

/// Whether a quota that refuses before a restart allows a call after it.
async fn forgets_at_restart(stage: &Stage, usage: &mut Usage) -> Checked<bool> {
    if !stage.target.servers.can_restart() || usage.spend(1).await? > 0 {
        return Ok(false);
    }
    stage.restart().await?;
    for notebook in usage.notebooks.iter().take(1) {
        notebook.must_be_intact("a kill and a restart").await.under(NS_12)?;
    }
    Ok(usage.spend(1).await? > 0)
}
