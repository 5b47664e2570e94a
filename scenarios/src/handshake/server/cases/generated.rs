//! Generated runs: drawn steps, each checked against a model of what the server must then show.

use documented::docs_const;
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use sealcheck_harness::{Checked, Under, explore};
use sealcheck_protocol::handshake::call::{Action, Call, CheckName};

use super::Cases;
use crate::handshake::server::requirements::{HS_03, HS_05, HS_24};
use crate::handshake::server::stage::{Agent, DAY, HOUR, ROUNDING, Room, Stage, is_taken};

const RUNS: usize = 5;
const NAMES: [&str; 3] = ["alice", "bob", "carol"];

pub fn add(cases: &mut Cases) {
    cases.add("generated/keys", HS_03, KEYS_DOCS, keys).unstable().weight(600);
    cases.add("generated/rooms", HS_05, ROOMS_DOCS, rooms).unstable().weight(600);
}

#[derive(Clone, Copy, Debug)]
enum KeyStep {
    Rotate,
    Republish,
    ChangeBack,
    TakeRetired,
    PublishAnonymously,
    Wait { days: u64 },
}

/// Agents rotate, publish again, change back and take each other's retired keys, strangers try to publish, and days
/// pass, in a drawn order. After each step the key, the history and the 30-day check must be what a model says.
#[docs_const]
async fn keys(stage: &Stage) -> Checked {
    if stage.server.has_clock() {
        stage.require_clock().await?;
    }
    let step = prop_oneof![
        3 => Just(KeyStep::Rotate),
        1 => Just(KeyStep::Republish),
        2 => Just(KeyStep::ChangeBack),
        1 => Just(KeyStep::TakeRetired),
        1 => Just(KeyStep::PublishAnonymously),
        3 => select(&[1, 14, 29, 30][..]).prop_map(|days| KeyStep::Wait { days }),
    ];
    let tell = |steps: &Vec<(usize, KeyStep)>| {
        let told = steps.iter().map(|(who, step)| match (NAMES[*who], step) {
            (name, KeyStep::Rotate) => format!("{name} rotates"),
            (name, KeyStep::Republish) => format!("{name} publishes the same key again"),
            (name, KeyStep::ChangeBack) => format!("{name} goes back to the previous key"),
            (name, KeyStep::TakeRetired) => format!("{name} takes the other's retired key"),
            (name, KeyStep::PublishAnonymously) => format!("a stranger publishes a key after {name}"),
            (_, KeyStep::Wait { days }) => format!("{days} days pass"),
        });
        told.collect::<Vec<_>>().join("; ")
    };
    let check = async |steps: &Vec<(usize, KeyStep)>| play_keys(stage, steps).await;
    explore(&stage.cx, vec((0..2_usize, step), 1..12), RUNS, tell, check).await
}

/// When an agent's key last changed, and when the agent last sent it, by the seconds that the clock has been moved.
#[derive(Clone, Copy)]
struct Times {
    changed: u64,
    sent: u64,
}

async fn play_keys(stage: &Stage, steps: &[(usize, KeyStep)]) -> Checked {
    let agents = stage.agents::<2>().await?;
    let now = || stage.server.clock_offset();
    let mut times = Vec::new();
    for agent in &agents {
        stage.rotate(agent).await?;
        times.push(Times { changed: now(), sent: now() });
    }
    for &(who, step) in steps {
        let (agent, other) = (&agents[who], &agents[1 - who]);
        let retired =
            |owner: &Agent| owner.keys().into_iter().rfind(|key| *key != agent.key() && *key != other.key());
        let offered = match step {
            KeyStep::Rotate => Some(stage.new_key()),
            KeyStep::Republish => Some(agent.key()),
            KeyStep::ChangeBack => retired(agent),
            KeyStep::TakeRetired => retired(other),
            KeyStep::PublishAnonymously => {
                let call = Call { caller: None, action: Action::Publish { key: stage.new_key() } };
                stage
                    .provoke(
                        "mallory",
                        "publishes a key with no credential",
                        stage.binding().request(&call),
                        false,
                    )
                    .await?;
                None
            }
            KeyStep::Wait { days } => {
                if stage.server.has_clock() {
                    stage.advance_clock(days * DAY + ROUNDING)?;
                }
                None
            }
        };
        if let Some(key) = offered {
            let is_a_change = key != agent.key();
            if is_taken(&stage.publish(agent, &key).await?)? {
                times[who] =
                    Times { changed: if is_a_change { now() } else { times[who].changed }, sent: now() };
            }
        }
        stage.must_show_key(other, agent).await?;
        stage.must_show_history(other, agent).await?;
        // Where publishing a key again adds to the history, the 30 days may count from either entry.
        let (unchanged, is_old) = (now() - times[who].changed, now() - times[who].sent >= stage.old_enough());
        if is_old || unchanged + HOUR < stage.too_young() {
            let when = format!("when its key is {} days old", unchanged / DAY);
            stage.must_show_check(other, agent, CheckName::KeyKept30Days, is_old, &when).await?;
        }
    }
    stage.must_show_history(&agents[0], &agents[1]).await?;
    stage.must_show_history(&agents[1], &agents[0]).await
}

