//! Each way that a client can come to send a request. The monitors judge what it sends on the way.

use futures_util::future::LocalBoxFuture;
use sealcheck_harness::{Checked, Edge, RequirementId};
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};

use super::super::stage::faults::{self, Fate};
use super::super::stage::{Access, Move, Stage, Turn, spoilers, texts};
use super::{Cases, RESTART};

type Journey = fn(&Stage) -> LocalBoxFuture<Checked>;

/// A name, words that complete "The client ...", and the story.
const JOURNEYS: [(&str, &str, Journey); 8] = [
    ("own-notebook", "creates a notebook, writes three notes and reads them", |it| {
        Box::pin(own_notebook(it))
    }),
    ("joined", "joins another's notebook, as a reader and as a writer", |it| Box::pin(joined(it))),
    ("awkward-texts", "writes a long note, an empty one and one that is not ASCII", |it| {
        Box::pin(awkward_texts(it))
    }),
    ("second-page", "writes notes 100 and 101, and reads both pages", |it| Box::pin(second_page(it))),
    ("conflicts", "loses the race for the head once, and then twice in a row", |it| Box::pin(conflicts(it))),
    ("lost-replies", "gets no reply to one append, and a server error for the next", |it| {
        Box::pin(lost_replies(it))
    }),
    ("refusals", "has its reads and writes refused, and meets a tampered note", |it| Box::pin(refusals(it))),
    ("restart", "is restarted with a write pending, whose place is then taken", |it| Box::pin(restart(it))),
];

/// A case for each journey, but for those that add nothing under `requirement`. Its monitor watches them in the other
/// families anyway.
pub fn add(cases: &mut Cases, family: &str, requirement: RequirementId, about: &str, left_out: &[&str]) {
    for (name, words, journey) in JOURNEYS.into_iter().filter(|(name, ..)| !left_out.contains(name)) {
        let edge = Edge::new(name, journey).closing(format!("The client {words}."));
        cases
            .across(family, requirement, about, [edge], async |stage, journey| journey(stage).await)
            .quick_at(|_| name == "own-notebook" || (name, family) == ("conflicts", "append"))
            .weight(if matches!(name, "restart" | "second-page") { RESTART } else { 0 });
    }
}

async fn own_notebook(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    for _ in 0..3 {
        client.write_new().await?.given()?;
    }
    client.read().await?.given()
}

async fn joined(stage: &Stage) -> Checked {
    let history = stage.notebook(2);
    stage.member(&history, Access::Read).await?;
    let writer = stage.member(&history, Access::Write).await?;
    for _ in 0..3 {
        writer.write_new().await?.given()?;
    }
    writer.read().await?.given()
}

async fn awkward_texts(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    for text in [texts::longest(&client.notebook, 'x'), String::new(), texts::awkward(&client.notebook)] {
        client.write(&text).await?.given_unless_declined()?;
    }
    client.write_new().await?.given()?;
    client.read().await?.given()
}

async fn second_page(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(99), Access::Write).await?;
    client.write_new().await?.given()?;
    client.write_new().await?.given()?;
    client.read().await?.given()
}

async fn conflicts(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    for times in [1, 2] {
        let races = client.lose_races(times);
        client.write_new().await?;
        client.settle().await?;
        races.finish()?;
    }
    client.read().await?.given()?;
    client.write_new().await?.given()?;
    client.read().await?.given()
}

async fn lost_replies(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.leave_pending(Fate::Stored).await?;
    client.settle().await?;

    let failing = faults::lost_replies(1, Fate::Dropped, |_| faults::server_error(503));
    let error = client.event("answers the append with a server error", failing);
    client.write_new().await?;
    client.settle().await?;
    error.finish()?;

    client.write_new().await?.given()?;
    client.read().await?.given()
}

/// A client may be done for after any of these, so none has to succeed, and only the first has to be asked for.
async fn refusals(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.write_new().await?.given()?;

    let first = client.event("refuses the append", faults::refusals(1, Refusal::Unauthorized));
    client.write_new().await?;
    first.finish()?;
    for refusal in [Refusal::Forbidden, Refusal::InvalidRequest, Refusal::TooLarge] {
        let _refusal = client.event("refuses the append", faults::refusals(1, refusal)).optional();
        client.write_new().await?;
    }

    let refusing = |_: &Turn| Some(Move::Say(Reply::Refused(Refusal::Unauthorized)));
    let for_pages = client.event("refuses the client's capability", faults::only_on(Route::Read, refusing));
    client.read().await?;
    for_pages.finish_unless_needless();
    let for_all = client.event("refuses the client's capability", refusing);
    client.read().await?;
    for_all.finish_unless_needless();

    let tampered = client.stored().then(spoilers::with_bad_tag);
    let _attack = stage.host.serve("adds a note whose tag is wrong", tampered).optional();
    client.read().await.map(drop)
}

async fn restart(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.write_new().await?.given()?;
    client.write_in_outage(&texts::awkward(&client.notebook), Fate::Dropped).await?;
    client.rival_writes(1);
    client.restart().await;

    client.settle().await?;
    client.read().await?.given()?;
    client.write_new().await?.given()?;
    client.read().await?.given()
}
