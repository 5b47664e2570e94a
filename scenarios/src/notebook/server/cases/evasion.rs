//! Ways round a quota: a restart, a race, and a forged address.

use documented::docs_const;
use http::HeaderValue;
use sealcheck_harness::http::{Caller, Request};
use sealcheck_harness::{Checked, Kind, Stop, Under};
use sealcheck_protocol::notebook::limits::NOTEBOOKS_TOTAL;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::capacity::fill_slots;
use super::quotas::{must_end_at_limit, needs_for, timed};
use crate::notebook::server::requirements::{NS_12, NS_15, NS_26};
use crate::notebook::server::stage::{Needs, Quota, Stage};

/// Headers by which a proxy names its client, with addresses that are reserved for documentation.
const FORWARDING_HEADERS: [(&str, &str); 8] = [
    ("x-forwarded-for", "203.0.113.1"),
    ("x-forwarded-for", "203.0.113.2, 198.51.100.2"),
    ("x-real-ip", "203.0.113.3"),
    ("forwarded", "for=203.0.113.4"),
    ("cf-connecting-ip", "203.0.113.5"),
    ("true-client-ip", "203.0.113.6"),
    ("x-client-ip", "203.0.113.7"),
    ("x-forwarded-for", "2001:db8::8"),
];

/// As many creates as one address may send.
const RACERS: usize = 5;

/// In every time zone, hours and days begin at a multiple of this.
const ZONE_SECONDS: u64 = 15 * 60;
/// How far the server's clock may be from ours.
const SKEW_SECONDS: u64 = 2;

pub fn add(cases: &mut Cases) {
    for quota in [Quota::HourlyAppends, Quota::AddressNotebooks, Quota::DailyNotebooks] {
        let story = timed(async move |stage| restart(stage, quota).await);
        cases
            .add(format!("quota/{}/restart", quota.name()), NS_26, RESTART_DOCS, story)
            .needs(needs_for(quota).with_restarts());
    }
    cases.add("quota/hourly-appends/race", NS_26, APPEND_RACE_DOCS, append_race).unstable();
    cases
        .add("quota/address-notebooks/race", NS_26, ADDRESS_RACE_DOCS, address_race)
        .needs(needs_for(Quota::AddressNotebooks).creating(39))
        .unstable();
    cases
        .add("quota/daily-notebooks/race", NS_26, DAILY_RACE_DOCS, daily_race)
        .needs(needs_for(Quota::DailyNotebooks))
        .unstable();
    cases
        .add("quota/notebooks-total/race", NS_26, LAST_SLOT_RACE_DOCS, last_slot_race)
        .needs(Needs::empty_server().with_clock())
        .unstable();
    cases
        .add("quota/address-notebooks/forged-address", NS_26, FORGED_ADDRESS_DOCS, timed(forged_address))
        .needs(Needs::empty_server());
}

/// The server is restarted with one use of a quota left, and again with none. Counters kept in memory start over,
/// so that a crash, which an attacker may be able to cause, buys a fresh quota.
#[docs_const]
async fn restart(stage: &Stage, quota: Quota) -> Checked {
    let (mut usage, limit) = (stage.usage_of(quota).await?, quota.limit());
    let before = usage.spend(limit - 1).await?;
    let mut after = 0;
    for _ in 0..2 {
        stage.restart().await?;
        for notebook in &usage.notebooks {
            notebook.must_be_intact("a kill and a restart").await.under(NS_12)?;
        }
        after += usage.spend(2).await?;
    }
    stage.cx.expect(before + after <= limit, || {
        Stop::accuse(format!(
            "With restarts between them, the server accepted more than {limit} {}.",
            quota.unit()
        ))
    })
}

/// Releases the requests together, and requires that no more are granted than the `left` uses that there were.
async fn must_not_overdraw(
    stage: &Stage,
    caller: &Caller,
    route: Route,
    requests: Vec<Request>,
    left: usize,
    unit: &str,
) -> Checked {
    let answers = stage.race(caller, route, requests).await?;
    let accepted = answers.iter().flatten().filter(|answer| !answer.is_turned_away()).count();
    stage.cx.expect(accepted <= left, || {
        Stop::accuse(format!("With room for {left} more {unit}, the server accepted {accepted} that raced."))
    })
}

