//! The honest path, walked once to show that the server can be talked to as the binding says.

use sealcheck_harness::{Checked, Kind, Stop};

use super::stage::{Agent, Stage};

/// How many keys it takes to tell another order of history from a wrong one.
const TELLING_KEYS: u32 = 6;

/// Those keys, one to try the saved agents, three first keys, a room and a post.
pub const WRITES: u32 = TELLING_KEYS + 6;

/// Reads every kind of reply once. It judges no value, so a server with a defect gets through to the cases.
pub async fn walk(stage: &Stage) -> Checked {
    let cx = &stage.cx;
    stage.replace_lost_agents().await?;
    let [alice, bob] = stage.agents().await?;
    cx.reached("two agents have published keys");
    let _ = stage.fetch_key(&bob, &alice).await?;
    check_form_of_history(stage, &bob, &alice).await?;
    let _ = stage.fetch_trust(&bob, &alice).await?;
    cx.reached("the replies about keys match the binding");

    let room = stage.room(&alice, &[&bob]).await?;
    let advise = |stop: Stop| {
        match stop.kind {
        Kind::Inconclusive if stop.diagnosis.is_none() => stop.diagnosis(
            "The protocol has no call to enter a room or to read an envelope. Describe this server's in a binding. \
             `sealcheck init` with the same target writes one to start from.",
        ),
        _ => stop,
    }
    };
    stage.send(&alice, &bob, &room).await.map_err(advise)?;
    stage.poll(&bob, &room).await?.given("to show a member its envelopes").map_err(advise)?;
    cx.reached("a room takes a post, and its inbox matches the binding");
    Ok(())
}

/// The rest of the honest path, with its values checked.
pub async fn examine(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.expect_key(&bob, &alice).await?;
    stage.expect_history(&bob, &alice).await?;
    stage.cx.reached("another agent gets the key and its history");
    let room = stage.room(&alice, &[&bob]).await?;
    let envelope = stage.send(&alice, &bob, &room).await?;
    stage.expect_delivered(&bob, &room, &[envelope]).await?;
    stage.cx.reached("an envelope reaches its recipient");
    if stage.has_clock() {
        stage.clock().await?;
        stage.cx.reached("the clock moves");
    }
    Ok(())
}

/// A history that always runs the other way, or always stops before the current key, is another dialect.
async fn check_form_of_history(stage: &Stage, reader: &Agent, owner: &Agent) -> Checked {
    let mut forms = vec![
        (true, false, "runs in the other order", "`order`"),
        (false, true, "leaves out the current key", "`lists_current_key = false`"),
        (
            true,
            true,
            "runs in the other order and leaves out the current key",
            "`order` and `lists_current_key`",
        ),
    ];
    let mut published = Vec::new();
    for _ in 0..TELLING_KEYS {
        // Times that differ keep a tie in the server's sorting from looking like a dialect.
        stage.nudge_clock()?;
        published.push(stage.rotate(owner).await?);
        let Some(history) = stage.fetch_history(reader, owner).await?.ok() else { return Ok(()) };
        let mut listed: Vec<String> = history.changes.into_iter().map(|change| change.key).collect();
        listed.retain(|key| published.contains(key));
        forms.retain(|(is_reversed, lacks_current, ..)| {
            let lacks_current = *lacks_current || !history.ends_with_current;
            let keys = published.iter().take(published.len() - usize::from(lacks_current));
            if *is_reversed { keys.rev().eq(&listed) } else { history.ends_with_current && keys.eq(&listed) }
        });
        if forms.is_empty() {
            return Ok(());
        }
    }
    let (.., how, setting) = forms[0];
    Err(Stop::inconclusive(format!("Compared with the binding, the server's key history {how}.")).diagnosis(format!(
        "The protocol leaves this open, so it is no failure. Set {setting} under `[handshake.history]` in a \
         binding, or let `sealcheck init` work it out."
    )))
}
