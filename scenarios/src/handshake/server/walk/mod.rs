//! The honest path, walked once to show that the server can be talked to as the binding says, and to
//! find out what kind of server it is.

mod policies;

use std::rc::Rc;

use sealcheck_harness::{Checked, Context, Kind, Stop};

use super::stage::{Agent, Deployment, FRESH_SERVER, Needs, Policies, ROUNDING, Stage, is_taken, writes};

/// How many keys it takes to tell another order of history from a wrong one.
const TELLING_KEYS: usize = 6;

/// Those keys, one to try the saved agents, three first keys, a room, a post, and the probes.
pub const WRITES: usize = TELLING_KEYS + 6 + policies::WRITES;

const INBOX_ADVICE: &str = "The protocol has no call to enter a room or to read an envelope. Describe this server's \
    in a binding. `sealcheck init` with the same target writes one to start from.";

pub async fn walk(cx: &Context, deployment: &Rc<Deployment>) -> Checked {
    let servers = &deployment.servers;
    deployment.policies.set(Policies::default());
    if !servers.shares_state() {
        find_shared_state(cx, deployment).await?;
    }
    let stage = Stage::new(cx, deployment, writes(WRITES)).await?;
    let walked = honest_path(&stage).await;
    if walked.is_ok() {
        as_far_as_it_goes(policies::find_limits_on_posts(&stage).await)?;
    }
    if walked.as_ref().err().is_none_or(|stop| stop.kind == Kind::Skip)
        && servers.has_clock()
        && !servers.has_budget()
    {
        as_far_as_it_goes(policies::find_how_days_are_counted(&stage).await)?;
        // The credentials of agents that the binding supplies may not have lasted.
        if !stage.binding().agents().is_empty() {
            stage.server.retire();
        }
    }
    walked
}

/// What stops a probe is left for the cases to judge, unless it would stop every one of them.
fn as_far_as_it_goes(probe: Checked) -> Checked {
    probe.or_else(|stop| if matches!(stop.kind, Kind::Wiring | Kind::Disturbed) { Err(stop) } else { Ok(()) })
}

/// Whether a second copy, with a folder of its own, shows a key that the first was given.
async fn find_shared_state(cx: &Context, deployment: &Rc<Deployment>) -> Checked {
    let first = Stage::new(cx, deployment, Needs::default()).await?;
    let [alice] = first.agents().await?;
    let finding = match Stage::new(cx, deployment, FRESH_SERVER).await {
        Ok(second) => {
            let shown = second.fetch_key(&alice, &alice).await.and_then(|answer| answer.either_way());
            if !shown.is_ok_and(|shown| shown.is_some_and(|shown| shown.key == alice.key())) {
                return Ok(());
            }
            second.server.retire();
            "Its copies share their data, which outlives the run, so cases take turns and use new keys every time."
        }
        Err(_) => "A second copy does not start beside the first, so cases take turns.",
    };
    first.server.retire();
    deployment.servers.found_shared_state();
    first.conceal(&alice.credentials);
    cx.found(finding);
    Ok(())
}

/// Reads every kind of reply once. It judges no value, so a server with a defect gets through to the cases.
async fn honest_path(stage: &Stage) -> Checked {
    let cx = &stage.cx;
    stage.replace_lost_agents().await?;
    let [alice, bob] = stage.agents().await?;
    cx.reached("two agents have published keys");
    let _ = stage.fetch_key(&bob, &alice).await?;
    policies::find_cooldown(stage, &bob).await?;
    check_form_of_history(stage, &bob, &alice).await?;
    let _ = stage.fetch_trust(&bob, &alice).await?;
    cx.reached("the replies about keys match the binding");

    let room = stage.room(&alice, &[&bob]).await?;
    let advise = |stop: Stop| match stop.kind {
        Kind::Inconclusive if stop.diagnosis.is_none() => stop.diagnosis(INBOX_ADVICE),
        _ => stop,
    };
    stage.post(&alice, &bob, &room).await.map_err(advise)?;
    stage.poll(&bob, &room).await?.given("to show a member its envelopes").map_err(advise)?;
    cx.reached("a room takes a post, and its inbox matches the binding");
    Ok(())
}

/// The rest of the honest path, with its values checked.
pub async fn examine(cx: &Context, deployment: &Rc<Deployment>) -> Checked {
    let stage = Stage::new(cx, deployment, writes(WRITES)).await?;
    let [alice, bob] = stage.agents().await?;
    stage.must_show_key(&bob, &alice).await?;
    stage.must_show_history(&bob, &alice).await?;
    stage.cx.reached("another agent gets the key and its history");
    let room = stage.room(&alice, &[&bob]).await?;
    let envelope = stage.post(&alice, &bob, &room).await?;
    stage.must_deliver(&bob, &room, &[envelope]).await?;
    stage.cx.reached("an envelope reaches its recipient");
    if stage.server.has_clock() {
        stage.require_clock().await?;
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
        if stage.server.has_clock() {
            stage.advance_clock(ROUNDING)?;
        }
        let key = stage.new_key();
        if !stage.can_rotate() || !is_taken(&stage.publish(owner, &key).await?)? {
            return stage.fetch_history(reader, owner).await.map(drop);
        }
        published.push(key);
        let Some(history) = stage.fetch_history(reader, owner).await?.either_way()? else { return Ok(()) };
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
