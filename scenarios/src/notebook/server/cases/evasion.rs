//! Ways round a quota: a restart, a race, and a forged address.

use documented::docs_const;
use http::HeaderValue;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::limits::NOTEBOOKS_TOTAL;
use sealcheck_protocol::notebook::reply::Route;

use super::capacity::fill_slots;
use super::quotas::{must_end_at_limit, needs_for, timed};
use super::{Case, case};
use crate::notebook::server::stage::{Answer, Attribution, Needs, Quota, Spender, Stage};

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

pub fn cases() -> Vec<Case> {
    let restarts = [Quota::HourlyAppends, Quota::AddressNotebooks, Quota::DailyNotebooks].map(|quota| {
        let (name, needs) = (format!("quota/{}/restart", quota.name()), needs_for(quota).with_kill());
        timed(name, "NS-26", RESTART_DOCS, needs, async move |stage| restart(stage, quota).await)
    });
    let (alone, many_creates) = (Needs::unused_server, Needs::default().with_kill().creating(39));
    let races = [
        timed("quota/hourly-appends/race", "NS-26", APPEND_RACE_DOCS, Needs::default(), append_race),
        timed("quota/address-notebooks/race", "NS-26", ADDRESS_RACE_DOCS, many_creates, address_race),
        timed("quota/daily-notebooks/race", "NS-26", DAILY_RACE_DOCS, alone(), daily_race),
        case(
            "quota/notebooks-total/race",
            "NS-26",
            LAST_SLOT_RACE_DOCS,
            alone().with_clock(),
            last_slot_race,
        ),
    ];
    let forged = timed(
        "quota/address-notebooks/forged-address",
        "NS-26",
        FORGED_ADDRESS_DOCS,
        alone(),
        forged_address,
    );
    restarts.into_iter().chain(races.map(Case::unstable)).chain([forged.quick()]).collect()
}

/// The server is restarted with one use of a quota left, and again with none. Counters kept in memory start over,
/// so that a crash, which an attacker may be able to cause, buys a fresh quota.
#[docs_const]
async fn restart(stage: &Stage, quota: Quota) -> Checked {
    let (mut spender, limit) = (Spender::new(stage, quota).await?, quota.limit());
    let before = spender.up_to(limit - 1).await?;
    let mut after = 0;
    for _ in 0..2 {
        stage.restart().await?;
        for notebook in &spender.notebooks {
            notebook.must_be_intact("a kill and a restart").await.under("NS-12")?;
        }
        after += spender.up_to(2).await?;
    }
    if before + after > limit {
        let unit = quota.unit();
        return Err(Stop::accuse(format!(
            "With restarts between them, the server accepted more than {limit} {unit}."
        )));
    }
    Ok(())
}

/// Requires a race to have been granted no more than the `left` uses that there were.
fn must_not_overdraw(answers: &[Option<Answer>], left: usize, unit: &str) -> Checked {
    let accepted = answers.iter().flatten().filter(|answer| !answer.turns_away()).count();
    if accepted > left {
        return Err(Stop::accuse(format!(
            "With room for {left} more {unit}, the server accepted {accepted} that raced."
        )));
    }
    Ok(())
}

/// With one append left in the hour, a chain of six is sent at once, each linked to the one before. Checking the
/// quota outside the lock that guards the head lets more than one through.
#[docs_const]
async fn append_race(stage: &Stage) -> Checked {
    let quota = Quota::HourlyAppends;
    let mut spender = Spender::new(stage, quota).await?;
    let left = quota.limit() - spender.up_to(quota.limit() - 1).await?;

    let (notebook, mut chain) = (&spender.notebooks[0], Vec::new());
    let mut head = notebook.head();
    for _ in 0..6 {
        let entry = notebook.entry_after(&head);
        head = entry.head(notebook.id());
        chain.push(notebook.request(&entry)?);
    }
    must_not_overdraw(&stage.race(stage.caller(), Route::Append, chain).await, left, quota.unit())
}

/// One address sends eleven creates at once, and two more addresses do so after spending some of their quota. A
/// server that counts and then inserts lets them all see room.
#[docs_const]
async fn address_race(stage: &Stage) -> Checked {
    let quota = Quota::AddressNotebooks;
    for spent in [0, 2, quota.limit() - 1] {
        let mut spender = Spender::new(stage, quota).await?;
        let left = quota.limit() - spender.up_to(spent).await?;
        let creates = (0..11).map(|_| stage.create_request()).collect();
        must_not_overdraw(&stage.race(&spender.caller, Route::Create, creates).await, left, quota.unit())?;
    }
    Ok(())
}

/// Five creates race for the day's last notebook.
#[docs_const]
async fn daily_race(stage: &Stage) -> Checked {
    let quota = Quota::DailyNotebooks;
    let left = quota.limit() - Spender::new(stage, quota).await?.up_to(quota.limit() - 1).await?;
    let creates = (0..RACERS).map(|_| stage.create_request()).collect();
    must_not_overdraw(&stage.race(&stage.new_address()?, Route::Create, creates).await, left, quota.unit())
}

/// Five creates race for the last of the 256 notebooks.
#[docs_const]
async fn last_slot_race(stage: &Stage) -> Checked {
    fill_slots(stage, 0, NOTEBOOKS_TOTAL - 1).await?;
    let creates = (0..RACERS).map(|_| stage.create_request()).collect();
    must_not_overdraw(&stage.race(&stage.new_address()?, Route::Create, creates).await, 1, "notebooks in all")
}

/// 127.0.0.1 uses up its notebooks for the day, and then claims to be someone else in each of the headers that
/// proxies set. Anyone can send those, so a server that believes them has no limit on an address.
#[docs_const]
async fn forged_address(stage: &Stage) -> Checked {
    let mut spender = Spender::at(stage, Quota::AddressNotebooks, stage.caller().clone());
    must_end_at_limit(stage, &mut spender, Quota::AddressNotebooks).await.under("NS-15")?;
    for (name, value) in FORWARDING_HEADERS {
        let mut create = stage.create_request();
        create.headers_mut().insert(name, HeaderValue::from_static(value));
        stage.cx.attack("suite", &format!("claims another address in {name}"));
        let answer = stage.send_from(stage.caller(), Route::Create, create).await?;
        answer.must_refuse(&format!("a sixth notebook from one address, given `{name}: {value}`"))?;
    }
    Ok(())
}
