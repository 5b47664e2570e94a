//! Defects in the published limits.

use sealcheck_protocol::notebook::host::Rule;
use sealcheck_protocol::notebook::limits::{CIPHERTEXT_BYTES, DAY_SECONDS, HOUR_SECONDS};
use sealcheck_protocol::notebook::reply::Refusal;

use crate::Mode;
use crate::notebook::server::Settings;
use crate::notebook::server::edits::refuse_if;

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::defect("no-size-limit", "NS-14", "A ciphertext may have any length.", |it| {
            it.on_host.push(|host| host.rules.remove(Rule::CiphertextLimit));
        }),
        Mode::defect("estimated-size", "NS-14", "A ciphertext's size is estimated, padding and all.", |it| {
            it.on_decision.push(|turn, decision| {
                let estimate = turn.entry().map_or(0, |entry| entry.ciphertext.len() / 4 * 3);
                refuse_if(estimate > CIPHERTEXT_BYTES, decision, Refusal::TooLarge);
            });
        }),
        Mode::defect("one-note-too-many", "NS-15", "A notebook takes 1,001 notes.", |it| {
            it.on_host.push(|host| host.quotas.notes_per_notebook += 1);
        }),
        Mode::defect("one-append-too-few", "NS-15", "The day's 10,000th append is refused.", |it| {
            it.on_host.push(|host| host.quotas.appends.count -= 1);
        }),
        Mode::defect("day-of-an-hour", "NS-15", "The quota on one address frees up every hour.", |it| {
            it.on_host.push(|host| host.quotas.notebooks_per_address.seconds = HOUR_SECONDS);
        }),
        Mode::defect("hour-of-a-day", "NS-15", "The hourly quota frees up only after a day.", |it| {
            it.on_host.push(|host| host.quotas.appends_per_notebook.seconds = DAY_SECONDS);
        }),
    ]
}
