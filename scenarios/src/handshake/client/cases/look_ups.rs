//! Looking the peer up before sealing to it: HC-02.

use documented::docs_const;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::adapter::{ACCEPT_KEY, Side};
use sealcheck_protocol::handshake::call::Route;

use super::Cases;
use crate::handshake::client::requirements::HC_02;
use crate::handshake::client::stage::{Outcome, Posted, Situation, Stage, sides};

pub fn add(cases: &mut Cases) {
    cases
        .across("look-up", HC_02, LOOK_UP_DOCS, Situation::by_side(&Situation::ALL), look_up)
        .quick_at(|edge| matches!(edge, (Situation::FirstContact, _) | (Situation::Later, Side::Responder)));
    cases.across("look-up-on-every-path", HC_02, LOOK_UP_ON_EVERY_PATH_DOCS, sides(), look_up_on_every_path);
}

/// In an honest handshake, the client must have asked for the peer's key and history when its first box arrives. It
/// catches a look-up that is skipped, cached or made afterwards.
#[docs_const]
async fn look_up(stage: &Stage, (situation, side): (Situation, Side)) -> Checked {
    let (client, peer) = stage.meet(side, situation).await?;
    looks_up_first(client.handshake(&peer, side).await?)
}

/// The same is due with a new peer whose trust checks are good, with a peer met in the other role, and after the
/// operator has approved a key. It catches a short cut that skips the history.
#[docs_const]
async fn look_up_on_every_path(stage: &Stage, side: Side) -> Checked {
    let (client, mut peer) = (stage.enroll().await?, stage.peer());
    stage.vouch_for(&peer);
    for side in [side, side.other()] {
        looks_up_first(client.handshake(&peer, side).await?)?;
    }
    if stage.adapters.supports(ACCEPT_KEY) {
        peer = stage.rotate(&peer);
        client.accept_key(&peer).await?.given("`accept_key`")?;
    }
    looks_up_first(client.handshake(&peer, side).await?)
}

fn looks_up_first(outcome: Outcome) -> Checked {
    let missing =
        |posted: &Posted| [Route::Key, Route::History].into_iter().find(|it| !posted.after.contains(it));
    outcome.must_post_no(
        |posted| missing(posted).is_some(),
        "The client's first box",
        |first| {
            let (side, missing) = (outcome.seen().side, missing(first).map_or("", Route::name));
            let made: Vec<_> = first.after.iter().map(|route| route.name()).collect();
            Stop::accuse(format!(
                "As {side}, the client seals to the peer before it has fetched its {missing}."
            ))
            .expected("look-ups of key and history")
            .received(if made.is_empty() {
                "no look-up".into()
            } else {
                format!("only {}", made.join(" and "))
            })
        },
    )?;
    outcome.given().map(drop)
}
