//! HS-25: what the server acknowledges while its disk refuses writes is not lost.

use documented::docs_const;
use sealcheck_harness::server::Disk;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Reply, Route};

use super::Cases;
use crate::handshake::server::requirements::HS_25;
use crate::handshake::server::stage::{Agent, FRESH_SERVER, Fate, Stage, changes, is_part_of};

pub fn add(cases: &mut Cases) {
    cases.across("disk/{}/keys", HS_25, KEYS_DOCS, Disk::edges(), keys).needs(FRESH_SERVER).weight(1200);
    cases.add("disk/full/agents", HS_25, AGENTS_DOCS, agents).needs(FRESH_SERVER).weight(800);
}

/// Publishes a new key to a server that may refuse, fail or be gone, and says whether it was acknowledged.
async fn try_a_key(stage: &Stage, agent: &Agent) -> Checked<bool> {
    let key = stage.new_key();
    stage.cool_down(agent)?;
    let response =
        stage.send_once(agent.name, stage.request(agent, Action::Publish { key: key.clone() })).await?;
    let is_acknowledged = stage.fate(&response) == Fate::Accepted;
    if is_acknowledged {
        agent.has_published(&key);
    }
    Ok(is_acknowledged)
}

/// A key that was not acknowledged may be there or not.
async fn must_have_kept(stage: &Stage, agent: &Agent) -> Checked {
    let (shown, acknowledged) = (stage.state_of(agent, agent).await?, changes(agent.keys()));
    let is_whole = is_part_of(&acknowledged, &shown.history) && shown.key.as_ref() == shown.history.last();
    stage.cx.expect(is_whole, || {
        Stop::accuse(format!("After its disk was full, the server lost a key of {} that it had acknowledged.", agent.name))
            .expected(acknowledged.join(", "))
            .received(&shown)
            .diagnosis("Check every write before the reply, and never rewrite a file in place or append to a torn record.")
    })
}

/// The server's writes fail while an agent publishes keys. It may refuse them, or die. Then there is room again, and it
/// takes more keys before and after a restart. Catches a failed write that is acknowledged, a file that is emptied
/// before it is rewritten, and a torn record that swallows the next.
#[docs_const]
async fn keys(stage: &Stage, disk: Disk) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.rotate(&alice).await?;

    stage.server.fill_disk(&stage.cx, disk)?;
    let mut has_failed = false;
    for agent in [&alice, &bob, &alice, &bob] {
        has_failed |= !try_a_key(stage, agent).await?;
    }
    stage.server.free_disk(&stage.cx)?;
    // Only a torn record needs a next one. Otherwise a later write might mend what the failed ones did.
    if has_failed && disk == Disk::NearlyFull {
        try_a_key(stage, &alice).await?;
    }

    stage.restart().await?;
    must_have_kept(stage, &alice).await?;
    must_have_kept(stage, &bob).await?;
    if !has_failed {
        return Err(Disk::no_write_failed());
    }
    stage.publish(&bob, &stage.new_key()).await?.demanded("a new key when its disk had room again")?;
    stage.restart().await?;
    must_have_kept(stage, &bob).await
}

/// An agent registers while the server's writes fail, and the server is restarted. It may refuse, or die. Catches a
/// credential that is handed out and never stored, and a list of agents that is emptied before it is rewritten.
#[docs_const]
async fn agents(stage: &Stage) -> Checked {
    stage.needs_call(Route::Register)?;
    let [alice] = stage.agents().await?;

    stage.server.fill_disk(&stage.cx, Disk::Full)?;
    let call = Call { caller: None, action: Action::Register { name: stage.unique_name("nora") } };
    let response = stage.send_once("nora", stage.binding().request(&call)).await?;
    let reply = response.filter(|response| response.status().is_success());
    let reply = reply.and_then(|response| stage.binding().read(Route::Register, &response).ok());

    stage.restart().await?;
    must_have_kept(stage, &alice).await?;
    let Some(Reply::Registered(nora)) = reply else { return Ok(()) };
    stage.conceal(&nora);
    let first_key = stage.binding().request(&nora.call(Action::Publish { key: stage.new_key() }));
    stage
        .send("nora", first_key)
        .await?
        .demanded("the credential that it gave out while its disk was full")?;
    Err(Disk::no_write_failed())
}
