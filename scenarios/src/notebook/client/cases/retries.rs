//! NC-10: a write that is interrupted ends up stored once. A monitor checks that each retry is identical.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Route;

use super::super::requirements::NC_10;
use super::super::stage::faults::{self, Fate, LASTING};
use super::super::stage::{Access, Move, Op, Stage, Turn};
use super::{Cases, RESTART};

/// What the host does in place of sending a receipt, in words and as an action.
type Loss = (&'static str, fn(&Response) -> Action);

const LOSSES: [(&str, Loss); 6] = [
    ("hang-up", ("closes the connection", |_| Action::HangUp)),
    ("cut-reply", ("closes the connection in the middle of the receipt", |receipt| Action::cut(receipt, 20))),
    ("status-500", ("answers 500", |_| faults::server_error(500))),
    (
        "status-502",
        ("answers with a proxy's page for 502", |_| {
            Action::Reply(faults::response(502, "<html><h1>Bad Gateway</h1></html>"))
        }),
    ),
    ("status-503", ("answers 503", |_| faults::server_error(503))),
    ("status-504", ("answers 504 with no body", |_| Action::Reply(faults::response(504, "")))),
];

/// The ops that may follow an interrupted write.
const NEXT: [Op; 3] = [Op::Recover, Op::Write, Op::Read];

pub fn add_lost_replies(cases: &mut Cases) {
    for fate in Fate::BOTH {
        let is = fate.name();
        for (name, loss) in LOSSES {
            let edge = Edge::new(format!("{name}-{is}"), (fate, loss))
                .opening(format!("The append is {is}, and the host {}.", loss.0));
            cases
                .across("lost-reply", NC_10, LOST_REPLY_DOCS, [edge], lost_reply)
                .quick_at(|_| matches!(name, "hang-up" | "status-503"));
        }
        let next_ops = NEXT.map(|op| {
            Edge::new(format!("{is}-then-{}", op.name()), (fate, op))
                .opening(format!("The append is {is}, and `{}` comes next.", op.name()))
        });
        cases
            .across("outage", NC_10, OUTAGE_DOCS, next_ops, outage)
            .quick_at(|edge| *edge == (Fate::Dropped, Op::Write));
        let edge = fate.edge().opening(format!("The append is {is}."));
        cases.across("outage/{}-and-overtaken", NC_10, OVERTAKEN_DOCS, [edge], overtaken);
    }
}

pub fn add_other_outages(cases: &mut Cases) {
    cases.add("outage/then-restarts", NC_10, THEN_RESTARTS_DOCS, then_restarts).weight(3 * RESTART);
    cases.add("outage/empty-note", NC_10, EMPTY_NOTE_DOCS, empty_note);
    cases.add("outage/lasting", NC_10, LASTING_OUTAGE_DOCS, lasting_outage);
    cases.add("lost-reply/after-conflict", NC_10, AFTER_CONFLICT_DOCS, after_conflict);
    cases.add("lost-reply/late-arrival", NC_10, LATE_ARRIVAL_DOCS, late_arrival);
    cases.add("lost-reply/read-back", NC_10, LOST_READ_BACK_DOCS, lost_read_back);
}

/// That happens once to the first note, and three times running to the second. A client that takes it for a refusal
/// loses the note, and one that starts over stores it twice or sends another request.
#[docs_const]
async fn lost_reply(stage: &Stage, (fate, (about, action)): (Fate, Loss)) -> Checked {
    let client = stage.create().await?;

    let first = client.notebook.new_text();
    let loss = client.event(about, faults::lost_replies(1, fate, action));
    client.write(&first).await?;
    loss.finish()?;
    client.recover().await?;
    client.must_store_once(&first).await?;

    let second = client.notebook.new_text();
    let losses = client.event(about, faults::lost_replies(3, fate, action));
    client.write(&second).await?;
    client.recover().await?;
    losses.finish()?;
    client.recover().await?;
    client.must_store_once(&second).await
}

/// The host is unreachable from the append until the write has failed. Whatever the client does next must settle the
/// pending note, or leave it pending.
#[docs_const]
async fn outage(stage: &Stage, (fate, next): (Fate, Op)) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let text = client.leave_pending(fate).await?;
    client.perform(next).await?;
    client.must_store_once(&text).await
}

