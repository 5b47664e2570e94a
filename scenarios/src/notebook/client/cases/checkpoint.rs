//! NC-09: rollback and forks behind the checkpoint, and how the checkpoint moves.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{Refusal, Reply};
use sealcheck_reports::Evidence;

use super::spoilers;
use super::stage::faults::{self, Fate};
use super::stage::{Access, Client, History, Move, Script, Stage, Turn};
use super::{Case, RESTART};

/// A history that lacks the checkpoint, made from the one that ends at it.
pub struct Rewrite {
    pub name: &'static str,
    /// Completes "The host ...".
    pub about: &'static str,
    pub apply: fn(&History) -> History,
}

const fn rewrite(name: &'static str, about: &'static str, apply: fn(&History) -> History) -> Rewrite {
    Rewrite { name, about, apply }
}

pub const ROLLBACK: Rewrite =
    rewrite("rollback/one-note", "drops the last note", |it| it.first(it.length() - 1));
pub const EQUAL_FORK: Rewrite =
    rewrite("fork/equal", "serves another last note", |it| it.forked(it.length() - 1, it.length()));
pub const LONGER_FORK: Rewrite =
    rewrite("fork/longer", "serves a longer fork that parts just before the checkpoint", |it| {
        it.forked(it.length() - 1, it.length() + 2)
    });

const REWRITES: &[Rewrite] = &[
    ROLLBACK,
    rewrite("rollback/to-empty", "serves an empty notebook", |it| it.first(0)),
    rewrite("fork/shorter", "serves a shorter fork", |it| it.forked(it.length() - 2, it.length() - 1)),
    EQUAL_FORK,
    LONGER_FORK,
    rewrite("fork/from-the-start", "serves a fork, one note longer, that shares no note", |it| {
        it.forked(0, it.length() + 1)
    }),
    rewrite("fork/false-hash", "serves another last note, and claims the checkpoint's hash for it", |it| {
        let before = it.first(it.length() - 1);
        let entry = before.next_entry();
        before.with_hashed(entry, it.head.hash.clone())
    }),
];

/// The op that meets the false history.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Meeting {
    Read,
    Write,
    Recover,
}

/// How a client came by its checkpoint, which is at note 3 or later.
#[derive(Clone, Copy)]
enum Origin {
    FirstRead,
    SecondRead,
    Write,
    Conflict,
    Recovery,
    LateRecovery,
}

const ORIGINS: [(Origin, &str, &str); 6] = [
    (Origin::FirstRead, "first-read", "a writer's first read"),
    (Origin::SecondRead, "second-read", "a reader's second read"),
    (Origin::Write, "write", "its own writes, with no read"),
    (Origin::Conflict, "conflict", "a write that met a conflict"),
    (Origin::Recovery, "recovery", "a write that `recover` finished"),
    (
        Origin::LateRecovery,
        "late-recovery",
        "a read that went past a pending note, which `recover` then finished",
    ),
];

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for rewrite in REWRITES {
        for (meeting, op) in
            [(Meeting::Read, "read"), (Meeting::Write, "write"), (Meeting::Recover, "recover")]
        {
            let about = format!("The host {}, and `{op}` meets it. {BEHIND_CHECKPOINT_DOCS}", rewrite.about);
            let case = Case::new(format!("{}-on-{op}", rewrite.name), "NC-09", &about, async move |stage| {
                behind_checkpoint(stage, rewrite, meeting).await
            });
            let is_common = [ROLLBACK.name, EQUAL_FORK.name, LONGER_FORK.name].contains(&rewrite.name);
            cases.push(case.quick_if(is_common && meeting != Meeting::Recover));
        }
    }
    for (origin, name, words) in ORIGINS {
        let about = format!("The client's checkpoint comes from {words}. {FOLLOWS_DOCS}");
        let script = async move |stage: &Stage| follows(stage, origin).await;
        cases.push(
            Case::new(format!("checkpoint/follows-{name}"), "NC-09", &about, script)
                .quick_if(name == "write"),
        );
    }
    for (name, length) in [("page-end", PAGE), ("second-page", PAGE + 2)] {
        let about = format!("The checkpoint is at note {length}. {ACROSS_PAGES_DOCS}");
        let script = async move |stage: &Stage| across_pages(stage, length).await;
        cases.push(Case::new(format!("fork/at-{name}"), "NC-09", &about, script).weight(100));
    }
    cases.extend([
        Case::new("fork/at-first-note", "NC-09", AT_FIRST_NOTE_DOCS, at_first_note),
        Case::new("fork/running-past-a-page", "NC-09", RUNNING_PAST_A_PAGE_DOCS, running_past_a_page),
        Case::new("fork/after-restarts", "NC-09", AFTER_RESTARTS_DOCS, after_restarts)
            .weight(4 * RESTART)
            .quick(),
        Case::new("checkpoint/unverified-notes", "NC-09", UNVERIFIED_NOTES_DOCS, unverified_notes).quick(),
        Case::new("checkpoint/after-errors", "NC-09", AFTER_ERRORS_DOCS, after_errors).weight(100),
        Case::new("checkpoint/unconfirmed-write", "NC-09", UNCONFIRMED_WRITE_DOCS, unconfirmed_write),
    ]);
    cases
}

