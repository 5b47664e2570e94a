//! The published vectors, replayed against a server.

use documented::docs_const;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::notebook::binding::NotebookBinding;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_vectors::notebook::{Append, Chain, appends, chains};
use sealcheck_vectors::{Label, Outcome, Recipe};

use super::Cases;
use crate::notebook::server::requirements::{ALL, NS_01, NS_06, NS_09};
use crate::notebook::server::stage::{Credentials, Needs, Notebook, Stage};

/// The valid chains whose ciphertexts are of interest, and that fit in an hour's quota.
const CHAINS: [&str; 5] = ["twelve-notes", "every-text", "every-padding", "long-note", "zero-nonce"];

pub fn add(cases: &mut Cases) {
    let needs = || Needs::notes(0).creating(1);
    for recipe in appends() {
        let Label { id, about, requirement, .. } = recipe.label.clone();
        let requirement =
            *ALL.iter().find(|known| known.as_str() == requirement).expect("a vector names a requirement");
        let story = async move |stage: &Stage| append(stage, &recipe.label, made_for(stage, &recipe)).await;
        cases
            .add(format!("vector/append/{id}"), requirement, &format!("{APPEND_DOCS} {about}"), story)
            .needs(needs());
    }
    for recipe in chains().into_iter().filter(|recipe| CHAINS.contains(&&*recipe.label.id)) {
        let Label { id, about, .. } = recipe.label.clone();
        let story = async move |stage: &Stage| chain(stage, made_for(stage, &recipe)).await;
        cases
            .add(format!("vector/chain/{id}"), NS_09, &format!("{CHAIN_DOCS} {about}"), story)
            .needs(needs());
    }
}

/// A server may hold a notebook with the published id from an earlier run, or from an earlier take of the case.
fn made_for<Data>(stage: &Stage, recipe: &Recipe<NotebookBinding, Data>) -> Data {
    match stage.target.servers.starts_empty() && stage.cx.take() == 0 {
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
    let answer = stage.send(Route::Append, request).await?;
    if label.outcome == Outcome::Either && answer.is_refused()? {
        stage.cx.summarise("The server refused this spelling, as it may.");
        return notebook.must_be_intact("it refused an append").await;
    }
    notebook.expect_stored(entry, &answer).under(NS_06)?;
    notebook.must_show_the_hash().await
}

/// A valid history from `notebook-chains.json` is appended and read back. Catches a server whose hashes are not the
/// published ones, or that changes a note.
#[docs_const]
async fn chain(stage: &Stage, vector: Chain) -> Checked {
    let notebook = notebook_holding(stage, vector.notebook_id, vector.served).await?;
    notebook.must_show_the_hash().await?;
    notebook.verify().await
}

async fn notebook_holding(stage: &Stage, id: String, history: Vec<Entry>) -> Checked<Notebook> {
    let mut notebook = stage.create_with(Credentials { id, ..stage.new_credentials() }).await.under(NS_01)?;
    for entry in history {
        notebook.append(entry).await.under(NS_06)?;
        let last = notebook.last()?;
        notebook.must_have_hash(&last.entry, &last.hash, "its receipt").under(NS_09)?;
    }
    Ok(notebook)
}
