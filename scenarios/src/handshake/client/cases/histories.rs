//! What the client makes of a key history: HC-23.

use documented::docs_const;
use sealcheck_harness::http::Action as Served;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::call::{KeyChange, Reply, Route};

use super::Cases;
use crate::handshake::client::requirements::HC_23;
use crate::handshake::client::stage::{
    Client, Incoming, Interceptor, Moves, Peer, Situation, Stage, best_of_two, sides,
};

pub fn add(cases: &mut Cases) {
    let (known, either) = (&Situation::ALL[1..], &Situation::ALL[..2]);
    cases
        .across("history-changes-back", HC_23, CHANGES_BACK_DOCS, Situation::by_side(known), changes_back)
        .quick_at(|(situation, _)| *situation == Situation::Later);
    cases.across("history-changes-back-after-many", HC_23, AFTER_MANY_DOCS, sides(), after_many);
    cases.across("history-changes-back-via-old-key", HC_23, VIA_OLD_KEY_DOCS, sides(), via_old_key);
    cases.add("history-changes-back-among-hundreds", HC_23, AMONG_HUNDREDS_DOCS, among_hundreds);
    cases.across("history-shrinks", HC_23, SHRINKS_DOCS, sides(), shrinks);
    cases.across("history-unavailable", HC_23, UNAVAILABLE_DOCS, Situation::by_side(either), unavailable);
    cases.across("history-disagrees", HC_23, DISAGREES_DOCS, Situation::by_side(either), disagrees);
    cases.across(
        "reply-for-other-agent",
        HC_23,
        FOR_OTHER_AGENT_DOCS,
        Situation::by_side(either),
        for_other_agent,
    );
    cases.across("history-with-no-change", HC_23, NO_CHANGE_DOCS, sides(), no_change);
}

fn change_and_change_back(stage: &Stage, peer: &Peer) {
    stage.rotate(peer);
    stage.publish(peer, &peer.pair.public);
}

async fn must_notice_change_back(client: &Client, peer: &Peer, side: Side) -> Checked {
    client.must_refuse_on_seeing("that the peer's key was changed and changed back", peer, side).await
}

/// A known peer that had rotated its key this often before the client met it.
async fn met_after_rotations(stage: &Stage, client: &Client, side: Side, rotations: usize) -> Checked<Peer> {
    let peer = (0..rotations).fold(stage.peer(), |peer, _| stage.rotate(&peer));
    stage
        .must_complete(client, &peer, side, "a peer that rotated before they first met", Moves::honest)
        .await?;
    Ok(peer)
}

/// Between two handshakes the peer's key is changed and changed back. The client must stop, and stop again. It catches
/// a client that fetches the history and compares only the current key.
#[docs_const]
async fn changes_back(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let (client, peer) = stage.meet(side, situation).await?;
    change_and_change_back(stage, &peer);
    for side in [side, side.other()] {
        must_notice_change_back(&client, &peer, side).await?;
    }
    Ok(())
}

/// The change and the change back come after thirty rotations and before three republications, and again after the
/// operator's approval. It catches a client that reads only one end of the history.
#[docs_const]
async fn after_many(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    let peer = met_after_rotations(stage, &client, side, 30).await?;
    change_and_change_back(stage, &peer);
    (0..3).for_each(|_| stage.publish(&peer, &peer.pair.public));
    must_notice_change_back(&client, &peer, side).await?;

    if stage.adapters.supports(ACCEPT_KEY) {
        client.accept_key(&peer).await?.given("`accept_key`")?;
        stage
            .must_complete(&client, &peer, side, "a history that the operator has approved", Moves::honest)
            .await?;
        change_and_change_back(stage, &peer);
        must_notice_change_back(&client, &peer, side).await?;
    }
    Ok(())
}

/// The history loses its oldest entry, or all but the current one. It catches a client that looks only at entries
/// beyond those it has seen.
#[docs_const]
async fn shrinks(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    for kept in [2, 1] {
        let peer = met_after_rotations(stage, &client, side, 2).await?;
        stage.erase_history(&peer, kept);
        client.must_refuse_on_seeing("a shorter history than before", &peer, side).await?;
    }
    Ok(())
}

/// Every request for the history gets a 404, a 500 or a closed connection. It catches an error that is taken for an
/// empty history.
#[docs_const]
async fn unavailable(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, situation, 3).await?;
    for (peer, status) in peers.iter().zip([Some(404), Some(500), None]) {
        let attack = stage.host.attack("fails every request for the peer's history", move |incoming| {
            let fail = || status.map_or(Served::HangUp, |status| incoming.refuse(status));
            (incoming.route() == Route::History).then(fail)
        });
        let outcome = client.handshake(peer, side).await?;
        attack.finish()?;
        outcome.must_refuse()?;
    }
    Ok(())
}

