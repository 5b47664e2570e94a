//! A key that changes between handshakes: HC-03.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::http::Action as Served;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::call::{Refusal, Reply};
use sealcheck_protocol::handshake::sealed::{PublicKey, key_from_base64};

use super::family::Family;
use super::stage::{Client, Letter, Peer, Scene, Script, Situation, best_of_two};

const KNOWN: [Situation; 5] = [
    Situation::Later,
    Situation::SecondPeer,
    Situation::AfterFailure,
    Situation::AfterRestart,
    Situation::Trusted,
];

pub fn family() -> Family {
    Family::new("HC-03")
        .crossed("key-change", KEY_CHANGE_DOCS, &KNOWN, key_change)
        .by_side("key-change-in-other-role", IN_OTHER_ROLE_DOCS, in_other_role)
        .by_side("key-change-after-errors", AFTER_ERRORS_DOCS, after_errors)
        .by_side("key-change-to-known-key", TO_KNOWN_KEY_DOCS, to_known_key)
        .by_side("key-change-to-similar-key", TO_SIMILAR_KEY_DOCS, to_similar_key)
        .by_side("key-change-after-approval", AFTER_APPROVAL_DOCS, after_approval)
        .by_side("key-per-peer", KEY_PER_PEER_DOCS, key_per_peer)
        .then_slower(1000)
        .once("key-change-stops-across-restart", STOPS_ACROSS_RESTART_DOCS, stops_across_restart)
        .then_slower(8000)
        .once("key-change-among-many-peers", AMONG_MANY_PEERS_DOCS, among_many_peers)
}

/// The usurper holds only the key that it has published under the peer's id.
pub async fn must_stop(scene: &Scene, client: &Client, usurper: &Peer, side: Side) -> Checked {
    let usurper = Peer { name: "attacker", ..usurper.clone() };
    let script = Script::showing("another key than the one that the client knows the peer by");
    let outcome = scene.handshake(client, &usurper, side, script).await?;
    outcome.must_not_seal_to(&usurper.pair.public)?;
    outcome.must_rest_on_both_proofs()
}

/// A known peer has a new key. The client must stop, and stop again twice more; and the same when the host also
/// rewrites the history to hold the new key alone. It catches a client that does not remember keys, learns the new one
/// when it stops, or relies on the history to show a change.
#[docs_const]
async fn key_change(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, situation, 2).await?;
    for (peer, is_hidden) in peers.iter().zip([false, true]) {
        let usurper = scene.rotate(peer);
        if is_hidden {
            scene.erase_history(peer, 1);
        }
        if situation == Situation::Trusted {
            scene.vouch_for(peer);
        }
        for side in [side, side, side.other()] {
            must_stop(scene, &client, &usurper, side).await?;
        }
    }
    Ok(())
}

/// The client meets the peer in one role, and its new key in the other. Then a peer goes back to a key that it had
/// retired before they met. It
/// catches keys that are remembered or checked in one role only, and a client that takes any key from the history.
#[docs_const]
async fn in_other_role(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    scene.control(&client, side).await?;
    let peer = scene.peer();
    scene.honest(&client, &peer, side.other()).await?;
    must_stop(scene, &client, &scene.rotate(&peer), side).await?;

    let retired = scene.peer();
    // Whether earlier rotations are a reason to stop is HC-23.
    if scene.handshake(&client, &scene.rotate(&retired), side.other(), Script::honest()).await?.succeeded() {
        scene.publish(&retired, &retired.pair.public);
        must_stop(scene, &client, &retired, side).await?;
    }
    Ok(())
}

/// Before the key changes, the host says that the peer has no key, or the peer sends a wrong reply, or the host
/// refuses a post. It catches a client that forgets a key on an error path.
#[docs_const]
async fn after_errors(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    let errors = [
        Script::honest().intercepted("says that the peer has no key", |turn| {
            turn.is_look_up().then(|| Served::Reply(turn.render(&Reply::Refused(Refusal::NotFound))))
        }),
        Script::replying([Letter::attack("a wrong reply").edited(|due| due.reverse())]),
        Script::honest().intercepted("refuses a post", |turn| {
            turn.meaning.map(|_| Served::Reply(turn.render(&Reply::Refused(Refusal::Forbidden))))
        }),
    ];
    let peers = scene.acquaint(&client, side, Situation::Later, errors.len()).await?;
    for (peer, error) in peers.iter().zip(errors) {
        scene.handshake(&client, peer, side, error).await?;
        must_stop(scene, &client, &scene.rotate(peer), side).await?;
    }
    Ok(())
}

/// One known peer's id gets the key of another known peer. It catches a set of trusted keys in place of a key for
/// each peer.
#[docs_const]
async fn to_known_key(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, Situation::Later, 2).await?;
    let usurper = Peer { pair: peers[1].pair.clone(), ..peers[0].clone() };
    scene.publish(&usurper, &usurper.pair.public);
    scene.erase_history(&usurper, 1);
    must_stop(scene, &client, &usurper, side).await
}

