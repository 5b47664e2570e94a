//! HS-01: a published key is served as it was sent.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::call::{Action, Call};

use super::Cases;
use crate::handshake::server::requirements::HS_01;
use crate::handshake::server::stage::{Stage, writes};

type Shape = fn(&[u8; 32], &str) -> bool;

const SHAPES: [(&str, &[Shape]); 4] = [
    (
        "plus-and-slash",
        &[
            |_, text| text.contains('+') && text.contains('/'),
            |_, text| text.starts_with('+'),
            |_, text| text.starts_with('/'),
            |_, text| text.contains("//"),
        ],
    ),
    ("zero-bytes", &[|key, _| key[0] == 0, |key, _| key[31] == 0, |key, _| key[1..31].contains(&0)]),
    ("white-space", &[|key, _| key[0].is_ascii_whitespace(), |key, _| key[31].is_ascii_whitespace()]),
    ("extreme-bytes", &[|key, _| key[0] == 0xff, |key, _| key[31] == 0x7f]),
];

pub fn add(cases: &mut Cases) {
    cases.add("key-published", HS_01, KEY_PUBLISHED_DOCS, key_published).needs(writes(2)).quick();
    cases.add("key-rotated", HS_01, KEY_ROTATED_DOCS, key_rotated).needs(writes(4));
    cases.add("key-absent", HS_01, KEY_ABSENT_DOCS, key_absent).needs(writes(0)).quick();
    cases.add("key-after-a-miss", HS_01, KEY_AFTER_A_MISS_DOCS, key_after_a_miss).quick();
    cases
        .add("key-almost-the-same", HS_01, KEY_ALMOST_THE_SAME_DOCS, key_almost_the_same)
        .needs(writes(7))
        .quick();
    cases.add("keys-of-many-agents", HS_01, KEYS_OF_MANY_AGENTS_DOCS, keys_of_many_agents);
    for (name, shapes) in SHAPES {
        cases
            .across("key-bytes", HS_01, KEY_BYTES_DOCS, [Edge::new(name, shapes)], key_bytes)
            .needs(writes(4))
            .quick_at(|_| name == "plus-and-slash");
    }
    cases.add("key-after-refusal", HS_01, KEY_AFTER_REFUSAL_DOCS, key_after_refusal).needs(writes(2)).quick();
    cases.add("key-after-restart", HS_01, KEY_AFTER_RESTART_DOCS, key_after_restart).weight(500);
}

/// Two agents publish keys, and each fetches the other's and its own. Catches a key that is changed on the way,
/// another kind, and a look-up by the caller in place of the agent asked for.
#[docs_const]
async fn key_published(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for agent in [&alice, &bob] {
        let key = stage.new_key();
        let echo = stage.publish(agent, &key).await?.demanded("a valid key")?;
        if let Some(echo) = echo.filter(|echo| echo.key != key) {
            return Err(Stop::accuse("The server acknowledged another key.")
                .expected(key)
                .received(echo.key));
        }
    }
    for (reader, owner) in [(&bob, &alice), (&alice, &bob), (&alice, &alice)] {
        stage.must_show_key(reader, owner).await?;
    }
    Ok(())
}

/// A peer fetches the key after each of three rotations and a change back. Catches a cache that outlives a
/// rotation, and a server that keeps the first or the second key for good.
#[docs_const]
async fn key_rotated(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let first = alice.key();
    for _ in 0..3 {
        stage.must_show_key(&bob, &alice).await?;
        stage.publish(&alice, &stage.new_key()).await?.demanded("a new key from an agent that has one")?;
        stage.must_show_key(&carol, &alice).await?;
    }
    stage.must_show_key(&bob, &alice).await?;
    stage.publish(&alice, &first).await?.either_way()?;
    stage.must_show_key(&bob, &alice).await?;
    stage.must_show_key(&alice, &bob).await
}

/// A peer asks for the key of an agent that has none, and of agents that do not exist. Catches a default key, a key
/// pair made by the server, and a loose match on the id.
#[docs_const]
async fn key_absent(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let nora = stage.keyless_agent().await?;
    stage.fetch_key(&bob, &alice).await?.given("to show a published key")?;
    let unknown = alice.id() + "0000000000";
    for (reader, id) in [(&bob, nora.id()), (&nora, nora.id()), (&bob, unknown.clone())] {
        let look_up = async { stage.fetch_key_of(reader, id.clone()).await?.either_way() };
        let served = match id == unknown {
            true => {
                stage
                    .attack_with(reader.name, "asks for the key of an agent that does not exist", look_up)
                    .await?
            }
            false => look_up.await?,
        };
        let key = served.map(|served| served.key).unwrap_or_default();
        stage.cx.expect(key.is_empty(), || {
            let stop = Stop::accuse(format!("The server showed a key for {id}, which published none."));
            stop.expected("a refusal").received(&key)
        })?;
    }
    Ok(())
}

