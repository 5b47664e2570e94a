//! HS-20: what is not 32 bytes of base64 does not become a key.

use documented::docs_const;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::call::{Action, CheckName};
use sealcheck_protocol::handshake::sealed::has_base64_symbols;
use serde_json::{Value, json};

use super::Cases;
use crate::handshake::server::requirements::HS_20;
use crate::handshake::server::stage::{Agent, DAY, Stage, forgetful, spelling::LENIENT, writes};

/// Bodies that are wrong in one way, made from a good key, with their descriptions.
type Spoil = fn(&str) -> Vec<(String, Value)>;

const SPOILS: [(&str, Spoil); 3] =
    [("length", wrong_lengths), ("alphabet", wrong_alphabets), ("type", wrong_types)];

pub fn add(cases: &mut Cases) {
    for (name, spoil) in SPOILS {
        cases
            .across("malformed-key", HS_20, MALFORMED_KEY_DOCS, [Edge::new(name, spoil)], malformed_key)
            .needs(writes(9))
            .quick_at(|_| name == "length");
    }
    cases.add("malformed-key/spelling", HS_20, SPELLING_DOCS, spelling).needs(writes(LENIENT.len()));
    cases.add("malformed-first-key", HS_20, MALFORMED_FIRST_KEY_DOCS, malformed_first_key);
    cases.add("malformed-key-keeps-age", HS_20, KEEPS_AGE_DOCS, keeps_age);
    cases.add("malformed-key/across-a-restart", HS_20, ACROSS_A_RESTART_DOCS, across_a_restart).weight(500);
}

fn bodies<const N: usize>(keys: [(&str, Value); N]) -> Vec<(String, Value)> {
    keys.into_iter().map(|(what, key)| (what.to_owned(), json!({"key": key}))).collect()
}

/// 31 and 33 bytes take 44 characters of base64, as 32 do.
fn wrong_lengths(key: &str) -> Vec<(String, Value)> {
    let bytes = from_base64(key).unwrap_or_default().repeat(2);
    let body =
        |length: usize| (format!("a key of {length} bytes"), json!({"key": to_base64(&bytes[..length])}));
    [31, 33, 0, 1, 16, 24, 44, 64].map(body).into()
}

fn wrong_alphabets(key: &str) -> Vec<(String, Value)> {
    let (start, end) = key.split_at(20);
    bodies([
        ("a key with `!` for one of its digits", format!("{start}!{}", &end[1..]).into()),
        ("a key with `!` among its digits", format!("{start}!{end}").into()),
        ("a key with four `*` among its digits", format!("{start}****{end}").into()),
        ("a key with a letter from outside ASCII", format!("{start}é{}", &end[1..]).into()),
        ("a key with a NUL after it", format!("{key}\0").into()),
        ("a key with more digits after its padding", format!("{key}AAAA").into()),
        ("a key in hex", hex::encode(from_base64(key).unwrap_or_default()).into()),
        ("44 characters of prose as a key", "This is not a key, and it is not base64, no.".into()),
    ])
}

fn wrong_types(key: &str) -> Vec<(String, Value)> {
    let mut bodies = bodies([
        ("`null` as a key", Value::Null),
        ("`true` as a key", true.into()),
        ("a number as a key", 32.into()),
        ("a key inside a list", json!([key])),
        ("a key inside an object", json!({"key": key})),
        ("a list of 32 numbers as a key", json!(from_base64(key))),
    ]);
    bodies.push(("a body with no key".into(), json!({})));
    bodies
}

async fn offer_each(stage: &Stage, spoil: Spoil, reader: &Agent, owner: &Agent) -> Checked {
    let before = stage.snapshot(reader, owner).await?;
    for (what, body) in spoil(&stage.new_key()) {
        stage.cool_down(owner)?;
        let request = stage.request(owner, Action::Publish { key: String::new() });
        stage
            .attack(owner.name, &format!("publishes {what}"), request.map(|_| body.to_string().into()))
            .await?
            .forbidden(&what)?;
        stage.must_be_unchanged(reader, owner, &before, &format!("the server refused {what}")).await?;
    }
    Ok(())
}

/// An agent with a good key publishes things that are no key, and then a good one. Catches a missing check, a check
/// of the text's length alone, a decoder that skips what it cannot read, and a write made before the check.
#[docs_const]
async fn malformed_key(stage: &Stage, spoil: Spoil) -> Checked {
    let [alice, bob] = stage.agents().await?;
    offer_each(stage, spoil, &bob, &alice).await?;
    stage.rotate(&alice).await.map(drop)
}

/// An agent publishes 32 bytes in spellings that only a lenient decoder reads. The server may refuse them, or serve
/// them in standard base64. Catches one that passes the odd spelling on to peers, whose decoders may be strict.
#[docs_const]
async fn spelling(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for (_, how, respell) in LENIENT {
        let before = stage.snapshot(&bob, &alice).await?;
        let key = stage.key_such_that(|bytes, _| has_base64_symbols(bytes));
        if !stage.offer(&alice, &respell(&key), &format!("a key {how}")).await?.is_accepted()? {
            stage
                .must_be_unchanged(&bob, &alice, &before, &format!("the server refused a key {how}"))
                .await?;
            continue;
        }
        let served = stage.fetch_key(&bob, &alice).await?.given("to show a published key")?.key;
        let is_mended =
            served != respell(&key) && from_base64(&served).is_some_and(|bytes| bytes.len() == 32);
        stage.cx.expect(is_mended, || {
            let stop =
                Stop::accuse(format!("The server accepted a key {how}, and serves it to peers unmended."));
            stop.expected(format!("a refusal, or {key:?}")).received(format!("{served:?}"))
        })?;
    }
    Ok(())
}

/// An agent with no key publishes things that are no key. Catches a check made only on the path that replaces one.
#[docs_const]
async fn malformed_first_key(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.newcomer("nora").await?;
    for (_, spoil) in SPOILS {
        offer_each(stage, spoil, &alice, &nora).await?;
    }
    stage.rotate(&nora).await.map(drop)
}

/// An agent whose key is 31 days old publishes things that are no key. Catches a refusal that restarts the 30 days.
#[docs_const]
async fn keeps_age(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    stage.advance_clock(31 * DAY)?;
    if !stage.passes(&bob, &alice, CheckName::KeyKept30Days).await? {
        return Err(Stop::skip("This needs a key that passes the 30-day check (HS-04)."));
    }
    offer_each(stage, wrong_lengths, &bob, &alice).await?;
    stage.cx.expect(stage.passes(&bob, &alice, CheckName::KeyKept30Days).await?, || {
        Stop::accuse("A key that the server refused restarted the 30 days of the key that it kept.")
    })
}

/// An agent publishes things that are no key, before a restart and after it. Catches a request that is written to a log
/// before it is checked, and so takes effect when the log is read back.
#[docs_const]
async fn across_a_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    offer_each(stage, wrong_lengths, &bob, &alice).await?;
    stage.restart().await?;
    let after = stage.state_of(&alice, &alice).await?;
    let is_malformed = |key: &String| from_base64(key).is_none_or(|bytes| bytes.len() != 32);
    stage.cx.expect(!after.history.iter().chain(&after.key).any(is_malformed), || {
        Stop::accuse("After a restart, the server shows a key that it had refused.").received(&after)
    })?;
    if after.key.is_none() {
        return Err(forgetful());
    }
    offer_each(stage, wrong_alphabets, &alice, &alice).await
}
