//! An entry id that comes again: as an exact retry, with a field changed, or for a new entry.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::limits::{DAY_SECONDS, NOTES_PER_NOTEBOOK};
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::hashes::RESPELLINGS;
use super::moments::Moment::{Long, Restarted};
use super::moments::moments;
use super::quotas::timed;
use crate::notebook::server::requirements::{
    NS_06, NS_07, NS_09, NS_10, NS_11, NS_12, NS_15, NS_20, NS_23, NS_25,
};
use crate::notebook::server::stage::{CHANGES, Needs, Notebook, Quota, Stage, Stored};

pub fn add(cases: &mut Cases) {
    cases.add("retry", NS_10, RETRY_DOCS, retry).needs(Needs::any_head(4));
    cases
        .add("late-retry", NS_10, LATE_RETRY_DOCS, late_retry)
        .needs(Needs::any_head(7))
        .also_at(moments([Long, Restarted]));
    cases.add("retry/after-refusals", NS_10, AFTER_REFUSALS_DOCS, after_refusals);
    cases.add("retry/respelled", NS_10, RESPELLED_DOCS, respelled);
    cases.add("retry/concurrent", NS_10, CONCURRENT_DOCS, concurrent).needs(Needs::notes(0)).unstable();
    cases.add("retry/days-later", NS_10, DAYS_LATER_DOCS, days_later).needs(Needs::default().with_clock());
    cases.add("retry/full-notebook", NS_10, FULL_DOCS, full).needs(Needs::notes(NOTES_PER_NOTEBOOK));
    cases.add("changed-retry", NS_11, CHANGED_RETRY_DOCS, changed_retry).needs(Needs::any_head(4));
    cases
        .add("changed-retry/each-field", NS_11, EACH_FIELD_DOCS, each_field)
        .needs(Needs::any_head(3 * CHANGES + 5))
        .also_at(moments([Long, Restarted]));
    cases.add("changed-retry/version", NS_11, OTHER_VERSION_DOCS, other_version);
    cases.add("changed-retry/concurrent", NS_11, RIVALS_DOCS, rivals).unstable();
    cases
        .add("reused-entry-id", NS_23, REUSED_ID_DOCS, reused_id)
        .needs(Needs::any_head(4))
        .also_at(moments([Long, Restarted]));
    cases.add("retry/no-quota-left", NS_25, NO_QUOTA_LEFT_DOCS, timed(no_quota_left)).quick();
}

/// A client whose reply was lost sends the same entry again: at once, and after another append. It gets the first
/// receipt both times, and nothing more is stored.
#[docs_const]
async fn retry(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.add().await?;
    let stored = notebook.last()?;
    notebook.must_repeat_receipt(&stored).await?;
    notebook.must_be_intact("a retry").await?;
    notebook.add().await?;
    notebook.must_repeat_receipt(&stored).await?;
    notebook.must_be_intact("a late retry").await
}

