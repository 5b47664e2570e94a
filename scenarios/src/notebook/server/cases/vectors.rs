//! The published vectors, replayed against a server.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_vectors::notebook::{Append, Chain, appends, chains};
use sealcheck_vectors::{Label, Outcome, Recipe};

use super::hashes::must_show_the_hash;
use super::{Case, case};
use crate::notebook::server::stage::{Attribution, Credentials, Needs, Notebook, Stage};

/// The valid chains whose ciphertexts are of interest, and that fit in an hour's quota.
const CHAINS: [&str; 5] = ["twelve-notes", "every-text", "every-padding", "long-note", "zero-nonce"];

pub fn cases() -> Vec<Case> {
    let needs = || Needs::notes(0).creating(1);
    let appends = appends().into_iter().map(|recipe| {
        let Label { id, about, requirement, .. } = recipe.label.clone();
        let script = async move |stage: &Stage| append(stage, &recipe.label, made_for(stage, &recipe)).await;
        case(format!("vector/append/{id}"), requirement, &format!("{APPEND_DOCS} {about}"), needs(), script)
    });
    let chains = chains().into_iter().filter(|recipe| CHAINS.contains(&&*recipe.label.id)).map(|recipe| {
        let Label { id, about, .. } = recipe.label.clone();
        let script = async move |stage: &Stage| chain(stage, made_for(stage, &recipe)).await;
        case(format!("vector/chain/{id}"), "NS-09", &format!("{CHAIN_DOCS} {about}"), needs(), script)
    });
    appends.chain(chains).collect()
}

/// A running server may hold a notebook with the published id from an earlier run.
fn made_for<Data>(stage: &Stage, recipe: &Recipe<NotebookBinding, Data>) -> Data {
    match stage.is_launched() {
        true => recipe.make(stage.binding()),
        false => recipe.make_with(stage.binding(), &mut stage.cx.secrets()),
    }
}

/// A request from `notebook-appends.json` is sent byte for byte. Catches a server that stores a spoiled append, or
/// that refuses or mishashes a sound one.
#[docs_const]
async fn append(stage: &Stage, label: &Label, vector: Append) -> Checked {
    let mut notebook = notebook_holding(stage, vector.notebook_id, vector.history).await?;
    let request = notebook.request_with(vector.body)?;
    let Some(entry) = vector.entry else {
        notebook.must_refuse(&format!("the spoiled append `{}`", label.id), request).await?;
        return notebook.add().await.map(drop);
    };
    let answer = stage.unless_quota(stage.send(Route::Append, request).await?)?;
    if label.outcome == Outcome::Either && answer.turns_away() {
        stage.cx.summarise("The server refused this spelling, as it may.");
        return notebook.must_be_intact("it refused an append").await;
    }
    notebook.expect_stored(entry, &answer).under("NS-06")?;
    must_show_the_hash(&notebook).await
}

/// A valid history from `notebook-chains.json` is appended and read back. Catches a server whose hashes are not the
/// published ones, or that changes a note.
#[docs_const]
async fn chain(stage: &Stage, vector: Chain) -> Checked {
    let notebook = notebook_holding(stage, vector.notebook_id, vector.served).await?;
    must_show_the_hash(&notebook).await?;
    notebook.verify().await
}

async fn notebook_holding(stage: &Stage, id: String, history: Vec<Entry>) -> Checked<Notebook<'_>> {
    let mut notebook =
        stage.create_with(Credentials { id, ..stage.new_credentials() }).await.under("NS-01")?;
    for entry in history {
        notebook.append(entry).await.under("NS-06")?;
        let last = notebook.last()?;
        notebook.must_have_hash(&last.entry, &last.hash, "its receipt").under("NS-09")?;
    }
    Ok(notebook)
}
