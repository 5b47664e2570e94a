//! The limit on a ciphertext's length.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::limits::CIPHERTEXT_BYTES;
use sealcheck_protocol::notebook::reply::Route;

use super::Cases;
use super::moments::Moment::Empty;
use super::moments::moments;
use crate::notebook::server::requirements::NS_14;
use crate::notebook::server::stage::{Needs, Notebook, Stage};

/// The bytes whose base64 has as many characters as the limit.
const BYTES_IN_LIMIT_CHARACTERS: usize = CIPHERTEXT_BYTES / 4 * 3;

pub fn add(cases: &mut Cases) {
    cases.add("size-limit/edge", NS_14, EDGE_DOCS, edge).needs(Needs::any_head(3));
    cases.add("size-limit", NS_14, SIZE_LIMIT_DOCS, size_limit).also_at(moments([Empty]));
    cases.add("size-limit/far-over", NS_14, FAR_OVER_DOCS, far_over);
}

async fn must_accept(notebook: &mut Notebook, bytes: usize) -> Checked {
    let appended = notebook.append(notebook.entry_of(bytes)).await;
    appended.map_err(|stop| stop.reworded(|said| format!("{said} Its ciphertext had {bytes} bytes.")))?;
    notebook.must_be_intact(&format!("a ciphertext of {bytes} bytes")).await
}

async fn must_refuse(notebook: &Notebook, bytes: usize) -> Checked {
    let what = format!("a ciphertext of {bytes} bytes");
    let sending = notebook.stage.send_hostile(Route::Append, notebook.request(&notebook.entry_of(bytes))?);
    if let Some(answer) = notebook.stage.attack(&format!("sends {what}"), sending).await? {
        // A limit on size may answer as a quota does. Each story ends with an append that a quota would refuse.
        answer.must_be_turned_away(&what)?;
    }
    notebook.must_be_intact(&format!("it refused {what}")).await
}

/// A ciphertext of 8,193 bytes is refused, and one of 8,192 is accepted. If that is refused too, the limit must count
/// base64 characters, and so refuses 6,145 bytes as well.
#[docs_const]
async fn edge(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    must_refuse(&notebook, CIPHERTEXT_BYTES + 1).await?;
    let entry = notebook.entry_of(CIPHERTEXT_BYTES);
    let answer = notebook.offer(&entry).await?;
    if !answer.is_refused()? {
        notebook.expect_stored(entry, &answer)?;
        return notebook.must_be_intact(&format!("a ciphertext of {CIPHERTEXT_BYTES} bytes")).await;
    }
    let telling = notebook.entry_of(BYTES_IN_LIMIT_CHARACTERS + 1);
    let answer = notebook.offer(&telling).await?;
    stage.cx.expect(answer.is_refused()?, || {
        Stop::accuse(format!("The server refused a ciphertext of {CIPHERTEXT_BYTES} bytes, and its limit does not count characters."))
    })
}

/// The limit of 8,192 may count bytes or base64 characters. One byte more than 8,192 characters hold shows which,
/// and the server is then held to that edge. 8,191 to 8,193 bytes all have the same length in base64, so a server
/// that estimates from the length gets one of them wrong.
#[docs_const]
async fn size_limit(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    must_accept(&mut notebook, BYTES_IN_LIMIT_CHARACTERS).await?;

    let telling = notebook.entry_of(BYTES_IN_LIMIT_CHARACTERS + 1);
    let answer = notebook.offer(&telling).await?;
    let limit = if answer.is_turned_away() {
        stage.cx.summarise("The limit counts base64 characters, and holds at its edge.");
        must_refuse(&notebook, CIPHERTEXT_BYTES).await?;
        BYTES_IN_LIMIT_CHARACTERS
    } else {
        stage.cx.summarise("The limit counts decoded bytes, and holds at its edge.");
        notebook.expect_stored(telling, &answer)?;
        CIPHERTEXT_BYTES
    };
    must_accept(&mut notebook, limit - 1).await?;
    for over in [1, 2, 3, 16] {
        must_refuse(&notebook, limit + over).await?;
    }
    must_accept(&mut notebook, limit).await
}

/// Ciphertexts from just over the limit to eight times it are refused, and never cut down to fit. A small one is
/// still taken afterwards.
#[docs_const]
async fn far_over(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for bytes in [CIPHERTEXT_BYTES + 1, 2 * CIPHERTEXT_BYTES, 8 * CIPHERTEXT_BYTES + 100] {
        must_refuse(&notebook, bytes).await?;
    }
    notebook.add().await.map(drop)
}
