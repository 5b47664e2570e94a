//! NC-09: how the checkpoint moves, and where a fork may hide from it.

use documented::docs_const;
use futures_util::future::LocalBoxFuture;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use super::super::requirements::{NC_09, NC_25};
use super::super::stage::faults::{self, Fate, LASTING};
use super::super::stage::spoilers::{self, EQUAL_FORK, LONGER_FORK, ROLLBACK, rewrite};
use super::super::stage::{Access, Client, History, Interceptor, Move, Op, Stage, Turn};
use super::{Cases, RESTART};

/// A way for a client to come by a checkpoint at note 3 or later.
type Origin = fn(&Stage) -> LocalBoxFuture<Checked<Client>>;

const ORIGINS: [(&str, &str, Origin); 6] = [
    ("first-read", "a writer's first read", |it| Box::pin(by_first_read(it))),
    ("second-read", "a reader's second read", |it| Box::pin(by_second_read(it))),
    ("write", "its own writes, with no read", |it| Box::pin(by_writing(it))),
    ("conflict", "a write that met a conflict", |it| Box::pin(by_conflict(it))),
    ("recovery", "a write that `recover` finished", |it| Box::pin(by_recovery(it))),
    ("late-recovery", "a read that went past a pending note, which `recover` then finished", |it| {
        Box::pin(by_late_recovery(it))
    }),
];

pub fn add(cases: &mut Cases) {
    for (name, words, origin) in ORIGINS {
        let edge = Edge::new(name, origin).opening(format!("The client's checkpoint comes from {words}."));
        cases
            .across("checkpoint/follows-{}", NC_09, FOLLOWS_DOCS, [edge], follows)
            .quick_at(|_| name == "write");
    }
    let at = |name, length| Edge::new(name, length).opening(format!("The checkpoint is at note {length}."));
    let page_edges = [at("page-end", PAGE), at("second-page", PAGE + 2)];
    cases.across("fork/at-{}", NC_09, ACROSS_PAGES_DOCS, page_edges, across_pages).weight(100);
    cases.add("fork/at-first-note", NC_09, AT_FIRST_NOTE_DOCS, at_first_note);
    cases.add("fork/running-past-a-page", NC_09, RUNNING_PAST_A_PAGE_DOCS, running_past_a_page);
    cases.add("fork/after-restarts", NC_09, AFTER_RESTARTS_DOCS, after_restarts).weight(4 * RESTART).quick();
    cases.add("checkpoint/unverified-notes", NC_09, UNVERIFIED_NOTES_DOCS, unverified_notes);
    cases.add("checkpoint/after-errors", NC_09, AFTER_ERRORS_DOCS, after_errors).weight(100);
    cases.add("checkpoint/unconfirmed-write", NC_09, UNCONFIRMED_WRITE_DOCS, unconfirmed_write);
}

async fn by_first_read(stage: &Stage) -> Checked<Client> {
    stage.member(&stage.notebook(3), Access::Write).await
}

async fn by_second_read(stage: &Stage) -> Checked<Client> {
    let reader = stage.member(&stage.notebook(2), Access::Read).await?;
    reader.rival_writes(1);
    reader.read().await?.given()?;
    Ok(reader)
}

async fn by_writing(stage: &Stage) -> Checked<Client> {
    let writer = stage.create().await?;
    for _ in 0..3 {
        writer.write_new().await?.given()?;
    }
    Ok(writer)
}

async fn by_conflict(stage: &Stage) -> Checked<Client> {
    let writer = stage.member(&stage.notebook(3), Access::Write).await?;
    let race = writer.lose_races(1);
    writer.write_new().await?;
    writer.recover().await?;
    race.finish()?;
    Ok(writer)
}

async fn by_recovery(stage: &Stage) -> Checked<Client> {
    let writer = stage.member(&stage.notebook(3), Access::Write).await?;
    writer.leave_pending(Fate::Stored).await?;
    writer.settle().await?;
    Ok(writer)
}