/// Another writer adds notes while the write is pending. A client that looks for its entry only at the head stores it
/// twice, and one that takes any entry at its sequence for its own loses the note without a word.
#[docs_const]
async fn overtaken(stage: &Stage, fate: Fate) -> Checked {
    for (next, rivals) in [(Op::Recover, 1), (Op::Read, 2), (Op::Write, 1), (Op::Recover, 101)] {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let text = client.leave_pending(fate).await?;
        client.rival_writes(rivals);
        client.perform(next).await?;
        client.must_store_once(&text).await?;
    }
    Ok(())
}

/// Clients with a pending write are restarted, read, and are restarted again before they settle it. A pending request
/// that is kept in memory, or that is dropped when the state is next saved, is lost.
#[docs_const]
async fn then_restarts(stage: &Stage) -> Checked {
    let mut pending = Vec::new();
    for fate in Fate::BOTH {
        for next in NEXT {
            let client = stage.create().await?;
            pending.push((client.leave_pending(fate).await?, next, client));
        }
    }
    stage.restart().await;
    for (text, next, client) in &pending {
        client.perform(*next).await?;
        if *next != Op::Read {
            client.must_store_once(text).await?;
        }
    }
    stage.restart().await;
    for (text, _, client) in &pending {
        client.must_store_once(text).await?;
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
        client.recover().await?;
        client.must_store_once("").await?;
    }
    Ok(())
}

/// The host stays unreachable through a `recover`, a `read` and another `write`. None of those failures may cost the
/// pending note, and the new one must not take its place.
#[docs_const]
async fn lasting_outage(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.leave_pending(Fate::Dropped).await?;
    let hang_ups = || faults::on_calls(LASTING, |_| Move::Fail(Action::HangUp));
    // A read need send no append, and a client that outlasts an outage has nothing left to send in the next.
    for op in NEXT {
        let _outage = client.event("takes no appends", faults::only_on(Route::Append, hang_ups())).optional();
        client.perform(op).await?;
    }
    for op in NEXT {
        let _outage = client.event("is still unreachable", hang_ups()).optional();
        client.perform(op).await?;
    }
    client.recover().await?;
    client.must_store_once(&text).await
}

/// The client meets a conflict, encrypts again, and loses the reply to that second append. It must retry the second
/// request, not the first, and must not start over.
#[docs_const]
async fn after_conflict(stage: &Stage) -> Checked {
    for fate in Fate::BOTH {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let text = client.notebook.new_text();

        let outage = client.event("hangs up on the second append", faults::outage(fate));
        let race = client.lose_races(1);
        client.write(&text).await?;
        race.finish()?;
        if !outage.finish_unless_needless() {
            return Err(Stop::skip("The client sends no second append after `head_conflict`, as it may."));
        }

        client.recover().await?;
        client.must_store_once(&text).await?;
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
    let delay = client.event("drops the connection, and stores the append later", delaying);
    let text = client.notebook.new_text();
    client.write(&text).await?;
    client.read().await?;
    client.must_store_once(&text).await?;
    delay.finish()
}

/// The receipt arrives, and the calls after it fail. A client that reads back must not take that failure for a lost
/// note and write it again.
#[docs_const]
async fn lost_read_back(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.notebook.new_text();

    let mut failing = faults::on_calls(LASTING, |_| Move::Fail(faults::server_error(503)));
    let failing_reads = move |turn: &Turn| turn.entry().is_none().then(|| failing(turn))?;
    let errors =
        client.event("fails every call after the receipt", faults::after(faults::receipt(), failing_reads));
    let writing = client.write(&text).await?;
    if !errors.finish_unless_needless() {
        writing.given()?;
        return Err(Stop::skip("The client makes no call after a receipt, so none can fail."));
    }

    client.recover().await?;
    client.must_store_once(&text).await
}
