//! HS-01: a published key is served as it was sent.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};

use super::stage::Stage;
use super::{Case, writes};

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

pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        Case::new("key-published", "HS-01", KEY_PUBLISHED_DOCS, key_published).needs(writes(2)).quick(),
        Case::new("key-rotated", "HS-01", KEY_ROTATED_DOCS, key_rotated).needs(writes(4)).quick(),
        Case::new("key-absent", "HS-01", KEY_ABSENT_DOCS, key_absent).needs(writes(0)).quick(),
        Case::new("key-after-a-miss", "HS-01", KEY_AFTER_A_MISS_DOCS, key_after_a_miss),
        Case::new("key-almost-the-same", "HS-01", KEY_ALMOST_THE_SAME_DOCS, key_almost_the_same)
            .needs(writes(7)),
        Case::new("keys-of-many-agents", "HS-01", KEYS_OF_MANY_AGENTS_DOCS, keys_of_many_agents),
    ];
    cases.extend(SHAPES.map(|(name, shapes)| {
        let script = async move |stage: &Stage| key_bytes(stage, shapes).await;
        let case = Case::new(format!("key-bytes/{name}"), "HS-01", KEY_BYTES_DOCS, script);
        case.needs(writes(4)).quick_if(name == "plus-and-slash")
    }));
    cases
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
        stage.expect_key(reader, owner).await?;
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
        stage.expect_key(&bob, &alice).await?;
        stage.publish(&alice, &stage.new_key()).await?.demanded("a new key from an agent that has one")?;
        stage.expect_key(&carol, &alice).await?;
    }
    stage.expect_key(&bob, &alice).await?;
    let _ = stage.publish(&alice, &first).await?;
    stage.expect_key(&bob, &alice).await?;
    stage.expect_key(&alice, &bob).await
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
        if id == unknown {
            stage.attack(reader.name, "asks for the key of an agent that does not exist");
        }
        let served = stage.fetch_key_of(reader, id.clone()).await?.ok();
        if let Some(served) = served.filter(|served| !served.key.is_empty()) {
            let stop = Stop::accuse(format!("The server showed a key for {id}, which published none."));
            return Err(stop.expected("a refusal").received(served.key));
        }
    }
    Ok(())
}

/// A peer asks for a key before it is published, and again after. Catches a remembered "not found".
#[docs_const]
async fn key_after_a_miss(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    let _ = stage.fetch_key(&alice, &nora).await?;
    stage.publish(&nora, &stage.new_key()).await?.demanded("an agent's first key")?;
    stage.expect_key(&alice, &nora).await
}

/// Keys are published whose bytes or base64 are easy to damage. Catches URL decoding, the URL-safe alphabet,
/// trimming, C strings and keys stored as numbers.
#[docs_const]
async fn key_bytes(stage: &Stage, shapes: &[Shape]) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for shape in shapes {
        stage.publish(&alice, &stage.key_such_that(shape)).await?.demanded("a valid key")?;
        stage.expect_key(&bob, &alice).await?;
        stage.expect_history(&bob, &alice).await?;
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
            stage.expect_key(&bob, agent).await?;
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
        stage.expect_key(reader, owner).await?;
    }
    Ok(())
}
