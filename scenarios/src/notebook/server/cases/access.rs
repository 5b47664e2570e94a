//! Every credential against every route.

use documented::docs_const;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::notebook::host::{Call, Registration};

use super::Cases;
use super::moments::Moment::{Empty, Long, Restarted};
use super::moments::moments;
use crate::notebook::server::requirements::{NS_01, NS_03, NS_04};
use crate::notebook::server::stage::{Needs, Notebook, STRANGERS, Stage, request, with_digit_changed};

pub fn add(cases: &mut Cases) {
    let with_neighbour = |appends| Needs::any_two_heads(appends, 0);
    cases
        .add("stranger-reads", NS_03, STRANGER_READS_DOCS, stranger_reads)
        .needs(with_neighbour(0))
        .also_at(moments([Empty, Long, Restarted]));
    cases
        .add("capability-reads", NS_03, CAPABILITY_READS_DOCS, capability_reads)
        .needs(Needs::any_head(0))
        .also_at(moments([Empty]));
    cases
        .add("stranger-reads/kept-connection", NS_03, KEPT_CONNECTION_DOCS, kept_connection)
        .needs(Needs::any_head(0));
    cases.add("near-miss-hash", NS_03, NEAR_MISS_HASH_DOCS, near_miss_hash).quick();
    cases
        .add("reader-appends", NS_04, READER_APPENDS_DOCS, reader_appends)
        .needs(Needs::any_head(3))
        .also_at(moments([Empty, Long, Restarted]));
    cases
        .add("reader-retries", NS_04, READER_RETRIES_DOCS, reader_retries)
        .needs(with_neighbour(3))
        .also_at(moments([Restarted]));
    cases
        .add("stranger-appends", NS_04, STRANGER_APPENDS_DOCS, stranger_appends)
        .needs(with_neighbour(2 * STRANGERS + 2))
        .also_at(moments([Empty]));
}

/// Metadata and pages are asked for with no capability, wrong ones, near misses, another notebook's and the stored
/// hashes, just after the true ones have worked. Each is refused, and the refusal shows nothing of the notebook.
#[docs_const]
async fn stranger_reads(stage: &Stage) -> Checked {
    let (notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    for (who, capability) in notebook.strangers(&neighbour) {
        notebook.must_not_read(who, capability.as_deref()).await?;
    }
    must_read_with_both(&notebook).await
}

/// The read capability and the write capability each read the metadata and every page.
#[docs_const]
async fn capability_reads(stage: &Stage) -> Checked {
    must_read_with_both(&stage.notebook().await?).await
}

async fn must_read_with_both(notebook: &Notebook) -> Checked {
    let own = &notebook.credentials;
    for ((what, as_reader), (_, as_writer)) in
        notebook.reads(Some(&own.read)).into_iter().zip(notebook.reads(Some(&own.write)))
    {
        let (reader, writer) =
            (notebook.stage.call(&as_reader).await?, notebook.stage.call(&as_writer).await?);
        reader.demanded(&format!("a read of {what} under the read capability"))?;
        writer.demanded(&format!("a read of {what} under the write capability"))?;
    }
    Ok(())
}

/// A request with no capability follows a good one on the same connection, as it would behind a proxy. A server
/// that remembers the caller with the connection lets it in.
#[docs_const]
async fn kept_connection(stage: &Stage) -> Checked {
    let notebook = stage.notebook().await?;
    let (own, caller) = (&notebook.credentials, stage.caller().reusing_connections()?);
    for (what, anonymous) in notebook.reads(None) {
        // The server may close a connection just as it is used again, and then a new one serves as well.
        let _ = caller.try_send(&stage.cx, request(&own.metadata(Some(&own.write)))).await;
        let sending = async {
            match caller.try_send(&stage.cx, request(&anonymous)).await {
                Err(_) => stage.call(&anonymous).await,
                outcome => stage.settle(anonymous.route(), outcome),
            }
        };
        let answer = stage.attack("sends no capability on the same connection", sending).await?;
        notebook.must_be_kept_out(&answer, &format!("a read of {what} with no capability")).await?;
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
        stage.must_have_created(&created).under(NS_01)?;

        let (notebook, who) =
            (Notebook::empty(stage, near.clone()), "a capability whose hash is one digit off");
        notebook.must_not_read(who, Some(&near.read)).await?;
        notebook.must_not_read(who, Some(&near.write)).await?;
        let append = notebook.offer(&notebook.next_entry()).await?;
        append.forbidden(&format!("an append with {who}")).under(NS_04)?;
    }
    Ok(())
}

/// A valid entry is sent under the read capability, and with none. Neither is stored, and the write capability then
/// appends on the same head.
#[docs_const]
async fn reader_appends(stage: &Stage) -> Checked {
    let mut notebook = stage.notebook().await?;
    notebook.must_not_append("the read capability", Some(&notebook.credentials.read)).await?;
    notebook.must_not_append("no capability", None).await?;
    notebook.append(notebook.next_entry()).await.map(drop)
}

/// A reader can fetch a stored entry and send it again. A server that looks for a retry before it looks at the
/// capability hands out a receipt, which passes for proof of write access.
#[docs_const]
async fn reader_retries(stage: &Stage) -> Checked {
    let (notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let entry = notebook.last()?.entry;
    notebook.must_not_retry(&entry, "the read capability", Some(&notebook.credentials.read)).await?;
    notebook.must_not_retry(&entry, "no capability", None).await?;
    notebook
        .must_not_retry(&entry, "another notebook's write capability", Some(&neighbour.credentials.write))
        .await?;
    notebook.must_be_intact("retries without the write capability").await
}

/// A new entry and a stored one are sent with no capability, wrong ones, near misses, another notebook's and the
/// stored hashes. Each is refused, changes nothing and shows nothing, not even on a stale head.
#[docs_const]
async fn stranger_appends(stage: &Stage) -> Checked {
    let (mut notebook, neighbour) = (stage.notebook().await?, stage.neighbour().await?);
    let (strangers, stale) = (notebook.strangers(&neighbour), notebook.next_entry());
    for (who, capability) in &strangers {
        notebook.must_not_append(who, capability.as_deref()).await?;
    }
    notebook.append(notebook.next_entry()).await?;

    let entry = notebook.last()?.entry;
    for (who, capability) in &strangers {
        notebook.must_not_retry(&entry, who, capability.as_deref()).await?;
    }
    let refusal = notebook
        .must_refuse("a stale append with no capability", notebook.append_request(None, &stale)?)
        .await?;
    notebook.must_reveal_nothing(&refusal, Some(&stale))
}
