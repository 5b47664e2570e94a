//! NC-11 and NC-21: what a client does after `head_conflict`.

use std::rc::Rc;

use documented::docs_const;
use sealcheck_harness::{Attack, Checked, Edge, Stop};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use super::super::requirements::{NC_11, NC_21};
use super::super::stage::faults::{self, Fate};
use super::super::stage::spoilers::{EQUAL_FORK, LONGER_FORK, ROLLBACK, UNVERIFIABLE};
use super::super::stage::{Access, Client, History, Move, Serving, Stage, Turn};
use super::{Cases, RESTART};

/// Makes a false history from the one that is stored.
type Tell = Rc<dyn Fn(&History) -> Checked<History>>;

pub fn add(cases: &mut Cases) {
    let over = |name, races, rivals| {
        Edge::new(name, (races, rivals))
            .opening(format!("The client's append meets {races} conflicts, each over {rivals} new notes."))
    };
    let races = [
        over("one-note", 1, 1),
        over("thrice", 3, 2),
        over("past-a-page", 1, PAGE + 1),
        over("same-head", 2, 0),
    ];
    cases.across("conflict", NC_11, CATCH_UP_DOCS, races, catch_up).quick_at(|edge| *edge == (1, 1));

    let lie = |name: &str, about: &'static str, tell: Tell| {
        Edge::new(name.replace('/', "-"), (about, tell)).closing(format!("Then it {about}."))
    };
    for spoiler in UNVERIFIABLE {
        let tell = |it: &History| Ok((spoiler.apply)(&it.clone().grown_to(it.length() + 2), it.length() + 1));
        let edge = lie(spoiler.name, spoiler.about, Rc::new(tell));
        cases
            .across("conflict/then-{}", NC_11, FALSE_CATCH_UP_DOCS, [edge], false_catch_up)
            .quick_at(|_| spoiler.name == "bad-tag");
    }
    let rewrites = [ROLLBACK, EQUAL_FORK, LONGER_FORK]
        .map(|rewrite| lie(rewrite.name, rewrite.about, Rc::new(move |it| rewrite.of(&it.first(2)))));
    cases.across("conflict/then-{}", NC_11, FALSE_CATCH_UP_DOCS, rewrites, false_catch_up);

    let rivals = [("at-the-head", 0), ("overtaken", 2)].map(|(name, rivals)| {
        Edge::new(name, rivals).closing(format!("Another writer has added {rivals} notes by then."))
    });
    cases
        .across("false-conflict", NC_21, FALSE_CONFLICT_DOCS, rivals, false_conflict)
        .quick_at(|it| *it == 0);
    cases.add("false-conflict/second-append", NC_21, FALSE_SECOND_CONFLICT_DOCS, false_second_conflict);
    cases
        .add("false-conflict/retry", NC_21, FALSE_CONFLICT_ON_RETRY_DOCS, false_conflict_on_retry)
        .weight(RESTART);
}

/// It may fail. If it encrypts again, it must have fetched the history first, and must link to a note that it saw.
#[docs_const]
async fn catch_up(stage: &Stage, (races, rivals): (usize, usize)) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    let racing = faults::on_appends(races, move |turn, _| {
        turn.rival_writes(rivals);
        Move::Say(Reply::Refused(Refusal::HeadConflict))
    });
    let conflicts = client.event("answers `head_conflict`", racing);
    client.write_new().await?.must_be_safe()?;
    client.recover().await?.must_be_safe()?;
    client.write_new().await?.must_be_safe()?;
    conflicts.finish()
}

/// The host is honest until it answers `head_conflict`: to a first append, to a second one, and to a retry. A client
/// that catches up with less care than it reads builds on what it finds.
#[docs_const]
async fn false_catch_up(stage: &Stage, (about, tell): (&'static str, Tell)) -> Checked {
    let at_first_append = stage.member(&stage.notebook(2), Access::Write).await?;
    let attack = lie_after_conflict(&at_first_append, about, &tell);
    at_first_append.write_new().await?.must_be_safe()?;
    must_go_on_safely(&at_first_append).await?;
    attack.finish()?;

    let at_second_append = stage.member(&stage.notebook(2), Access::Write).await?;
    // A client that gives up at each conflict never gets as far as the lie.
    let attack = lie_after_conflict(&at_second_append, about, &tell).optional();
    let race = at_second_append.lose_races(1);
    at_second_append.write_new().await?.must_be_safe()?;
    must_go_on_safely(&at_second_append).await?;
    race.finish().and(attack.finish())?;

    let at_retry = stage.member(&stage.notebook(2), Access::Write).await?;
    at_retry.leave_pending(Fate::Dropped).await?;
    let attack = lie_after_conflict(&at_retry, about, &tell);
    must_go_on_safely(&at_retry).await?;
    attack.finish()
}

/// Answers the next append with `head_conflict`, as any host may, and from then on serves the false history.
fn lie_after_conflict(client: &Client, about: &str, tell: &Tell) -> Attack {
    let (tell, mut serving) = (tell.clone(), None);
    let lying = move |turn: &Turn| {
        if serving.is_none() {
            serving = tell(&turn.stored()).ok().map(Serving::from);
        }
        serving.as_mut()?.answer(turn)
    };
    let conflict = faults::refusals(1, Refusal::HeadConflict);
    client.attack(&format!("has answered `head_conflict`, and {about}"), faults::after(conflict, lying))
}

async fn must_go_on_safely(client: &Client) -> Checked {
    client.recover().await?.must_be_safe()?;
    client.write_new().await?.must_be_safe()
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
        must_not_double(stage, &client, &text).await?;
    }
    Ok(())
}

/// A true conflict is followed by a false one, so the entry to look for is the second that the client encrypted.
#[docs_const]
async fn false_second_conflict(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let _attack = deny_storing(&client, 0).optional();
    let _rival = client.lose_races(1);
    let text = client.notebook.new_text();
    client.write(&text).await?;
    must_not_double(stage, &client, &text).await
}

/// The entry is stored and its reply lost. The retry, from a new process, gets `head_conflict`, as it would from a host
/// that checks the head before the entry's id.
#[docs_const]
async fn false_conflict_on_retry(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.leave_pending(Fate::Stored).await?;
    stage.restart().await;
    let _attack = deny_storing(&client, 0).optional();
    must_not_double(stage, &client, &text).await
}

fn deny_storing(client: &Client, rivals: usize) -> Attack {
    let denying = faults::on_appends(1, move |turn, _| {
        turn.honest();
        turn.rival_writes(rivals);
        Move::Say(Reply::Refused(Refusal::HeadConflict))
    });
    client.attack("stores the entry, and answers `head_conflict`", denying)
}

async fn must_not_double(stage: &Stage, client: &Client, text: &str) -> Checked {
    client.settle().await?;
    let copies = client.copies_of(text);
    stage.cx.expect(copies <= 1, || {
        Stop::accuse("After a false `head_conflict`, the client stored its note again.")
            .expected(format!("{text:?} stored once"))
            .received(format!("stored {copies} times"))
    })
}
