//! What the client makes of a key history: HC-23.

use documented::docs_const;
use sealcheck_harness::http::Action as Served;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::call::{KeyChange, Reply, Route};

use super::family::Family;
use super::mutuality::with_status;
use super::stage::{Client, Peer, Scene, Script, Situation, best_of_two};

pub fn family() -> Family {
    let (known, either) = (&Situation::ALL[1..], &Situation::ALL[..2]);
    Family::new("HC-23")
        .crossed("history-changes-back", CHANGES_BACK_DOCS, known, changes_back)
        .by_side("history-changes-back-after-many", AFTER_MANY_DOCS, after_many)
        .by_side("history-shrinks", SHRINKS_DOCS, shrinks)
        .crossed("history-unavailable", UNAVAILABLE_DOCS, either, unavailable)
        .crossed("history-disagrees", DISAGREES_DOCS, either, disagrees)
        .crossed("reply-for-other-agent", FOR_OTHER_AGENT_DOCS, either, for_other_agent)
        .by_side("history-with-no-change", NO_CHANGE_DOCS, no_change)
}

fn change_and_change_back(scene: &Scene, peer: &Peer) {
    scene.rotate(peer);
    scene.publish(peer, &peer.pair.public);
}

async fn must_notice_change_back(scene: &Scene, client: &Client, peer: &Peer, side: Side) -> Checked {
    let script = Script::showing("that the peer's key was changed and changed back");
    scene.handshake(client, peer, side, script).await?.must_refuse()
}

/// A known peer that had rotated its key this often before the client met it.
async fn met_after_rotations(scene: &Scene, client: &Client, side: Side, rotations: usize) -> Checked<Peer> {
    let peer = (0..rotations).fold(scene.peer(), |peer, _| scene.rotate(&peer));
    scene
        .must_complete(client, &peer, side, "a peer that rotated before they first met", Script::honest)
        .await?;
    Ok(peer)
}

/// Between two handshakes the peer's key is changed and changed back. The client must stop, and stop again. It catches
/// a client that fetches the history and compares only the current key.
#[docs_const]
async fn changes_back(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let (client, peer) = scene.meet(side, situation).await?;
    change_and_change_back(scene, &peer);
    for side in [side, side.other()] {
        must_notice_change_back(scene, &client, &peer, side).await?;
    }
    Ok(())
}

/// The change and the change back come after thirty rotations and before three republications, and again after the
/// operator's approval. It catches a client that reads only one end of the history.
#[docs_const]
async fn after_many(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    let peer = met_after_rotations(scene, &client, side, 30).await?;
    change_and_change_back(scene, &peer);
    (0..3).for_each(|_| scene.publish(&peer, &peer.pair.public));
    must_notice_change_back(scene, &client, &peer, side).await?;

    if scene.adapters.supports(ACCEPT_KEY) {
        scene.accept_key(&client, &peer).await?;
        scene
            .must_complete(&client, &peer, side, "a history that the operator has approved", Script::honest)
            .await?;
        change_and_change_back(scene, &peer);
        must_notice_change_back(scene, &client, &peer, side).await?;
    }
    Ok(())
}

/// The history loses its oldest entry, or all but the current one. It catches a client that looks only at entries
/// beyond those it has seen.
#[docs_const]
async fn shrinks(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    for kept in [2, 1] {
        let peer = met_after_rotations(scene, &client, side, 2).await?;
        scene.erase_history(&peer, kept);
        let script = Script::showing("a shorter history than before");
        scene.handshake(&client, &peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// Every request for the history gets a 404, a 500 or a closed connection. It catches an error that is taken for an
/// empty history.
#[docs_const]
async fn unavailable(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, situation, 3).await?;
    for (peer, status) in peers.iter().zip([Some(404), Some(500), None]) {
        let script =
            Script::honest().intercepted("fails every request for the peer's history", move |turn| {
                (turn.route() == Route::History)
                    .then(|| status.map_or(Served::HangUp, |status| with_status(turn, status)))
            });
        scene.handshake(&client, peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// The history goes on past the current key, does not hold it, or is empty. It catches a client that never compares
/// the two, or asks only whether the key is somewhere in the history.
#[docs_const]
async fn disagrees(scene: &Scene, side: Side, situation: Situation) -> Checked {
    if !scene.binding.handshake.history_lists_current_key() {
        return Err(Stop::skip(
            "In this binding a history does not list the current key, so it cannot disagree.",
        ));
    }
    let falsehoods: [fn(&mut Vec<KeyChange>, KeyChange); 3] =
        [Vec::push, |changes, other| *changes = vec![other], |changes, _| changes.clear()];
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, situation, falsehoods.len()).await?;
    for (peer, falsify) in peers.iter().zip(falsehoods) {
        let other = to_base64(scene.new_key().public);
        let script = rewriting(
            Route::History,
            "shows a history that does not end with the current key",
            move |reply| {
                if let Reply::History(history) = reply {
                    let published_at = history.changes.last().and_then(|change| change.published_at);
                    falsify(&mut history.changes, KeyChange { key: other.clone(), published_at });
                }
            },
        );
        scene.handshake(&client, peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

/// The reply with the key, and then the one with the history, names another agent. It catches a client that does not
/// read whom a reply is about.
#[docs_const]
async fn for_other_agent(scene: &Scene, side: Side, situation: Situation) -> Checked {
    scene.needs_in_binding(Route::Key, "agent_id")?;
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, situation, 2).await?;
    let routes = [Route::Key, Route::History].into_iter();
    for (peer, route) in
        peers.iter().zip(routes.filter(|route| scene.binding.handshake.carries(*route, "agent_id")))
    {
        let other = Some(scene.peer().id);
        let about = format!("names another agent in its reply with the {}", route.name());
        let script = rewriting(route, &about, move |reply| match reply {
            Reply::Key(key) => key.agent_id.clone_from(&other),
            Reply::History(history) => history.agent_id.clone_from(&other),
            _ => {}
        });
        scene.handshake(&client, peer, side, script).await?.must_refuse()?;
    }
    Ok(())
}

fn rewriting(route: Route, about: &str, change: impl Fn(&mut Reply) + 'static) -> Script {
    Script::honest().intercepted(about, move |turn| (turn.route() == route).then(|| turn.rewrite(&change)))
}

/// A peer rotated twice before first contact, and later publishes the same key again. Neither is a change. It catches
/// a client that stops at any history of more than one entry, or at any growth.
#[docs_const]
async fn no_change(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    // Each attempt has a new peer, since a client may stop once and then learn the longer history.
    let meet_again = async |republications: usize| {
        let peer = met_after_rotations(scene, &client, side, 2).await?;
        (0..republications).for_each(|_| scene.publish(&peer, &peer.pair.public));
        scene.handshake(&client, &peer, side, Script::honest()).await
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
