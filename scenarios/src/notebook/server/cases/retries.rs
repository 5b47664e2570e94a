//! An entry id that comes again: as an exact retry, with a field changed, or for a new entry.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::limits::{DAY_SECONDS, NOTES_PER_NOTEBOOK};
use sealcheck_protocol::notebook::reply::{Refusal, Route};

use super::Moment::{Long, Restarted};
use super::hashes::RESPELLINGS;
use super::quotas::timed;
use super::{Case, case, chain, family, races, with_digit_changed};
use crate::notebook::server::stage::{Answer, Attribution, Needs, Notebook, Quota, Spender, Stage, Stored};

/// How many entries [`changes`] gives.
pub const CHANGES: usize = 10;

pub fn cases() -> Vec<Case> {
    let (any_head, fresh, later) = (Needs::any_head, Needs::default, &[Long, Restarted]);
    [
        vec![case("retry", "NS-10", RETRY_DOCS, any_head(4), retry)],
        family("late-retry", "NS-10", LATE_RETRY_DOCS, any_head(7), later, late_retry),
        vec![
            case("retry/after-refusals", "NS-10", AFTER_REFUSALS_DOCS, fresh(), after_refusals),
            case("retry/respelled", "NS-10", RESPELLED_DOCS, fresh(), respelled),
            case("retry/concurrent", "NS-10", CONCURRENT_DOCS, Needs::notes(0), concurrent).unstable(),
            case("retry/days-later", "NS-10", DAYS_LATER_DOCS, fresh().with_clock(), days_later),
            case("retry/full-notebook", "NS-10", FULL_DOCS, Needs::notes(NOTES_PER_NOTEBOOK), full),
            case("changed-retry", "NS-11", CHANGED_RETRY_DOCS, any_head(5), changed_retry),
        ],
        family(
            "changed-retry/each-field",
            "NS-11",
            EACH_FIELD_DOCS,
            any_head(3 * CHANGES + 5),
            later,
            each_field,
        ),
        vec![
            case("changed-retry/version", "NS-11", OTHER_VERSION_DOCS, fresh(), other_version),
            case("changed-retry/concurrent", "NS-11", RIVALS_DOCS, fresh(), rivals).unstable(),
        ],
        family("reused-entry-id", "NS-23", REUSED_ID_DOCS, any_head(4), later, reused_id),
        vec![timed("retry/no-quota-left", "NS-25", NO_QUOTA_LEFT_DOCS, fresh(), no_quota_left).quick()],
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Sends a stored entry again, and requires its receipt.
pub async fn must_repeat_receipt(notebook: &Notebook<'_>, stored: &Stored) -> Checked {
    notebook.stage.cx.act("suite", &format!("sends entry {} again", stored.entry.sequence));
    must_be_the_receipt(notebook, stored, &notebook.offer(&stored.entry).await?)
}

fn must_be_the_receipt(notebook: &Notebook, stored: &Stored, answer: &Answer) -> Checked {
    let sequence = stored.entry.sequence;
    notebook.stage.must_accept(answer, &format!("an exact retry of entry {sequence}"))?;
    notebook.must_have_receipt(
        stored,
        answer,
        &format!("A retry of entry {sequence} got another receipt than the first."),
    )
}

async fn must_repeat_landmarks(notebook: &Notebook<'_>) -> Checked {
    for stored in notebook.landmarks() {
        must_repeat_receipt(notebook, &stored).await?;
    }
    notebook.must_be_intact("retries").await
}

/// A client whose reply was lost sends the same entry again: at once, and after another append. It gets the first
/// receipt both times, and nothing more is stored.
#[docs_const]
async fn retry(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.add().await?;
    let stored = notebook.last()?;
    must_repeat_receipt(&notebook, &stored).await?;
    notebook.must_be_intact("a retry").await?;
    notebook.add().await?;
    must_repeat_receipt(&notebook, &stored).await?;
    notebook.must_be_intact("a late retry").await
}

/// The first, a middle and the last entry are sent again, twice over, and the notebook then takes a new note. A
/// server that remembers only recent requests, or builds the receipt from the head, fails this.
#[docs_const]
async fn late_retry(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    must_repeat_landmarks(&notebook).await?;
    must_repeat_landmarks(&notebook).await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// A retry still gets its receipt after a conflict, after its id has been tried with other content, and when it
/// comes from another address. The entry is a large one.
#[docs_const]
async fn after_refusals(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.append(notebook.entry_of(6000)).await.under("NS-06")?;
    let stored = notebook.last()?;
    chain::must_conflict(&notebook, &notebook.start).await.under("NS-07")?;
    must_repeat_receipt(&notebook, &stored).await?;
    must_refuse_change(&notebook, &stored, 1).await.under("NS-11")?;
    let from_elsewhere =
        stage.send_from(&stage.any_address()?, Route::Append, notebook.request(&stored.entry)?).await?;
    must_be_the_receipt(&notebook, &stored, &from_elsewhere)?;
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
        if !answer.turns_away() {
            notebook.expect_stored(entry, &answer).under("NS-09")?;
            let retry = stage.send(Route::Append, notebook.request_with(spelling(&stored.entry))?).await?;
            must_be_the_receipt(&notebook, &stored, &retry)?;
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
        let entry = notebook.next_entry();
        let copies = (0..5).map(|_| notebook.request(&entry)).collect::<Checked<_>>()?;
        let answers = stage.race(stage.caller(), Route::Append, copies).await;
        // One more copy, sent alone, settles what the race may have left unknown.
        notebook.append(entry).await?;
        for answer in
            answers.iter().flatten().filter(|answer| answer.refusal() != Some(Refusal::QuotaExceeded))
        {
            must_be_the_receipt(&notebook, &notebook.last()?, answer)?;
        }
        notebook.must_be_intact("a race of identical appends").await?;
    }
    Ok(())
}

/// The receipt is durable: it comes back after two hours, two days and 400 days, where a cache of idempotency keys
/// has long forgotten it.
#[docs_const]
async fn days_later(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    for seconds in [DAY_SECONDS / 12, 2 * DAY_SECONDS, 400 * DAY_SECONDS] {
        stage.pass(seconds)?;
        notebook.must_be_intact("time passed").await.under("NS-12")?;
        must_repeat_landmarks(&notebook).await?;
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
    let mut spender = Spender::new(stage, Quota::HourlyAppends).await?;
    spender.use_up().await?;
    let notebook = &mut spender.notebooks[0];
    for stored in notebook.landmarks().iter().rev() {
        let answer = notebook.offer(&stored.entry).await?;
        notebook.must_have_receipt(
            stored,
            &answer,
            "With the hourly quota used up, a retry did not get its receipt.",
        )?;
    }
    if notebook.try_add().await? {
        return Err(Stop::accuse("The hourly quota freed up during the retries.").under("NS-15"));
    }
    Ok(())
}

/// `entry` under its own id, with one thing changed.
fn changes(notebook: &Notebook, entry: &Entry) -> [(&'static str, Entry); CHANGES] {
    let edited = |edit: fn(&mut Vec<u8>)| {
        let mut bytes = from_base64(&entry.ciphertext).unwrap_or_default();
        edit(&mut bytes);
        Entry { ciphertext: to_base64(bytes), ..entry.clone() }
    };
    let other = notebook.next_entry();
    [
        ("another nonce", Entry { nonce: other.nonce.clone(), ..entry.clone() }),
        (
            "the last byte of its ciphertext changed",
            edited(|bytes| bytes.iter_mut().rev().take(1).for_each(|b| *b ^= 1)),
        ),
        (
            "another previous hash",
            Entry { previous_hash: with_digit_changed(&entry.previous_hash, 63), ..entry.clone() },
        ),
        ("the next free sequence", Entry { sequence: other.sequence, ..entry.clone() }),
        (
            "the first byte of its ciphertext changed",
            edited(|bytes| bytes.iter_mut().take(1).for_each(|b| *b ^= 1)),
        ),
        ("a byte in the middle of its ciphertext changed", edited(change_middle_byte)),
        (
            "one letter of its ciphertext in the other case",
            Entry { ciphertext: with_case_changed(&entry.ciphertext), ..entry.clone() },
        ),
        ("a longer ciphertext", edited(|bytes| bytes.extend([0; 3]))),
        (
            "another nonce and ciphertext",
            Entry { nonce: other.nonce, ciphertext: other.ciphertext, ..entry.clone() },
        ),
        ("a far higher sequence", Entry { sequence: other.sequence.saturating_add(500), ..entry.clone() }),
    ]
}

#[expect(clippy::ptr_arg, reason = "it has the type of every other edit")]
fn change_middle_byte(bytes: &mut Vec<u8>) {
    let middle = bytes.len() / 2;
    bytes.iter_mut().skip(middle).take(1).for_each(|byte| *byte ^= 1);
}

/// Other bytes, which a comparison that ignores case takes for the same.
fn with_case_changed(base64: &str) -> String {
    let (start, rest) = base64.split_at(base64.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(0));
    let flip = |letter: char| char::from(letter as u8 ^ 0x20);
    start.chars().chain(rest.chars().take(1).map(flip)).chain(rest.chars().skip(1)).collect()
}

/// Sends `stored` again with change number `change`, and requires a refusal that leaves it in place.
pub async fn must_refuse_change(notebook: &Notebook<'_>, stored: &Stored, change: usize) -> Checked {
    let (what, changed) = &changes(notebook, &stored.entry)[change];
    let what = format!("the id of entry {} with {what}", stored.entry.sequence);
    notebook.must_refuse(&what, notebook.request(changed)?).await.map(drop)
}

/// The last entry's id comes again with its nonce, its ciphertext, its link or its sequence changed. A receipt would
/// tell the sender that a note is saved which is not, so each is refused, and the stored entry stays.
#[docs_const]
async fn changed_retry(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for change in 0..4 {
        must_refuse_change(&notebook, &notebook.last()?, change).await?;
    }
    notebook.add().await.map(drop)
}

/// The first, a middle and the last entry come again with each field changed in turn, and as a new entry on the
/// head. None gets the first receipt or replaces the stored entry.
#[docs_const]
async fn each_field(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.append(notebook.entry_of(3000)).await.under("NS-06")?;
    for stored in notebook.landmarks() {
        for change in 0..CHANGES {
            must_refuse_change(&notebook, &stored, change).await?;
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
    new_entry.must_refuse("an entry of version 2").under("NS-20")?;
    Err(stop)
}

/// Four different entries with one id race for the head, six times. Only the one that is stored gets a receipt.
#[docs_const]
async fn rivals(stage: &Stage) -> Checked {
    let (mut notebook, mut decided) = (stage.notebook().await?, false);
    for _ in 0..6 {
        let id = notebook.next_entry().id;
        let entries = [(); 4].map(|()| Entry { id: id.clone(), ..notebook.next_entry() });
        let requests = entries.iter().map(|entry| notebook.request(entry)).collect::<Checked<_>>()?;
        let answers = stage.race(stage.caller(), Route::Append, requests).await;
        decided |= races::judge(&mut notebook, &Vec::from_iter(entries.into_iter().zip(answers))).await?;
    }
    if decided { Ok(()) } else { Err(races::undecided()) }
}

/// Sends a new entry on the head under the id of `stored`, and says whether the server stored it beside the first.
/// That breaks no rule. Giving it the first receipt, or putting it in the first one's place, does.
async fn reuse_id(notebook: &mut Notebook<'_>, stored: &Stored) -> Checked<bool> {
    let entry = Entry { id: stored.entry.id.clone(), ..notebook.next_entry() };
    notebook
        .stage
        .cx
        .attack("suite", &format!("sends a new entry with the id of entry {}", stored.entry.sequence));
    let answer = notebook.offer(&entry).await?;
    if !answer.turns_away() {
        if answer.receipt()?.is_some_and(|receipt| receipt.sequence == Some(stored.entry.sequence)) {
            return Err(
                Stop::accuse("A new entry with a used id got the first entry's receipt.").received(answer)
            );
        }
        notebook.expect_stored(entry, &answer)?;
    }
    notebook.must_be_intact("a new entry came with a used id").await?;
    Ok(!answer.turns_away())
}

/// A new entry continues the head, under the id of the first, a middle or the last entry. It is refused, since two
/// entries with one id leave a later retry with two receipts.
#[docs_const]
async fn reused_id(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for stored in notebook.landmarks() {
        if reuse_id(&mut notebook, &stored).await.under("NS-11")? {
            let (first, second) = (stored.entry.sequence, notebook.head().sequence);
            return Err(Stop::accuse(format!(
                "The server stored entries {first} and {second} under one id."
            )));
        }
    }
    notebook.add().await.map(drop)
}
