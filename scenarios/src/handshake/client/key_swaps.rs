//! A key that changes in the middle of a handshake: HC-04.

use documented::docs_const;
use sealcheck_harness::Checked;
use sealcheck_harness::http::Action as Served;
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::{KeyChange, Reply, Route};
use sealcheck_protocol::handshake::sealed::PublicKey;

use super::family::Family;
use super::key_changes::must_stop;
use super::mutuality::with_status;
use super::stage::{Client, Ending, Letter, Peer, Scene, Script, Situation, Turn};

/// A client that looks its peer up more often than this meets a swap before each of the first so many.
const LOOK_UPS: usize = 8;

pub fn family() -> Family {
    Family::new("HC-04")
        .crossed("key-swap", KEY_SWAP_DOCS, &Situation::ALL, key_swap)
        .then_slower(3000)
        .by_side("key-swap-after-trouble", AFTER_TROUBLE_DOCS, after_trouble)
}

/// Where the host shows the second key.
#[derive(Clone, Copy, Debug)]
pub enum Shown {
    /// As the current key, and at the end of the history.
    Openly,
    /// As the current key, and as the only one in the history.
    AsAlwaysSo,
    AsKeyOnly,
}

/// Lets `spared` look-ups pass after the first key has been served, and then shows `key`.
pub fn swap(key: PublicKey, shown: Shown, mut spared: usize) -> impl FnMut(&mut Turn) -> Option<Served> {
    let (key, mut has_served_first) = (to_base64(key), false);
    move |turn| {
        if !turn.is_look_up() {
            return None;
        } else if !has_served_first {
            has_served_first = turn.route() == Route::Key;
            return None;
        } else if spared > 0 {
            spared -= 1;
            return None;
        } else if matches!((shown, turn.route()), (Shown::AsKeyOnly, Route::History)) {
            return None;
        }
        Some(turn.rewrite(|reply| match reply {
            Reply::Key(current) => current.key.clone_from(&key),
            Reply::History(history) => {
                let published_at = history.changes.last().and_then(|change| change.published_at);
                history.changes.retain(|_| matches!(shown, Shown::Openly));
                history.changes.push(KeyChange { key: key.clone(), published_at });
            }
            _ => {}
        }))
    }
}

const SWAPS: &str = "swaps the peer's key in the middle of the handshake";

/// The host swaps the peer's key before each look-up that follows the first fetch of it, which are the only calls
/// that can show a swap. The attacker holds both keys, so the client may stop or finish with the first. It catches a
/// client that checks one fetch and seals to another, or that remembers the later one.
#[docs_const]
async fn key_swap(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let client = scene.enroll().await?;
    let look_ups = look_ups_after_first_key(scene, &client, side).await?;
    let ways = [Shown::Openly, Shown::AsAlwaysSo, Shown::AsKeyOnly];
    let swaps: Vec<_> = (0..look_ups.max(1)).flat_map(|spared| ways.map(|shown| (shown, spared))).collect();
    let peers = scene.acquaint(&client, side, situation, swaps.len()).await?;
    for (peer, (shown, spared)) in peers.iter().zip(swaps) {
        let second = scene.new_key();
        let script = Script::honest()
            .also_holding(second.public)
            .intercepted(SWAPS, swap(second.public, shown, spared));
        let outcome = scene.handshake(&client, peer, side, script).await?;
        outcome.must_not_seal_to(&second.public)?;
        if outcome.succeeded() {
            scene.publish(peer, &second.public);
            let usurper = Peer { pair: second, ..peer.clone() };
            must_stop(scene, &client, &usurper, side).await.map_err(|stop| stop.under("HC-03"))?;
        }
    }
    Ok(())
}

/// The key is swapped once the usual look-ups are done, and then a post fails, a box does not open, or the peer is slow
/// or silent. It catches a client that looks the peer up again when it retries, and does not compare.
#[docs_const]
async fn after_trouble(scene: &Scene, side: Side) -> Checked {
    let client = scene.enroll().await?;
    let spared = look_ups_after_first_key(scene, &client, side).await?;
    let junk_first =
        || [Letter::attack("a box that does not open").damaged(|sealed| sealed.reverse()), Letter::honest()];
    let troubles = [
        (Script::honest(), Some(0)),
        (Script::honest(), Some(1)),
        (Script::replying(junk_first()), None),
        (Script::challenging(junk_first()), None),
        (Script::honest().paced(2), None),
        (Script::replying([Letter::withheld("reply")]).ending(Ending::SitOut), None),
    ];
    for (script, failing_post) in troubles {
        let second = scene.new_key().public;
        let (mut swap, mut posts) = (swap(second, Shown::Openly, spared), 0..);
        let script = script.also_holding(second).intercepted(SWAPS, move |turn| {
            let fails = turn.meaning.is_some() && posts.next() == failing_post;
            if fails { Some(with_status(turn, 503)) } else { swap(turn) }
        });
        scene.handshake(&client, &scene.peer(), side, script).await?.must_not_seal_to(&second)?;
    }
    Ok(())
}

async fn look_ups_after_first_key(scene: &Scene, client: &Client, side: Side) -> Checked<usize> {
    let control = scene.control(client, side).await?;
    let talk = control.talk();
    let later = talk.look_ups.iter().skip_while(|route| **route != Route::Key).skip(1);
    Ok(later.filter(|route| **route != Route::Trust).count().min(LOOK_UPS))
}
