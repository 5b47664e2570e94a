//! An entry's hash, wherever it is shown and however the request was spelled.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Under};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;
use serde_json::json;

use super::Cases;
use super::moments::Moment::{Empty, Hundredth, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_06, NS_09};
use crate::notebook::server::stage::{Needs, Stage};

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

pub fn add(cases: &mut Cases) {
    cases
        .add("hash", NS_09, HASH_DOCS, hash)
        .needs(Needs::any_head(2))
        .also_at(moments([Empty, Hundredth, Restarted]));
    cases.add("hash/odd-entries", NS_09, ODD_ENTRIES_DOCS, odd_entries);
    let spellings =
        RESPELLINGS.into_iter().chain(EXTRA_FIELDS).map(|(name, spelling)| Edge::new(name, spelling));
    cases.across("hash", NS_09, RESPELLED_DOCS, spellings, respelled);
}

/// An entry with `+`, `/` and `=` in its base64 is appended. Its hash in the receipt, the page and the head is the
/// SHA-256 of the canonical JSON, and the next entry can link to it.
#[docs_const]
async fn hash(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.append(notebook.entry_of(25)).await.under(NS_06)?;
    notebook.must_show_the_hash().await?;
    notebook.append(notebook.entry_with_leading_zeros()).await?;
    notebook.must_show_the_hash().await
}

/// The hash is right for an entry of each padding, for a large one, and for one whose hash starts with a zero byte,
/// which hex written as a number loses.
#[docs_const]
async fn odd_entries(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for bytes in [16, 17, 18, 100, LARGE_BYTES] {
        notebook.append(notebook.entry_of(bytes)).await.under(NS_06)?;
        notebook.must_show_the_hash().await?;
    }
    notebook.append(notebook.entry_with_leading_zeros()).await.under(NS_06)?;
    notebook.must_show_the_hash().await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// The request has its keys in another order, other spacing, optional escapes or a seventh field. It may be refused,
/// but if it is stored, its hash is that of the six fields. A server that hashes what it received fails this.
#[docs_const]
async fn respelled(stage: &Stage, spelling: Spelling) -> Checked {
    let mut notebook = stage.notebook().await?;
    let entry = notebook.next_entry();
    let answer = stage.send(Route::Append, notebook.request_with(spelling(&entry))?).await?;
    if answer.is_refused()? {
        stage.cx.summarise("The server refused this spelling, as it may.");
    } else {
        notebook.expect_stored(entry, &answer)?;
        notebook.must_show_the_hash().await?;
    }
    notebook.append(notebook.next_entry()).await?;
    notebook.must_be_intact("an append in another spelling").await
}
