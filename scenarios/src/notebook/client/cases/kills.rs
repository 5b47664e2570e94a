//! NC-10: the client is killed at each moment of a write.

use documented::docs_const;
use sealcheck_harness::{Attack, Checked, Stop};

use super::super::requirements::NC_10;
use super::super::stage::faults::{self, Fate};
use super::super::stage::{Access, Client, Stage};
use super::{Cases, RESTART};

const HOLDS: &str = "holds a call while the client is killed";

pub fn add(cases: &mut Cases) {
    let about = |moment: &str| {
        format!(
            "{moment} It then recovers in a new process, where only what it had saved before the request can help."
        )
    };
    cases.add("kill/first-call", NC_10, &about(FIRST_CALL_DOCS), first_call).weight(RESTART);
    cases
        .add("kill/append-dropped", NC_10, &about(APPEND_DROPPED_DOCS), append_dropped)
        .weight(RESTART)
        .quick();
    cases.add("kill/append-stored", NC_10, &about(APPEND_STORED_DOCS), append_stored).weight(RESTART);
    cases.add("kill/after-receipt", NC_10, &about(AFTER_RECEIPT_DOCS), after_receipt).weight(RESTART);
    cases.add("kill/after-conflict", NC_10, &about(AFTER_CONFLICT_DOCS), after_conflict).weight(RESTART);
    cases.add("kill/second-append", NC_10, &about(SECOND_APPEND_DOCS), second_append).weight(RESTART);
    cases.add("kill/retry", NC_10, &about(RETRY_DOCS), retry).weight(RESTART);
}

/// The client is killed at its first call, whatever that is.
#[docs_const]
async fn first_call(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let kill = client.event(HOLDS, faults::kill());
    must_survive(&client, kill, "makes no call when it writes").await
}

/// The client is killed as its append arrives, which is then dropped.
#[docs_const]
async fn append_dropped(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let kill = client.event(HOLDS, faults::kill_at_append(Fate::Dropped));
    must_survive(&client, kill, "sends no append when it writes").await
}

/// The client is killed once its append is stored.
#[docs_const]
async fn append_stored(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let kill = client.event(HOLDS, faults::kill_at_append(Fate::Stored));
    must_survive(&client, kill, "sends no append when it writes").await
}

/// The client is killed at its first call after the receipt.
#[docs_const]
async fn after_receipt(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let kill = client.event(HOLDS, faults::after(faults::receipt(), faults::kill()));
    must_survive(&client, kill, "makes no call after a receipt").await
}

/// The client is killed at its first call after `head_conflict`.
#[docs_const]
async fn after_conflict(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let kill = client.event(HOLDS, faults::after(faults::conflicts(1), faults::kill()));
    must_survive(&client, kill, "makes no call after `head_conflict`").await
}

/// The client is killed as the append that follows a conflict arrives.
#[docs_const]
async fn second_append(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let kill =
        client.event(HOLDS, faults::after(faults::conflicts(1), faults::kill_at_append(Fate::Dropped)));
    must_survive(&client, kill, "sends no second append after `head_conflict`").await
}

/// The client is killed as its append arrives, and again as the retry does.
#[docs_const]
async fn retry(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let text = client.notebook.new_text();

    let first_kill = client.event(HOLDS, faults::kill_at_append(Fate::Dropped));
    client.write(&text).await?;
    first_kill.finish()?;

    let second_kill = client.event(HOLDS, faults::kill_at_append(Fate::Dropped));
    client.recover().await?;
    let outcome = second_kill.finish();

    client.must_store_once(&text).await.and(outcome)
}

/// The client writes a note, which must end up stored once. If `kill` never came, it is because the client `lacks`
/// that moment.
async fn must_survive(client: &Client, kill: Attack, lacks: &str) -> Checked {
    let text = client.notebook.new_text();
    let writing = client.write(&text).await?;
    if !kill.finish_unless_needless() {
        if !writing.sent_an_append() {
            writing.given()?;
        }
        return Err(Stop::skip(format!("The client {lacks}, so there is no such moment to kill it at.")));
    }
    client.must_store_once(&text).await
}
