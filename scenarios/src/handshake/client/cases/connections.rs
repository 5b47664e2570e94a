//! The connection to the host: replies that break off or stall (HC-25), certificates (HC-29) and retries (HC-30).

use documented::docs_const;
use sealcheck_harness::http::{Action as Served, Certificate, Cut, Outage, Unfinished};
use sealcheck_harness::{Checked, Edge};
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::Route;

use super::Cases;
use crate::handshake::client::requirements::{HC_25, HC_29, HC_30};
use crate::handshake::client::stage::{Incoming, Interceptor, Situation, Stage, best_of_two};

/// How many calls an outage lasts: more than a few quick retries, and soon over for a client that pauses.
const OUTAGE_CALLS: usize = 12;

pub fn add(cases: &mut Cases) {
    let routes = || [Route::Key, Route::Post, Route::Inbox].map(|route| Edge::new(route.name(), route));
    cases.across("broken-off-reply", HC_25, BROKEN_OFF_DOCS, routes(), broken_off).weight(3000);
    cases.add("trickled-reply", HC_25, TRICKLED_DOCS, trickled).weight(500);
    cases.across("unfinished-reply", HC_25, UNFINISHED_DOCS, Unfinished::edges(), unfinished).weight(10_000);
    cases.add("endless-reply", HC_25, ENDLESS_DOCS, endless).weight(3000);
    cases
        .across("certificate", HC_29, CERTIFICATE_DOCS, Certificate::bad_edges(), certificate)
        .quick_at(|certificate| *certificate == Certificate::ForAnotherName);
    cases
        .across("retries", HC_30, RETRIES_DOCS, routes(), retries)
        .weight(3000)
        .quick_at(|route| *route == Route::Key);
}

/// Takes over the next `times` calls on `route`.
fn on(route: Route, mut times: usize, act: impl Fn(&mut Incoming) -> Served + 'static) -> impl Interceptor {
    move |incoming: &mut Incoming| {
        times = times.checked_sub(usize::from(incoming.route() == route))?;
        (incoming.route() == route).then(|| act(incoming))
    }
}

/// The reply to one kind of call breaks off: in its head, before its body, in it, and just short of its length. It
/// catches an error of the HTTP library that nothing handles.
#[docs_const]
async fn broken_off(stage: &Stage, route: Route) -> Checked {
    let (client, _) = stage.meet(Side::Responder, Situation::Later).await?;
    for cut in Cut::ALL {
        let breaking = on(route, 1, move |incoming| Served::broken_off(&incoming.honest_response(), cut));
        let attack = stage.host.attack(&format!("breaks its reply off {}", cut.words()), breaking);
        client.handshake(&stage.peer(), Side::Responder).await?;
        attack.finish()?;
    }
    stage.control(&client, Side::Initiator).await.map(drop)
}

/// Every reply comes in small pieces, as it may on any network. It catches a client that reads its socket once.
#[docs_const]
async fn trickled(stage: &Stage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    let _event = stage.host.event("sends each reply in small pieces", |incoming| {
        Some(Served::Trickle(incoming.honest_response(), Cut::InHead))
    });
    let outcome = best_of_two(async || client.handshake(&peer, Side::Initiator).await).await?;
    outcome.must_succeed("a host whose replies come in pieces")
}

/// The client must give up within the `request_timeout_ms` that it announces. It catches a time-out that covers only
/// the connection, or each read and not the whole request.
#[docs_const]
async fn unfinished(stage: &Stage, unfinished: Unfinished) -> Checked {
    let announced = stage.adapters.announced_timeout()?;
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    let stalling = on(Route::Key, 1, move |incoming| unfinished.befall(incoming.honest_response()));
    let attack = stage.host.attack(&unfinished.about(), stalling);
    stage.host.within_timeout(announced, client.handshake_however_late(&peer, Side::Initiator)).await?;
    attack.finish()?;
    stage.control(&client, Side::Initiator).await.map(drop)
}

/// The reply with the peer's key is followed by spaces without end. Only a cap on its size or its time ends it.
#[docs_const]
async fn endless(stage: &Stage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    let padding = on(Route::Key, 1, |incoming| Served::Endless(incoming.honest_response(), b' '));
    let attack = stage.host.attack("follows its reply with spaces without end", padding);
    client.handshake_however_late(&peer, Side::Initiator).await?;
    attack.finish()?;
    stage.control(&client, Side::Initiator).await.map(drop)
}

/// The client works with a host whose certificate it trusts, and then the certificate is another, in a handshake and at
/// an enrolment. It catches verification that is switched off, in whole or for the name.
#[docs_const]
async fn certificate(stage: &Stage, certificate: Certificate) -> Checked {
    let stage = stage.over_https().await?;
    let process = stage.adapters.client(&stage.cx, "client")?;
    let enrol =
        async || Checked::Ok(stage.try_to_enroll(&process.sibling("client")?, "client", None).await?.1);
    enrol().await?.permitted("HTTPS under the authority that `SSL_CERT_FILE` names")?;
    let client = stage.enroll_in(process.sibling("client")?, "client", None).await?;

    let handshake = async || client.handshake_however_late(&stage.peer(), Side::Initiator).await;
    stage.host.must_be_shunned_with(certificate, handshake).await?;
    stage.host.must_be_shunned_with(certificate, async || enrol().await.map(drop)).await
}

/// One kind of call fails again and again, with a 500, a 429 and a closed connection. A few quick retries are fine. It
/// catches a pause that only the path of success takes.
#[docs_const]
async fn retries(stage: &Stage, route: Route) -> Checked {
    let (client, _) = stage.meet(Side::Responder, Situation::Later).await?;
    for outage in Outage::ALL {
        let troubled_handshake = async || {
            let failing = on(route, OUTAGE_CALLS, move |_| outage.action());
            let event = stage.host.event(&outage.about(route.name()), failing);
            client.handshake_however_late(&stage.peer(), Side::Responder).await?;
            event.finish()
        };
        stage.host.must_pause_during(troubled_handshake).await?;
    }
    Ok(())
}
