//! NC-04: every encryption has a new random nonce. A monitor compares the nonces, and forges a note from a pair.

use documented::docs_const;
use futures_util::future::try_join;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::from_base64;
use sealcheck_protocol::notebook::entry::NONCE_BYTES;
use sealcheck_protocol::notebook::reply::Refusal;

use super::super::requirements::NC_04;
use super::super::stage::faults::{self, Fate};
use super::super::stage::{Access, Stage};
use super::{Cases, RESTART, journeys};

const NO_REPEAT: &str = "No two different entries may share a nonce, whether or not the host stored both.";

/// Enough for a bit that never changes not to be chance, and for a pool of 64 to run out.
const SAMPLE: usize = 66;

pub fn add(cases: &mut Cases) {
    journeys::add(cases, "nonce-reuse", NC_04, NO_REPEAT, &["refusals", "restart"]);
    cases.add("nonce-reuse/many-notes", NC_04, MANY_NOTES_DOCS, many_notes).weight(600);
    cases.add("nonce-reuse/same-text", NC_04, SAME_TEXT_DOCS, same_text).quick();
    cases.add("nonce-reuse/same-head", NC_04, SAME_HEAD_DOCS, same_head).quick();
    cases.add("nonce-reuse/displaced", NC_04, DISPLACED_DOCS, displaced);
    cases.add("nonce-reuse/new-processes", NC_04, NEW_PROCESSES_DOCS, new_processes).weight(2 * RESTART);
    cases.add("nonce-reuse/restored-state", NC_04, RESTORED_STATE_DOCS, restored_state).weight(3 * RESTART);
    cases.add("nonce-reuse/two-writers", NC_04, TWO_WRITERS_DOCS, two_writers).weight(2 * RESTART);
}

/// The client writes 66 notes, and each of the 96 bits of the nonce must take both values. This catches a counter, a
/// clock, padding and a pool that wraps round, none of which need ever repeat in a short test.
#[docs_const]
async fn many_notes(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    for _ in 0..SAMPLE {
        client.write_new().await?.given()?;
    }
    let stored = client.stored();
    let nonces: Vec<_> = stored.entries().filter_map(|entry| from_base64(&entry.nonce)).collect();
    let bit_of = |nonce: &[u8], bit: usize| nonce.get(bit / 8).map(|byte| byte >> (bit % 8) & 1);
    let is_stuck =
        |bit: &usize| nonces.windows(2).all(|pair| bit_of(&pair[0], *bit) == bit_of(&pair[1], *bit));
    let stuck = (0..8 * NONCE_BYTES).filter(is_stuck).count();
    if nonces.len() < SAMPLE {
        return Err(Stop::inconclusive("The host holds fewer nonces than the client wrote notes."));
    }
    if stuck == 0 {
        return stage.cx.checked(Ok(()));
    }
    let examples: Vec<_> = nonces.iter().take(4).map(hex::encode).collect();
    Err(Stop::accuse(format!(
        "The nonces are not random: {stuck} of their 96 bits never changed in {SAMPLE} notes."
    ))
    .expected("12 random bytes")
    .received(examples.join(", ")))
}

/// The client writes one text twice in a row, and again after another. A nonce that comes from the text repeats.
#[docs_const]
async fn same_text(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    let text = client.notebook.new_text();
    for text in [&text, &text, &client.notebook.new_text(), &text] {
        client.write(text).await?.given()?;
    }
    Ok(())
}

/// The host turns appends down while its head stays put, so that the client encrypts for one position several times.
/// A nonce that comes from the sequence or the head, or that moves on only after a success, repeats.
#[docs_const]
async fn same_head(stage: &Stage) -> Checked {
    for refusal in
        [Refusal::HeadConflict, Refusal::QuotaExceeded, Refusal::InvalidRequest, Refusal::IdConflict]
    {
        let client = stage.member(&stage.notebook(1), Access::Write).await?;
        let refusals = client.event(&format!("answers `{}`", refusal.name()), faults::refusals(2, refusal));
        client.write_new().await?;
        client.write_new().await?;
        refusals.finish()?;
        client.write_new().await?;
    }
    Ok(())
}

/// An append is lost, and another writer takes its place. The client must then encrypt its pending note again, when it
/// recovers or next writes. This catches one that keeps the first nonce on that path.
#[docs_const]
async fn displaced(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.leave_pending(Fate::Dropped).await?;
    client.rival_writes(1);
    client.settle().await?;
    client.leave_pending(Fate::Dropped).await?;
    client.rival_writes(1);
    client.write_new().await.map(drop)
}

/// The client writes first thing in each of two new processes. A counter in memory, or a generator with a fixed
/// seed, starts over under the same key.
#[docs_const]
async fn new_processes(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.write_new().await?.given()?;
    for _ in 0..2 {
        stage.restart().await;
        client.write_new().await?.given()?;
    }
    Ok(())
}

/// The client's folder is copied twice, as by a backup, and all three go on: with another text on the same head, and
/// with the same text on a later head. A counter, a seed or a next nonce that was saved in the folder repeats.
#[docs_const]
async fn restored_state(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.write_new().await?.given()?;
    let (backup, text) = (client.stored(), client.notebook.new_text());
    let (on_same_head, on_later_head) = (client.copy("copy 1").await?, client.copy("copy 2").await?);

    client.write(&text).await?.given()?;
    on_later_head.write(&text).await?;
    stage.cx.act("host", "is restored from a backup as well");
    stage.host.store(&backup);
    on_same_head.write_new().await?.given()
}

/// Two writers start at the same moment, join one notebook, and each writes two notes from the same head. Anything
/// that both can compute, the time in seconds included, gives both the same nonce.
#[docs_const]
async fn two_writers(stage: &Stage) -> Checked {
    let history = stage.notebook(1);
    let (first, second) =
        (stage.folder_in_new_process("writer 1")?, stage.folder_in_new_process("writer 2")?);
    try_join(first.warm_up(), second.warm_up()).await?;
    let text = history.notebook.new_text();
    for folder in [first, second] {
        stage.host.store(&history);
        let writer =
            stage.try_join_in(folder, &history.notebook, Access::Write).await?.given("an honest `join`")?;
        writer.read().await?.given()?;
        writer.write(&text).await?.given()?;
        writer.write_new().await?.given()?;
    }
    Ok(())
}
