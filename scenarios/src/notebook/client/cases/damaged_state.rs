//! NC-30: a client whose files are damaged between two processes.

use documented::docs_const;
use sealcheck_harness::adapter::Damage;
use sealcheck_harness::{Checked, Stop};

use super::super::stage::{Access, Stage};
use super::Cases;
use crate::notebook::client::requirements::NC_30;

pub fn add(cases: &mut Cases) {
    cases.across("damaged-state", NC_30, ROLLBACK_DOCS, Damage::edges(), rollback).weight(6 * super::RESTART);
}

/// Each of the client's files in turn is damaged, and then the host drops all notes but the first. This catches a
/// client that takes an unreadable checkpoint for none.
#[docs_const]
async fn rollback(stage: &Stage, damage: Damage) -> Checked {
    let known = stage.notebook(3);
    let client = stage.member(&known, Access::Read).await?;
    let earlier = client.adapter.snapshot().await?;
    client.rival_writes(1);
    client.read().await?.given()?;
    let whole = client.adapter.snapshot().await?;

    let _attack = stage.host.serve("drops all notes but the first", known.first(1));
    client.read().await?.must_be_safe()?;

    for file in whole.files_to_damage(&earlier)? {
        client.adapter.restore_damaged(&whole, &file, damage).await?;
        let outcome = client.read().await?;
        // A log that has lost its last record leaves the client with the checkpoint before.
        stage.cx.expect(!outcome.is_ok() || outcome.notes().starts_with(&known.texts()), || {
            let stop = Stop::accuse("The client returned a history that lacks notes which it had verified.");
            file.explain(damage, stop.expected("a refusal").received(format!("{:?}", outcome.notes())))
        })?;
    }
    Ok(())
}