/// The first, a middle and the last entry are sent again, twice over, and the notebook then takes a new note. A
/// server that remembers only recent requests, or builds the receipt from the head, fails this.
#[docs_const]
async fn late_retry(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.must_repeat_landmarks().await?;
    notebook.must_repeat_landmarks().await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// A retry still gets its receipt after a conflict, after its id has been tried with other content, and when it
/// comes from another address. The entry is a large one.
#[docs_const]
async fn after_refusals(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.append(notebook.entry_of(6000)).await.under(NS_06)?;
    let stored = notebook.last()?;
    notebook.must_conflict(&notebook.start).await.under(NS_07)?;
    notebook.must_repeat_receipt(&stored).await?;
    notebook.must_refuse_change(&stored, 1).await.under(NS_11)?;
    let from_elsewhere =
        stage.send_from(&stage.other_caller()?, Route::Append, notebook.request(&stored.entry)?).await?;
    notebook.must_be_the_receipt(&stored, &from_elsewhere)?;
    notebook.must_be_intact("retries").await
}

/// A client that saves a pending entry may write it out in another key order or spacing when it retries. For each
/// spelling that the server takes for a new entry, the same six values are the same envelope.
#[docs_const]
async fn respelled(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let (stored, mut taken) = (notebook.last()?, 0);
    for (_, spelling) in RESPELLINGS {
        let entry = notebook.next_entry();
        let answer = stage.send(Route::Append, notebook.request_with(spelling(&entry))?).await?;
        if !answer.is_refused()? {
            notebook.expect_stored(entry, &answer).under(NS_09)?;
            let retry = stage.send(Route::Append, notebook.request_with(spelling(&stored.entry))?).await?;
            notebook.must_be_the_receipt(&stored, &retry)?;
            taken += 1;
        }
    }
    if taken == 0 {
        return Err(Stop::skip("The server takes an append in one spelling only."));
    }
    notebook.must_be_intact("retries").await
}

/// A client times out and retries while its first request is still under way. Five copies of one entry are released
/// together, for each of eight heads: the entry is stored once, and every copy that is answered gets its receipt.
#[docs_const]
async fn concurrent(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for _ in 0..8 {
        let copies = notebook.race(vec![notebook.next_entry(); 5]).await?;
        notebook.must_hold_the_winner(&copies).await?;
        let stored = notebook.last()?;
        for answer in
            copies.iter().filter_map(|(_, answer)| answer.as_ref()).filter(|answer| !answer.is_over_quota())
        {
            notebook.must_be_the_receipt(&stored, answer)?;
        }
        notebook.must_repeat_receipt(&stored).await?;
        notebook.must_be_intact("a race of identical appends").await?;
    }
    Ok(())
}

/// The receipt is durable: it comes back after two hours, two days and 400 days, where a cache of idempotency keys
/// has long forgotten it.
#[docs_const]
async fn days_later(stage: &Stage) -> Checked {
    stage.must_have_a_proven_clock()?;
    let notebook = stage.notebook().await?;
    for seconds in [DAY_SECONDS / 12, 2 * DAY_SECONDS, 400 * DAY_SECONDS] {
        stage.advance_clock(seconds)?;
        notebook.must_be_intact("time passed").await.under(NS_12)?;
        notebook.must_repeat_landmarks().await?;
    }
    Ok(())
}

/// The reply to the thousandth append is lost. Its retry, and that of older entries, gets a receipt from the full
/// notebook. A server that checks for room first refuses, and the client never learns that its note is safe.
#[docs_const]
async fn full(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    for stored in notebook.landmarks().iter().rev() {
        let answer = notebook.offer(&stored.entry).await?;
        notebook.must_have_receipt(
            stored,
            &answer,
            "In a full notebook, an exact retry did not get its receipt.",
        )?;
    }
    let head = notebook.served_head().await?;
    match head.filter(|head| *head != notebook.head()) {
        Some(head) => Err(Stop::accuse(format!("Retries moved the head to sequence {}.", head.sequence))),
        None => Ok(()),
    }
}

/// The reply to the hour's last append is lost. Its retry costs nothing, so it gets its receipt; a rate limit that
/// runs before the look-up leaves the client in doubt for an hour.
#[docs_const]
async fn no_quota_left(stage: &Stage) -> Checked {
    let mut usage = stage.usage_of(Quota::HourlyAppends).await?;
    usage.use_up().await?;
    let notebook = &mut usage.notebooks[0];
    for stored in notebook.landmarks().iter().rev() {
        let answer = notebook.offer(&stored.entry).await?;
        notebook.must_have_receipt(
            stored,
            &answer,
            "With the hourly quota used up, a retry did not get its receipt.",
        )?;
    }
    if notebook.try_add().await? {
        return Err(Stop::accuse("The hourly quota freed up during the retries.").under(NS_15));
    }
    Ok(())
}

/// The last entry's id comes again with its nonce, its ciphertext, its link or its sequence changed. A receipt would
/// tell the sender that a note is saved which is not, so each is refused, and the stored entry stays.
#[docs_const]
async fn changed_retry(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    for change in 0..4 {
        notebook.must_refuse_change(&notebook.last()?, change).await?;
    }
    Ok(())
}

/// The first, a middle and the last entry come again with each field changed in turn, and as a new entry on the
/// head. None gets the first receipt or replaces the stored entry.
#[docs_const]
async fn each_field(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.append(notebook.entry_of(3000)).await.under(NS_06)?;
    for stored in notebook.landmarks() {
        for change in 0..CHANGES {
            notebook.must_refuse_change(&stored, change).await?;
        }
    }
    for stored in notebook.landmarks() {
        reuse_id(&mut notebook, &stored).await?;
    }
    notebook.add().await.map(drop)
}

/// The last entry comes again as version 2, which is not the same envelope. A server that takes version 2 for any
/// entry is only lenient, and is judged under NS-20.
#[docs_const]
async fn other_version(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let changed = notebook.request(&Entry { version: 2, ..notebook.last()?.entry })?;
    let Err(stop) = notebook.must_refuse("the last entry again as version 2", changed).await else {
        return Ok(());
    };
    let new_entry = notebook.offer(&Entry { version: 2, ..notebook.next_entry() }).await?;
    new_entry.forbidden("an entry of version 2").under(NS_20)?;
    Err(stop)
}

/// Four different entries with one id race for the head, six times. Only the one that is stored gets a receipt.
#[docs_const]
async fn rivals(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for _ in 0..6 {
        let id = notebook.next_entry().id;
        let entries = [(); 4].map(|()| Entry { id: id.clone(), ..notebook.next_entry() });
        let rivals = notebook.race(entries.into()).await?;
        notebook.must_hold_the_winner(&rivals).await?;
    }
    Ok(())
}

/// Sends a new entry on the head under the id of `stored`, and says whether the server stored it beside the first.
/// That breaks no rule. Giving it the first receipt, or putting it in the first one's place, does.
async fn reuse_id(notebook: &mut Notebook, stored: &Stored) -> Checked<bool> {
    let entry = Entry { id: stored.entry.id.clone(), ..notebook.next_entry() };
    let about = format!("sends a new entry with the id of entry {}", stored.entry.sequence);
    let answer = notebook.stage.attack(&about, notebook.offer(&entry)).await?;
    if !answer.is_refused()? {
        if answer.receipt()?.is_some_and(|receipt| receipt.sequence == Some(stored.entry.sequence)) {
            return Err(
                Stop::accuse("A new entry with a used id got the first entry's receipt.").received(answer)
            );
        }
        notebook.expect_stored(entry, &answer)?;
    }
    notebook.must_be_intact("a new entry came with a used id").await?;
    Ok(!answer.is_refused()?)
}

/// A new entry continues the head, under the id of the first, a middle or the last entry. It is refused, since two
/// entries with one id leave a later retry with two receipts.
#[docs_const]
async fn reused_id(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for stored in notebook.landmarks() {
        if reuse_id(&mut notebook, &stored).await.under(NS_11)? {
            let (first, second) = (stored.entry.sequence, notebook.head().sequence);
            return Err(Stop::accuse(format!(
                "The server stored entries {first} and {second} under one id."
            )));
        }
    }
    notebook.add().await.map(drop)
}
