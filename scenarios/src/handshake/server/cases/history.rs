//! HS-03: the history has every change, in order, and nothing else.

use documented::docs_const;
use sealcheck_harness::odd::DIGIT_EDGES;
use sealcheck_harness::{Checked, Edge, Stop};
use sealcheck_protocol::handshake::call::Action;

use super::Cases;
use crate::handshake::server::requirements::HS_03;
use crate::handshake::server::stage::{Agent, DAY, Fate, Stage, is_taken, writes};

const RACERS: usize = 8;
const ROUNDS: usize = 5;

pub fn add(cases: &mut Cases) {
    cases.add("history-grows", HS_03, HISTORY_GROWS_DOCS, history_grows).needs(writes(3)).quick();
    cases.add("change-back", HS_03, CHANGE_BACK_DOCS, change_back).needs(writes(5)).quick();
    cases.add("key-republished", HS_03, KEY_REPUBLISHED_DOCS, key_republished).needs(writes(4));
    cases.add("histories-apart", HS_03, HISTORIES_APART_DOCS, histories_apart).needs(writes(5));
    cases.add("history-without-a-key", HS_03, WITHOUT_A_KEY_DOCS, without_a_key).needs(writes(0));
    cases.add("retired-key-taken", HS_03, RETIRED_KEY_TAKEN_DOCS, retired_key_taken).needs(writes(3));
    let lengths = [30, 260].map(|changes| Edge::new(changes.to_string(), changes));
    cases
        .across("long-history", HS_03, LONG_HISTORY_DOCS, lengths, long_history)
        .weight_at(|changes| 3 * *changes as u32)
        .quick_at(|changes| *changes == 30);
    cases.add("history-over-years", HS_03, HISTORY_OVER_YEARS_DOCS, history_over_years).quick();
    cases.add("history-after-restart", HS_03, AFTER_RESTART_DOCS, after_restart).weight(500);
    cases
        .add("racing-keys/one-agent", HS_03, ONE_AGENT_RACES_DOCS, one_agent_races)
        .unstable()
        .weight(400)
        .quick();
    cases.add("racing-keys/three-agents", HS_03, AGENTS_RACE_DOCS, agents_race).unstable().weight(400);
}

/// A peer reads the history after each of three rotations in quick succession. Catches a history that is cached,
/// overwritten, a step behind, or keyed by the second.
#[docs_const]
async fn history_grows(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.must_show_history(&bob, &alice).await?;
    for _ in 0..3 {
        stage.rotate(&alice).await?;
        stage.must_show_history(&bob, &alice).await?;
    }
    stage.must_show_history(&alice, &alice).await
}

/// An agent changes its key and changes it back, twice, and then returns to an older key. That is the trace which a
/// borrowed account leaves. Catches a history that is a set, or that moves an old entry in place of adding one.
#[docs_const]
async fn change_back(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let first = alice.key();
    let second = stage.rotate(&alice).await?;
    for key in [&first, &second, &stage.new_key(), &first] {
        stage.publish(&alice, key).await?.permitted("a key that the agent has retired")?;
        stage.must_show_history(&bob, &alice).await?;
    }
    Ok(())
}

/// An agent publishes its current key again, between rotations. That may add an entry or not. Catches a repeat that
/// wipes the history, or that hides the change after it.
#[docs_const]
async fn key_republished(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for _ in 0..2 {
        stage.publish(&alice, &alice.key()).await?.either_way()?;
        stage.must_show_history(&bob, &alice).await?;
        stage.must_show_key(&bob, &alice).await?;
        stage.rotate(&alice).await?;
        stage.must_show_history(&bob, &alice).await?;
    }
    Ok(())
}

/// Three agents rotate in turn. Catches one list shared by all, and a history of the caller in place of the agent
/// asked for.
#[docs_const]
async fn histories_apart(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    for agent in [&alice, &bob, &alice, &carol, &bob] {
        stage.rotate(agent).await?;
    }
    for (reader, owner) in [(&bob, &alice), (&carol, &bob), (&alice, &carol)] {
        stage.must_show_history(reader, owner).await?;
    }
    Ok(())
}

/// A peer asks for the history of an agent that has published nothing. Catches a made-up or borrowed first entry.
#[docs_const]
async fn without_a_key(stage: &Stage) -> Checked {
    let [alice] = stage.agents().await?;
    let nora = stage.keyless_agent().await?;
    stage.must_show_history(&nora, &alice).await?;
    if stage.fetch_history(&alice, &nora).await?.is_accepted()? {
        stage.must_show_history(&alice, &nora).await?;
    }
    Ok(())
}

/// An agent publishes a key that another has retired, which the server may accept or refuse. Catches entries that
/// are filed by key, and so move to the new owner, and a refusal that still leaves an entry.
#[docs_const]
async fn retired_key_taken(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let retired = stage.rotate(&alice).await?;
    stage.rotate(&alice).await?;
    stage.publish(&bob, &retired).await?.either_way()?;
    stage.must_show_history(&bob, &alice).await?;
    stage.must_show_history(&alice, &bob).await
}

