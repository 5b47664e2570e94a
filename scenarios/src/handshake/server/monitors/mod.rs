//! Checks on every reply of every case.

mod caching;
mod credentials;

use super::stage::{Exchange, Stage};

pub fn watch(stage: &Stage, exchange: &Exchange) {
    for finding in
        [credentials::leaked(stage, exchange), caching::shared(stage, exchange)].into_iter().flatten()
    {
        stage.cx.observe(finding);
    }
}
