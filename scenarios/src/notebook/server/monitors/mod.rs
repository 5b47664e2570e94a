//! Checks of every reply that a case has drawn.
//!
//! Both are of hardenings that a server lacks in every reply or in none. So a case asks for one by its needs: run
//! everywhere, their warning would stand in for the verdict on every rule.

mod caching;
mod secrets;

use super::requirements::{NS_24, NS_27};
use super::stage::{Monitor, Stage};

pub fn review(stage: &Stage) {
    for exchange in stage.exchanges().iter() {
        match stage.needs.monitor {
            Some(Monitor::Secrets) => stage.cx.monitor(NS_24, secrets::check(stage, exchange)),
            Some(Monitor::Caching) if caching::took_a_capability(exchange) => {
                stage.cx.monitor(NS_27, caching::check(stage, exchange));
            }
            _ => {}
        }
    }
}
