//! HS-26: whoever loses a race gets a clean answer. The race itself holds a server error against the server.

use std::collections::BTreeSet;

use documented::docs_const;
use sealcheck_harness::{Checked, Stop, Under};
use sealcheck_protocol::handshake::call::{Action, Call, Reply, Route};

use super::Cases;
use crate::handshake::server::requirements::{HS_02, HS_26};
use crate::handshake::server::stage::Stage;

const RACERS: usize = 6;
const ROUNDS: usize = 3;

pub fn add(cases: &mut Cases) {
    cases.add("race-loser/registration", HS_26, REGISTRATION_DOCS, registration).unstable().weight(200);
    cases.add("race-loser/first-key", HS_26, FIRST_KEY_DOCS, first_key).unstable().weight(200);
    cases.add("race-loser/room", HS_26, ROOM_DOCS, room).unstable().weight(200);
}

/// Strangers register at the same moment, in pairs that ask for one name. Catches a violated unique index that escapes as
/// a server error, and one id that is given to two of them.
#[docs_const]
async fn registration(stage: &Stage) -> Checked {
    stage.newcomer("nora").await?;
    for _ in 0..ROUNDS {
        let names = [(); RACERS / 2].map(|()| stage.unique_name("racer"));
        let calls = names
            .iter()
            .flat_map(|name| [name, name])
            .map(|name| Call { caller: None, action: Action::Register { name: name.clone() } });
        let responses = stage.race(calls.map(|call| stage.binding().request(&call)).collect()).await?;
        let mut ids = BTreeSet::new();
        for response in responses.iter().flatten() {
            let Ok(Reply::Registered(agent)) = stage.binding().read(Route::Register, response) else {
                continue;
            };
            stage.conceal(&agent);
            let first_key = stage.binding().request(&agent.call(Action::Publish { key: stage.new_key() }));
            if !agent.agent_id.is_empty() && stage.send("a racer", first_key).await?.is_accepted()? {
                let shared =
                    || Stop::accuse("Two callers that registered at once can both set the key of one agent.");
                stage.cx.expect(ids.insert(agent.agent_id), shared).under(HS_02)?;
            }
        }
    }
    Ok(())
}

/// An agent with no key publishes its first at the same moment over several connections, some of them with one key.
/// Catches a row that is looked for and then inserted, so that the second insert escapes as a server error.
#[docs_const]
async fn first_key(stage: &Stage) -> Checked {
    for _ in 0..ROUNDS {
        let nora = stage.newcomer("nora").await?;
        let keys = [(); 2].map(|()| stage.new_key());
        let requests = keys
            .iter()
            .cycle()
            .take(RACERS)
            .map(|key| stage.request(&nora, Action::Publish { key: key.clone() }));
        stage.race_for_a_winner(requests.collect()).await?;
        stage.fetch_key(&nora, &nora).await?.given("to show a published key")?;
    }
    Ok(())
}

/// Two agents ask for rooms with each other at the same moment, and then send one post several times at once. Catches a
/// clash of ids or of numbers that escapes as a server error.
#[docs_const]
async fn room(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for _ in 0..ROUNDS {
        let room = stage.room(&alice, &[&bob]).await?;
        if stage.binding().has(Route::CreateRoom) {
            let name = stage.unique_name("room");
            let requests =
                [(&alice, &bob), (&bob, &alice)].repeat(RACERS / 2).into_iter().map(|(creator, other)| {
                    stage.request(
                        creator,
                        Action::CreateRoom { name: name.clone(), members: vec![other.id()] },
                    )
                });
            stage.race(requests.collect()).await?;
        }
        stage.make_way(&bob, &room).await?;
        let post = stage.request(&alice, room.post(&bob, &stage.new_envelope()));
        stage.race_for_a_winner(vec![post; RACERS]).await?;
    }
    Ok(())
}
