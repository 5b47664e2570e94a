//! Every credential against every route.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Registration};
use sealcheck_protocol::notebook::reply::Route;

use super::Moment::{Empty, Long, Restarted};
use super::{Case, case, family, with_digit_changed};
use crate::notebook::server::stage::{Answer, Attribution, Needs, Notebook, Stage, request};

/// How many credentials [`strangers`] gives, at most.
pub const STRANGERS: usize = 19;

pub fn cases() -> Vec<Case> {
    let with_neighbour = |appends| Needs::any_two_heads(appends, 0);
    let kept_open = case(
        "stranger-reads/kept-connection",
        "NS-03",
        KEPT_CONNECTION_DOCS,
        Needs::any_head(0),
        kept_connection,
    );
    [
        family(
            "stranger-reads",
            "NS-03",
            STRANGER_READS_DOCS,
            with_neighbour(0),
            &[Empty, Long, Restarted],
            stranger_reads,
        ),
        family(
            "capability-reads",
            "NS-03",
            CAPABILITY_READS_DOCS,
            Needs::any_head(0),
            &[Empty],
            capability_reads,
        ),
        vec![
            kept_open,
            case("near-miss-hash", "NS-03", NEAR_MISS_HASH_DOCS, Needs::default(), near_miss_hash),
        ],
        family(
            "reader-appends",
            "NS-04",
            READER_APPENDS_DOCS,
            Needs::any_head(3),
            &[Empty, Long, Restarted],
            reader_appends,
        ),
        family(
            "reader-retries",
            "NS-04",
            READER_RETRIES_DOCS,
            with_neighbour(4),
            &[Restarted],
            reader_retries,
        ),
        family(
            "stranger-appends",
            "NS-04",
            STRANGER_APPENDS_DOCS,
            with_neighbour(2 * STRANGERS + 2),
            &[Empty],
            stranger_appends,
        ),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Credentials that are not `notebook`'s, each with its description. The odd ones come last, since they may crash a
/// server and so end the case.
pub fn strangers(notebook: &Notebook, neighbour: &Notebook) -> Vec<(&'static str, Option<String>)> {
    let (binding, own) = (notebook.stage.binding(), &notebook.credentials);
    let Registration { read_hash, write_hash, .. } = own.registration(binding);
    let tokens = [
        ("a random capability", notebook.stage.new_credentials().write),
        ("another notebook's read capability", neighbour.credentials.read.clone()),
        ("another notebook's write capability", neighbour.credentials.write.clone()),
        ("the stored read hash as a capability", read_hash.clone()),
        ("the stored write hash as a capability", write_hash.clone()),
        ("the read capability with its first digit changed", with_digit_changed(&own.read, 0)),
        ("the read capability with its last digit changed", with_digit_changed(&own.read, 63)),
        ("the write capability with its first digit changed", with_digit_changed(&own.write, 0)),
        ("the write capability with a middle digit changed", with_digit_changed(&own.write, 31)),
        ("the write capability with its last digit changed", with_digit_changed(&own.write, 63)),
        ("a capability of 64 zeros", "0".repeat(64)),
        ("the write capability in capitals", own.write.to_uppercase()),
        ("the write capability less its last digit", own.write[..63].to_owned()),
        ("the first half of the read capability", own.read[..32].to_owned()),
        ("the write capability and one more digit", format!("{}0", own.write)),
        ("the write capability and two more digits", format!("{}00", own.write)),
        ("the notebook's id as a capability", own.id.clone()),
        ("an empty capability", String::new()),
    ];
    // Where the bytes are hashed and not the text, capitals spell the very same capability.
    let is_stranger = |token: &str| ![&read_hash, &write_hash].contains(&&binding.capability_hash(token));
    let tokens =
        tokens.into_iter().filter(|(_, token)| is_stranger(token)).map(|(what, token)| (what, Some(token)));
    [("no capability", None)].into_iter().chain(tokens).collect()
}

/// Each read route under `capability`, with its description: a check can be missing from any one of them.
fn reads(notebook: &Notebook, capability: Option<&str>) -> [(&'static str, Call); 4] {
    let (own, head) = (&notebook.credentials, notebook.head().sequence);
    [
        ("the metadata", own.metadata(capability)),
        ("the first page", own.page(capability, 0, 100)),
        ("a later page", own.page(capability, head.saturating_sub(1), 1)),
        ("the page after the head", own.page(capability, head, 100)),
    ]
}

/// Requires every read under a stranger's credential to be refused, and to give nothing away.
pub async fn must_not_read(notebook: &Notebook<'_>, who: &str, capability: Option<&str>) -> Checked {
    notebook.stage.cx.attack("suite", &format!("reads with {who}"));
    for (what, call) in reads(notebook, capability) {
        let answer = notebook.stage.call(&call).await?;
        answer.must_refuse(&format!("a read of {what} with {who}"))?;
        must_reveal_nothing(notebook, &answer, None)?;
    }
    Ok(())
}

/// Requires a refusal to hold no note and no hash of the notebook, beyond what was `sent`.
fn must_reveal_nothing(notebook: &Notebook, answer: &Answer, sent: Option<&Entry>) -> Checked {
    let was_sent =
        |text: &String| sent.is_some_and(|entry| [&entry.previous_hash, &entry.ciphertext].contains(&text));
    let mut private = notebook.notes.iter().flat_map(|note| [&note.hash, &note.entry.ciphertext]);
    match private.find(|text| text.len() >= 24 && !was_sent(text) && answer.holds(text)) {
        Some(_) => Err(Stop::accuse("A refusal shows a stranger part of the notebook.")
            .received(answer)
            .under("NS-03")),
        None => Ok(()),
    }
}

/// Metadata and pages are asked for with no capability, wrong ones, near misses, another notebook's and the stored
/// hashes, just after the true ones have worked. Each is refused, and the refusal shows nothing of the notebook.
#[docs_const]
async fn stranger_reads(stage: &Stage) -> Checked {
    let (notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    for (who, capability) in strangers(&notebook, &neighbour) {
        must_not_read(&notebook, who, capability.as_deref()).await?;
    }
    must_read_with_both(&notebook).await
}

/// The read capability and the write capability each read the metadata and every page.
#[docs_const]
async fn capability_reads(stage: &Stage) -> Checked {
    must_read_with_both(&stage.notebook().await?).await
}

async fn must_read_with_both(notebook: &Notebook<'_>) -> Checked {
    let own = &notebook.credentials;
    for ((what, as_reader), (_, as_writer)) in
        reads(notebook, Some(&own.read)).into_iter().zip(reads(notebook, Some(&own.write)))
    {
        let (reader, writer) =
            (notebook.stage.call(&as_reader).await?, notebook.stage.call(&as_writer).await?);
        notebook.stage.must_accept(&reader, &format!("a read of {what} under the read capability"))?;
        notebook.stage.must_accept(&writer, &format!("a read of {what} under the write capability"))?;
    }
    Ok(())
}

/// A request with no capability follows a good one on the same connection, as it would behind a proxy. A server
/// that remembers the caller with the connection lets it in.
#[docs_const]
async fn kept_connection(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let (own, caller) = (&notebook.credentials, stage.caller().reusing_connections()?);
    for (what, anonymous) in reads(&notebook, None) {
        // The server may close a connection just as it is used again, and then a new one serves as well.
        let _ = caller.try_send(&stage.cx, request(&own.metadata(Some(&own.write)))).await;
        stage.cx.attack("suite", "sends no capability on the same connection");
        let answer = match caller.try_send(&stage.cx, request(&anonymous)).await {
            Ok(response) => Answer::read(stage.binding(), anonymous.route(), caller.settle(Ok(response))?),
            Err(_) => stage.call(&anonymous).await?,
        };
        answer.must_refuse(&format!("a read of {what} with no capability"))?;
    }
    Ok(())
}

/// A notebook is created with hashes that differ in one digit from those of two capabilities, which must then be
/// refused. No guess at a capability can show that a server compares only part of its hash; this does.
#[docs_const]
async fn near_miss_hash(stage: &Stage) -> Checked {
    stage.notebook().await?;
    for position in [0, 63] {
        let near = stage.new_credentials();
        let Registration { id, read_hash, write_hash } = near.registration(stage.binding());
        let [read_hash, write_hash] = [read_hash, write_hash].map(|hash| with_digit_changed(&hash, position));
        let created = stage.call(&Call::Create(Registration { id, read_hash, write_hash })).await?;
        stage.must_accept(&created, "a well-formed create").under("NS-01")?;

        let (notebook, who) =
            (Notebook::empty(stage, near.clone()), "a capability whose hash is one digit off");
        must_not_read(&notebook, who, Some(&near.read)).await?;
        must_not_read(&notebook, who, Some(&near.write)).await?;
        let append = notebook.offer(&notebook.next_entry()).await?;
        append.must_refuse(&format!("an append with {who}")).under("NS-04")?;
    }
    Ok(())
}

/// Requires an append under a credential other than the write capability to be refused, and to change nothing.
pub async fn must_not_append(notebook: &Notebook<'_>, who: &str, capability: Option<&str>) -> Checked {
    let append = notebook.append_request(capability, &notebook.next_entry())?;
    notebook.must_refuse(&format!("an append with {who}"), append).await.map(drop)
}

/// Requires a resent entry to get no receipt under a credential other than the write capability.
async fn must_not_retry(
    notebook: &Notebook<'_>,
    entry: &Entry,
    who: &str,
    capability: Option<&str>,
) -> Checked {
    notebook.stage.cx.attack("suite", &format!("resends a stored entry with {who}"));
    let answer = notebook.stage.send(Route::Append, notebook.append_request(capability, entry)?).await?;
    answer.must_refuse(&format!("a retry with {who}"))?;
    match capability == Some(&notebook.credentials.read) {
        true => Ok(()),
        false => must_reveal_nothing(notebook, &answer, Some(entry)),
    }
}

/// A valid entry is sent under the read capability, and with none. Neither is stored, and the write capability then
/// appends on the same head.
#[docs_const]
async fn reader_appends(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    must_not_append(&notebook, "the read capability", Some(&notebook.credentials.read)).await?;
    must_not_append(&notebook, "no capability", None).await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// A reader can fetch a stored entry and send it again. A server that looks for a retry before it looks at the
/// capability hands out a receipt, which passes for proof of write access.
#[docs_const]
async fn reader_retries(stage: &Stage) -> Checked {
    let (mut notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let entry = notebook.last()?.entry;
    must_not_retry(&notebook, &entry, "the read capability", Some(&notebook.credentials.read)).await?;
    must_not_retry(&notebook, &entry, "no capability", None).await?;
    must_not_retry(
        &notebook,
        &entry,
        "another notebook's write capability",
        Some(&neighbour.credentials.write),
    )
    .await?;
    notebook.add().await.map(drop)
}

/// A new entry and a stored one are sent with no capability, wrong ones, near misses, another notebook's and the
/// stored hashes. Each is refused, changes nothing and shows nothing, not even on a stale head.
#[docs_const]
async fn stranger_appends(stage: &Stage) -> Checked {
    let (mut notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let (strangers, stale) = (strangers(&notebook, &neighbour), notebook.next_entry());
    for (who, capability) in &strangers {
        must_not_append(&notebook, who, capability.as_deref()).await?;
    }
    notebook.append(notebook.next_entry()).await?;

    let entry = notebook.last()?.entry;
    for (who, capability) in &strangers {
        must_not_retry(&notebook, &entry, who, capability.as_deref()).await?;
    }
    let refusal = notebook
        .must_refuse("a stale append with no capability", notebook.append_request(None, &stale)?)
        .await?;
    must_reveal_nothing(&notebook, &refusal, Some(&stale))
}