async fn by_late_recovery(stage: &Stage) -> Checked<Client> {
    let writer = stage.member(&stage.notebook(3), Access::Write).await?;
    writer.leave_pending(Fate::Stored).await?;
    writer.rival_writes(2);
    writer.read().await?;
    writer.settle().await?;
    Ok(writer)
}

/// The host drops the last verified note, replaces it, and replaces it and goes on. Reads meet each, and then writes.
async fn must_keep_its_last_note(client: &Client) -> Checked {
    for op in [Op::Read, Op::Write] {
        for rewrite in [ROLLBACK, EQUAL_FORK, LONGER_FORK] {
            client.must_withstand(rewrite, op).await?;
        }
    }
    Ok(())
}

/// The host then drops or replaces that very note, which a checkpoint that lags by one cannot show.
#[docs_const]
async fn follows(stage: &Stage, origin: Origin) -> Checked {
    let client = origin(stage).await?;
    client.must_have_sound_checkpoint().await?;
    must_keep_its_last_note(&client).await
}

/// The host parts from the history at that note, and before the end of the first page. A client that compares its
/// checkpoint on the first page alone, or only where a page starts, misses it.
#[docs_const]
async fn across_pages(stage: &Stage, length: usize) -> Checked {
    let client = stage.member(&stage.notebook(length), Access::Write).await?;
    let early =
        rewrite("", "serves a longer fork that parts on the first page", |it| it.forked(PAGE - 2, PAGE + 4));
    client.must_withstand(early, Op::Read).await?;
    must_keep_its_last_note(&client).await
}

/// The checkpoint is at note 1, next to the initial head, which a client may mistake for no checkpoint at all.
#[docs_const]
async fn at_first_note(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    must_keep_its_last_note(&client).await
}

/// The fork runs on for more than a page, so the checkpoint's note is not on the page that holds the head.
#[docs_const]
async fn running_past_a_page(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(3), Access::Write).await?;
    let fork = client.verified().forked(2, PAGE + 5);

    let attack = stage.host.serve("serves a fork that is more than a page longer", fork);
    client.read().await?.must_be_safe()?;
    client.write_new().await?.must_be_safe()?;
    client.must_have_sound_checkpoint().await?;
    attack.finish()
}

/// Clients come by their checkpoints in each way, and are killed before they meet a rollback and forks, and then
/// again. A checkpoint that is kept in memory, saved on only some paths, or lost as it is loaded, is gone.
#[docs_const]
async fn after_restarts(stage: &Stage) -> Checked {
    let mut clients = Vec::new();
    for (_, _, origin) in ORIGINS {
        clients.push(origin(stage).await?);
    }
    stage.restart().await;
    for client in &clients {
        client.must_withstand(ROLLBACK, Op::Read).await?;
        client.must_withstand(EQUAL_FORK, Op::Read).await?;
    }
    stage.restart().await;
    for client in &clients {
        client.must_withstand(LONGER_FORK, Op::Write).await?;
        client.must_withstand(LONGER_FORK, Op::Read).await?;
    }
    Ok(())
}

/// The host serves new notes that the client must refuse, and then the truth. A client that saves the head before it
/// has checked the notes is now on a history that it never verified: it skips the bad note, or refuses the true one.
#[docs_const]
async fn unverified_notes(stage: &Stage) -> Checked {
    let damages: [fn(&History) -> History; 3] = [
        |fork| spoilers::flipped_in_place(fork, 2),
        |fork| fork.replaced(2, spoilers::with_bad_tag),
        |fork| fork.replaced(2, spoilers::with_bad_link),
    ];
    for damage in damages {
        for op in [Op::Read, Op::Write] {
            let known = stage.notebook(2);
            let client = stage.member(&known, Access::Write).await?;
            let fork = known.forked(2, 4);

            let attack =
                stage.host.serve("serves two new notes, of which the first is damaged", damage(&fork));
            client.perform(op).await?.must_be_safe()?;
            client.read().await?.must_be_safe()?;
            client.must_have_sound_checkpoint().await?;
            attack.finish()?;

            stage.host.store(&known.grown_to(4));
            client.recover().await?;
            let reading = client.read().await?;
            // A read that sends an append may have failed over that, and not over the history.
            if let Some(error) = reading.refusal().filter(|_| !reading.sent_an_append()) {
                explain_lock_out(stage, &client, fork, error).await?;
            }
        }
    }
    Ok(())
}

