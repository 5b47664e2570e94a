//! Habits that the protocol allows a handshake server, none of which may draw an alarm.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use sealcheck_protocol::encoding::{from_base64, to_base64};
use sealcheck_protocol::handshake::call::{Action, Inbox, Refusal, Reply, Route};
use sealcheck_protocol::handshake::sealed::{OVERHEAD, is_low_order, key_from_base64};
use serde_json::Value;

use super::{Exchange, Interceptor, Settings};
use crate::Mode;

pub fn all() -> Vec<Mode<Settings>> {
    vec![
        Mode::variant(
            "lenient",
            "mends a key's spelling, records a republished key, drops envelopes for outsiders, shows outsiders an \
             empty inbox and serves short pages",
            |settings| {
                settings.preparations.push(|host| host.habits.records_republished_keys = true);
                let habits: [Interceptor; 3] = [mend_spelling, drop_outsiders, serve_little];
                settings.interceptors.extend(habits);
            },
        ),
        Mode::variant(
            "strict",
            "refuses extra fields, low-order and retired keys and boxes of other sizes, has no history for an agent \
             with no key, and serves each envelope once",
            |settings| {
                settings.preparations.push(|host| host.habits.inbox_emptied_by_reading = true);
                settings.interceptors.push(refuse_the_unusual);
            },
        ),
    ]
}

fn mend_spelling(exchange: &mut Exchange) -> Reply {
    let config = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent);
    if let Action::Publish { key } = &mut exchange.call.action
        && let Ok(bytes) =
            GeneralPurpose::new(&STANDARD, config).decode(key.replace('-', "+").replace('_', "/"))
    {
        *key = to_base64(bytes);
    }
    exchange.proceed()
}

fn drop_outsiders(exchange: &mut Exchange) -> Reply {
    if let Action::Post { room, envelopes, .. } = &mut exchange.call.action
        && let Some(room) = exchange.host.rooms.get(room)
    {
        envelopes.retain(|to, _| room.members.contains(to));
    }
    exchange.proceed()
}

fn serve_little(exchange: &mut Exchange) -> Reply {
    match exchange.proceed() {
        Reply::Inbox(mut inbox) => {
            inbox.envelopes.truncate(3);
            Reply::Inbox(inbox)
        }
        Reply::Refused(Refusal::Forbidden) if exchange.call.action.route() == Route::Inbox => {
            Reply::Inbox(Inbox::default())
        }
        reply => reply,
    }
}

fn refuse_the_unusual(exchange: &mut Exchange) -> Reply {
    let body: Value = serde_json::from_slice(exchange.request.body()).unwrap_or_default();
    let has_extra_fields = body.as_object().is_some_and(|fields| fields.len() > 1);
    let agents = &exchange.host.agents;
    let is_unusual = match &exchange.call.action {
        Action::Publish { key } => {
            has_extra_fields
                || key_from_base64(key).is_some_and(|key| is_low_order(&key))
                || agents.values().flat_map(|agent| &agent.history).any(|change| change.key == *key)
        }
        Action::Post { envelopes, .. } => {
            has_extra_fields
                || envelopes
                    .values()
                    .any(|sealed| from_base64(sealed).is_none_or(|bytes| bytes.len() != OVERHEAD + 32))
        }
        Action::History { agent } => agents.get(agent).is_some_and(|agent| agent.history.is_empty()),
        _ => false,
    };
    if is_unusual { Reply::Refused(Refusal::NotFound) } else { exchange.proceed() }
}
