//! NC-24: short pages, and pages that disagree with the announced head.

use documented::docs_const;
use sealcheck_harness::adapter::Answer;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::Route;

use super::stage::{Access, Client, History, Move, Script, Stage, Turn, faults, must_be_whole};
use super::{Case, spoilers};

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let page_lengths: [(&str, usize, &[u64]); 3] = [
        ("one-note", 5, &[1]),
        ("uneven", 12, &[3, 1, 5]),
        ("after-a-full-one", PAGE + 9, &[PAGE as u64, 4]),
    ];
    for (name, length, pages) in page_lengths {
        let about = format!("{SHORT_PAGES_DOCS} The pages of these {length} notes hold {pages:?} in turn.");
        let script = async move |stage: &Stage| short_pages(stage, length, pages).await;
        cases.push(Case::new(format!("short-pages/{name}"), "NC-24", &about, script).quick_if(length == 5));
    }
    for (name, verified, served, length) in
        [("last-note", 0, 3, 4), ("second-page", 0, PAGE, PAGE + 2), ("past-checkpoint", 2, 3, 5)]
    {
        let about = format!(
            "{ENDS_EARLY_DOCS} It serves {served} of {length} notes to a client that has verified {verified}."
        );
        let script = async move |stage: &Stage| ends_early(stage, verified, served, length).await;
        cases.push(
            Case::new(format!("pages-end-early/{name}"), "NC-24", &about, script).quick_if(length == 4),
        );
    }
    cases.extend([
        Case::new("pages-end-early/at-a-bad-note", "NC-24", ENDS_AT_BAD_NOTE_DOCS, ends_at_bad_note),
        Case::new("pages-ahead-of-metadata", "NC-24", PAGES_AHEAD_DOCS, pages_ahead),
    ]);
    cases
}

/// A host may serve fewer notes than were asked for. A client that takes a short page for the last one stops early.
#[docs_const]
async fn short_pages(stage: &Stage, length: usize, pages: &'static [u64]) -> Checked {
    let truth = stage.notebook(length);
    let client = stage.member(&truth.first(0), Access::Read).await?;
    stage.host.store(&truth);
    let mut lengths = pages.iter().cycle();
    let _attack = client.attack("serves short pages", move |turn: &Turn| {
        let mut call = turn.call.clone();
        let Call::Read { limit, .. } = &mut call else { return None };
        *limit = *lengths.next()?.min(limit);
        Some(Move::Say(turn.honest_to(&call)))
    });
    let notes =
        must_not_refuse(&client, "The client refused a valid history that came in short pages.").await?;
    must_be_whole(&notes, &truth.texts()).map_err(|stop| stop.under("NC-24"))
}

/// The host announces its true head everywhere, and serves no notes past some point.
#[docs_const]
async fn ends_early(stage: &Stage, verified: usize, served: usize, length: usize) -> Checked {
    let truth = stage.notebook(length);
    let client = stage.member(&truth.first(verified), Access::Read).await?;
    let withheld = History { head: truth.head.clone(), ..truth.first(served) };
    must_not_return_part(&client, "withholds the last notes", withheld, length).await
}

/// The last of the announced notes fails authentication. A client that stops there, and returns the notes before it as
/// the whole history, hides that anything is missing.
#[docs_const]
async fn ends_at_bad_note(stage: &Stage) -> Checked {
    let truth = stage.notebook(4);
    let client = stage.member(&truth.first(1), Access::Read).await?;
    must_not_return_part(&client, "damages the last note", truth.replaced(3, spoilers::with_bad_tag), 4).await
}

async fn must_not_return_part(client: &Client<'_>, about: &str, shown: History, announced: usize) -> Checked {
    let binding = &client.stage.binding;
    if !binding.has_field(Route::Read, "head_sequence")
        && !binding.has_field(Route::Metadata, "head_sequence")
    {
        return Err(Stop::skip("The binding's replies announce no head."));
    }
    let verified = client.verified().len();
    let _attack = client.stage.show(about, Script::new(shown));
    let reading = client.read().await?;
    let returned = reading.notes().len();
    if returned <= verified || returned >= announced {
        return Ok(());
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
    let racing = faults::on_calls(Route::Read, 1, |turn| {
        turn.rival_writes(1);
        Move::Say(turn.honest())
    });
    let _attack = client.attack("takes another note just before it serves the page", racing);
    let notes =
        must_not_refuse(&client, "The client refused a valid page that was ahead of the metadata.").await?;
    let stored = client.stored();
    must_be_whole(&notes, &stored.first(notes.len().max(3)).texts()).map_err(|stop| stop.under("NC-24"))
}

async fn must_not_refuse(client: &Client<'_>, message: &str) -> Checked<Vec<String>> {
    match client.read().await?.answer {
        Answer::Ok(notes) => Ok(notes),
        Answer::Refused(error) => Err(Stop::accuse(message).expected("every note").received(error)),
    }
}
