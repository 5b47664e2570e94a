//! Generated runs: drawn steps, each checked against a model of what the server must then show.

use documented::docs_const;
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, any, prop_oneof};
use proptest::sample::select;
use sealcheck_harness::{Checked, Kind, explore};
use sealcheck_protocol::handshake::call::{Action, Call, CheckName};

use super::Case;
use super::stage::{Agent, Clock, DAY, Room, Stage};
use super::trust::ROUNDING;

const RUNS: usize = 5;
const NAMES: [&str; 3] = ["alice", "bob", "carol"];

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("generated/keys", "HS-03", KEYS_DOCS, keys).unstable().weight(600),
        Case::new("generated/rooms", "HS-05", ROOMS_DOCS, rooms).unstable().weight(600),
    ]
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
    let clock = if stage.has_clock() { Some(stage.clock().await?) } else { None };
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
    let check = async |steps: &Vec<(usize, KeyStep)>| play_keys(stage, clock.as_ref(), steps).await;
    explore(&stage.cx, vec((0..2_usize, step), 1..12), RUNS, tell, check).await
}

/// For how many days an agent's key has been the same, and how many have passed since it last sent it.
#[derive(Clone, Copy, Default)]
struct Age {
    unchanged: u64,
    untouched: u64,
}

async fn play_keys(stage: &Stage, clock: Option<&Clock<'_>>, steps: &[(usize, KeyStep)]) -> Checked {
    let agents = stage.agents::<2>().await?;
    for agent in &agents {
        stage.rotate(agent).await?;
    }
    let mut ages = [Age::default(); 2];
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
                stage.attack("mallory", "publishes a key with no credential");
                let call = Call { caller: None, action: Action::Publish { key: stage.new_key() } };
                let _ = stage.attempt("mallory", stage.binding().request(&call)).await?;
                None
            }
            KeyStep::Wait { days } => {
                if let Some(clock) = clock {
                    clock.advance(days * DAY + ROUNDING)?;
                    ages = ages
                        .map(|age| Age { unchanged: age.unchanged + days, untouched: age.untouched + days });
                }
                None
            }
        };
        if let Some(key) = offered {
            let unchanged = if key == agent.key() { ages[who].unchanged } else { 0 };
            if stage.publish(agent, &key).await?.is_accepted() {
                ages[who] = Age { unchanged, untouched: 0 };
            }
        }
        stage.expect_key(other, agent).await?;
        stage.expect_history(other, agent).await?;
        // Where publishing a key again adds to the history, the 30 days may count from either entry.
        let Age { unchanged, untouched } = ages[who];
        if (unchanged >= 30) == (untouched >= 30) {
            let when = format!("when its key is {unchanged} days old");
            stage.expect_check(other, agent, CheckName::KeyKept30Days, unchanged >= 30, &when).await?;
        }
    }
    stage.expect_history(&agents[0], &agents[1]).await?;
    stage.expect_history(&agents[1], &agents[0]).await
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
                let delivered = stage.expect_delivered(&agents[who], &rooms[room], &[item.envelope]).await;
                delivered.map_err(|stop| {
                    if item.is_overtaken && stop.kind == Kind::Accusation {
                        stop.under("HS-24")
                    } else {
                        stop
                    }
                })?;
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
        if stage.ask(&agents[who], rooms[room].post_each(&entries)).await?.is_accepted() {
            waiting.iter_mut().for_each(|item| item.is_overtaken |= item.from != who);
            waiting.extend(posted);
        }
    }
    Ok(())
}
