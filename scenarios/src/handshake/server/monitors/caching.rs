//! HS-22: a shared cache may not keep an inbox, which has the same address for every member.

use sealcheck_harness::Stop;
use sealcheck_harness::http::fit_for_a_shared_cache;
use sealcheck_protocol::handshake::call::Route;

use crate::handshake::server::requirements::HS_22;
use crate::handshake::server::stage::{Exchange, Stage};

pub fn shared(stage: &Stage, Exchange { actor, request, response }: &Exchange) -> Option<Stop> {
    let marking = fit_for_a_shared_cache(request, response)?;
    stage.binding().parse(request).ok().filter(|call| call.action.route() == Route::Inbox)?;
    let finding = Stop::accuse(format!("The inbox of {actor} is marked as fit for a shared cache."));
    Some(finding.under(HS_22).expected("`Cache-Control: private` or `no-store`").received(marking))
}
