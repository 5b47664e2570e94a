//! No reply that took a capability is offered to a shared cache.

use sealcheck_harness::http::fit_for_a_shared_cache;
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::notebook::reply::Route;

use crate::notebook::server::stage::{Exchange, Stage, request};

pub fn took_a_capability(exchange: &Exchange) -> bool {
    exchange.route != Route::Create && exchange.response.status().is_success()
}

pub fn check(stage: &Stage, exchange: &Exchange) -> Checked {
    // Of a request, a cache heeds only which headers it has, and those are alike in all that carry a capability.
    let asked =
        stage.guarded().first().map(|own| request(&own.metadata(Some(&own.read)))).unwrap_or_default();
    let Some(header) = fit_for_a_shared_cache(&asked, &exchange.response) else { return Ok(()) };
    let route = exchange.route.name();
    Err(Stop::accuse(format!(
        "A reply on the {route} route took a capability, and lets a shared cache keep it."
    ))
    .expected("`Cache-Control: no-store` or `private`, or no such header")
    .received(header))
}