/// An agent rotates many times. Catches a cap on the history, with which an intruder could push a change out of
/// sight, and entries whose numbers are sorted as text.
#[docs_const]
async fn long_history(stage: &Stage, changes: usize) -> Checked {
    let [alice, bob] = stage.agents().await?;
    for done in 0..changes {
        if !is_taken(&stage.publish(&alice, &stage.new_key()).await?)? {
            stage.cx.summarise(format!("The server took {done} changes, and has them all."));
            break;
        }
        // The entries may be numbered from 0 or from 1.
        if DIGIT_EDGES.iter().any(|edge| [*edge, edge + 1].contains(&alice.keys().len())) {
            stage.must_show_history(&bob, &alice).await?;
            stage.must_show_key(&bob, &alice).await?;
        }
    }
    stage.must_show_key(&bob, &alice).await?;
    stage.must_show_whole_history(&bob, &alice).await
}

/// Rotations lie days, months and years apart. Catches entries that expire, and times that are sorted wrongly.
#[docs_const]
async fn history_over_years(stage: &Stage) -> Checked {
    stage.require_clock().await?;
    let [alice, bob] = stage.agents().await?;
    for days in [1, 31, 200, 800] {
        stage.advance_clock(days * DAY)?;
        stage.must_show_history(&bob, &alice).await?;
        stage.rotate(&alice).await?;
    }
    stage.must_show_history(&bob, &alice).await
}

/// An agent rotates before and after a restart. Catches entry numbers that start again, so that new entries replace
/// old ones or sort before them, and a history that is read back in the order of its keys.
#[docs_const]
async fn after_restart(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    stage.rotate(&alice).await?;
    // These three are in neither rising nor falling order.
    for initials in ['U'..='Z', 'A'..='F', 'U'..='Z'] {
        let key = stage.key_such_that(|_, text| text.starts_with(|initial| initials.contains(&initial)));
        stage.publish(&alice, &key).await?.given("a new key")?;
    }
    stage.restart_keeping(&[&bob, &alice]).await?;
    stage.rotate(&alice).await?;
    stage.must_show_history(&bob, &alice).await
}

/// One agent publishes eight keys at once, five times over. Catches a lost update, and a current key that is not
/// the last in the history.
#[docs_const]
async fn one_agent_races(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    race(stage, &[&alice], &bob).await
}

/// Three agents publish keys at once. Catches a store that is rewritten whole, and a caller kept in a variable that
/// requests share.
#[docs_const]
async fn agents_race(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    race(stage, &[&alice, &bob, &carol], &alice).await
}

async fn race(stage: &Stage, racers: &[&Agent], reader: &Agent) -> Checked {
    let mut histories = Vec::new();
    for racer in racers {
        histories.push(stage.shown_history(reader, racer).await?.changes);
    }
    for _ in 0..ROUNDS {
        stage.cool_down(racers[0])?;
        let entries: Vec<_> =
            racers.iter().cycle().take(RACERS).map(|racer| (racer, stage.new_key())).collect();
        let requests =
            entries.iter().map(|(racer, key)| stage.request(racer, Action::Publish { key: key.clone() }));
        let fates = stage.race_for_a_winner(requests.collect()).await?;
        for (racer, history) in racers.iter().zip(&mut histories) {
            let own = entries.iter().zip(&fates).filter(|((sender, _), _)| sender.name == racer.name);
            let sent: Vec<_> = own.map(|((_, key), fate)| (key, *fate)).collect();
            *history = judge_round(stage, reader, racer, history, &sent).await?;
        }
    }
    Ok(())
}

/// Returns the new history, if it is the one from `before` and then the keys that may have been stored.
async fn judge_round(
    stage: &Stage,
    reader: &Agent,
    owner: &Agent,
    before: &[String],
    sent: &[(&String, Fate)],
) -> Checked<Vec<String>> {
    let shown = stage.shown_history(reader, owner).await?;
    let current = stage.fetch_key(reader, owner).await?.given("to show a published key")?.key;
    let added: Vec<String> = shown.changes.iter().filter(|key| !before.contains(key)).cloned().collect();
    let whole = [before, &added].concat();
    let is_lost = |(key, fate): &&(&String, Fate)| *fate == Fate::Accepted && !added.contains(key);
    let is_foreign = |key: &&String| !sent.iter().any(|(sent, fate)| sent == key && *fate != Fate::Refused);
    let problem = match (sent.iter().find(is_lost), added.iter().find(is_foreign)) {
        _ if !shown.agrees_with(&whole) => "no longer starts as it did before the race".to_owned(),
        (Some((key, _)), _) => format!("lacks {key}, which the server accepted"),
        (_, Some(key)) => format!("holds {key}, which the server did not accept from it"),
        _ if whole.last() != Some(&current) => format!("does not end with its current key, {current}"),
        _ => return Ok(whole),
    };
    Err(Stop::accuse(format!("After a race, the history of {} {problem}.", owner.name))
        .received(shown.changes.join(", ")))
}
