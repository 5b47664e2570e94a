//! Habits that the protocol allows. The suite must accuse none of them.

use http::StatusCode;
use sealcheck_protocol::notebook::host::{Call, Decision, Meter, Window};
use sealcheck_protocol::notebook::limits::{CIPHERTEXT_BYTES, PAGE};
use sealcheck_protocol::notebook::reply::{Refusal, Reply};

use super::edits::{blessing_of, edit_json, is_refused, is_retry, refuse_if};
use super::{Settings, Turn};
use crate::Mode;

const FRUGAL: &str = "Has fixed windows in a zone 5:45 ahead, counts refused requests, counts the size limit in base64 \
                      characters, serves pages of 7, and answers 404 for 401 and 403.";
const FUSSY: &str = "Has windows that open at first use, refuses a repeated nonce, an identical create and a limit \
                     above 100, blesses no retry, answers 507 for a quota and 500 on a full disk, and adds a request id to each reply.";

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::variant("frugal", FRUGAL, |it| {
            it.on_host.push(|host| host.quotas.window = Window::Fixed { zone_offset: (5 * 60 + 45) * 60 });
            it.on_decision.extend([limit_in_characters, short_pages, hide_existence, count_refusals]);
        }),
        Mode::variant("fussy", FUSSY, |it| {
            it.on_host.push(|host| host.quotas.window = Window::FromFirstUse);
            it.on_host.push(|_| crate::journal::outlive_a_full_disk());
            it.on_decision.extend([refuse_repeats, refuse_long_pages, bless_once]);
            it.on_response.push(|_, _, response| {
                if response.status() == StatusCode::TOO_MANY_REQUESTS {
                    *response.status_mut() = StatusCode::INSUFFICIENT_STORAGE;
                }
                edit_json(response.body_mut(), |members| {
                    drop(members.insert("request_id".into(), rand::random::<u32>().into()))
                });
            });
        }),
    ]
}

fn limit_in_characters(turn: &mut Turn, decision: &mut Decision) {
    refuse_if(
        turn.entry().is_some_and(|entry| entry.ciphertext.len() > CIPHERTEXT_BYTES),
        decision,
        Refusal::TooLarge,
    );
}

fn short_pages(_: &mut Turn, decision: &mut Decision) {
    if let Reply::Page(page) = &mut decision.reply {
        page.notes.truncate(7);
    }
}

fn hide_existence(_: &mut Turn, decision: &mut Decision) {
    let is_denied = is_refused(decision, Refusal::Unauthorized) || is_refused(decision, Refusal::Forbidden);
    refuse_if(is_denied, decision, Refusal::NotFound);
}

/// Whatever stores nothing is counted here, and the rest when it is committed.
fn count_refusals(turn: &mut Turn, decision: &mut Decision) {
    let meters = match &turn.call {
        Call::Create(_) => [Meter::NotebooksFrom(turn.caller.address), Meter::Notebooks],
        Call::Append { notebook_id, .. } => [Meter::AppendsTo(notebook_id.clone()), Meter::Appends],
        Call::Metadata { .. } | Call::Read { .. } => return,
    };
    if decision.event.is_none() {
        turn.host.usage.spend(meters, turn.caller.now);
    }
}

fn refuse_repeats(turn: &mut Turn, decision: &mut Decision) {
    refuse_if(
        matches!(decision.reply, Reply::Created { repeat: true, .. }),
        decision,
        Refusal::NotebookExists,
    );
    if let (Some(entry), Some(notebook), Some(_)) = (turn.entry(), turn.notebook(), &decision.event) {
        refuse_if(
            notebook.entries.iter().any(|stored| stored.nonce == entry.nonce),
            decision,
            Refusal::InvalidRequest,
        );
    }
}

fn refuse_long_pages(turn: &mut Turn, decision: &mut Decision) {
    refuse_if(
        matches!(turn.call, Call::Read { limit, .. } if limit > PAGE as u64),
        decision,
        Refusal::InvalidRequest,
    );
}

fn bless_once(_: &mut Turn, decision: &mut Decision) {
    if is_retry(decision)
        && let Some(blessing) = blessing_of(decision)
    {
        *blessing = None;
    }
}
