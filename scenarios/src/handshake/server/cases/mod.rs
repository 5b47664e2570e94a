//! The cases, with a file for each topic.

mod connections;
mod counters;
mod credentials;
mod disk;
mod envelopes;
mod forgery;
mod generated;
mod history;
mod hostile_input;
mod key_theft;
mod keys;
mod labels;
mod long_histories;
mod malformed_keys;
mod membership;
mod odd_names;
mod odd_requests;
mod overwrites;
mod race_losers;
mod refused_posts;
mod restarts;
mod talk;
mod trust;
mod vectors;

use sealcheck_harness::Case;

use super::HandshakeServer;

type Cases = sealcheck_harness::Cases<HandshakeServer>;

/// In the order of the report.
pub fn all() -> Vec<Case<HandshakeServer>> {
    Cases::of(&[
        keys::add,
        odd_names::add,
        credentials::add,
        history::add,
        trust::add,
        envelopes::add,
        counters::add,
        talk::add,
        generated::add,
        malformed_keys::add,
        key_theft::add,
        membership::add,
        labels::add,
        overwrites::add,
        restarts::add,
        disk::add,
        hostile_input::add,
        connections::add,
        race_losers::add,
        refused_posts::add,
        long_histories::add,
        vectors::add,
    ])
}
