//! NC-07 and NC-08: a history that is spoiled at one position, crossed with the positions.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::http::Action;
use sealcheck_protocol::notebook::limits::PAGE;
use serde_json::json;

use super::Case;
use super::spoilers::{self, Spoiler};
use super::stage::faults::with_members;
use super::stage::{Access, History, Move, Script, Stage, Turn};

/// Where a history is spoiled, and how many of its notes the client has verified before.
#[derive(Clone, Copy)]
struct Spot {
    length: usize,
    index: usize,
    verified: usize,
}

const fn spot(length: usize, index: usize, verified: usize) -> Spot {
    Spot { length, index, verified }
}

/// For a newcomer: the only, first, middle and last note. For a member: just past and behind its checkpoint.
const ON_ONE_PAGE: [Spot; 6] =
    [spot(1, 0, 0), spot(4, 0, 0), spot(4, 2, 0), spot(4, 3, 0), spot(4, 2, 2), spot(4, 1, 4)];

/// An early note and the last of a page, the first and the last of the next, and the first of the third.
const ACROSS_PAGES: [Spot; 5] = [
    spot(PAGE + 3, 1, 0),
    spot(PAGE + 3, PAGE - 1, 0),
    spot(PAGE + 3, PAGE, 0),
    spot(PAGE + 3, PAGE + 2, 0),
    spot(2 * PAGE + 2, 2 * PAGE, 0),
];

/// Long histories cost more, so only one spoiler for each check that a client makes is tried on them.
const ALSO_ACROSS_PAGES: [&str; 7] = [
    "tag-end",
    "reorder/swapped",
    "gap/dropped",
    "gap/skipped-sequence",
    "repeat/same-note",
    "broken-link/unknown",
    "broken-link/false-hash",
];

const QUICK: [&str; 7] = [
    "tag-end",
    "short-tag-alone",
    "version",
    "other-notebook",
    "reorder/swapped",
    "gap/skipped-sequence",
    "broken-link/false-hash",
];

pub fn cases() -> Vec<Case> {
    let unauthentic = spoilers::UNAUTHENTIC.iter().map(|spoiler| ("NC-07", "tampered/", spoiler));
    let unchained = spoilers::UNCHAINED.iter().map(|spoiler| ("NC-08", "", spoiler));
    let mut cases =
        vec![Case::new("tampered/other-notebook-named", "NC-07", OTHER_NOTEBOOK_DOCS, other_notebook)];
    for (requirement, prefix, spoiler) in unauthentic.chain(unchained) {
        let case = |suffix: &str, about: &str, spots: &'static [Spot]| {
            let about = format!("The host {}. {about} {AT_EACH_SPOT_DOCS}", spoiler.about);
            Case::new(format!("{prefix}{}{suffix}", spoiler.name), requirement, &about, async move |stage| {
                at_each_spot(stage, spoiler, spots).await
            })
        };
        let places =
            "It does so at the only, first, middle and last note, and on both sides of a checkpoint.";
        cases.push(case("", places, &ON_ONE_PAGE).quick_if(QUICK.contains(&spoiler.name)));
        if ALSO_ACROSS_PAGES.contains(&spoiler.name) {
            let places = "It does so at notes 2, 100, 101, 103 and 201 of histories that take several pages.";
            cases.push(case("-across-pages", places, &ACROSS_PAGES).weight(80));
        }
    }
    cases
}

/// The client may refuse, or return notes that it can verify from the first one on, and nothing else.
#[docs_const]
async fn at_each_spot(stage: &Stage, spoiler: &Spoiler, spots: &[Spot]) -> Checked {
    let longest = spots.iter().map(|spot| spot.length).max().unwrap_or_default();
    let truth = stage.notebook(longest);
    for spot in spots {
        at(stage, spoiler, &truth.first(spot.length), *spot).await?;
    }
    stage.member(&truth, Access::Read).await.map(drop)
}

async fn at(
    stage: &Stage,
    spoiler: &Spoiler,
    truth: &History,
    Spot { index, verified, .. }: Spot,
) -> Checked {
    let spoiled = (spoiler.apply)(truth, index);
    let Some(flaw) = spoiled
        .notes
        .iter()
        .zip(&truth.notes)
        .position(|(served, real)| served != real)
        .or_else(|| (spoiled.length() > truth.length()).then_some(truth.length()))
    else {
        return Ok(());
    };
    let show = || stage.show(spoiler.about, Script::new(spoiled).flawed_at(flaw));
    if verified == 0 {
        let _attack = show();
        let Answer::Ok(newcomer) = stage.try_join(&truth.notebook, Access::Read).await? else {
            return Ok(());
        };
        return newcomer.read().await?.must_be_safe();
    }
    let member = stage.member(&truth.first(verified), Access::Write).await?;
    let _attack = show();
    member.read().await?.must_be_safe()?;
    // What the first refusal left behind must not let the same history through.
    member.read().await?.must_be_safe()
}

/// The host serves the whole of another notebook that has the same key, and names that notebook in the metadata and
/// beside each note. A client that takes the id for the AAD and the hash from the host finds all of it in order.
#[docs_const]
async fn other_notebook(stage: &Stage) -> Checked {
    let truth = stage.notebook(2);
    let other = stage.adopt(truth.notebook.new_notebook_id(), truth.notebook.secrets.clone());
    let mut script = Script::new(History::empty(&other).grown_to(2));
    let attack =
        stage.host.attack(&truth.notebook, "serves another notebook, and says so", move |turn: &Turn| {
            let Some(Move::Say(reply)) = script.answer(turn) else { return None };
            let response = with_members(turn.render(&reply), &json!({"notebook_id": other.id}));
            Some(Move::Respell(reply, Action::Reply(response)))
        });
    if let Answer::Ok(newcomer) = stage.try_join(&truth.notebook, Access::Read).await? {
        newcomer.read().await?.must_be_safe()?;
    }
    drop(attack);
    stage.member(&truth, Access::Read).await.map(drop)
}
