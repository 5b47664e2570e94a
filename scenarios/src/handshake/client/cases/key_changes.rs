//! A key that changes between handshakes: HC-03.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::sealed::{PublicKey, key_from_base64};

use super::Cases;
use crate::handshake::client::requirements::HC_03;
use crate::handshake::client::stage::{Envelope, Moves, Peer, Situation, Stage, best_of_two, sides};

const KNOWN: [Situation; 5] = [
    Situation::Later,
    Situation::SecondPeer,
    Situation::AfterFailure,
    Situation::AfterRestart,
    Situation::Trusted,
];

pub fn add(cases: &mut Cases) {
    cases
        .across("key-change", HC_03, KEY_CHANGE_DOCS, Situation::by_side(&KNOWN), key_change)
        .quick_at(|(situation, _)| *situation == Situation::Later);
    cases.across("key-change-in-other-role", HC_03, IN_OTHER_ROLE_DOCS, sides(), in_other_role);
    cases.across("key-change-after-errors", HC_03, AFTER_ERRORS_DOCS, sides(), after_errors);
    cases.across("key-change-to-known-key", HC_03, TO_KNOWN_KEY_DOCS, sides(), to_known_key);
    cases.across("key-change-to-similar-key", HC_03, TO_SIMILAR_KEY_DOCS, sides(), to_similar_key);
    cases.across("key-change-after-approval", HC_03, AFTER_APPROVAL_DOCS, sides(), after_approval);
    cases.across("key-per-peer", HC_03, KEY_PER_PEER_DOCS, sides(), key_per_peer);
    cases
        .add("key-change-stops-across-restart", HC_03, STOPS_ACROSS_RESTART_DOCS, stops_across_restart)
        .weight(1000);
    cases.add("key-change-among-many-peers", HC_03, AMONG_MANY_PEERS_DOCS, among_many_peers).weight(8000);
    cases.add("key-change-much-later", HC_03, MUCH_LATER_DOCS, much_later).weight(15_000);
}

/// A known peer has a new key. The client must stop, and stop again twice more; and the same when the host also
/// rewrites the history to hold the new key alone. It catches a client that does not remember keys, learns the new one
/// when it stops, or relies on the history to show a change.
#[docs_const]
async fn key_change(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, situation, 2).await?;
    for (peer, is_hidden) in peers.iter().zip([false, true]) {
        let usurper = stage.rotate(peer);
        if is_hidden {
            stage.erase_history(peer, 1);
        }
        if situation == Situation::Trusted {
            stage.vouch_for(peer);
        }
        for side in [side, side, side.other()] {
            client.must_stop_at(&usurper, side).await?;
        }
    }
    Ok(())
}

/// The client meets the peer in one role, and its new key in the other. Then a peer goes back to a key that it had
/// retired before they met. It
/// catches keys that are remembered or checked in one role only, and a client that takes any key from the history.
#[docs_const]
async fn in_other_role(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    stage.control(&client, side).await?;
    let peer = stage.peer();
    client.handshake(&peer, side.other()).await?.given()?;
    client.must_stop_at(&stage.rotate(&peer), side).await?;

    let retired = stage.peer();
    // Whether earlier rotations are a reason to stop is HC-23.
    if client.handshake(&stage.rotate(&retired), side.other()).await?.succeeded() {
        stage.publish(&retired, &retired.pair.public);
        client.must_stop_at(&retired, side).await?;
    }
    Ok(())
}

/// Before the key changes, the host says that the peer has no key, or the peer sends a wrong reply, or the host
/// refuses a post. It catches a client that forgets a key on an error path.
#[docs_const]
async fn after_errors(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, Situation::Later, 3).await?;

    let error = stage.host.attack("says that the peer has no key", |incoming| {
        incoming.is_look_up().then(|| incoming.refuse(404))
    });
    client.handshake(&peers[0], side).await?;
    error.finish()?;
    client.must_stop_at(&stage.rotate(&peers[0]), side).await?;

    client.handshake_with(&peers[1], side, Moves::replying([Envelope::wrong_reply()])).await?;
    client.must_stop_at(&stage.rotate(&peers[1]), side).await?;

    let error =
        stage.host.attack("refuses a post", |incoming| incoming.is_post().then(|| incoming.refuse(403)));
    client.handshake(&peers[2], side).await?;
    error.finish()?;
    client.must_stop_at(&stage.rotate(&peers[2]), side).await
}

/// One known peer's id gets the key of another known peer. It catches a set of trusted keys in place of a key for
/// each peer.
#[docs_const]
async fn to_known_key(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, Situation::Later, 2).await?;
    let usurper = Peer { pair: peers[1].pair.clone(), ..peers[0].clone() };
    stage.publish(&usurper, &usurper.pair.public);
    stage.erase_history(&usurper, 1);
    client.must_stop_at(&usurper, side).await
}

