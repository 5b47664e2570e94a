//! The two quotas that never free up, and what follows from the one on notebooks.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::notebook::limits::{
    DAY_SECONDS, NOTEBOOKS_PER_ADDRESS_PER_DAY, NOTEBOOKS_TOTAL, NOTES_PER_NOTEBOOK,
};

use super::Cases;
use crate::notebook::server::requirements::{NS_05, NS_12, NS_15, NS_26, NW_04};
use crate::notebook::server::stage::{Bulk, Needs, Quota, Stage};

/// How many notes go to a notebook between two moves of the clock.
const NOTES_PER_HOUR: usize = 40;
const CREATES_PER_DAY: usize = 45;
const SQUATTERS: usize = 10;
const YEAR_SECONDS: u64 = 366 * DAY_SECONDS;

pub fn add(cases: &mut Cases) {
    let alone = || Needs::empty_server().with_clock();
    cases
        .add("quota/notes-per-notebook", NS_15, NOTES_DOCS, notes)
        .needs(Needs::notes(0).with_clock())
        .weight(1000);
    cases.add("quota/notebooks-total", NS_15, NOTEBOOKS_DOCS, notebooks).needs(alone()).weight(400);
    cases
        .add("slot-exhaustion", NW_04, SQUATTING_DOCS, squatting)
        .needs(alone().with_addresses())
        .weight(400);
}

/// A notebook takes 1,000 notes, at a pace within the hourly quota, and refuses the next then and a year later. It
/// still serves them all, and another notebook still takes notes.
#[docs_const]
async fn notes(stage: &Stage) -> Checked {
    let (mut notebook, mut neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let bulk = Bulk::new(stage)?;
    for held in 0..NOTES_PER_NOTEBOOK {
        if held % NOTES_PER_HOUR == 0 {
            stage.advance_clock(Quota::HourlyAppends.clearance())?;
        }
        if !bulk.try_add(&mut notebook).await? {
            let stop = Stop::accuse(format!("A notebook refused note {}, with hourly quota left.", held + 1));
            return Err(stop.expected(format!("room for {NOTES_PER_NOTEBOOK} notes")));
        }
    }
    drop(bulk);
    for wait in [0, YEAR_SECONDS] {
        stage.advance_clock(wait)?;
        if notebook.try_add().await? {
            return Err(Stop::accuse(format!("A notebook accepted more than {NOTES_PER_NOTEBOOK} notes.")));
        }
    }
    notebook.verify().await?;
    if !neighbour.try_add().await? {
        return Err(Stop::accuse("A notebook refused a note once another was full.").under(NS_05));
    }

    stage.restart().await?;
    notebook.must_be_intact("a kill and a restart").await.under(NS_12)?;
    if notebook.try_add().await? {
        return Err(Stop::accuse("After a restart, a full notebook accepted another note.").under(NS_26));
    }
    Ok(())
}

/// Creates notebooks on an unused server until it has `total`, at a pace within the daily quotas. It ends on a new day.
pub async fn fill_slots(stage: &Stage, held: usize, total: usize) -> Checked {
    for number in held + 1..=total {
        if !stage.try_create_from(&stage.creator_of(1)?).await? {
            let stop = Stop::accuse(format!("The server refused notebook {number}, with daily quota left."));
            return Err(stop.expected(format!("room for {NOTEBOOKS_TOTAL} notebooks")).under(NS_15));
        }
        if number % CREATES_PER_DAY == 0 || number == total {
            stage.advance_clock(Quota::DailyNotebooks.clearance())?;
        }
    }
    Ok(())
}

/// The server takes 256 notebooks, at a pace within the daily quotas, and refuses the next then and a year later.
/// Those that it has still take notes.
#[docs_const]
async fn notebooks(stage: &Stage) -> Checked {
    let mut first = stage.notebook().await?;
    fill_slots(stage, 1, NOTEBOOKS_TOTAL).await?;
    for wait in [0, YEAR_SECONDS] {
        stage.advance_clock(wait)?;
        if stage.try_create_from(&stage.creator_of(1)?).await? {
            first.must_be_intact("the server filled up").await.under(NS_12)?;
            return Err(Stop::accuse(format!("The server accepted more than {NOTEBOOKS_TOTAL} notebooks.")));
        }
    }
    if !first.try_add().await? {
        return Err(Stop::accuse(
            "A notebook refused a note once the server had no room for more notebooks.",
        ));
    }

    stage.restart().await?;
    first.must_be_intact("a kill and a restart").await.under(NS_12)?;
    if stage.try_create_from(&stage.creator_of(1)?).await? {
        return Err(Stop::accuse("After a restart, a full server accepted another notebook.").under(NS_26));
    }
    Ok(())
}

/// Ten addresses each create their five notebooks a day, and break no limit. When the last slot is gone, a year
/// passes, and a newcomer asks for a first notebook.
#[docs_const]
async fn squatting(stage: &Stage) -> Checked {
    let squatters =
        (0..SQUATTERS).map(|_| Ok(stage.other_caller()?.named("squatter"))).collect::<Checked<Vec<_>>>()?;
    let attack =
        stage.cx.begin_attack("squatter", "takes every notebook that the quotas allow, day after day");
    let (mut taken, mut days) = (0, 0);
    // A server whose windows overlap makes the attack take longer, so it gets a month.
    while taken < NOTEBOOKS_TOTAL && days < 30 {
        days += 1;
        for squatter in squatters.iter().cycle().take(SQUATTERS * NOTEBOOKS_PER_ADDRESS_PER_DAY) {
            if taken == NOTEBOOKS_TOTAL || !stage.try_create_from(squatter).await? {
                break;
            }
            attack.deliver();
            taken += 1;
        }
        stage.advance_clock(DAY_SECONDS + 600)?;
    }
    attack.finish()?;

    stage.advance_clock(YEAR_SECONDS)?;
    if stage.try_create_from(&stage.other_caller()?.named("newcomer")).await? {
        stage.cx.summarise(format!(
            "Ten addresses took {taken} notebooks, and a newcomer still got one a year later."
        ));
        return stage.cx.checked(Ok(()));
    }
    Err(Stop::accuse(format!(
        "Ten addresses took {taken} notebooks in {days} days. A year later, a newcomer was refused its first."
    )))
}
