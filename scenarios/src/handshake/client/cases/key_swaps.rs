//! A key that changes in the middle of a handshake: HC-04.

use documented::docs_const;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::handshake::adapter::Side;

use super::Cases;
use crate::handshake::client::requirements::{HC_03, HC_04};
use crate::handshake::client::stage::{Ending, Envelope, Moves, Peer, Shown, Situation, Stage, Swap, sides};

pub fn add(cases: &mut Cases) {
    cases
        .across("key-swap", HC_04, KEY_SWAP_DOCS, Situation::by_side(&Situation::ALL), key_swap)
        .quick_at(|(situation, _)| *situation == Situation::FirstContact);
    cases.across("key-swap-after-trouble", HC_04, AFTER_TROUBLE_DOCS, sides(), after_trouble).weight(3000);
}

const SWAPS: &str = "swaps the peer's key in the middle of the handshake";

/// The host swaps the peer's key before each look-up that follows the first fetch of it, which are the only calls
/// that can show a swap. The attacker holds both keys, so the client may stop or finish with the first. It catches a
/// client that checks one fetch and seals to another, or that remembers the later one.
#[docs_const]
async fn key_swap(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let client = stage.enroll().await?;
    let control = stage.control(&client, side).await?;
    let swaps = Swap::before_each(control.look_ups_after_first_key());
    let peers = stage.acquaint(&client, side, situation, swaps.len()).await?;

    for (peer, swap) in peers.iter().zip(swaps) {
        let usurper = Peer { pair: stage.new_key(), ..peer.clone() };
        let second_key = usurper.pair.public;

        let attack = stage.host.attack(SWAPS, swap.to(second_key));
        let outcome = client.handshake_with(peer, side, Moves::honest().also_holding(second_key)).await?;
        attack.finish_unless_needless();
        outcome.must_not_seal_to(&second_key)?;

        // A client that finished with the first key must not have remembered the second.
        if outcome.succeeded() {
            stage.publish(peer, &second_key);
            client.must_stop_at(&usurper, side).await.under(HC_03)?;
        }
    }
    Ok(())
}

/// The key is swapped once the usual look-ups are done, and then a post fails, a box does not open, or the peer is slow
/// or silent. It catches a client that looks the peer up again when it retries, and does not compare.
#[docs_const]
async fn after_trouble(stage: &Stage, side: Side) -> Checked {
    let client = stage.enroll().await?;
    let usual_look_ups = stage.control(&client, side).await?.look_ups_after_first_key();
    let must_keep_first_key = async |trouble: Moves| {
        let second_key = stage.new_key().public;
        let swap = Swap { shown: Shown::Openly, spared: usual_look_ups };
        let attack = stage.host.attack(SWAPS, swap.to(second_key));
        let moves = trouble.also_holding(second_key);
        let outcome = client.handshake_with(&stage.peer(), side, moves).await?;
        if attack.finish_unless_needless() {
            outcome.may_have_stopped_early();
        }
        outcome.must_not_seal_to(&second_key)
    };

    for failing in [0, 1] {
        let mut posts = 0..;
        let error = stage.host.event("fails one post", move |incoming| {
            (incoming.is_post() && posts.next() == Some(failing)).then(|| incoming.refuse(503))
        });
        must_keep_first_key(Moves::honest()).await?;
        // A client that has met the swap by then makes no second post.
        error.finish_unless_needless();
    }
    must_keep_first_key(Moves::replying([Envelope::junk(), Envelope::honest()])).await?;
    must_keep_first_key(Moves::challenging([Envelope::junk(), Envelope::honest()])).await?;
    must_keep_first_key(Moves::honest().paced(2)).await?;
    must_keep_first_key(Moves::never_replying().for_set_up().ending(Ending::SitOut)).await
}
