//! The honest path, walked once before any case. It also learns the client's pace.

use std::cell::Cell;
use std::time::Duration;

use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::handshake::adapter::Side;

use super::monitors;
use super::stage::{Pace, Stage};

/// A client that waits this long between polls, or works this long on a handshake, is worth a line in the report.
const SLOW: Duration = Duration::from_millis(200);

/// A client whose boxes are wrong must reach the cases that say so, so no handshake has to succeed here.
pub async fn walk(stage: &Stage, pace: &Cell<Pace>) -> Checked {
    let cx = &stage.cx;
    let client = stage.enroll().await?;
    cx.reached("`enroll` publishes a key.");
    if stage.adapters.needs_https() {
        cx.found("It takes only `https` URLs, so the host speaks HTTPS in every case.");
    }
    let first = client.handshake(&stage.peer(), Side::Initiator).await?;
    let is_mute = first.seen().posted.is_empty();
    if is_mute && client.handshake(&stage.peer(), Side::Responder).await?.seen().posted.is_empty() {
        return first.given().map(drop);
    }
    cx.reached("`handshake` looks the peer up and posts an envelope.");

    // What goes wrong in either of these is for the cases to report.
    if client.measure_pace(&stage.peer()).await.is_ok() && first.succeeded() {
        client.handshake(&stage.peer(), Side::Initiator).await.ok();
    }
    pace.set(stage.pace());
    let Pace { poll, work, .. } = stage.pace();
    if poll.max(work) >= SLOW {
        cx.found(format!(
            "It polls every {poll:.1?} and needs {work:.1?} for the rest of a handshake. Its time-outs are sized to that."
        ));
    }
    Ok(())
}

/// What `doctor` goes on to try.
pub async fn examine(stage: &Stage) -> Checked {
    let client = stage.enroll().await?;
    let with_its_cause =
        |stop: Stop| monitors::outcomes(stage).into_iter().rev().find_map(|(_, it)| it.err()).unwrap_or(stop);
    for side in Side::BOTH {
        stage.control(&client, side).await.map_err(with_its_cause)?;
        stage.cx.reached(format!("It completes a handshake as {side}."));
    }
    client.restart().await;
    stage.control(&client, Side::Responder).await?;
    stage.cx.reached("It does so again after a restart.");
    Ok(())
}
