//! An entry's hash, wherever it is shown and however the request was spelled.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::notebook::entry::{Entry, Head};
use sealcheck_protocol::notebook::reply::Route;
use serde_json::json;

use super::Moment::{Empty, Hundredth, Restarted};
use super::{Case, case, family};
use crate::notebook::server::stage::{Attribution, Needs, Notebook, Stage};

/// The most that every server takes, whichever way it counts its limit.
const LARGE_BYTES: usize = 6144;

/// Writes an entry as a request's body.
pub type Spelling = fn(&Entry) -> String;

/// JSON that means the same as the canonical form.
pub const RESPELLINGS: [(&str, Spelling); 4] = [
    ("published-order", |entry| serde_json::to_string(entry).unwrap_or_default()),
    ("spaces", |entry| json!(entry).to_string().replace("\":", "\": ").replace(",\"", ", \"")),
    ("indented", |entry| format!(" {:#}\r\n", json!(entry))),
    ("escapes", |entry| {
        json!(entry).to_string().replace('/', r"\/").replace('+', r"\u002B").replace('=', r"\u003d")
    }),
];

const EXTRA_FIELDS: [(&str, Spelling); 3] = [
    ("extra-field", |entry| with_field(entry, "comment", "not one of the six")),
    ("own-hash", |entry| with_field(entry, "hash", &"f".repeat(64))),
    ("own-notebook-id", |entry| with_field(entry, "notebook_id", &entry.id)),
];

fn with_field(entry: &Entry, name: &str, value: &str) -> String {
    let mut fields = json!(entry);
    fields[name] = value.into();
    fields.to_string()
}

pub fn cases() -> Vec<Case> {
    let mut cases =
        family("hash", "NS-09", HASH_DOCS, Needs::any_head(2), &[Empty, Hundredth, Restarted], hash);
    cases.push(case("hash/odd-entries", "NS-09", ODD_ENTRIES_DOCS, Needs::default(), odd_entries));
    for (name, spelling) in RESPELLINGS.into_iter().chain(EXTRA_FIELDS) {
        let script = async move |stage: &Stage| respelled(stage, spelling).await;
        cases.push(case(format!("hash/{name}"), "NS-09", RESPELLED_DOCS, Needs::default(), script));
    }
    cases
}

/// An entry with `+`, `/` and `=` in its base64 is appended. Its hash in the receipt, the page and the head is the
/// SHA-256 of the canonical JSON, and the next entry can link to it.
#[docs_const]
async fn hash(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.append(notebook.entry_of(25)).await.under("NS-06")?;
    must_show_the_hash(&notebook).await?;
    notebook.append(notebook.next_entry()).await?;
    must_show_the_hash(&notebook).await
}

/// The hash is right for an entry of each padding, for a large one, and for one whose hash starts with a zero byte,
/// which hex written as a number loses.
#[docs_const]
async fn odd_entries(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for bytes in [16, 17, 18, 100, LARGE_BYTES] {
        notebook.append(notebook.entry_of(bytes)).await.under("NS-06")?;
        must_show_the_hash(&notebook).await?;
    }
    let mut entry = notebook.next_entry();
    while !entry.hash(notebook.id()).starts_with("00") {
        entry.ciphertext = notebook.random_base64(24);
    }
    notebook.append(entry).await.under("NS-06")?;
    must_show_the_hash(&notebook).await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// The request has its keys in another order, other spacing, optional escapes or a seventh field. It may be refused,
/// but if it is stored, its hash is that of the six fields. A server that hashes what it received fails this.
#[docs_const]
async fn respelled(stage: &Stage, spelling: Spelling) -> Checked {
    let mut notebook = stage.notebook().await?;
    let entry = notebook.next_entry();
    let answer =
        stage.unless_quota(stage.send(Route::Append, notebook.request_with(spelling(&entry))?).await?)?;
    if answer.turns_away() {
        stage.cx.summarise("The server refused this spelling, as it may.");
    } else {
        notebook.expect_stored(entry, &answer)?;
        must_show_the_hash(&notebook).await?;
    }
    notebook.append(notebook.next_entry()).await?;
    notebook.must_be_intact("an append in another spelling").await
}

/// Requires the last note's hash to be the published one, in each place where the binding has it.
pub async fn must_show_the_hash(notebook: &Notebook<'_>) -> Checked {
    let (last, own) = (notebook.last()?, &notebook.credentials);
    let entry = &last.entry;
    notebook.must_have_hash(entry, &last.hash, "its receipt")?;

    let answer =
        notebook.stage.call(&own.page(Some(&own.read), entry.sequence.saturating_sub(1), 100)).await?;
    let page = notebook.page_in(&answer).under("NS-03")?;
    let of_entry = |head: Head| (head.sequence == entry.sequence).then_some(head.hash);
    for (place, hash) in [
        ("its page", page.notes.into_iter().find(|note| note.entry == *entry).and_then(|note| note.hash)),
        ("the page's head", page.head.and_then(of_entry)),
        ("the metadata", notebook.served_head().await.under("NS-03")?.and_then(of_entry)),
    ] {
        hash.map_or(Ok(()), |hash| notebook.must_have_hash(entry, &hash, place))?;
    }
    Ok(())
}
