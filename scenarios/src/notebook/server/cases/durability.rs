//! What was acknowledged outlives the process, and time.
//!
//! SIGKILL leaves the operating system's cache alone, so nothing here can show a missing fsync.

use std::cell::Cell;

use documented::docs_const;
use futures_util::future::try_join_all;
use rand::RngExt;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::limits::DAY_SECONDS;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use crate::notebook::server::requirements::{NS_06, NS_12};
use crate::notebook::server::stage::{Needs, Notebook, Stage};

const WRITERS: usize = 3;
/// The most appends that one writer sends before a kill. Three rounds of them fit in the hourly quota.
const APPENDS_PER_LIFE: usize = 16;

pub fn add(cases: &mut Cases) {
    let restarting = || Needs::unused_server().with_restarts();
    cases.add("kill", NS_12, KILL_DOCS, kill).needs(restarting());
    cases.add("kill/at-rest", NS_12, AT_REST_DOCS, at_rest).needs(Needs::any_head(0).with_restarts());
    cases.add("kill/long", NS_12, LONG_DOCS, long).needs(Needs::notes(130).with_restarts());
    cases
        .add("kill/mid-append", NS_12, MID_APPEND_DOCS, mid_append)
        .needs(Needs::default().with_restarts())
        .unstable();
    cases
        .add("no-expiry", NS_12, NO_EXPIRY_DOCS, no_expiry)
        .needs(Needs::unused_server().with_clock().creating(6));
}

async fn must_all_be_intact(notebooks: &[Notebook], after: &str) -> Checked {
    for notebook in notebooks {
        notebook.must_be_intact(after).await?;
    }
    Ok(())
}

/// The server is killed the moment after it acknowledges a note, then after it acknowledges a notebook, and then
/// again. Each time it comes back with everything, and goes on from there. A log that is reopened badly loses the
/// first record of the next life, which takes two restarts to see.
#[docs_const]
async fn kill(stage: &Stage) -> Checked {
    let mut notebooks = vec![stage.create().await?, stage.neighbour().await?];
    notebooks[1].grow(2).await?;
    stage.restart().await?;
    must_all_be_intact(&notebooks, "a kill and a restart").await?;

    for notebook in &mut notebooks {
        notebook.append(notebook.next_entry()).await?;
    }
    notebooks.push(stage.create().await?);
    stage.restart().await?;
    must_all_be_intact(&notebooks, "a second kill and restart").await?;

    for notebook in &mut notebooks {
        notebook.append(notebook.entry_of(6000)).await?;
    }
    stage.restart().await?;
    must_all_be_intact(&notebooks, "a third kill and restart").await
}

/// The server is killed between two requests, and comes back with the notes that it had.
#[docs_const]
async fn at_rest(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    stage.restart().await?;
    notebook.must_be_intact("a kill and a restart").await
}

/// A notebook of more than a page comes back whole and in order. A store that is loaded in the order of its keys as
/// text puts 100 before 99, and one that is saved every so many notes loses the rest.
#[docs_const]
async fn long(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.add().await?;
    stage.restart().await?;
    notebook.must_be_intact("a kill and a restart").await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// Three writers append as fast as they can, and the server is killed under them, twice. Every acknowledged note is
/// there afterwards. A note that got no answer is there whole or not at all, and its retry settles it.
#[docs_const]
async fn mid_append(stage: &Stage) -> Checked {
    let mut notebooks = vec![stage.notebook().await?];
    while notebooks.len() < WRITERS {
        notebooks.push(stage.create().await?);
    }
    for _ in 0..2 {
        let countdown = Cell::new(stage.cx.choices().random_range(4..APPENDS_PER_LIFE));
        let pending =
            try_join_all(notebooks.iter_mut().map(|notebook| write_until_killed(notebook, &countdown)))
                .await?;
        stage.restart().await?;
        for (notebook, pending) in notebooks.iter_mut().zip(pending) {
            notebook.must_settle(pending, "a kill in the middle of appends").await?;
        }
    }
    stage.restart().await?;
    must_all_be_intact(&notebooks, "kills in the middle of appends").await
}

/// Appends until an append gets no answer, and returns that one. The writer that ends the countdown kills the server.
async fn write_until_killed(notebook: &mut Notebook, countdown: &Cell<usize>) -> Checked<Option<Entry>> {
    for _ in 0..APPENDS_PER_LIFE {
        let entry = notebook.entry_of(3000);
        let answer = notebook.stage.try_send(Route::Append, notebook.request(&entry)?).await?;
        let Some(answer) = answer.filter(|answer| !answer.is_over_quota()) else {
            return Ok(Some(entry));
        };
        notebook.expect_stored(entry, &answer).under(NS_06)?;
        if countdown.replace(countdown.get().saturating_sub(1)) == 1 {
            notebook.stage.kill().await?;
        }
    }
    Ok(None)
}

/// Two days, two months and five years go by with no call on a notebook, while others are created and written to,
/// as would set off a sweep. The idle notebook and its notes are still there, as is one that never had a note.
#[docs_const]
async fn no_expiry(stage: &Stage) -> Checked {
    stage.must_have_a_proven_clock()?;
    let mut idle = [stage.create().await?, stage.neighbour().await?];
    for days in [2, 60, 5 * 365] {
        stage.advance_clock(days * DAY_SECONDS)?;
        stage.create().await?.add().await?;
        must_all_be_intact(&idle, &format!("{days} idle days")).await?;
    }
    stage.restart().await?;
    for notebook in &mut idle {
        notebook.must_be_intact("five years and a restart").await?;
        notebook.append(notebook.next_entry()).await?;
        notebook.must_be_intact("five years and a new note").await?;
    }
    Ok(())
}