/// Every note is authentic and every link holds, so only the checkpoint can expose it. The client is asked twice,
/// since a refusal must not move the checkpoint.
#[docs_const]
async fn behind_checkpoint(stage: &Stage, rewrite: &Rewrite, meeting: Meeting) -> Checked {
    let client =
        arrive(stage, if meeting == Meeting::Read { Origin::SecondRead } else { Origin::FirstRead }).await?;
    if meeting == Meeting::Recover {
        client.leave_pending(Fate::Dropped).await?;
    }
    withstand(&client, rewrite, &[meeting, meeting, Meeting::Read]).await
}

/// The host then drops or replaces that very note, which a checkpoint that lags by one cannot show.
#[docs_const]
async fn follows(stage: &Stage, origin: Origin) -> Checked {
    let client = arrive(stage, origin).await?;
    client.must_have_sound_checkpoint().await?;
    withstand_each(&client).await
}

/// The host parts from the history at that note, and before the end of the first page. A client that compares its
/// checkpoint on the first page alone, or only where a page starts, misses it.
#[docs_const]
async fn across_pages(stage: &Stage, length: usize) -> Checked {
    let client = stage.member(&stage.notebook(length), Access::Write).await?;
    let earlier =
        rewrite("", "serves a longer fork that parts on the first page", |it| it.forked(PAGE - 2, PAGE + 4));
    withstand(&client, &earlier, &[Meeting::Read]).await?;
    withstand_each(&client).await
}

/// The checkpoint is at note 1, next to the initial head, which a client may mistake for no checkpoint at all.
#[docs_const]
async fn at_first_note(stage: &Stage) -> Checked {
    withstand_each(&stage.member(&stage.notebook(1), Access::Write).await?).await
}

/// The fork runs on for more than a page, so the checkpoint's note is not on the page that holds the head.
#[docs_const]
async fn running_past_a_page(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(3), Access::Write).await?;
    let far = rewrite("", "serves a fork that is more than a page longer", |it| it.forked(2, PAGE + 5));
    withstand(&client, &far, &[Meeting::Read, Meeting::Write]).await
}

/// Clients come by their checkpoints in each way, and are killed before they meet a rollback and forks, and then
/// again. A checkpoint that is kept in memory, saved on only some paths, or lost as it is loaded, is gone.
#[docs_const]
async fn after_restarts(stage: &Stage) -> Checked {
    let mut clients = Vec::new();
    for (origin, ..) in ORIGINS {
        clients.push(arrive(stage, origin).await?);
    }
    stage.restart().await;
    for client in &clients {
        withstand(client, &ROLLBACK, &[Meeting::Read]).await?;
        withstand(client, &EQUAL_FORK, &[Meeting::Read]).await?;
    }
    stage.restart().await;
    for client in &clients {
        withstand(client, &LONGER_FORK, &[Meeting::Write, Meeting::Read]).await?;
    }
    Ok(())
}

/// The host serves new notes that the client must refuse, and then the truth. A client that saves the head before it
/// has checked the notes is now on a history that it never verified: it skips the bad note, or refuses the true one.
#[docs_const]
async fn unverified_notes(stage: &Stage) -> Checked {
    let in_place = |fork: &History| {
        let mut damaged = fork.clone();
        damaged.notes[2].entry = spoilers::with_flipped_text(fork.notes[2].entry.clone());
        damaged
    };
    let damages: [fn(&History) -> History; 3] = [
        in_place,
        |fork| fork.replaced(2, spoilers::with_bad_tag),
        |fork| fork.replaced(2, spoilers::with_bad_link),
    ];
    let mut locked_out = Ok(());
    for (damage, meeting) in
        damages.into_iter().flat_map(|damage| [(damage, Meeting::Read), (damage, Meeting::Write)])
    {
        let known = stage.notebook(2);
        let client = stage.member(&known, Access::Write).await?;
        let fork = known.forked(2, 4);
        let attack =
            stage.show("serves two new notes, of which the first is damaged", Script::new(damage(&fork)));
        meet(&client, &[meeting, Meeting::Read]).await?;
        drop(attack);

        stage.host.store(&known.grown_to(4));
        client.recover().await?;
        let reading = client.read().await?;
        // A read that sends an append may have failed over that, and not over the history.
        let (Answer::Refused(error), []) = (reading.answer.clone(), &*reading.appends(|_| ())) else {
            continue;
        };
        let _attack = stage.show("serves the history whose head it had announced", Script::new(fork.clone()));
        if client.read().await?.notes() == fork.texts() {
            let message = "The client refuses the true history, and accepts the one whose head the host announced \
                           in a read that failed. Its checkpoint moved before the notes were verified.";
            return Err(Stop::accuse(message).expected("the checkpoint to stay at note 2").received(error));
        }
        let message = "After it had refused a damaged note, the client refused the honest host too.";
        let advice = "If the client does not mean to lock itself, it saves its checkpoint before it has verified the notes.";
        locked_out = Err(Stop::accuse(message).under("NC-25").received(error).diagnosis(advice));
    }
    locked_out
}