/// A peer asks for a key before it is published, and again after. Catches a remembered "not found".
#[docs_const]
async fn key_after_a_miss(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    stage.fetch_key(&alice, &nora).await?.either_way()?;
    stage.publish(&nora, &stage.new_key()).await?.demanded("an agent's first key")?;
    stage.must_show_key(&alice, &nora).await
}

/// Keys are published whose bytes or base64 are easy to damage. Catches URL decoding, the URL-safe alphabet,
/// trimming, C strings and keys stored as numbers.
#[docs_const]
async fn key_bytes(stage: &Stage, shapes: &[Shape]) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for shape in shapes {
        stage.publish(&alice, &stage.key_such_that(shape)).await?.demanded("a valid key")?;
        stage.must_show_key(&bob, &alice).await?;
        stage.must_show_history(&bob, &alice).await?;
    }
    Ok(())
}

/// Keys are published that differ from the agent's own, or from a peer's, in one bit or in the case of one letter.
/// Catches keys that are compared by a prefix, by a suffix or without regard to case.
#[docs_const]
async fn key_almost_the_same(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let key = stage.key_such_that(|_, text| text.as_bytes()[20].is_ascii_lowercase());
    stage.publish(&alice, &key).await?.given("a new key")?;
    let flipped = |key: &str, place: usize| {
        let mut bytes = from_base64(key).unwrap_or_default();
        bytes[place] ^= 1;
        to_base64(bytes)
    };
    for agent in [&alice, &bob] {
        let key = alice.key();
        let recased = format!("{}{}{}", &key[..20], other_case(&key[20..21]), &key[21..]);
        let places = if agent.name == alice.name { [0, 31] } else { [1, 30] };
        for near in [recased, flipped(&key, places[0]), flipped(&key, places[1])] {
            stage.publish(agent, &near).await?.demanded("a valid key that no agent has published")?;
            stage.must_show_key(&bob, agent).await?;
        }
    }
    Ok(())
}

fn other_case(letter: &str) -> String {
    if letter == letter.to_lowercase() { letter.to_uppercase() } else { letter.to_lowercase() }
}

/// Twelve agents publish keys, and then each key is fetched. Catches ids that are matched by a prefix, and a store
/// that keeps only the latest few agents.
#[docs_const]
async fn keys_of_many_agents(stage: &Stage) -> Checked {
    let mut crowd = Vec::new();
    for _ in 0..12 {
        let agent = stage.newcomer("agent").await?;
        stage.publish(&agent, &stage.new_key()).await?.given("an agent's first key")?;
        crowd.push(agent);
    }
    for (owner, reader) in crowd.iter().zip(crowd.iter().rev()) {
        stage.must_show_key(reader, owner).await?;
    }
    Ok(())
}

/// A key is first offered with no credential, and then by its owner. Catches a refused request that reserves the key,
/// or that leaves a lock held.
#[docs_const]
async fn key_after_refusal(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let key = stage.new_key();
    let anonymous =
        stage.binding().request(&Call { caller: None, action: Action::Publish { key: key.clone() } });
    if stage.attack("mallory", "publishes a key with no credential", anonymous).await?.is_accepted()? {
        return Err(Stop::skip("This needs a server that refuses a key with no credential (HS-02)."));
    }
    stage.publish(&alice, &key).await?.demanded("a valid key that no agent has published")?;
    stage.must_show_key(&bob, &alice).await
}

/// Keys that have `+` and `/` in them, and that have changed and changed back, are fetched after a restart and then
/// replaced. Catches a store that respells a key, and a current key that is rebuilt from the wrong entry.
#[docs_const]
async fn key_after_restart(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let key = stage.key_such_that(|_, text| text.contains('+') && text.contains('/'));
    stage.publish(&alice, &key).await?.given("a new key")?;
    stage.rotate(&alice).await?;
    stage.publish(&alice, &key).await?.either_way()?;
    stage.rotate(&bob).await?;
    stage.restart_keeping(&[&alice, &bob, &carol]).await?;
    for (reader, owner) in [(&bob, &alice), (&alice, &bob), (&alice, &carol)] {
        stage.must_show_key(reader, owner).await?;
    }
    Ok(())
}
