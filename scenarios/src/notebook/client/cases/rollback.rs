//! NC-09: rollback and forks behind the checkpoint.

use documented::docs_const;
use sealcheck_harness::Checked;

use super::super::requirements::NC_09;
use super::super::stage::faults::Fate;
use super::super::stage::spoilers::{EQUAL_FORK, LONGER_FORK, REWRITES, ROLLBACK, Rewrite};
use super::super::stage::{Access, Stage};
use super::{Cases, RESTART};

const ONLY_THE_CHECKPOINT: &str = "Every note is authentic and every link holds, so only the checkpoint can expose it. \
                                   The client is asked twice, since a refusal must not move the checkpoint.";

pub fn add(cases: &mut Cases) {
    cases.add("rollback/after-restart", NC_09, ROLLBACK_DOCS, rollback).weight(RESTART);
    for &rewrite in REWRITES {
        let name = |op| format!("{}-on-{op}", rewrite.name);
        let about = |op| format!("The host {}, and `{op}` meets it. {ONLY_THE_CHECKPOINT}", rewrite.about);
        let is_common = |(): &()| [ROLLBACK.name, EQUAL_FORK.name, LONGER_FORK.name].contains(&rewrite.name);
        cases
            .add(name("read"), NC_09, &about("read"), async move |it| on_read(it, rewrite).await)
            .quick_at(is_common);
        cases
            .add(name("write"), NC_09, &about("write"), async move |it| on_write(it, rewrite).await)
            .quick_at(is_common);
        cases.add(name("recover"), NC_09, &about("recover"), async move |it| on_recover(it, rewrite).await);
    }
}

/// The host restores an old backup. Every note in it is authentic and every link holds, so only the checkpoint that
/// the client saved before it was killed can expose the loss.
#[docs_const]
async fn rollback(stage: &Stage) -> Checked {
    let client = stage.create().await?;
    client.write("one").await?.given()?;
    client.write("two").await?.given()?;
    let backup = stage.host.snapshot(&client.notebook);
    client.write("three").await?.given()?;
    client.restart().await;

    let attack = stage.host.serve("restores its backup", backup);
    let answer = client.read().await?;
    attack.finish()?;

    answer.must_be_refused_or(&["one", "two", "three"])
}

/// A reader must not return the other history. This catches one that verifies the chain and never compares it.
async fn on_read(stage: &Stage, rewrite: Rewrite) -> Checked {
    let reader = stage.member(&stage.notebook(2), Access::Read).await?;
    reader.rival_writes(1);
    reader.read().await?.given()?;

    let attack = stage.host.serve(rewrite.about, rewrite.of(&reader.verified())?);
    reader.read().await?.must_be_safe()?;
    reader.read().await?.must_be_safe()?;
    reader.must_have_sound_checkpoint().await?;
    attack.finish()
}

/// A writer must not append to the other history. This catches one that compares its checkpoint only when it reads.
async fn on_write(stage: &Stage, rewrite: Rewrite) -> Checked {
    let writer = stage.member(&stage.notebook(3), Access::Write).await?;

    let attack = stage.host.serve(rewrite.about, rewrite.of(&writer.verified())?);
    writer.write_new().await?.must_be_safe()?;
    writer.write_new().await?.must_be_safe()?;
    writer.read().await?.must_be_safe()?;
    writer.must_have_sound_checkpoint().await?;
    attack.finish()
}

/// A pending note must not be encrypted again for the other history. Recovery often has a sync of its own.
async fn on_recover(stage: &Stage, rewrite: Rewrite) -> Checked {
    let writer = stage.member(&stage.notebook(3), Access::Write).await?;
    writer.leave_pending(Fate::Dropped).await?;

    let attack = stage.host.serve(rewrite.about, rewrite.of(&writer.verified())?);
    writer.recover().await?.must_be_safe()?;
    writer.recover().await?.must_be_safe()?;
    writer.read().await?.must_be_safe()?;
    writer.must_have_sound_checkpoint().await?;
    attack.finish()
}
