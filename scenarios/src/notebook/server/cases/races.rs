//! Appends that arrive together, judged from what each was told and what is stored afterwards.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::{Refusal, Route};
use serde_json::json;

use super::Moment::{Empty, Hundredth, Restarted};
use super::{Case, case, chain, family};
use crate::notebook::server::stage::{Answer, Attribution, Needs, Notebook, Stage};

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        case("race", "NS-08", RACE_DOCS, Needs::any_head(4), race),
        case("race/crowd", "NS-08", CROWD_DOCS, Needs::default(), crowd),
        case("race/losers", "NS-07", LOSERS_DOCS, Needs::default(), losers),
    ];
    cases.extend(family(
        "race/rounds",
        "NS-08",
        ROUNDS_DOCS,
        Needs::default(),
        &[Empty, Hundredth, Restarted],
        rounds,
    ));
    cases.into_iter().map(Case::unstable).collect()
}

/// Four appends for one head are released together. One is acknowledged, and it is the one that is stored. A server
/// that checks the head and writes in two steps acknowledges several, and loses all but one.
#[docs_const]
async fn race(stage: &Stage) -> Checked {
    run_races(&mut [stage.notebook().await?], 4, 1).await.map(drop)
}

/// Six appends race for the head, and again for each of the next seven. Every race has one winner, whose entry is
/// the one stored.
#[docs_const]
async fn rounds(stage: &Stage) -> Checked {
    run_races(&mut [stage.notebook().await?], 6, 8).await.map(drop)
}

/// Twenty-four appends race for one head, which is more than a pool of threads or connections is likely to hold.
#[docs_const]
async fn crowd(stage: &Stage) -> Checked {
    stage.must_be_local()?;
    run_races(&mut [stage.notebook().await?], 24, 2).await.map(drop)
}

/// The losers of a race are on a stale head, and are told so. A server that leaves the race to a unique index often
/// answers them with another code, and they never learn that they may try again.
#[docs_const]
async fn losers(stage: &Stage) -> Checked {
    let mut refusals = run_races(&mut [stage.notebook().await?], 5, 6).await.under("NS-08")?;
    refusals.retain(|answer| answer.refusal() != Some(Refusal::QuotaExceeded));
    if refusals.is_empty() {
        return Err(Stop::skip(
            "No loser of a race got a refusal to judge: each met a rate limit or a server error.",
        ));
    }
    refusals.iter().try_for_each(|answer| chain::must_be_a_conflict(answer, "the loser of a race"))
}

/// Races `racers` new entries for the head of every notebook at once, `rounds` times, and returns the refusals.
pub async fn run_races(notebooks: &mut [Notebook<'_>], racers: usize, rounds: usize) -> Checked<Vec<Answer>> {
    let (mut refusals, mut decided) = (Vec::new(), false);
    for _ in 0..rounds {
        let fields: Vec<Vec<_>> =
            notebooks.iter().map(|it| (0..racers).map(|_| it.next_entry()).collect()).collect();
        let requests = notebooks
            .iter()
            .zip(&fields)
            .flat_map(|(it, entries)| entries.iter().map(|entry| it.request(entry)));
        let stage = notebooks[0].stage;
        let mut answers =
            stage.race(stage.caller(), Route::Append, requests.collect::<Checked<_>>()?).await.into_iter();

        for (notebook, entries) in notebooks.iter_mut().zip(fields) {
            let outcomes: Vec<_> = entries.into_iter().zip(answers.by_ref()).collect();
            decided |= judge(notebook, &outcomes).await?;
            refusals.extend(outcomes.into_iter().filter_map(|(_, answer)| answer).filter(Answer::turns_away));
        }
    }
    if decided { Ok(refusals) } else { Err(undecided()) }
}

pub fn undecided() -> Stop {
    Stop::inconclusive("No racing append was stored: the server answered with errors, or not at all.")
}

/// Judges one race for the head among different entries, records the winner, and says whether there was one.
///
/// An entry with no answer may or may not be the one that is stored.
pub async fn judge(notebook: &mut Notebook<'_>, outcomes: &[(Entry, Option<Answer>)]) -> Checked<bool> {
    let mut acknowledged = Vec::new();
    for (entry, answer) in outcomes {
        if let Some(answer) = answer
            && answer.receipt()?.is_some()
        {
            acknowledged.push((entry, answer));
        }
    }
    match acknowledged[..] {
        [(entry, answer)] => notebook.expect_stored(entry.clone(), answer)?,
        [] => {
            let unanswered =
                |entry: &Entry| outcomes.iter().any(|(sent, answer)| sent == entry && answer.is_none());
            let stored = notebook.read_all().await?.into_iter().nth(notebook.notes.len());
            match stored.filter(|note| unanswered(&note.entry)) {
                Some(note) => notebook.adopt(note),
                None => return no_winner(notebook, outcomes).await.map(|()| false),
            }
        }
        _ => {
            let ids: Vec<_> = acknowledged.iter().map(|(entry, _)| &entry.id).collect();
            let stop = Stop::accuse(format!("The server acknowledged {} appends for one head.", ids.len()));
            return Err(stop.expected("one receipt").received(format!("receipts for {}", json!(ids))));
        }
    }
    notebook.must_be_intact("a race").await.map(|()| true)
}

async fn no_winner(notebook: &Notebook<'_>, outcomes: &[(Entry, Option<Answer>)]) -> Checked {
    notebook.must_be_intact("a race in which no append was acknowledged").await?;
    let refusals: Vec<_> = outcomes.iter().filter_map(|(_, answer)| answer.as_ref()).collect();
    match refusals.iter().find(|answer| answer.refusal() == Some(Refusal::QuotaExceeded)) {
        Some(answer) => Err(notebook.stage.quota_met(answer)),
        None if refusals.len() < outcomes.len() => Ok(()),
        None => {
            Err(Stop::accuse("The server refused every append in a race, though each continued the head."))
        }
    }
}
