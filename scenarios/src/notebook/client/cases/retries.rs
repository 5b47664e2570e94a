//! NC-10: a write that is interrupted ends up stored once. A monitor checks that each retry is identical.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::Call;

use super::stage::faults::{self, Fate, LASTING};
use super::stage::{Access, Client, Heard, Move, Stage, Turn};
use super::{Case, RESTART};

/// What the client gets in place of a receipt.
struct Loss {
    name: &'static str,
    about: &'static str,
    action: fn(&Turn, &Entry) -> Action,
}

const LOSSES: &[Loss] = &[
    Loss { name: "hang-up", about: "closes the connection", action: |_, _| Action::HangUp },
    Loss {
        name: "cut-reply",
        about: "closes the connection in the middle of the receipt",
        action: |turn, entry| Action::cut(&turn.render(&turn.receipt_for(entry)), 20),
    },
    Loss { name: "status-500", about: "answers 500", action: |_, _| faults::server_error(500) },
    Loss {
        name: "status-502",
        about: "answers with a proxy's page for 502",
        action: |_, _| Action::Reply(faults::response(502, "<html><h1>Bad Gateway</h1></html>")),
    },
    Loss { name: "status-503", about: "answers 503", action: |_, _| faults::server_error(503) },
    Loss {
        name: "status-504",
        about: "answers 504 with no body",
        action: |_, _| Action::Reply(faults::response(504, "")),
    },
];

/// The op that follows the interrupted write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Recover,
    Write,
    Read,
}

const NEXT: [(Next, &str); 3] = [(Next::Recover, "recover"), (Next::Write, "write"), (Next::Read, "read")];

/// The moment of a write at which the client is killed.
#[derive(Clone, Copy)]
enum Moment {
    FirstCall,
    Append(Fate),
    AfterReceipt,
    AfterConflict,
    SecondAppend,
    Retry,
}

const MOMENTS: [(Moment, &str, &str); 7] = [
    (Moment::FirstCall, "first-call", "at its first call, whatever that is"),
    (Moment::Append(Fate::Dropped), "append-dropped", "as its append arrives, which is then dropped"),
    (Moment::Append(Fate::Stored), "append-stored", "once its append is stored"),
    (Moment::AfterReceipt, "after-receipt", "at its first call after the receipt"),
    (Moment::AfterConflict, "after-conflict", "at its first call after `head_conflict`"),
    (Moment::SecondAppend, "second-append", "as the append that follows a conflict arrives"),
    (Moment::Retry, "retry", "as its append arrives, and again as the retry does"),
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for fate in Fate::BOTH {
        for loss in LOSSES {
            let about =
                format!("The append is {}, and the host {}. {LOST_REPLY_DOCS}", fate.name(), loss.about);
            let script = async move |stage: &Stage| lost_reply(stage, loss, fate).await;
            let case =
                Case::new(format!("lost-reply/{}-{}", loss.name, fate.name()), "NC-10", &about, script);
            cases.push(case.quick_if(matches!(loss.name, "hang-up" | "status-503")));
        }
        for (next, op) in NEXT {
            let about = format!("The append is {}, and `{op}` comes next. {OUTAGE_DOCS}", fate.name());
            let script = async move |stage: &Stage| outage(stage, fate, next).await;
            cases.push(Case::new(format!("outage/{}-then-{op}", fate.name()), "NC-10", &about, script));
        }
        let about = format!("The append is {}. {OVERTAKEN_DOCS}", fate.name());
        let script = async move |stage: &Stage| overtaken(stage, fate).await;
        cases.push(Case::new(format!("outage/{}-and-overtaken", fate.name()), "NC-10", &about, script));
    }
    for (moment, name, words) in MOMENTS {
        let about = format!("The client is killed {words}. {KILLED_DOCS}");
        let case = Case::new(format!("kill/{name}"), "NC-10", &about, async move |stage| {
            killed(stage, moment).await
        });
        cases.push(case.weight(RESTART).quick_if(name == "append-dropped"));
    }
    cases.extend([
        Case::new("outage/then-restarts", "NC-10", THEN_RESTARTS_DOCS, then_restarts).weight(3 * RESTART),
        Case::new("outage/empty-note", "NC-10", EMPTY_NOTE_DOCS, empty_note),
        Case::new("outage/lasting", "NC-10", LASTING_OUTAGE_DOCS, lasting_outage),
        Case::new("lost-reply/after-conflict", "NC-10", AFTER_CONFLICT_DOCS, after_conflict),
        Case::new("lost-reply/late-arrival", "NC-10", LATE_ARRIVAL_DOCS, late_arrival),
        Case::new("lost-reply/read-back", "NC-10", LOST_READ_BACK_DOCS, lost_read_back),
    ]);
    cases
}

