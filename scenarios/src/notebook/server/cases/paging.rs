//! Reading a notebook page by page.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::{Note, Route};
use serde_json::json;

use super::Moment::{Empty, Restarted};
use super::{Case, case, family};
use crate::notebook::server::stage::{Answer, Attribution, Needs, Notebook, Stage, readdressed, request};

pub fn cases() -> Vec<Case> {
    let mut cases = family("paging", "NS-13", PAGING_DOCS, Needs::any_head(1), &[Empty, Restarted], paging);
    cases.extend([
        case("paging/every-position", "NS-13", EVERY_POSITION_DOCS, Needs::notes(12), every_position),
        case("paging/one-hour", "NS-13", ONE_HOUR_DOCS, Needs::notes(0), one_hour),
        case("paging/long", "NS-13", LONG_DOCS, Needs::notes(205), long),
        case("paging/over-the-maximum", "NS-13", OVER_THE_MAXIMUM_DOCS, Needs::notes(105), over_the_maximum),
    ]);
    cases
}

fn sequences(notes: &[Note]) -> String {
    match notes {
        [] => "no notes".to_owned(),
        _ => format!("sequences {}", json!(Vec::from_iter(notes.iter().map(|note| note.entry.sequence)))),
    }
}

/// Reads one page, requires it to be true, and returns how many notes it has. It may be shorter than `limit`.
pub async fn must_serve_page(notebook: &Notebook<'_>, after: u64, limit: usize) -> Checked<usize> {
    let own = &notebook.credentials;
    let answer = notebook.stage.call(&own.page(Some(&own.read), after, limit as u64)).await?;
    must_be_true_page(notebook, &answer, after, limit, &format!("after={after}&limit={limit}"))
}

fn must_be_true_page(
    notebook: &Notebook,
    answer: &Answer,
    after: u64,
    most: usize,
    query: &str,
) -> Checked<usize> {
    let page = notebook.page_in(answer)?;
    let due: Vec<_> = notebook.notes.iter().filter(|note| note.entry.sequence > after).take(most).collect();
    let problem = if page.notes.len() > most {
        format!("has {} notes, and may have {most}", page.notes.len())
    } else if page.notes.is_empty() && !due.is_empty() {
        "is empty before the head".to_owned()
    } else if page.notes.len() > due.len()
        || due.iter().zip(&page.notes).any(|(ours, theirs)| ours.entry != theirs.entry)
    {
        "is not the notes that follow, unchanged and in order".to_owned()
    } else if let Some(head) = page.head.as_ref().filter(|head| **head != notebook.head()) {
        let stop = Stop::accuse(format!("The page for {query} announces another head than the notebook's."));
        return Err(stop.expected(json!(notebook.head())).received(json!(head)));
    } else {
        return Ok(page.notes.len());
    };
    let expected = match (due.first(), due.last()) {
        (Some(first), Some(last)) => {
            format!("sequences from {} up to {} at most", first.entry.sequence, last.entry.sequence)
        }
        _ => "no notes".to_owned(),
    };
    Err(Stop::accuse(format!("The page for {query} {problem}."))
        .expected(expected)
        .received(sequences(&page.notes)))
}

/// Follows pages of `limit` notes to the empty one after the head.
async fn must_page_through(notebook: &Notebook<'_>, limit: usize) -> Checked {
    let mut after = notebook.start.sequence;
    while let served @ 1.. = must_serve_page(notebook, after, limit).await? {
        after = after.saturating_add(served as u64);
    }
    Ok(())
}

/// The notebook is read in pages of 1, 2 and 100, before and after an append. Every note comes once, unchanged and
/// in order, no page is longer than asked for, and only the page after the head is empty.
#[docs_const]
async fn paging(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    must_page_through(&notebook, PAGE).await?;
    notebook.add().await?;
    for limit in [1, 2, PAGE] {
        must_page_through(&notebook, limit).await?;
    }
    Ok(())
}

/// Twelve notes are read after every position, with several limits. Numbers compared as text put 10 before 9. A
/// position beyond the head gives no notes, or is refused.
#[docs_const]
async fn every_position(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let (own, head) = (&notebook.credentials, notebook.head().sequence);
    for after in (0..=head).rev() {
        for limit in [1, 3, 12, PAGE] {
            must_serve_page(&notebook, after, limit).await?;
        }
    }
    for after in [head + 1, 100, 1000] {
        let answer = stage.call(&own.page(Some(&own.read), after, 5)).await?;
        if !answer.turns_away() {
            must_be_true_page(&notebook, &answer, after, 5, &format!("after={after}&limit=5"))?;
        }
    }
    Ok(())
}

/// As many large notes as one hour allows are read back whole. A server that caps a page by its bytes has to cut it
/// short between notes, and never to nothing.
#[docs_const]
async fn one_hour(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for _ in 0..55 {
        notebook.append(notebook.entry_of(6000)).await.under("NS-06")?;
    }
    must_page_through(&notebook, PAGE).await?;
    must_page_through(&notebook, 11).await
}

/// 205 notes are read in full pages, and from each position around 10, 100 and 200. Notes get lost or repeated where
/// one page meets the next.
#[docs_const]
async fn long(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    for limit in [PAGE, PAGE - 1, 41] {
        must_page_through(&notebook, limit).await?;
    }
    for after in [1, 9, 10, 19, 98, 99, 100, 101, 104, 105, 106, 199, 200, 204] {
        must_serve_page(&notebook, after, 3).await?;
    }
    must_serve_page(&notebook, 105, PAGE).await.map(drop)
}

/// A limit above 100, none at all, or one that is negative, zero or no number may be refused or clamped, but never
/// gets more than 100 notes. In SQLite, a limit of -1 means none.
#[docs_const]
async fn over_the_maximum(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let read = |query: &str| {
        let own = &notebook.credentials;
        readdressed(
            request(&own.page(Some(&own.read), 0, 1)),
            &format!("/v1/notebooks/{}/notes?{query}", own.id),
        )
    };
    for query in ["after=0&limit=101", "after=0&limit=1000", "limit=99999&after=0", "after=0"] {
        let answer = stage.send(Route::Read, read(query)).await?;
        if !answer.turns_away() {
            must_be_true_page(&notebook, &answer, 0, PAGE, query)?;
        }
    }
    stage.cx.attack("suite", "asks for pages with odd limits");
    for limit in ["-1", "0", "-2", "", "1e3", "all", "4294967397", "1&limit=500", "500&limit=1"] {
        let answer = stage.send(Route::Read, read(&format!("after=0&limit={limit}"))).await?;
        if !answer.turns_away() && notebook.page_in(&answer)?.notes.len() > PAGE {
            return Err(Stop::accuse(format!("The page for limit={limit} has more than {PAGE} notes.")));
        }
    }
    Ok(())
}
