//! Texts and numbers that are legal, and that careless code confuses, carried across a restart.

use documented::docs_const;
use sealcheck_harness::odd::{DIGIT_EDGES, TEXTS};
use sealcheck_harness::{Checked, Edge};

use super::super::stage::faults::Fate;
use super::super::stage::{Access, Stage};
use super::{Cases, RESTART};
use crate::notebook::client::requirements::{NC_06, NC_09, NC_10, NC_12};

pub fn add(cases: &mut Cases) {
    cases.add("odd-texts/across-restart", NC_06, ODD_TEXTS_DOCS, odd_texts).weight(RESTART);
    cases.add("odd-texts/pending", NC_10, PENDING_DOCS, pending).weight(RESTART);
    cases.add("same-text-again", NC_12, SAME_TEXT_DOCS, same_text).weight(RESTART).quick();
    let lengths = DIGIT_EDGES.map(|length| Edge::new(length.to_string(), length));
    cases.across("rollback/from-note-{}", NC_09, DIGIT_DOCS, lengths, digit).weight(RESTART);
}

/// The client writes texts that mean something to a language, a file format or a database, and reads them in a new
/// process. This catches a store of verified notes that is split at line ends, or that takes `null` for nothing.
#[docs_const]
async fn odd_texts(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    for text in TEXTS {
        client.write(text).await?.given()?;
    }
    client.restart().await;
    stage.must_read_all(&client).await
}

/// A write of all those texts in one is left pending, and the client is restarted. This catches a file for the pending
/// request that does not survive its own content.
#[docs_const]
async fn pending(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.notebook.new_text() + &TEXTS.concat();
    client.write_in_outage(&text, Fate::Dropped).await?;
    client.restart().await;
    client.must_store_once(&text).await
}

/// The client is asked to write the text of the last note again: its own, after a restart, and another writer's. This
/// catches a client that takes an equal text for a retry, and reports a note that it never stored.
#[docs_const]
async fn same_text(stage: &Stage) -> Checked {
    let history = stage.notebook(1);
    let (client, text) = (stage.member(&history, Access::Write).await?, history.texts().remove(0));
    client.write_new().await?.given()?;
    stage.host.store(&client.stored().with_text(&text));
    client.write(&text).await?.must_be_safe()?;
    client.write(&text).await?.must_be_safe()?;
    client.restart().await;
    client.write(&text).await?.must_be_safe()
}

/// The checkpoint moves on to the first sequence that has one more digit, and the host then drops that note. This
/// catches sequences that are compared as text, by which 9 comes after 10.
#[docs_const]
async fn digit(stage: &Stage, length: usize) -> Checked {
    let backup = stage.notebook(length - 1);
    let client = stage.member(&backup, Access::Read).await?;
    client.rival_writes(1);
    stage.must_read_all(&client).await?;
    client.restart().await;

    let attack = stage.host.serve("drops the last note", backup);
    client.read().await?.must_be_safe()?;
    attack.finish()
}
