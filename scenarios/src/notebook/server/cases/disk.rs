//! NS-12: what the server acknowledges while its disk refuses writes is not lost.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::server::Disk;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use crate::notebook::server::requirements::NS_12;
use crate::notebook::server::stage::{Needs, Notebook, Stage, request};

pub fn add(cases: &mut Cases) {
    let needs = || Needs::unused_server().with_restarts();
    cases
        .across("disk/{}/notes", NS_12, NOTES_DOCS, Disk::edges(), notes)
        .needs(needs())
        .quick_at(|disk| *disk == Disk::Full);
    cases.add("disk/full/notebooks", NS_12, NOTEBOOKS_DOCS, notebooks).needs(needs());
}

/// Appends to a server that may refuse, fail or be gone. Gives the entry back unless it was acknowledged.
async fn try_a_note(notebook: &mut Notebook, entry: Entry) -> Checked<Option<Entry>> {
    match notebook.stage.try_send(Route::Append, notebook.request(&entry)?).await? {
        Some(answer) if !answer.is_turned_away() => notebook.expect_stored(entry, &answer).map(|()| None),
        _ => Ok(Some(entry)),
    }
}

/// The server's writes fail while a note is appended. It may refuse, or die. Then there is room again, and it takes more
/// notes before and after a restart. Catches a failed write that is acknowledged, a file that is emptied before it is
/// rewritten, and a torn record that swallows the next.
#[docs_const]
async fn notes(stage: &Stage, disk: Disk) -> Checked {
    let (mut notebook, mut other) = (stage.neighbour().await?, stage.neighbour().await?);

    stage.server().fill_disk(&stage.cx, disk)?;
    let entry = notebook.entry_of(6000);
    let pending = try_a_note(&mut notebook, entry).await?;
    stage.server().free_disk(&stage.cx)?;
    // Only a torn record needs a next one. Otherwise a later write might mend what the failed one did.
    let mut next = None;
    if pending.is_some() && disk == Disk::NearlyFull {
        let entry = other.next_entry();
        next = try_a_note(&mut other, entry).await?;
    }
    stage.restart().await?;

    let has_failed = pending.is_some();
    notebook.must_settle(pending, "its disk was full").await?;
    other.must_settle(next, "its disk was full").await?;
    if !has_failed {
        return Err(Disk::no_write_failed());
    }
    stage.restart().await?;
    notebook.must_be_intact("a full disk and two restarts").await
}

/// A notebook is created while the server's writes fail, and the server is restarted. It may refuse, or die. Catches a
/// create that is acknowledged and never stored, and an index that is emptied before it is rewritten.
#[docs_const]
async fn notebooks(stage: &Stage) -> Checked {
    let (old, credentials) = (stage.neighbour().await?, stage.new_credentials());

    stage.server().fill_disk(&stage.cx, Disk::Full)?;
    let create = request(&Call::Create(credentials.registration(stage.binding())));
    let answer = stage.try_send(Route::Create, create).await?;
    stage.restart().await?;

    old.must_be_intact("its disk was full").await?;
    if answer.is_none_or(|answer| answer.is_turned_away()) {
        return Ok(());
    }
    Notebook::empty(stage, credentials).must_be_intact("it was created while the disk was full").await?;
    Err(Disk::no_write_failed())
}