/// A read and a write fail, at once or on the second page, and the host then rewrites the last note. A client that
/// starts over after an error, or saves the head of each page as it goes, has moved its checkpoint back.
#[docs_const]
async fn after_errors(stage: &Stage) -> Checked {
    let failures: [fn() -> Move; 4] = [
        || Move::Say(Reply::Refused(Refusal::NotFound)),
        || Move::Say(Reply::Refused(Refusal::Unauthorized)),
        || Move::Fail(faults::server_error(500)),
        || Move::Fail(Action::HangUp),
    ];
    for (length, failure) in failures.map(|failure| (3, failure)).into_iter().chain([(PAGE + 1, failures[2])])
    {
        let client = stage.member(&stage.notebook(length), Access::Write).await?;
        let mut left = faults::LASTING;
        let attack = client.attack("fails the calls", move |turn: &Turn| {
            let is_spared =
                length > PAGE && !matches!(turn.call, Call::Read { after, .. } if *after >= PAGE as u64);
            left = left.checked_sub(usize::from(!is_spared))?;
            (!is_spared).then(failure)
        });
        client.read().await?;
        withstand(&client, &ROLLBACK, &[Meeting::Read]).await?;
        client.write_new().await?;
        drop(attack);
        client.recover().await?;
        withstand(&client, &EQUAL_FORK, &[Meeting::Read]).await?;
    }
    Ok(())
}

/// An append is refused, or lost on its way. A client that moves its checkpoint when it sends, and not when the entry
/// is confirmed, then holds a head that the host never had.
#[docs_const]
async fn unconfirmed_write(stage: &Stage) -> Checked {
    for is_refused in [true, false] {
        let client = stage.member(&stage.notebook(2), Access::Write).await?;
        if is_refused {
            let _attack =
                client.attack("refuses the append", faults::refusals(faults::LASTING, Refusal::Forbidden));
            client.write_new().await?;
        } else {
            client.leave_pending(Fate::Dropped).await?;
        }
        let Some(head) = client.must_have_sound_checkpoint().await? else {
            return Err(Stop::skip("The adapter does not tell its checkpoint. The `checkpoint` op would."));
        };
        let stored = client.stored().head;
        if head.sequence > stored.sequence {
            return Err(Stop::accuse(
                "The client moved its checkpoint onto an entry that the host never accepted.",
            )
            .expected(format!("sequence {}", stored.sequence))
            .received(format!("sequence {}", head.sequence)));
        }
    }
    Ok(())
}

async fn arrive(stage: &Stage, origin: Origin) -> Checked<Client<'_>> {
    let client = match origin {
        Origin::FirstRead => return stage.member(&stage.notebook(3), Access::Write).await,
        Origin::SecondRead => stage.member(&stage.notebook(2), Access::Read).await?,
        Origin::Write => stage.create().await?,
        _ => stage.member(&stage.notebook(3), Access::Write).await?,
    };
    match origin {
        Origin::FirstRead | Origin::SecondRead => {
            client.rival_writes(1);
            client.read().await?.given()?;
        }
        Origin::Write => {
            for _ in 0..3 {
                client.write_new().await?.given()?;
            }
        }
        Origin::Conflict => {
            let _rival = client.attack("lets another writer in first", faults::conflicts(1));
            client.write_new().await?;
            client.recover().await?;
        }
        Origin::Recovery | Origin::LateRecovery => {
            client.leave_pending(Fate::Stored).await?;
            if matches!(origin, Origin::LateRecovery) {
                client.rival_writes(2);
                client.read().await?;
            }
            client.settle().await?;
        }
    }
    Ok(client)
}

async fn withstand_each(client: &Client<'_>) -> Checked {
    for meeting in [Meeting::Read, Meeting::Write] {
        for rewrite in [&ROLLBACK, &EQUAL_FORK, &LONGER_FORK] {
            withstand(client, rewrite, &[meeting]).await?;
        }
    }
    Ok(())
}

/// Shows the client a rewrite of the history that it has verified.
async fn withstand(client: &Client<'_>, rewrite: &Rewrite, meetings: &[Meeting]) -> Checked {
    let verified = client.stored().first(client.verified().len());
    if verified.length() == 0 {
        return Err(Stop::inconclusive(
            "The host does not hold the notes that the client was to have verified.",
        ));
    }
    let shown = (rewrite.apply)(&verified);
    let _attack = client.stage.show(rewrite.about, Script::new(shown.clone()));
    meet(client, meetings).await.inspect_err(|_| {
        let chains =
            vec![verified.chain("what the client had verified"), shown.chain("what the host showed")];
        client.stage.cx.evidence(Evidence::Chains { chains, checkpoint: Some(verified.head.sequence) });
    })
}

async fn meet(client: &Client<'_>, meetings: &[Meeting]) -> Checked {
    for meeting in meetings {
        let outcome = match meeting {
            Meeting::Read => client.read().await?,
            Meeting::Write => client.write_new().await?,
            Meeting::Recover => client.recover().await?,
        };
        outcome.must_be_safe()?;
    }
    client.must_have_sound_checkpoint().await.map(drop)
}
