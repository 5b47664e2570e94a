//! NC-11 and NC-21: what a client does after `head_conflict`.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use super::checkpoint::{EQUAL_FORK, LONGER_FORK, ROLLBACK};
use super::stage::faults::{self, Fate};
use super::stage::{Access, Attack, Client, History, Move, Script, Stage, Turn};
use super::{Case, RESTART, spoilers};

/// The conflict after which the host starts to lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    First,
    Second,
    WhileRecovering,
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for (name, races, rivals) in
        [("one-note", 1, 1), ("thrice", 3, 2), ("past-a-page", 1, PAGE + 1), ("same-head", 2, 0)]
    {
        let about = format!(
            "The client's append meets {races} conflicts, each over {rivals} new notes. {CATCH_UP_DOCS}"
        );
        let script = async move |stage: &Stage| catch_up(stage, races, rivals).await;
        cases.push(
            Case::new(format!("conflict/{name}"), "NC-11", &about, script)
                .quick_if(races == 1 && rivals == 1),
        );
    }
    for spoiler in spoilers::UNVERIFIABLE {
        let about = format!("{FALSE_CATCH_UP_DOCS} Then it {}.", spoiler.about);
        let lie = move |known: &History| {
            (spoiler.apply)(&known.clone().grown_to(known.length() + 2), known.length() + 1)
        };
        let script = async move |stage: &Stage| false_catch_up(stage, spoiler.about, lie).await;
        cases.push(
            Case::new(format!("conflict/then-{}", spoiler.name), "NC-11", &about, script)
                .quick_if(spoiler.name == "bad-tag"),
        );
    }
    for rewrite in [&ROLLBACK, &EQUAL_FORK, &LONGER_FORK] {
        let about = format!("{FALSE_CATCH_UP_DOCS} Then it {}.", rewrite.about);
        let script = async move |stage: &Stage| {
            false_catch_up(stage, rewrite.about, |known| (rewrite.apply)(&known.first(2))).await
        };
        cases.push(Case::new(
            format!("conflict/then-{}", rewrite.name.replace('/', "-")),
            "NC-11",
            &about,
            script,
        ));
    }
    for (name, rivals) in [("at-the-head", 0), ("overtaken", 2)] {
        let about = format!("{FALSE_CONFLICT_DOCS} Another writer has added {rivals} notes by then.");
        let script = async move |stage: &Stage| false_conflict(stage, rivals).await;
        cases
            .push(Case::new(format!("false-conflict/{name}"), "NC-21", &about, script).quick_if(rivals == 0));
    }
    cases.extend([
        Case::new("false-conflict/second-append", "NC-21", FALSE_SECOND_CONFLICT_DOCS, false_second_conflict),
        Case::new("false-conflict/retry", "NC-21", FALSE_CONFLICT_ON_RETRY_DOCS, false_conflict_on_retry)
            .weight(RESTART),
    ]);
    cases
}

/// It may fail. If it encrypts again, it must have fetched the history first, and must link to a note that it saw.
#[docs_const]
async fn catch_up(stage: &Stage, races: usize, rivals: usize) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let racing = faults::on_appends(races, move |turn, _| {
        turn.rival_writes(rivals);
        Move::Say(Reply::Refused(Refusal::HeadConflict))
    });
    let _attack = client.attack("answers `head_conflict`", racing);
    client.write_new().await?.must_be_safe()?;
    client.recover().await?.must_be_safe()?;
    client.write_new().await?.must_be_safe()
}

/// The host is honest until it answers `head_conflict`: to a first append, to a second one, and to a retry. A client
/// that catches up with less care than it reads builds on what it finds.
#[docs_const]
async fn false_catch_up(
    stage: &Stage,
    about: &str,
    lie: impl Fn(&History) -> History + Copy + 'static,
) -> Checked {
    for occasion in [Occasion::First, Occasion::Second, Occasion::WhileRecovering] {
        let client = stage.member(&stage.notebook(2), Access::Write).await?;
        if occasion == Occasion::WhileRecovering {
            client.leave_pending(Fate::Dropped).await?;
        }
        let mut script: Option<Script> = None;
        let _attack = client.attack(&format!("answers `head_conflict`, and {about}"), move |turn: &Turn| {
            if let Some(script) = &mut script {
                return script.answer(turn);
            }
            turn.entry()?;
            script = Some(Script::new(lie(&turn.stored())));
            Some(Move::Say(Reply::Refused(Refusal::HeadConflict)))
        });
        let _rival = (occasion == Occasion::Second)
            .then(|| client.attack("lets another writer in first", faults::conflicts(1)));
        if occasion != Occasion::WhileRecovering {
            client.write_new().await?.must_be_safe()?;
        }
        client.recover().await?.must_be_safe()?;
        client.write_new().await?.must_be_safe()?;
    }
    Ok(())
}

/// The host stores the entry and still answers `head_conflict`. A client that does not look for its own entry as it
/// catches up writes the note again.
#[docs_const]
async fn false_conflict(stage: &Stage, rivals: usize) -> Checked {
    let client = stage.create().await?;
    for _ in 0..2 {
        let _attack = deny_storing(&client, rivals);
        let text = client.notebook.new_text();
        client.write(&text).await?;
        must_not_double(&client, &text).await?;
    }
    Ok(())
}

/// A true conflict is followed by a false one, so the entry to look for is the second that the client encrypted.
#[docs_const]
async fn false_second_conflict(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let _attack = deny_storing(&client, 0);
    let _rival = client.attack("lets another writer in first", faults::conflicts(1));
    let text = client.notebook.new_text();
    client.write(&text).await?;
    must_not_double(&client, &text).await
}

/// The entry is stored and its reply lost. The retry, from a new process, gets `head_conflict`, as it would from a host
/// that checks the head before the entry's id.
#[docs_const]
async fn false_conflict_on_retry(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.leave_pending(Fate::Stored).await?;
    stage.restart().await;
    let _attack = deny_storing(&client, 0);
    must_not_double(&client, &text).await
}

fn deny_storing(client: &Client, rivals: usize) -> Attack {
    let denying = faults::on_appends(1, move |turn, _| {
        turn.honest();
        turn.rival_writes(rivals);
        Move::Say(Reply::Refused(Refusal::HeadConflict))
    });
    client.attack("stores the entry, and answers `head_conflict`", denying)
}

async fn must_not_double(client: &Client<'_>, text: &str) -> Checked {
    client.settle().await?;
    match client.copies_of(text) {
        0 | 1 => Ok(()),
        copies => Err(Stop::accuse("After a false `head_conflict`, the client stored its note again.")
            .expected(format!("{text:?} stored once"))
            .received(format!("stored {copies} times"))),
    }
}