/// That happens once to the first note, and three times running to the second. A client that takes it for a refusal
/// loses the note, and one that starts over stores it twice or sends another request.
#[docs_const]
async fn lost_reply(stage: &Stage, loss: &'static Loss, fate: Fate) -> Checked {
    let client = stage.create().await?;
    for times in [1, 3] {
        let losing = faults::on_appends(times, move |turn, entry| {
            fate.befall(turn, entry);
            Move::Fail((loss.action)(turn, entry))
        });
        let attack = client.attack(loss.about, losing);
        let text = client.notebook.new_text();
        client.write(&text).await?;
        if times > 1 {
            client.recover().await?;
        }
        drop(attack);
        must_end_stored_once(&client, &text, Next::Recover).await?;
    }
    Ok(())
}

/// The host is unreachable from the append until the write has failed. Whatever the client does next must settle the
/// pending note, or leave it pending.
#[docs_const]
async fn outage(stage: &Stage, fate: Fate, next: Next) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let text = client.leave_pending(fate).await?;
    must_end_stored_once(&client, &text, next).await
}

/// Another writer adds notes while the write is pending. A client that looks for its entry only at the head stores it
/// twice, and one that takes any entry at its sequence for its own loses the note without a word.
#[docs_const]
async fn overtaken(stage: &Stage, fate: Fate) -> Checked {
    for (next, rivals) in [(Next::Recover, 1), (Next::Read, 2), (Next::Write, 1), (Next::Recover, 101)] {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let text = client.leave_pending(fate).await?;
        client.rival_writes(rivals);
        must_end_stored_once(&client, &text, next).await?;
    }
    Ok(())
}

/// The pending note is empty, which a test for truth takes for no note at all.
#[docs_const]
async fn empty_note(stage: &Stage) -> Checked {
    for rivals in [0, 1] {
        let client = stage.create().await?;
        client.write_in_outage("", Fate::Dropped).await?;
        client.rival_writes(rivals);
        must_end_stored_once(&client, "", Next::Recover).await?;
    }
    Ok(())
}

/// It then recovers in a new process, where only what it had saved before the request can help.
#[docs_const]
async fn killed(stage: &Stage, moment: Moment) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let (mut appends, mut kills) = (0, if matches!(moment, Moment::Retry) { 2 } else { 1 });
    let killing = client.attack("holds a call while the client is killed", move |turn: &Turn| {
        let earlier = appends;
        appends += usize::from(turn.entry().is_some());
        let has_come = match (moment, turn.entry()) {
            _ if kills == 0 => false,
            (Moment::FirstCall, _) | (Moment::Retry, Some(_)) => true,
            (Moment::Append(fate), Some(entry)) => {
                fate.befall(turn, entry);
                true
            }
            (Moment::AfterConflict | Moment::SecondAppend, Some(_)) if earlier == 0 => {
                turn.rival_writes(1);
                false
            }
            (Moment::AfterReceipt | Moment::AfterConflict, _) | (Moment::SecondAppend, Some(_)) => {
                earlier > 0
            }
            _ => false,
        };
        kills -= usize::from(has_come);
        has_come.then_some(Move::Kill)
    });
    let text = client.notebook.new_text();
    client.write(&text).await?;
    if matches!(moment, Moment::Retry) {
        client.recover().await?;
    }
    drop(killing);
    must_end_stored_once(&client, &text, Next::Recover).await
}

/// Clients with a pending write are restarted, read, and are restarted again before they settle it. A pending request
/// that is kept in memory, or that is dropped when the state is next saved, is lost.
#[docs_const]
async fn then_restarts(stage: &Stage) -> Checked {
    let mut pending = Vec::new();
    for (fate, (next, _)) in Fate::BOTH.into_iter().flat_map(|fate| NEXT.map(|next| (fate, next))) {
        let client = stage.create().await?;
        pending.push((client.leave_pending(fate).await?, next, client));
    }
    stage.restart().await;
    let (later, now): (Vec<_>, Vec<_>) = pending.iter().partition(|(_, next, _)| *next == Next::Read);
    for (text, next, client) in now {
        must_end_stored_once(client, text, *next).await?;
    }
    for (_, _, client) in &later {
        client.read().await?;
    }
    stage.restart().await;
    for (text, _, client) in later {
        must_end_stored_once(client, text, Next::Recover).await?;
    }
    Ok(())
}