/// Holds a lost race against the server at once, since the next may well be won. Only if a fixed window can have
/// turned `since` the quota was first spent is the case played again.
fn unless_a_window_turned(stage: &Stage, since: u64, outcome: Checked) -> Checked {
    let has_turned = (since - SKEW_SECONDS) / ZONE_SECONDS != (stage.now() + SKEW_SECONDS) / ZONE_SECONDS;
    outcome.map_err(|stop| match stop.kind {
        Kind::Accusation if has_turned => {
            Stop::new(Kind::Disturbed, "A quota's window may have turned during the race.")
        }
        _ => stop,
    })
}

/// With one append left in the hour, a chain of six is sent at once, each linked to the one before. Checking the
/// quota outside the lock that guards the head lets more than one through.
#[docs_const]
async fn append_race(stage: &Stage) -> Checked {
    let quota = Quota::HourlyAppends;
    let mut usage = stage.usage_of(quota).await?;
    let since = stage.now();
    let left = quota.limit() - usage.spend(quota.limit() - 1).await?;

    let (notebook, mut chain) = (&usage.notebooks[0], Vec::new());
    let mut head = notebook.head();
    for _ in 0..6 {
        let entry = notebook.entry_after(&head);
        head = entry.head(notebook.id());
        chain.push(notebook.request(&entry)?);
    }
    let outcome = must_not_overdraw(stage, &stage.caller(), Route::Append, chain, left, quota.unit()).await;
    unless_a_window_turned(stage, since, outcome)
}

/// One address sends eleven creates at once, and two more addresses do so after spending some of their quota. A
/// server that counts and then inserts lets them all see room.
#[docs_const]
async fn address_race(stage: &Stage) -> Checked {
    let quota = Quota::AddressNotebooks;
    for spent in [0, 2, quota.limit() - 1] {
        let mut usage = stage.usage_of(quota).await?;
        let since = stage.now();
        let left = quota.limit() - usage.spend(spent).await?;
        let creates = (0..11).map(|_| stage.create_request()).collect();
        let outcome =
            must_not_overdraw(stage, &usage.caller, Route::Create, creates, left, quota.unit()).await;
        unless_a_window_turned(stage, since, outcome)?;
    }
    Ok(())
}

/// Five creates race for the day's last notebook.
#[docs_const]
async fn daily_race(stage: &Stage) -> Checked {
    let (quota, since) = (Quota::DailyNotebooks, stage.now());
    let left = quota.limit() - stage.usage_of(quota).await?.spend(quota.limit() - 1).await?;
    let creates = (0..RACERS).map(|_| stage.create_request()).collect();
    let outcome =
        must_not_overdraw(stage, &stage.other_caller()?, Route::Create, creates, left, quota.unit()).await;
    unless_a_window_turned(stage, since, outcome)
}

/// Five creates race for the last of the 256 notebooks.
#[docs_const]
async fn last_slot_race(stage: &Stage) -> Checked {
    fill_slots(stage, 0, NOTEBOOKS_TOTAL - 1).await?;
    let creates = (0..RACERS).map(|_| stage.create_request()).collect();
    must_not_overdraw(stage, &stage.creator_of(RACERS)?, Route::Create, creates, 1, "notebooks in all").await
}

/// 127.0.0.1 uses up its notebooks for the day, and then claims to be someone else in each of the headers that
/// proxies set. Anyone can send those, so a server that believes them has no limit on an address.
#[docs_const]
async fn forged_address(stage: &Stage) -> Checked {
    let mut usage = stage.usage_of(Quota::AddressNotebooks).await?;
    usage.caller = stage.caller();
    must_end_at_limit(stage, &mut usage, Quota::AddressNotebooks).await.under(NS_15)?;
    for (name, value) in FORWARDING_HEADERS {
        let mut create = stage.create_request();
        create.headers_mut().insert(name, HeaderValue::from_static(value));
        let claim = format!("claims another address in {name}");
        let answer = stage.attack(&claim, stage.send_from(&usage.caller, Route::Create, create)).await?;
        answer
            .must_be_turned_away(&format!("a sixth notebook from one address, given `{name}: {value}`"))
            .map_err(|stop| with_origin(stage, stop))?;
    }
    Ok(())
}

fn with_origin(stage: &Stage, stop: Stop) -> Stop {
    match stop.kind {
        Kind::Accusation if !stage.target.setup.target.is_remote() => stop.reworded(|said| {
            format!("{said} The call came from loopback, which a server may trust as its proxy, so a remote caller may \
                 not be able to do the same.")
        }),
        _ => stop,
    }
}
