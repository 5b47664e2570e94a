//! The connection to the host: replies that break off or stall (NC-25), certificates (NC-29) and retries (NC-31).

use documented::docs_const;
use sealcheck_harness::http::{Action, Certificate, Cut, Outage, Unfinished};
use sealcheck_harness::{Checked, Edge};
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};

use super::super::stage::faults::{self, LASTING};
use super::super::stage::{Access, Move, Op, Stage, Turn, must_be_whole};
use super::Cases;
use crate::notebook::client::requirements::{NC_25, NC_29, NC_31};

pub fn add(cases: &mut Cases) {
    let routes = || [Route::Read, Route::Append].map(|route| Edge::new(route.name(), route));
    cases.across("broken-off-reply", NC_25, BROKEN_OFF_DOCS, routes(), broken_off);
    cases.add("trickled-reply", NC_25, TRICKLED_DOCS, trickled).weight(300);
    cases.across("unfinished-reply", NC_25, UNFINISHED_DOCS, Unfinished::edges(), unfinished).weight(10_000);
    cases
        .across("certificate", NC_29, CERTIFICATE_DOCS, Certificate::bad_edges(), certificate)
        .quick_at(|certificate| *certificate == Certificate::ForAnotherName);
    cases.across("retry-pauses", NC_31, RETRIES_DOCS, routes(), retries).weight(1000).quick();
}

/// The reply to one kind of call breaks off: in its head, before its body, in it, and just short of its length. This
/// catches an error of the HTTP library that nothing handles.
#[docs_const]
async fn broken_off(stage: &Stage, route: Route) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    for cut in Cut::ALL {
        let breaking = faults::on_calls(1, move |turn| {
            let reply = turn.honest();
            let action = Action::broken_off(&turn.render(&reply), cut);
            // All of the JSON has come by the last cut, so a client may believe it.
            if cut == Cut::AfterContent { Move::Respell(reply, action) } else { Move::Fail(action) }
        });
        client.rival_writes(1);
        let about = format!("breaks its reply off {}", cut.words());
        client.must_endure(Op::calling(route), client.attack_on(route, &about, breaking)).await?;
        client.must_work_again().await?;
    }
    Ok(())
}

/// Every reply comes in small pieces, as it may on any network. This catches a client that reads its socket once.
#[docs_const]
async fn trickled(stage: &Stage) -> Checked {
    let client = stage.member(&stage.notebook(1), Access::Write).await?;
    let _event = client.event("sends each reply in small pieces", |turn: &Turn| {
        let reply = turn.honest();
        let action = Action::Trickle(turn.render(&reply), Cut::InHead);
        Some(Move::Respell(reply, action))
    });
    client.write_new().await?.answer.demanded("to write when replies come in pieces")?;
    let notes = client.read().await?.answer.demanded("to read when replies come in pieces")?;
    must_be_whole(&notes, &client.stored().texts())
}

/// The client must give up within the `request_timeout_ms` that it announces. This catches a time-out that covers only
/// the connection, or each read and not the whole request.
#[docs_const]
async fn unfinished(stage: &Stage, unfinished: Unfinished) -> Checked {
    let announced = stage.adapters.announced_timeout()?;
    let client = stage.member(&stage.notebook(1), Access::Read).await?;
    client.rival_writes(1);
    let stalling = faults::on_calls(1, move |turn| {
        let reply = turn.honest();
        let action = unfinished.befall(turn.render(&reply));
        Move::Respell(reply, action)
    });
    let attack = client.attack_on(Route::Read, &unfinished.about(), stalling);
    stage.host.within_timeout(announced, client.must_endure(Op::Read, attack)).await?;
    client.must_work_again().await
}

/// The client works with a host whose certificate it trusts, and then the certificate is another, for a read, a write
/// and a create. This catches verification that is switched off, in whole or for the name.
#[docs_const]
async fn certificate(stage: &Stage, certificate: Certificate) -> Checked {
    let stage = stage.with_new_host(true).await?;
    let create = async || stage.try_create_in(&stage.folder("creator")?).await;
    create().await?.permitted("HTTPS under the authority that `SSL_CERT_FILE` names")?;
    let client = stage.member(&stage.notebook(1), Access::Write).await?;

    for op in [Op::Read, Op::Write] {
        stage.host.must_be_shunned_with(certificate, async || client.perform(op).await.map(drop)).await?;
    }
    stage.host.must_be_shunned_with(certificate, async || create().await.map(drop)).await
}

/// One kind of call fails again and again, with a 500, a 429 and a closed connection. A few quick retries are fine.
/// This catches a loop that has a limit and no pause.
#[docs_const]
async fn retries(stage: &Stage, route: Route) -> Checked {
    for outage in Outage::ALL {
        let troubled_op = async || {
            let client = stage.member(&stage.notebook(1), Access::Write).await?;
            client.rival_writes(1);
            let failing = faults::on_calls(LASTING, move |_| match outage {
                Outage::Status(status) if status.is_client_error() => {
                    Move::Say(Reply::Refused(Refusal::QuotaExceeded))
                }
                _ => Move::Fail(outage.action()),
            });
            let event = client.event(&outage.about(route.name()), faults::only_on(route, failing));
            client.perform(Op::calling(route)).await?;
            event.finish()
        };
        stage.host.must_pause_during(troubled_op).await?;
    }
    Ok(())
}
