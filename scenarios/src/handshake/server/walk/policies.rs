//! Finding out which rules of its own the server has. A probe that gets no clear answer leaves the default.

use http::StatusCode;
use http::header::RETRY_AFTER;
use sealcheck_harness::Checked;
use sealcheck_harness::http::Response;
use sealcheck_protocol::handshake::call::{Action, KEY_KEPT_SECONDS};

use crate::handshake::server::stage::{Agent, Cooldown, DAY, Fate, HOUR, Policies, Stage, is_taken};

/// The cooldowns that are tried, each with a little to spare.
const COOLDOWNS: [(u64, &str); 5] = [
    (70, "a minute"),
    (HOUR + 70, "an hour"),
    (DAY + 70, "a day"),
    (8 * DAY, "a week"),
    (32 * DAY, "a month"),
];

/// Two keys and one for each cooldown; a room and three posts; another and two.
pub const WRITES: usize = 2 + COOLDOWNS.len() + 4 + 3;

fn adopt(stage: &Stage, finding: &str, change: impl FnOnce(&mut Policies)) {
    let mut policies = stage.policies();
    change(&mut policies);
    stage.deployment.policies.set(policies);
    stage.cx.found(finding);
}

/// Whether the server refuses a key soon after another. One that refuses it a month later too has no cooldown, but
/// a defect.
pub async fn find_cooldown(stage: &Stage, agent: &Agent) -> Checked {
    let has_just_published = agent.registered_as.is_some() || takes_a_key(stage, agent).await?;
    if has_just_published && takes_a_key(stage, agent).await? {
        return Ok(());
    }
    if stage.server.has_clock() {
        for (seconds, span) in COOLDOWNS {
            stage.advance_clock(seconds)?;
            if takes_a_key(stage, agent).await? {
                let finding = format!(
                    "It refuses a key for up to {span} after another, so cases move its clock first."
                );
                adopt(stage, &finding, |policies| policies.cooldown = Cooldown::AtMost(seconds));
                return Ok(());
            }
        }
        if stage.counts_as_old(agent, agent).await? == Some(true) {
            return Ok(());
        }
    }
    let finding =
        "It refuses a key soon after another, and no clock ends that, so cases that need a rotation skip.";
    adopt(stage, finding, |policies| policies.cooldown = Cooldown::Unending);
    Ok(())
}

/// A cooldown may answer 429 and name its length, which the caller would sit out in real time.
async fn takes_a_key(stage: &Stage, agent: &Agent) -> Checked<bool> {
    let asks_for_long = |response: &Response| {
        let asked =
            response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        response.status() == StatusCode::TOO_MANY_REQUESTS && asked > Some(2)
    };
    let key = stage.new_key();
    let response =
        stage.send_once(agent.name, stage.request(agent, Action::Publish { key: key.clone() })).await?;
    if stage.fate(&response) == Fate::Accepted {
        agent.has_published(&key);
        return Ok(true);
    }
    if response.as_ref().is_some_and(asks_for_long) {
        let look_up =
            stage.send_once(agent.name, stage.request(agent, Action::Key { agent: agent.id() })).await?;
        if stage.fate(&look_up) == Fate::Accepted {
            return Ok(false);
        }
    }
    stage.grant_a_write();
    is_taken(&stage.publish(agent, &key).await?)
}

/// Whether a refused post is taken once the one before has been read, or once it has a single recipient.
pub async fn find_limits_on_posts(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob]).await?;
    stage.post(&alice, &bob, &room).await?;
    if !is_taken(&stage.try_post(&alice, &bob, &room, &stage.new_envelope()).await?)? {
        stage.poll(&bob, &room).await?.given("to show a member its envelopes")?;
        if is_taken(&stage.try_post(&alice, &bob, &room, &stage.new_envelope()).await?)? {
            let finding = "It takes one unread envelope at a time, so a recipient reads before each post.";
            adopt(stage, finding, |policies| policies.one_unread = true);
        }
    }

    let [alice, bob, carol] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    let [one, other] = [(); 2].map(|()| stage.new_envelope());
    if !is_taken(&stage.try_post_each(&alice, &room, &[(&bob, &one), (&carol, &other)]).await?)? {
        stage.post(&alice, &bob, &room).await?;
        let finding = "It takes one recipient to a post, so envelopes for several are posted one by one.";
        adopt(stage, finding, |policies| policies.one_recipient = true);
    }
    Ok(())
}

/// Three keys are published a third of a day apart by the time of day, and each is looked at 13 hours before it is
/// 30 days old. In seconds, however rounded, all fare alike. By the date, midnight has come for some and not for all.
pub async fn find_how_days_are_counted(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice] = stage.agents().await?;
    let mut outcomes = Vec::new();
    for _ in 0..3 {
        let began = stage.server.clock_offset();
        stage.rotate(&alice).await?;
        if stage.counts_as_old(&alice, &alice).await? != Some(false) {
            return Ok(());
        }
        stage.advance_clock(KEY_KEPT_SECONDS - 13 * HOUR)?;
        outcomes.push(stage.counts_as_old(&alice, &alice).await?);
        stage.advance_clock(DAY + DAY / 3 - (stage.server.clock_offset() - began) % DAY)?;
    }
    if outcomes.contains(&Some(true)) && outcomes.contains(&Some(false)) {
        let finding = "It counts the 30 days by the date, so a key may pass up to a day early.";
        adopt(stage, finding, |policies| policies.counts_dates = true);
    }
    Ok(())
}