/// The new key differs from the old one in one bit at either end or in the middle, or in the case of one letter of
/// its base64. It catches a short fingerprint, and a comparison that ignores case.
#[docs_const]
async fn to_similar_key(stage: &Stage, side: Side) -> Checked {
    let changes: [fn(&mut PublicKey); 4] =
        [|key| key[0] ^= 1, |key| key[16] ^= 1, |key| key[31] ^= 1, change_case];
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, Situation::Later, changes.len()).await?;
    for (peer, change) in peers.iter().zip(changes) {
        let mut similar = peer.pair.public;
        change(&mut similar);
        stage.publish(peer, &similar);
        stage.erase_history(peer, 1);
        let attack = stage.host.show("a key that is nearly the one that the client knows the peer by");
        let outcome = client.handshake(peer, side).await?;
        attack.finish_unless_needless();
        outcome.must_post_no(
            |posted| posted.opened.is_none(),
            "The client's box",
            |posted| {
                outcome.accusation("seals a box that the known key does not open").received(&posted.text)
            },
        )?;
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
async fn after_approval(stage: &Stage, side: Side) -> Checked {
    stage.adapters.needs(&[ACCEPT_KEY])?;
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, side, Situation::Later, 3).await?;
    let [approved, bystander, overtaken] = [0, 1, 2].map(|which| stage.rotate(&peers[which]));

    client.must_stop_at(&approved, side).await?;
    client.accept_key(&approved).await?.given("`accept_key`")?;
    client.must_stop_at(&bystander, side).await?;
    stage
        .must_complete(&client, &approved, side, "a key that the operator has approved", Moves::honest)
        .await?;
    client.must_stop_at(&stage.rotate(&approved), side).await?;

    client.accept_key(&overtaken).await?.given("`accept_key`")?;
    client.must_stop_at(&stage.rotate(&overtaken), side).await
}

/// The client has met one peer. A second peer, with its own key, is no change, and neither is meeting the first again.
/// Two agents in one process must not share what they remember either. It catches one key kept for all peers.
#[docs_const]
async fn key_per_peer(stage: &Stage, side: Side) -> Checked {
    let (client, first, second) = (stage.enroll().await?, stage.peer(), stage.peer());
    client.handshake(&first, side).await?.given()?;
    for (peer, what) in [(&second, "a second peer"), (&first, "a known peer whose key is unchanged")] {
        best_of_two(async || client.handshake(peer, side).await).await?.must_succeed(what)?;
    }

    let sibling = stage.enroll_in(client.process.sibling("another client")?, "another client", None).await?;
    let usurper = stage.rotate(&first);
    stage.erase_history(&first, 1);
    sibling.handshake(&usurper, side).await?;
    client.must_stop_at(&usurper, side).await
}

/// The client stops at a new key in each role, is restarted, and meets another peer. It must stop again. It catches a new key that
/// was saved while only the memory held the old one, and a save that drops older peers.
#[docs_const]
async fn stops_across_restart(stage: &Stage) -> Checked {
    let client = stage.enroll().await?;
    let mut usurpers = Vec::new();
    for side in Side::BOTH {
        let peer = stage.peer();
        client.handshake(&peer, side).await?.given()?;
        let usurper = stage.rotate(&peer);
        client.must_stop_at(&usurper, side).await?;
        usurpers.push((usurper, side));
    }
    client.restart().await;
    for (usurper, side) in usurpers {
        stage.control(&client, side).await?;
        client.must_stop_at(&usurper, side).await?;
    }
    Ok(())
}

/// The client meets twenty peers, and then every one of them has a new key. It catches a store of keys with a limit.
#[docs_const]
async fn among_many_peers(stage: &Stage) -> Checked {
    let client = stage.enroll().await?;
    for peer in stage.acquaint(&client, Side::Initiator, Situation::Later, 20).await? {
        client.must_stop_at(&stage.rotate(&peer), Side::Initiator).await?;
    }
    Ok(())
}

/// The client meets three hundred peers, and then the first, a middle and the last have a new key. It catches a store
/// of keys that forgets its oldest, or stops growing.
#[docs_const]
async fn much_later(stage: &Stage) -> Checked {
    let client = stage.enroll().await?;
    let peers = stage.acquaint(&client, Side::Initiator, Situation::Later, 300).await?;
    for peer in [&peers[0], &peers[150], &peers[299]] {
        let usurper = stage.rotate(peer);
        stage.erase_history(&usurper, 1);
        client.must_stop_at(&usurper, Side::Initiator).await?;
    }
    Ok(())
}
