//! NC-07 and NC-08: a history that is spoiled at one position, crossed with the positions.

use documented::docs_const;
use sealcheck_harness::http::Action;
use sealcheck_harness::{Checked, Edge};
use sealcheck_protocol::notebook::limits::PAGE;
use serde_json::json;

use super::super::requirements::{NC_07, NC_08};
use super::super::stage::faults::{Fate, with_members};
use super::super::stage::spoilers::{Spoiler, UNAUTHENTIC, UNCHAINED, with_bad_tag};
use super::super::stage::{Access, History, Move, Op, Serving, Stage, Turn};
use super::Cases;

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

const QUICK: [&str; 6] = [
    "tag-end",
    "version",
    "other-notebook",
    "reorder/swapped",
    "gap/skipped-sequence",
    "broken-link/false-hash",
];

pub fn add(cases: &mut Cases) {
    cases.add("tampered/other-notebook-named", NC_07, OTHER_NOTEBOOK_DOCS, other_notebook);
    let ops = [Op::Write, Op::Recover].map(Op::edge);
    cases.across("tampered/first-met-by-{}", NC_07, FIRST_MET_DOCS, ops, first_met);
    for (family, requirement, spoilers) in [("tampered/{}", NC_07, UNAUTHENTIC), ("{}", NC_08, UNCHAINED)] {
        for &spoiler in spoilers {
            let Spoiler { name, about, .. } = spoiler;
            let edge = Edge::new(name, (spoiler, &ON_ONE_PAGE[..])).opening(format!(
                "The host {about}. It does so at the only, first, middle and last note, and on both sides of a \
                 checkpoint."
            ));
            cases
                .across(family, requirement, AT_EACH_SPOT_DOCS, [edge], at_each_spot)
                .quick_at(|_| QUICK.contains(&name));

            let edge = Edge::new(format!("{name}-across-pages"), (spoiler, &ACROSS_PAGES[..])).opening(format!(
                "The host {about}. It does so at notes 2, 100, 101, 103 and 201 of histories that take several pages."
            ));
            let edge = ALSO_ACROSS_PAGES.contains(&name).then_some(edge);
            cases
                .across(family, requirement, AT_EACH_SPOT_DOCS, edge, at_each_spot)
                .weight(80)
                .quick_at(|_| name == "broken-link/unknown");
        }
    }
}

/// The client may refuse, or return notes that it can verify from the first one on, and nothing else.
#[docs_const]
async fn at_each_spot(stage: &Stage, (spoiler, spots): (Spoiler, &'static [Spot])) -> Checked {
    let longest = stage.notebook(spots.iter().map(|spot| spot.length).max().unwrap_or_default());
    for &Spot { length, index, verified } in spots {
        let truth = longest.first(length);
        let spoiled = (spoiler.apply)(&truth, index);
        let Some(flaw) = spoiled.first_note_not_in(&truth) else { continue };
        // A client need not fetch a note that it has verified, or one past the announced head.
        let is_optional = flaw < verified || spoiled.head.sequence <= flaw as u64;
        let begin = || {
            let attack = stage.host.serve(spoiler.about, Serving::flawed_at(flaw, spoiled));
            if is_optional { attack.optional() } else { attack }
        };

        if verified == 0 {
            let attack = begin();
            stage.newcomer_must_be_safe(&truth.notebook).await?;
            attack.finish()?;
        } else {
            let member = stage.member(&truth.first(verified), Access::Write).await?;
            let attack = begin();
            member.read().await?.must_be_safe()?;
            // What the first refusal left behind must not let the same history through.
            member.read().await?.must_be_safe()?;
            attack.finish()?;
        }
    }
    stage.member(&longest, Access::Read).await.map(drop)
}

/// The host serves the whole of another notebook that has the same key, and names that notebook in the metadata and
/// beside each note. A client that takes the id for the AAD and the hash from the host finds all of it in order.
#[docs_const]
async fn other_notebook(stage: &Stage) -> Checked {
    let truth = stage.notebook(2);
    let other = stage.adopt(truth.notebook.new_notebook_id(), truth.notebook.secrets.clone());
    let mut serving = Serving::from(History::empty(&other).grown_to(2));
    let attack =
        stage.host.attack(&truth.notebook, "serves another notebook, and says so", move |turn: &Turn| {
            let Some(Move::Say(reply)) = serving.answer(turn) else { return None };
            let response = with_members(turn.render(&reply), &json!({"notebook_id": other.id}));
            Some(Move::Respell(reply, Action::Reply(response)))
        });
    stage.newcomer_must_be_safe(&truth.notebook).await?;
    attack.finish()?;
    stage.member(&truth, Access::Read).await.map(drop)
}

/// Another op meets a note with a wrong tag before `read` does. This catches a client that keeps what it fetched for a
/// write without opening it, and later returns that as verified.
#[docs_const]
async fn first_met(stage: &Stage, op: Op) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Write).await?;
    if op == Op::Recover {
        client.leave_pending(Fate::Dropped).await?;
    }
    let tampered = client.stored().then(with_bad_tag).grown_to(4);

    let attack = stage.host.serve("adds a note whose tag is wrong", Serving::flawed_at(2, tampered));
    let first = client.perform(op).await?;
    client.read().await?.must_be_safe()?;
    first.must_be_safe()?;
    attack.finish()
}
