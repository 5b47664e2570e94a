//! Reading a notebook page by page.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::notebook::limits::PAGE;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::moments::Moment::{Empty, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_06, NS_13};
use crate::notebook::server::stage::{Needs, Stage, readdressed, request};

pub fn add(cases: &mut Cases) {
    cases
        .add("paging", NS_13, PAGING_DOCS, paging)
        .needs(Needs::any_head(1))
        .also_at(moments([Empty, Restarted]));
    cases.add("paging/every-position", NS_13, EVERY_POSITION_DOCS, every_position).needs(Needs::notes(12));
    cases.add("paging/one-hour", NS_13, ONE_HOUR_DOCS, one_hour).needs(Needs::notes(0));
    cases.add("paging/long", NS_13, LONG_DOCS, long).needs(Needs::notes(205));
    cases
        .add("paging/over-the-maximum", NS_13, OVER_THE_MAXIMUM_DOCS, over_the_maximum)
        .needs(Needs::notes(105))
        .quick();
}

/// The notebook is read in pages of 1, 2 and 100, before and after an append. Every note comes once, unchanged and
/// in order, no page is longer than asked for, and only the page after the head is empty.
#[docs_const]
async fn paging(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.must_page_through(PAGE).await?;
    notebook.add().await?;
    for limit in [1, 2, PAGE] {
        notebook.must_page_through(limit).await?;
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
            notebook.must_serve_page(after, limit).await?;
        }
    }
    for after in [head + 1, 100, 1000] {
        let answer = stage.call(&own.page(Some(&own.read), after, 5)).await?;
        if !answer.is_refused()? {
            notebook.must_be_true_page(&answer, after, 5, &format!("after={after}&limit=5"))?;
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
        notebook.append(notebook.entry_of(6000)).await.under(NS_06)?;
    }
    notebook.must_page_through(PAGE).await?;
    notebook.must_page_through(11).await
}

/// 205 notes are read in full pages, and from each position around 10, 100 and 200. Notes get lost or repeated where
/// one page meets the next.
#[docs_const]
async fn long(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    for limit in [PAGE, PAGE - 1, 41] {
        notebook.must_page_through(limit).await?;
    }
    for after in [1, 9, 10, 19, 98, 99, 100, 101, 104, 105, 106, 199, 200, 204] {
        notebook.must_serve_page(after, 3).await?;
    }
    notebook.must_serve_page(105, PAGE).await.map(drop)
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
        if !answer.is_refused()? {
            notebook.must_be_true_page(&answer, 0, PAGE, query)?;
        }
    }
    for limit in ["-1", "0", "-2", "", "1e3", "all", "4294967397", "1&limit=500", "500&limit=1"] {
        let asking = stage.send(Route::Read, read(&format!("after=0&limit={limit}")));
        let answer = stage.attack("asks for a page with an odd limit", asking).await?;
        stage.cx.expect(answer.is_refused()? || notebook.page_in(&answer)?.notes.len() <= PAGE, || {
            Stop::accuse(format!("The page for limit={limit} has more than {PAGE} notes."))
        })?;
    }
    Ok(())
}