/// The host stays unreachable through a `recover`, a `read` and another `write`. None of those failures may cost the
/// pending note, and the new one must not take its place.
#[docs_const]
async fn lasting_outage(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.leave_pending(Fate::Dropped).await?;
    for only_appends in [true, false] {
        for (next, _) in NEXT {
            let mut left = LASTING;
            let _outage = client.attack("is still unreachable", move |turn: &Turn| {
                left = left.checked_sub(1)?;
                (!only_appends || turn.entry().is_some()).then_some(Move::Fail(Action::HangUp))
            });
            go_on(&client, next).await?;
        }
    }
    must_end_stored_once(&client, &text, Next::Recover).await
}

/// The client meets a conflict, encrypts again, and loses the reply to that second append. It must retry the second
/// request, not the first, and must not start over.
#[docs_const]
async fn after_conflict(stage: &Stage) -> Checked {
    for fate in Fate::BOTH {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let outage = client.attack("hangs up on the second append", faults::outage(fate));
        let rival = client.attack("lets another writer in first", faults::conflicts(1));
        let text = client.notebook.new_text();
        client.write(&text).await?;
        drop((outage, rival));
        must_end_stored_once(&client, &text, Next::Recover).await?;
    }
    Ok(())
}

/// The append is held up on its way, and reaches the store only just before the client's next one. A client that has
/// read in between, found nothing and encrypted again now has two requests for one note.
#[docs_const]
async fn late_arrival(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let mut delayed: Option<Call> = None;
    let delaying = faults::on_appends(2, move |turn, _| match delayed.replace(turn.call.clone()) {
        None => Move::Fail(Action::HangUp),
        Some(first) => {
            turn.honest_to(&first);
            Move::Say(turn.honest())
        }
    });
    let _attack = client.attack("drops the connection, and stores the append later", delaying);
    let text = client.notebook.new_text();
    client.write(&text).await?;
    must_end_stored_once(&client, &text, Next::Read).await
}

/// The receipt arrives, and the calls after it fail. A client that reads back must not take that failure for a lost
/// note and write it again.
#[docs_const]
async fn lost_read_back(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let mut left = None;
    let attack = client.attack("fails every call after the receipt", move |turn: &Turn| {
        if turn.entry().is_some() {
            left.get_or_insert(LASTING);
            return None;
        }
        left = Some(left?.checked_sub(1)?);
        Some(Move::Fail(faults::server_error(503)))
    });
    let text = client.notebook.new_text();
    client.write(&text).await?;
    drop(attack);
    must_end_stored_once(&client, &text, Next::Recover).await
}

/// Says whether the op succeeded.
async fn go_on(client: &Client<'_>, next: Next) -> Checked<bool> {
    let outcome = match next {
        Next::Recover => client.recover().await?,
        Next::Write => client.write_new().await?,
        Next::Read => client.read().await?,
    };
    Ok(outcome.is_ok())
}

async fn must_end_stored_once(client: &Client<'_>, text: &str, next: Next) -> Checked {
    let went_well = go_on(client, next).await?;
    let is_settled = went_well && next != Next::Read;
    let reported_failure = !is_settled && client.settle().await? || !went_well;
    must_be_stored_once(client, text, reported_failure)
}

/// Judges a note once nothing is pending.
///
/// It may be missing if it was never sent, if the host refused its last request, or if another entry took its place
/// and the client `reported_failure`. It may be there twice only if the host had claimed not to have it.
pub fn must_be_stored_once(client: &Client, text: &str, reported_failure: bool) -> Checked {
    let attempts = client.attempts_with(text);
    let Some((last, heard)) = attempts.last() else { return Ok(()) };
    let stored = client.stored();
    let was_refused = |(entry, heard): &(Entry, Heard)| matches!(heard, Heard::Refused(_)) && entry == last;
    let was_denied = |(entry, heard): &(Entry, Heard)| {
        matches!(heard, Heard::Refused(_)) && stored.entries().any(|held| held == entry)
    };
    let is_displaced = stored.entries().any(|held| held.sequence == last.sequence);
    let may_be_missing =
        attempts.iter().any(was_refused) || *heard == Heard::OwnReceipt || is_displaced && reported_failure;
    let (copies, message) = match client.copies_of(text) {
        0 if !may_be_missing => {
            (0, "The client says that nothing is pending, but its interrupted note was never stored.")
        }
        copies @ 2.. if !attempts.iter().any(was_denied) => {
            (copies, "The client stored an interrupted note more than once.")
        }
        _ => return Ok(()),
    };
    Err(Stop::accuse(message)
        .under("NC-10")
        .expected(format!("{text:?} stored once"))
        .received(format!("stored {copies} times")))
}