#[derive(Clone, Copy, Debug)]
enum RoomStep {
    /// To the next member, or to both others.
    Post {
        to_both: bool,
    },
    Read,
}

/// Three members post and read in two rooms, in a drawn order. Each read must bring every envelope that a model says
/// is waiting.
#[docs_const]
async fn rooms(stage: &Stage) -> Checked {
    let step = prop_oneof![1 => Just(RoomStep::Read), 2 => any::<bool>().prop_map(|to_both| RoomStep::Post { to_both })];
    let tell = |steps: &Vec<(usize, usize, RoomStep)>| {
        let told = steps.iter().map(|(who, room, step)| {
            let deed = match step {
                RoomStep::Read => "reads".to_owned(),
                RoomStep::Post { to_both: true } => "posts to both others".to_owned(),
                RoomStep::Post { to_both: false } => format!("posts to {}", NAMES[(who + 1) % 3]),
            };
            format!("{} {deed} in room {}", NAMES[*who], room + 1)
        });
        told.chain(["everyone reads".to_owned()]).collect::<Vec<_>>().join("; ")
    };
    let check = async |steps: &Vec<(usize, usize, RoomStep)>| play_rooms(stage, steps).await;
    explore(&stage.cx, vec((0..3_usize, 0..2_usize, step), 1..16), RUNS, tell, check).await
}

/// An envelope that its recipient has not read yet.
struct Waiting {
    room: usize,
    from: usize,
    to: usize,
    envelope: String,
    /// Whether another sender has posted since, which makes its loss a matter for HS-24.
    is_overtaken: bool,
}

async fn play_rooms(stage: &Stage, steps: &[(usize, usize, RoomStep)]) -> Checked {
    let agents = stage.agents::<3>().await?;
    let [alice, bob, carol] = &agents;
    let rooms: [Room; 2] = [stage.room(alice, &[bob, carol]).await?, stage.room(carol, &[alice, bob]).await?];
    let mut waiting: Vec<Waiting> = Vec::new();
    let everyone_reads = (0..3).flat_map(|who| [(who, 0, RoomStep::Read), (who, 1, RoomStep::Read)]);
    for (who, room, step) in steps.iter().copied().chain(everyone_reads) {
        let RoomStep::Post { to_both } = step else {
            let due: Vec<_> = waiting.extract_if(.., |item| item.to == who && item.room == room).collect();
            for item in due {
                let delivered = stage.must_deliver(&agents[who], &rooms[room], &[item.envelope]).await;
                delivered.under(if item.is_overtaken { HS_24 } else { HS_05 })?;
            }
            continue;
        };
        let posted: Vec<_> = (1..=1 + usize::from(to_both))
            .map(|next| Waiting {
                room,
                from: who,
                to: (who + next) % 3,
                envelope: stage.new_envelope(),
                is_overtaken: false,
            })
            .collect();
        let entries: Vec<_> = posted.iter().map(|item| (&agents[item.to], &item.envelope)).collect();
        if stage.try_post_each(&agents[who], &rooms[room], &entries).await?.is_accepted()? {
            waiting.iter_mut().for_each(|item| item.is_overtaken |= item.from != who);
            waiting.extend(posted);
        }
    }
    Ok(())
}
