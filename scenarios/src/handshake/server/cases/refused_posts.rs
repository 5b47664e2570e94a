//! HS-27: a post that is refused delivers nothing.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use serde_json::{Value, json};

use super::Cases;
use crate::handshake::server::requirements::HS_27;
use crate::handshake::server::stage::{Agent, Room, Stage, writes};

/// What might get a post refused: its description, a recipient and an envelope.
type BadEntry = (&'static str, String, Value);

pub fn add(cases: &mut Cases) {
    cases.add("refused-post/outsider", HS_27, OUTSIDER_DOCS, outsider).needs(writes(16)).quick();
    cases.add("refused-post/malformed", HS_27, MALFORMED_DOCS, malformed);
    cases.add("refused-post/after-restart", HS_27, AFTER_RESTART_DOCS, after_restart).weight(500);
}

/// A server that sorts the recipients meets the last of these after any member.
fn for_outsiders(stage: &Stage, outsider: &Agent) -> Vec<BadEntry> {
    let entry = |who, id| (who, id, stage.new_envelope().into());
    vec![
        entry("an envelope for an outsider", outsider.id()),
        entry("an envelope for an unknown agent", outsider.id() + "0000000000"),
        entry("an envelope for an unknown agent", "z".repeat(12)),
    ]
}

fn malformed_for(member: &Agent) -> Vec<BadEntry> {
    vec![
        ("an envelope that is not base64", member.id(), json!("not base64!")),
        ("a number as an envelope", member.id(), json!(7)),
        ("an envelope of 12 kB", member.id(), json!("A".repeat(16_000))),
    ]
}

/// Posts a good envelope for `to` beside a bad entry, and returns the good one if the post is refused.
async fn refused(
    stage: &Stage,
    from: &Agent,
    to: &Agent,
    room: &Room,
    bad: BadEntry,
    is_bad_first: bool,
) -> Checked<Option<String>> {
    let (what, envelope) = (bad.0, stage.new_envelope());
    let mut entries = [(to.id(), envelope.as_str().into()), (bad.1, bad.2)];
    entries.rotate_left(is_bad_first.into());
    stage.make_way(to, room).await?;
    let about = format!("posts a good envelope and {what}");
    let answer = stage.attack(from.name, &about, stage.raw_post(from, room, &entries)).await?;
    Ok((!answer.is_accepted()?).then_some(envelope))
}

fn none_was_refused() -> Stop {
    Stop::skip("The server accepts these posts, so none could be refused in part.")
}

/// Tries each bad entry before and after a good one, and says how many of these posts were refused.
async fn try_each(
    stage: &Stage,
    from: &Agent,
    to: &Agent,
    room: &Room,
    entries: Vec<BadEntry>,
) -> Checked<usize> {
    let mut withheld = Vec::new();
    for bad in entries {
        let what = format!("a post with {}", bad.0);
        for is_bad_first in [false, true] {
            let envelope = refused(stage, from, to, room, bad.clone(), is_bad_first).await?;
            withheld.extend(envelope.map(|envelope| (envelope, what.clone())));
        }
    }
    let control = stage.post(from, to, room).await?;
    let has_arrived = stage.finds(to, room, &control).await?;
    for (envelope, what) in &withheld {
        stage.must_not_deliver(to, room, envelope, what).await?;
    }
    if !has_arrived {
        return Err(Stop::inconclusive(
            "A good post was not delivered either, so the refusals show nothing.",
        ));
    }
    Ok(withheld.len())
}

/// A post holds an envelope for a member and one for somebody else, in either order, and a good post follows. Catches
/// envelopes that are stored as they are checked, and a transaction that is left for the next request to commit.
#[docs_const]
async fn outsider(stage: &Stage) -> Checked {
    stage.needs_members()?;
    let [alice, bob, carol] = stage.agents().await?;
    let mut refusals = 0;
    for (member, outsider) in [(&bob, &carol), (&carol, &bob)] {
        let room = stage.room(&alice, &[member]).await?;
        refusals += try_each(stage, &alice, member, &room, for_outsiders(stage, outsider)).await?;
    }
    if refusals == 0 { Err(none_was_refused()) } else { Ok(()) }
}

/// A post holds a good envelope for one member, and for another one that is malformed or large, in either order.
/// Catches a server that checks all the recipients first, but each envelope only as it stores it.
#[docs_const]
async fn malformed(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let mut refusals = 0;
    for (member, other) in [(&bob, &carol), (&carol, &bob)] {
        let room = stage.room(&alice, &[member, other]).await?;
        refusals += try_each(stage, &alice, member, &room, malformed_for(other)).await?;
    }
    if refusals == 0 { Err(none_was_refused()) } else { Ok(()) }
}

/// A post that is partly bad is refused, and the server is restarted. Catches a request that is written to a log before
/// it is checked, and so takes effect when the log is read back.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    let [alice, bob, carol, dave] = stage.agents().await?;
    let room = stage.room(&alice, &[&bob, &carol]).await?;
    let mut withheld = Vec::new();
    for bad in [for_outsiders(stage, &dave), malformed_for(&carol)].concat() {
        withheld.extend(refused(stage, &alice, &bob, &room, bad, false).await?);
    }
    if withheld.is_empty() {
        return Err(none_was_refused());
    }
    let control = stage.post(&alice, &bob, &room).await?;
    stage.restart_keeping(&[&alice, &bob]).await?;
    for envelope in withheld {
        stage.must_not_deliver(&bob, &room, &envelope, "a post before a restart").await?;
    }
    if stage.finds(&bob, &room, &control).await? {
        return Ok(());
    }
    Err(Stop::skip("The server forgets its envelopes at a restart, as it may."))
}