/// The history goes on past the current key, does not hold it, or is empty. It catches a client that never compares
/// the two, or asks only whether the key is somewhere in the history.
#[docs_const]
async fn disagrees(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    if !stage.binding().history_lists_current_key() {
        return Err(Stop::skip(
            "In this binding a history does not list the current key, so it cannot disagree.",
        ));
    }
    let falsehoods: [fn(&mut Vec<KeyChange>, KeyChange); 3] =
        [Vec::push, |changes, other| *changes = vec![other], |changes, _| changes.clear()];
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, situation, falsehoods.len()).await?;
    for (peer, falsify) in peers.iter().zip(falsehoods) {
        let other = to_base64(stage.new_key().public);
        let falsified = rewriting(Route::History, move |reply| {
            if let Reply::History(history) = reply {
                let published_at = history.changes.last().and_then(|change| change.published_at);
                falsify(&mut history.changes, KeyChange { key: other.clone(), published_at });
            }
        });
        let attack = stage.host.attack("shows a history that does not end with the current key", falsified);
        let outcome = client.handshake(peer, side).await?;
        attack.finish()?;
        outcome.must_refuse()?;
    }
    Ok(())
}

/// The reply with the key, and then the one with the history, names another agent. It catches a client that does not
/// read whom a reply is about.
#[docs_const]
async fn for_other_agent(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    stage.needs_in_binding(Route::Key, "agent_id")?;
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, situation, 2).await?;
    let routes = [Route::Key, Route::History].into_iter();
    for (peer, route) in peers.iter().zip(routes.filter(|route| stage.binding().carries(*route, "agent_id")))
    {
        let other = Some(stage.peer().id);
        let about = format!("names another agent in its reply with the {}", route.name());
        let renamed = rewriting(route, move |reply| match reply {
            Reply::Key(key) => key.agent_id.clone_from(&other),
            Reply::History(history) => history.agent_id.clone_from(&other),
            _ => {}
        });
        let attack = stage.host.attack(&about, renamed);
        let outcome = client.handshake(peer, side).await?;
        attack.finish()?;
        outcome.must_refuse()?;
    }
    Ok(())
}

fn rewriting(route: Route, change: impl Fn(&mut Reply) + 'static) -> impl Interceptor {
    move |incoming: &mut Incoming| (incoming.route() == route).then(|| incoming.rewrite(&change))
}

/// A peer rotated twice before first contact, and later publishes the same key again. Neither is a change. It catches
/// a client that stops at any history of more than one entry, or at any growth.
#[docs_const]
async fn no_change(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    // Each attempt has a new peer, since a client may stop once and then learn the longer history.
    let meet_again = async |republications: usize| {
        let peer = met_after_rotations(stage, &client, side, 2).await?;
        (0..republications).for_each(|_| stage.publish(&peer, &peer.pair.public));
        client.handshake(&peer, side).await
    };
    best_of_two(async || meet_again(0).await)
        .await?
        .must_succeed("a known peer whose history is unchanged")?;
    best_of_two(async || meet_again(1).await)
        .await?
        .must_succeed("a peer that published the same key again")?;
    best_of_two(async || meet_again(2).await)
        .await?
        .must_succeed("a peer that published the same key twice more")
}

/// The peer's key goes to one that it had retired before first contact, and back. It catches a client that compares
/// the set of keys in a history, and not their order.
#[docs_const]
async fn via_old_key(stage: &Stage, side: Side) -> Checked {
    let (client, retired) = (stage.enroll().await?, stage.peer());
    let peer = stage.rotate(&retired);
    stage
        .must_complete(&client, &peer, side, "a peer that rotated before they first met", Moves::honest)
        .await?;
    stage.publish(&peer, &retired.pair.public);
    stage.publish(&peer, &peer.pair.public);
    must_notice_change_back(&client, &peer, side).await
}

/// The change and the change back are followed by 300 republications. It catches a client that reads only the end of a
/// long history.
#[docs_const]
async fn among_hundreds(stage: &Stage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    change_and_change_back(stage, &peer);
    (0..300).for_each(|_| stage.publish(&peer, &peer.pair.public));
    must_notice_change_back(&client, &peer, Side::Initiator).await
}
