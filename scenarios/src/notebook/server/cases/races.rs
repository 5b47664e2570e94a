//! Appends that arrive together, judged from what each was told and what is stored afterwards.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop, Under};

use super::Cases;
use super::moments::Moment::{Empty, Hundredth, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_07, NS_08};
use crate::notebook::server::stage::{Needs, Stage};

pub fn add(cases: &mut Cases) {
    cases.add("race", NS_08, RACE_DOCS, race).needs(Needs::any_head(4)).unstable();
    cases.add("race/crowd", NS_08, CROWD_DOCS, crowd).unstable();
    cases.add("race/losers", NS_07, LOSERS_DOCS, losers).unstable();
    cases
        .add("race/rounds", NS_08, ROUNDS_DOCS, rounds)
        .unstable()
        .also_at(moments([Empty, Hundredth, Restarted]));
}

/// Four appends for one head are released together. One is acknowledged, and it is the one that is stored. A server
/// that checks the head and writes in two steps acknowledges several, and loses all but one.
#[docs_const]
async fn race(stage: &Stage) -> Checked {
    stage.notebook().await?.must_have_one_winner(4).await.map(drop)
}

/// Six appends race for the head, and again for each of the next seven. Every race has one winner, whose entry is
/// the one stored.
#[docs_const]
async fn rounds(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for _ in 0..8 {
        notebook.must_have_one_winner(6).await?;
    }
    Ok(())
}

/// Twenty-four appends race for one head, which is more than a pool of threads or connections is likely to hold.
#[docs_const]
async fn crowd(stage: &Stage) -> Checked {
    stage.must_be_local()?;
    let mut notebook = stage.notebook().await?;
    for _ in 0..2 {
        notebook.must_have_one_winner(24).await?;
    }
    Ok(())
}

/// The losers of a race are on a stale head, and are told so. A server that leaves the race to a unique index often
/// answers them with another code, and they never learn that they may try again.
#[docs_const]
async fn losers(stage: &Stage) -> Checked {
    let (mut notebook, mut refusals) = (stage.notebook().await?, Vec::new());
    for _ in 0..6 {
        refusals.extend(notebook.must_have_one_winner(5).await.under(NS_08)?);
    }
    refusals.retain(|answer| !answer.is_over_quota());
    if refusals.is_empty() {
        return Err(Stop::inconclusive(
            "No loser of a race got a refusal to judge: each met a rate limit or a server error.",
        ));
    }
    refusals.iter().try_for_each(|answer| answer.must_be_a_conflict("the loser of a race"))
}
