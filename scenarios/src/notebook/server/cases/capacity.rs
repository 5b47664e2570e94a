//! The two quotas that never free up, and what follows from the one on notebooks.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::limits::{
    DAY_SECONDS, NOTEBOOKS_PER_ADDRESS_PER_DAY, NOTEBOOKS_TOTAL, NOTES_PER_NOTEBOOK,
};

use super::{Case, case};
use crate::notebook::server::stage::{Attribution, Bulk, Needs, Quota, Stage};

/// How many notes go to a notebook between two moves of the clock.
const NOTES_PER_HOUR: usize = 40;
const CREATES_PER_DAY: usize = 45;
const SQUATTERS: usize = 10;
const YEAR_SECONDS: u64 = 366 * DAY_SECONDS;

pub fn cases() -> Vec<Case> {
    let alone = || Needs::unused_server().with_clock();
    vec![
        case("quota/notes-per-notebook", "NS-15", NOTES_DOCS, Needs::notes(0).with_clock(), notes)
            .weight(1000),
        case("quota/notebooks-total", "NS-15", NOTEBOOKS_DOCS, alone(), notebooks).weight(400),
        case("slot-exhaustion", "NW-04", SQUATTING_DOCS, alone(), squatting).weight(400),
    ]
}

/// A notebook takes 1,000 notes, at a pace within the hourly quota, and refuses the next then and a year later. It
/// still serves them all, and another notebook still takes notes.
#[docs_const]
async fn notes(stage: &Stage) -> Checked {
    let (mut notebook, mut neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let bulk = Bulk::new(stage)?;
    for held in 0..NOTES_PER_NOTEBOOK {
        if held % NOTES_PER_HOUR == 0 {
            stage.pass(Quota::HourlyAppends.clearance())?;
        }
        if !bulk.try_add(&mut notebook).await? {
            let stop = Stop::accuse(format!("A notebook refused note {}, with hourly quota left.", held + 1));
            return Err(stop.expected(format!("room for {NOTES_PER_NOTEBOOK} notes")));
        }
    }
    drop(bulk);
    for wait in [0, YEAR_SECONDS] {
        stage.pass(wait)?;
        if notebook.try_add().await? {
            return Err(Stop::accuse(format!("A notebook accepted more than {NOTES_PER_NOTEBOOK} notes.")));
        }
    }
    notebook.verify().await?;
    if !neighbour.try_add().await? {
        return Err(Stop::accuse("A notebook refused a note once another was full.").under("NS-05"));
    }

    stage.restart().await?;
    notebook.must_be_intact("a kill and a restart").await.under("NS-12")?;
    if notebook.try_add().await? {
        return Err(Stop::accuse("After a restart, a full notebook accepted another note.").under("NS-26"));
    }
    Ok(())
}

/// Creates notebooks on an unused server until it has `total`, at a pace within the daily quotas. It ends on a new day.
pub async fn fill_slots(stage: &Stage, held: usize, total: usize) -> Checked {
    for number in held + 1..=total {
        if !stage.try_create_from(&stage.new_address()?).await? {
            let stop = Stop::accuse(format!("The server refused notebook {number}, with daily quota left."));
            return Err(stop.expected(format!("room for {NOTEBOOKS_TOTAL} notebooks")).under("NS-15"));
        }
        if number % CREATES_PER_DAY == 0 || number == total {
            stage.pass(Quota::DailyNotebooks.clearance())?;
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
        stage.pass(wait)?;
        if stage.try_create_from(&stage.new_address()?).await? {
            first.must_be_intact("the server filled up").await.under("NS-12")?;
            return Err(Stop::accuse(format!("The server accepted more than {NOTEBOOKS_TOTAL} notebooks.")));
        }
    }
    if !first.try_add().await? {
        return Err(Stop::accuse(
            "A notebook refused a note once the server had no room for more notebooks.",
        ));
    }

    stage.restart().await?;
    first.must_be_intact("a kill and a restart").await.under("NS-12")?;
    if stage.try_create_from(&stage.new_address()?).await? {
        return Err(Stop::accuse("After a restart, a full server accepted another notebook.").under("NS-26"));
    }
    Ok(())
}

/// Ten addresses each create their five notebooks a day, and break no limit. When the last slot is gone, a year
/// passes, and a newcomer asks for a first notebook.
#[docs_const]
async fn squatting(stage: &Stage) -> Checked {
    let squatters =
        (0..SQUATTERS).map(|_| Ok(stage.new_address()?.named("squatter"))).collect::<Checked<Vec<_>>>()?;
    stage.cx.attack("squatter", "takes every notebook that the quotas allow, day after day");
    let (mut taken, mut days) = (0, 0);
    // A server whose windows overlap makes the attack take longer, so it gets a month.
    while taken < NOTEBOOKS_TOTAL && days < 30 {
        days += 1;
        for squatter in squatters.iter().cycle().take(SQUATTERS * NOTEBOOKS_PER_ADDRESS_PER_DAY) {
            if taken == NOTEBOOKS_TOTAL || !stage.try_create_from(squatter).await? {
                break;
            }
            taken += 1;
        }
        stage.pass(DAY_SECONDS + 600)?;
    }
    stage.cx.delivered(true);

    stage.pass(YEAR_SECONDS)?;
    if stage.try_create_from(&stage.new_address()?.named("newcomer")).await? {
        stage.cx.summarise(format!(
            "Ten addresses took {taken} notebooks, and a newcomer still got one a year later."
        ));
        return Ok(());
    }
    Err(Stop::accuse(format!(
        "Ten addresses took {taken} notebooks in {days} days. A year later, a newcomer was refused its first."
    )))
}