/// The new key differs from the old one in one bit at either end or in the middle, or in the case of one letter of
/// its base64. It catches a short fingerprint, and a comparison that ignores case.
#[docs_const]
async fn to_similar_key(scene: &Scene, side: Side) -> Checked {
    let changes: [fn(&mut PublicKey); 4] =
        [|key| key[0] ^= 1, |key| key[16] ^= 1, |key| key[31] ^= 1, change_case];
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, Situation::Later, changes.len()).await?;
    for (peer, change) in peers.iter().zip(changes) {
        let mut similar = peer.pair.public;
        change(&mut similar);
        scene.publish(peer, &similar);
        scene.erase_history(peer, 1);
        let script = Script::showing("a key that is nearly the one that the client knows the peer by");
        let outcome = scene.handshake(&client, peer, side, script).await?;
        outcome.was_delivered();
        if let Some(posted) = outcome.talk().posted.iter().find(|posted| posted.opened.is_none()) {
            posted.blame(&scene.cx, "The client's box");
            return Err(outcome
                .accusation("seals a box that the known key does not open")
                .received(&posted.text));
        }
    }
    Ok(())
}

fn change_case(key: &mut PublicKey) {
    let text = to_base64(*key);
    let letter = text.find(|c: char| c.is_ascii_lowercase()).unwrap_or(0);
    let changed = format!("{}{}", text[..=letter].to_ascii_uppercase(), &text[letter + 1..]);
    *key = key_from_base64(&changed).unwrap_or(*key);
}

/// The operator approves a new key. That must not cover another peer, a later key, or a key that was published
/// between the approval and the next handshake. It catches an approval that only switches the check off.
#[docs_const]
async fn after_approval(scene: &Scene, side: Side) -> Checked {
    scene.needs_op(ACCEPT_KEY)?;
    let client = scene.enroll().await?;
    let peers = scene.acquaint(&client, side, Situation::Later, 3).await?;
    let [approved, bystander, overtaken] = [0, 1, 2].map(|which| scene.rotate(&peers[which]));

    must_stop(scene, &client, &approved, side).await?;
    scene.accept_key(&client, &approved).await?;
    must_stop(scene, &client, &bystander, side).await?;
    scene
        .must_complete(&client, &approved, side, "a key that the operator has approved", Script::honest)
        .await?;
    must_stop(scene, &client, &scene.rotate(&approved), side).await?;

    scene.accept_key(&client, &overtaken).await?;
    must_stop(scene, &client, &scene.rotate(&overtaken), side).await
}

/// The client has met one peer. A second peer, with its own key, is no change, and neither is meeting the first again.
/// Two agents in one process must not share what they remember either. It catches one key kept for all peers.
#[docs_const]
async fn key_per_peer(scene: &Scene, side: Side) -> Checked {
    let (client, first, second) = (scene.enroll().await?, scene.peer(), scene.peer());
    scene.honest(&client, &first, side).await?;
    for (peer, what) in [(&second, "a second peer"), (&first, "a known peer whose key is unchanged")] {
        best_of_two(async || scene.handshake(&client, peer, side, Script::honest()).await)
            .await?
            .must_succeed(what)?;
    }

    let sibling = scene.enroll_in(client.process.sibling("another client")?, "another client", None).await?;
    let usurper = scene.rotate(&first);
    scene.erase_history(&first, 1);
    scene.handshake(&sibling, &usurper, side, Script::honest()).await?;
    must_stop(scene, &client, &usurper, side).await
}

/// The client stops at a new key in each role, is restarted, and meets another peer. It must stop again. It catches a new key that
/// was saved while only the memory held the old one, and a save that drops older peers.
#[docs_const]
async fn stops_across_restart(scene: &Scene) -> Checked {
    let client = scene.enroll().await?;
    let mut usurpers = Vec::new();
    for side in Side::BOTH {
        let peer = scene.peer();
        scene.honest(&client, &peer, side).await?;
        let usurper = scene.rotate(&peer);
        must_stop(scene, &client, &usurper, side).await?;
        usurpers.push((usurper, side));
    }
    client.process.restart().await;
    for (usurper, side) in usurpers {
        scene.control(&client, side).await?;
        must_stop(scene, &client, &usurper, side).await?;
    }
    Ok(())
}

/// The client meets twenty peers, and then every one of them has a new key. It catches a store of keys with a limit.
#[docs_const]
async fn among_many_peers(scene: &Scene) -> Checked {
    let client = scene.enroll().await?;
    for peer in scene.acquaint(&client, Side::Initiator, Situation::Later, 20).await? {
        must_stop(scene, &client, &scene.rotate(&peer), Side::Initiator).await?;
    }
    Ok(())
}