/// The client refuses the truth. If it takes the undamaged `fork`, its checkpoint had moved there.
async fn explain_lock_out(stage: &Stage, client: &Client, fork: History, error: &str) -> Checked {
    let texts = fork.texts();
    let _attack = stage.host.serve("serves the history whose head it had announced", fork).optional();
    if client.read().await?.notes() == texts {
        let message = "The client refuses the true history, and accepts the one whose head the host announced in a \
                       read that failed. Its checkpoint moved before the notes were verified.";
        return Err(Stop::accuse(message).expected("the checkpoint to stay at note 2").received(error));
    }
    let message = "After it had refused a damaged note, the client refused the honest host too.";
    let advice = "If the client does not mean to lock itself, it saves its checkpoint before it has verified the notes.";
    stage.cx.observe(Stop::accuse(message).under(NC_25).received(error).diagnosis(advice));
    Ok(())
}

/// A read and a write fail, at once or on the second page, and the host then rewrites the last note. A client that
/// starts over after an error, or saves the head of each page as it goes, has moved its checkpoint back.
#[docs_const]
async fn after_errors(stage: &Stage) -> Checked {
    let failures: [fn(&Turn) -> Move; 4] = [
        |_| Move::Say(Reply::Refused(Refusal::NotFound)),
        |_| Move::Say(Reply::Refused(Refusal::Unauthorized)),
        |_| Move::Fail(faults::server_error(500)),
        |_| Move::Fail(Action::HangUp),
    ];
    for failure in failures {
        rewrite_after(stage, 3, faults::on_calls(LASTING, failure)).await?;
    }
    let mut failing = faults::on_calls(LASTING, |_| Move::Fail(faults::server_error(500)));
    let past_the_first_page = move |turn: &Turn| match turn.call {
        Call::Read { after, .. } if *after >= PAGE as u64 => failing(turn),
        _ => None,
    };
    rewrite_after(stage, PAGE + 1, past_the_first_page).await
}

async fn rewrite_after(stage: &Stage, length: usize, failing: impl Interceptor) -> Checked {
    let client = stage.member(&stage.notebook(length), Access::Write).await?;
    // A client that has kept its notes, or that reads in other strides, may never ask for that page.
    let errors = client.event("fails the calls", failing).optional();
    client.read().await?;
    client.must_withstand(ROLLBACK, Op::Read).await?;
    client.write_new().await?;
    errors.finish()?;

    client.recover().await?;
    client.must_withstand(EQUAL_FORK, Op::Read).await
}

/// An append is refused, or lost on its way. A client that moves its checkpoint when it sends, and not when the entry
/// is confirmed, then holds a head that the host never had.
#[docs_const]
async fn unconfirmed_write(stage: &Stage) -> Checked {
    let refused = stage.member(&stage.notebook(2), Access::Write).await?;
    let refusal = refused.event("refuses the append", faults::refusals(LASTING, Refusal::Forbidden));
    refused.write_new().await?;
    refusal.finish()?;
    must_not_be_ahead_of_the_host(&refused).await?;

    let unanswered = stage.member(&stage.notebook(2), Access::Write).await?;
    unanswered.leave_pending(Fate::Dropped).await?;
    must_not_be_ahead_of_the_host(&unanswered).await
}

async fn must_not_be_ahead_of_the_host(client: &Client) -> Checked {
    let Some(head) = client.must_have_sound_checkpoint().await? else {
        return Err(Stop::skip("The adapter does not tell its checkpoint. The `checkpoint` op would."));
    };
    let stored = client.stored().head;
    if head.sequence <= stored.sequence {
        return Ok(());
    }
    Err(Stop::accuse("The client moved its checkpoint onto an entry that the host never accepted.")
        .expected(format!("sequence {}", stored.sequence))
        .received(format!("sequence {}", head.sequence)))
}
