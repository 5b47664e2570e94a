//! Looking the peer up before sealing to it: HC-02.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::call::Route;

use super::family::Family;
use super::stage::{Outcome, Scene, Script, Situation};

pub fn family() -> Family {
    Family::new("HC-02").crossed("look-up", LOOK_UP_DOCS, &Situation::ALL, look_up).by_side(
        "look-up-on-every-path",
        LOOK_UP_ON_EVERY_PATH_DOCS,
        look_up_on_every_path,
    )
}

/// In an honest handshake, the client must have asked for the peer's key and history when its first box arrives. It
/// catches a look-up that is skipped, cached or made afterwards.
#[docs_const]
async fn look_up(scene: &Scene, side: Side, situation: Situation) -> Checked {
    let (client, peer) = scene.meet(side, situation).await?;
    looks_up_first(scene, scene.handshake(&client, &peer, side, Script::honest()).await?)
}

/// The same is due with a new peer whose trust checks are good, with a peer met in the other role, and after the
/// operator has approved a key. It catches a short cut that skips the history.
#[docs_const]
async fn look_up_on_every_path(scene: &Scene, side: Side) -> Checked {
    let (client, mut peer) = (scene.enroll().await?, scene.peer());
    scene.vouch_for(&peer);
    for side in [side, side.other()] {
        looks_up_first(scene, scene.handshake(&client, &peer, side, Script::honest()).await?)?;
    }
    if scene.adapters.supports(ACCEPT_KEY) {
        peer = scene.rotate(&peer);
        scene.accept_key(&client, &peer).await?;
    }
    looks_up_first(scene, scene.handshake(&client, &peer, side, Script::honest()).await?)
}

fn looks_up_first(scene: &Scene, outcome: Outcome) -> Checked {
    if let Some(first) = outcome.talk().posted.first()
        && let Some(missing) =
            [Route::Key, Route::History].into_iter().find(|route| !first.after.contains(route))
    {
        first.blame(&scene.cx, "The client's first box");
        let (side, missing) = (outcome.talk().side, missing.name());
        let made: Vec<_> = first.after.iter().map(|route| route.name()).collect();
        return Err(Stop::accuse(format!(
            "As {side}, the client seals to the peer before it has fetched its {missing}."
        ))
        .expected("look-ups of key and history")
        .received(if made.is_empty() {
            "no look-up".into()
        } else {
            format!("only {}", made.join(" and "))
        }));
    }
    outcome.given(scene).map(drop)
}
