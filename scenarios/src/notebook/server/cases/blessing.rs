//! The blessing that follows an append.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::{BLESSING_KIND, Blessing, Reply};
use serde_json::Value;

use super::Cases;
use super::moments::Moment::{Empty, Hundredth, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_06, NS_07, NS_16};
use crate::notebook::server::stage::{Exchange, Needs, Notebook, Stage};

/// This many base64 characters in a row are 48 bits, and turn up in no text by chance.
const TELLING_CHARACTERS: usize = 8;
/// A shorter message could be a word that a page has for its own reasons.
const TELLING_MESSAGE: usize = 16;

pub fn add(cases: &mut Cases) {
    cases
        .add("blessing", NS_16, BLESSING_DOCS, blessing)
        .needs(Needs::any_head(1))
        .also_at(moments([Empty, Hundredth, Restarted]));
    cases.add("blessing/every-append", NS_16, EVERY_APPEND_DOCS, every_append);
}

/// The reply to an append has a blessing of the published kind beside its receipt. The blessing holds nothing of the
/// note, and the stored note holds nothing of the blessing.
#[docs_const]
async fn blessing(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    let entry = notebook.next_entry();
    must_be_blessed(&mut notebook, entry).await
}

/// Every append is blessed: the smallest and a large one, ten in a row, and one that follows a conflict.
#[docs_const]
async fn every_append(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    for bytes in [16, 6000].into_iter().chain(30..38) {
        let entry = notebook.entry_of(bytes);
        must_be_blessed(&mut notebook, entry).await?;
    }
    notebook.must_conflict(&notebook.start).await.under(NS_07)?;
    let entry = notebook.next_entry();
    must_be_blessed(&mut notebook, entry).await
}

async fn must_be_blessed(notebook: &mut Notebook, entry: Entry) -> Checked {
    let answer = notebook.append(entry.clone()).await.under(NS_06)?;
    let accuse = |message: &str| Err(Stop::accuse(message).received(&answer));
    let Reply::Appended { blessing: Some(blessing), .. } = answer.reply()? else {
        return accuse("A successful append got no blessing.");
    };
    if blessing.kind.as_ref().is_some_and(|kind| kind != BLESSING_KIND) {
        return accuse(&format!("The blessing's kind is not `{BLESSING_KIND}`."));
    }
    if blessing.stored_in_note == Some(true) {
        return accuse("The blessing says that it is stored in the note.");
    }
    let text = whole_text(blessing, &answer);
    let mut pieces = [&entry.ciphertext, &entry.nonce]
        .into_iter()
        .flat_map(|field| field.as_bytes().windows(TELLING_CHARACTERS));
    if pieces.any(|piece| text.contains(&*String::from_utf8_lossy(piece))) {
        return accuse("The blessing holds part of the note.");
    }

    let own = &notebook.credentials;
    let message = blessing.message.as_deref().filter(|message| message.len() >= TELLING_MESSAGE);
    // Older notes too, which the server may since have read back from its store.
    for (after, limit) in [(entry.sequence.saturating_sub(1), 1), (notebook.start.sequence, 3)] {
        let page = notebook.stage.call(&own.page(Some(&own.read), after, limit)).await?;
        let haystack = page.haystack();
        let is_blessed =
            message.into_iter().chain([BLESSING_KIND]).any(|text| haystack.find(text.as_bytes()).is_some());
        notebook.stage.cx.expect(!is_blessed, || {
            Stop::accuse("The blessing is served with the stored note.").received(page)
        })?;
    }
    notebook.must_be_intact("a blessed append").await
}

/// The message, and any other field of the object that the blessing has to itself.
fn whole_text(blessing: &Blessing, answer: &Exchange) -> String {
    fn own_object(json: &Value) -> Option<&Value> {
        let is_blessing =
            |member: &&Value| member.as_object().is_some_and(|it| it.values().any(|it| it == BLESSING_KIND));
        let members = json.as_object()?;
        members.iter().find_map(|(name, member)| {
            Some(member)
                .filter(is_blessing)
                .filter(|_| name.to_lowercase().contains("bless"))
                .or_else(|| own_object(member))
        })
    }
    let json: Value = serde_json::from_slice(answer.response.body()).unwrap_or_default();
    format!(
        "{} {}",
        blessing.message.as_deref().unwrap_or_default(),
        own_object(&json).unwrap_or(&Value::Null)
    )
}
