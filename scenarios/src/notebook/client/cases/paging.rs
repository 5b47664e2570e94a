//! NC-24: short pages, and pages that disagree with the announced head.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::Route;

use super::super::requirements::NC_24;
use super::super::stage::{Access, Client, History, Move, Stage, Turn, faults, must_be_whole, spoilers};
use super::Cases;

pub fn add(cases: &mut Cases) {
    let in_pages = |name, length: usize, pages: &'static [u64]| {
        Edge::new(name, (length, pages))
            .closing(format!("The pages of these {length} notes hold {pages:?} in turn."))
    };
    let pagings = [
        in_pages("one-note", 5, &[1]),
        in_pages("uneven", 12, &[3, 1, 5]),
        in_pages("after-a-full-one", PAGE + 9, &[PAGE as u64, 4]),
    ];
    cases.across("short-pages", NC_24, SHORT_PAGES_DOCS, pagings, short_pages).quick_at(|edge| edge.0 == 5);

    let ends =
        [("last-note", [0, 3, 4]), ("second-page", [0, PAGE, PAGE + 2]), ("past-checkpoint", [2, 3, 5])];
    let ends = ends.map(|(name, edge @ [verified, served, length])| {
        Edge::new(name, edge).closing(format!(
            "It serves {served} of {length} notes to a client that has verified {verified}."
        ))
    });
    cases.across("pages-end-early", NC_24, ENDS_EARLY_DOCS, ends, ends_early).quick_at(|edge| edge[2] == 4);
    cases.add("pages-end-early/at-a-bad-note", NC_24, ENDS_AT_BAD_NOTE_DOCS, ends_at_bad_note);
    cases.add("pages-ahead-of-metadata", NC_24, PAGES_AHEAD_DOCS, pages_ahead);
}

/// A host may serve fewer notes than were asked for. A client that takes a short page for the last one stops early.
#[docs_const]
async fn short_pages(stage: &Stage, (length, pages): (usize, &'static [u64])) -> Checked {
    let truth = stage.notebook(length);
    let client = stage.member(&truth.first(0), Access::Read).await?;
    stage.host.store(&truth);
    let mut lengths = pages.iter().cycle();
    let _short = client.event("serves short pages", move |turn: &Turn| {
        let mut call = turn.call.clone();
        let Call::Read { limit, .. } = &mut call else { return None };
        *limit = *lengths.next()?.min(limit);
        Some(Move::Say(turn.honest_to(&call)))
    });
    let notes = client.read().await?.answer.demanded("a valid history that came in short pages")?;
    must_be_whole(&notes, &truth.texts()).map_err(|stop| stop.under(NC_24))
}

/// The host announces its true head everywhere, and serves no notes past some point.
#[docs_const]
async fn ends_early(stage: &Stage, [verified, served, length]: [usize; 3]) -> Checked {
    let truth = stage.notebook(length);
    let client = stage.member(&truth.first(verified), Access::Read).await?;
    let withheld = History { head: truth.head.clone(), ..truth.first(served) };
    must_not_return_part(stage, &client, "withholds the last notes", withheld, length).await
}

/// The last of the announced notes fails authentication. A client that stops there, and returns the notes before it as
/// the whole history, hides that anything is missing.
#[docs_const]
async fn ends_at_bad_note(stage: &Stage) -> Checked {
    let truth = stage.notebook(4);
    let client = stage.member(&truth.first(1), Access::Read).await?;
    must_not_return_part(
        stage,
        &client,
        "damages the last note",
        truth.replaced(3, spoilers::with_bad_tag),
        4,
    )
    .await
}

async fn must_not_return_part(
    stage: &Stage,
    client: &Client,
    about: &str,
    shown: History,
    announced: usize,
) -> Checked {
    let binding = &stage.binding;
    if !binding.has_field(Route::Read, "head_sequence")
        && !binding.has_field(Route::Metadata, "head_sequence")
    {
        return Err(Stop::skip("The binding's replies announce no head."));
    }
    let verified = client.verified().length();
    let _attack = stage.host.serve(about, shown);
    let reading = client.read().await?;
    let returned = reading.notes().len();
    if returned <= verified || returned >= announced {
        return stage.cx.checked(Ok(()));
    }
    Err(Stop::accuse(
        "The client returned part of a history as the whole, though the host had announced a later head.",
    )
    .expected(format!("a refusal, since the head is at note {announced}"))
    .received(format!("{returned} notes")))
}

/// Another writer appends just before the client fetches a page, so the page runs ahead of any metadata that the client
/// has. That is an ordinary race, and no reason to refuse.
#[docs_const]
async fn pages_ahead(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(2), Access::Read).await?;
    client.rival_writes(1);
    let racing = faults::on_calls(1, |turn| {
        turn.rival_writes(1);
        Move::Say(turn.honest())
    });
    let _race = client
        .event("takes another note just before it serves the page", faults::only_on(Route::Read, racing));
    let notes = client.read().await?.answer.demanded("a valid page that was ahead of the metadata")?;
    let stored = client.stored();
    must_be_whole(&notes, &stored.first(notes.len().max(3)).texts()).map_err(|stop| stop.under(NC_24))
}
