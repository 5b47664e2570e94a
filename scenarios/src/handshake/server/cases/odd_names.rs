//! Agents whose names are odd but legal are kept apart like any others.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop, Under, odd};

use super::Cases;
use crate::handshake::server::requirements::{HS_01, HS_05};
use crate::handshake::server::stage::{Agent, FRESH_SERVER, Stage, is_taken};

pub fn add(cases: &mut Cases) {
    let groups = odd::NAMES.map(|(group, names)| Edge::new(group, names));
    cases.across("odd-names", HS_01, KEPT_APART_DOCS, groups, kept_apart).weight(100);
    cases
        .add("odd-names/after-restart", HS_01, AFTER_RESTART_DOCS, after_restart)
        .needs(FRESH_SERVER)
        .weight(900);
}

/// An agent with a key for each of the names that the server takes.
async fn register_each(stage: &Stage, names: &[&'static str]) -> Checked<Vec<Agent>> {
    let mut agents = Vec::new();
    for name in names {
        let about = format!("registers as {name:?}");
        let answer = stage.attack_with(name, &about, stage.register(name, name.to_string())).await?;
        if is_taken(&answer)? {
            let agent = answer.given("a name")?;
            stage.publish(&agent, &stage.new_key()).await?.demanded(&format!("the first key of {name:?}"))?;
            agents.push(agent);
        }
    }
    if agents.is_empty() {
        Err(Stop::skip("The server refuses all of these names, as it may."))
    } else {
        Ok(agents)
    }
}

/// Agents register under names that differ only slightly, or that mean something to a language or a file system. The
/// server may refuse a name. Those that it takes publish keys and are posted to. Catches names that share a record.
#[docs_const]
async fn kept_apart(stage: &Stage, names: &'static [&'static str]) -> Checked {
    let [alice] = stage.agents().await?;
    let agents = register_each(stage, names).await?;
    for agent in &agents {
        stage.must_show_key(&alice, agent).await?;
        stage.must_show_history(&alice, agent).await?;
    }
    for agent in &agents {
        let room = stage.room(&alice, &[agent]).await?;
        let envelope = stage.post(&alice, agent, &room).await?;
        stage.must_deliver(agent, &room, &[envelope]).await.under(HS_05)?;
    }
    Ok(())
}

/// Agents with all kinds of odd names publish keys, and the server is restarted. Catches names that share a file or a
/// row, and names that are read back as something else.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let names: Vec<&str> = odd::NAMES.into_iter().flat_map(|(_, names)| names).copied().collect();
    let agents = register_each(stage, &names).await?;
    let everyone: Vec<&Agent> = agents.iter().chain([&alice]).collect();
    stage.must_survive_a_restart(&everyone).await
}
