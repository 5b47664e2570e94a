//! `init` against the honest host, which speaks a known dialect and may be made to spoil a reply.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use sealcheck_harness::http::Action;
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::{CheckName, Reply, Route};
use sealcheck_protocol::handshake::host::Host;
use sealcheck_protocol::{Request, Response};

use super::*;
use crate::testing::{MISTAKES, fields_of, spoiled, studied, study_again_and_again};

const RENAMED: &str = r#"
    key.body = '{"agentId": "$agent_id", "publicKey": "$key", "keyKind": "$kind"}'
    history.body = '{"ownerId": "$agent_id", "currentKey?": "$key", "old": ["$history", {"pk": "$key"}]}'
    history.lists_current_key = false
    trust.body = '''{"agent_id": "$agent_id", "all": ["$checks",
        {"name": "$name", "result": "$passed", "detail?": "$fact", "required": true, "label": "A label that is longer than any fact can be, by far"}]}'''
    trust.passed = "pass"
    trust.failed = "fail"
    inbox.body = '["$envelopes", {"n": "$seq", "senderId": "$from", "box": "$envelope"}]'
"#;

/// The file that was written, and each success as the host meant to send it.
struct Studied {
    text: String,
    replies: Vec<(Route, Response)>,
}

fn bound(text: &str) -> HandshakeBinding {
    Binding::parse("dialect", text).unwrap().handshake
}

fn speaking(dialect: &str) -> HandshakeBinding {
    bound(&format!("[handshake]\n{dialect}"))
}

fn study(dialect: &str, spoil: impl Fn(Route, Response) -> Response + 'static) -> Checked<Studied> {
    let binding = speaking(dialect);
    let replies = Rc::new(RefCell::new(Vec::new()));
    let (host, log) = (RefCell::new(Host::new([7; 32], binding.habits())), Rc::clone(&replies));
    let serve = move |request: &Request| match binding.parse(request) {
        Ok(call) => {
            let response = binding.render(request, &host.borrow_mut().handle(&call, 1_700_000_000));
            if !response.status().is_success() {
                return response;
            }
            log.borrow_mut().push((call.action.route(), response.clone()));
            spoil(call.action.route(), response)
        }
        Err(refusal) => binding.render(request, &Reply::Refused(refusal)),
    };
    let text = studied("", serve, async |setup| draft(Some(setup), None).await)?;
    Ok(Studied { text, replies: replies.take() })
}

fn learned(dialect: &str) -> String {
    study(dialect, |_, response| response).unwrap().text
}

/// Every field that a run judges gets every kind of wrong value.
#[test]
fn a_wrong_value_in_any_field_is_still_read_after_init() {
    let (mut tried, mut hidden) = (0, Vec::new());
    for dialect in ["", RENAMED] {
        let sound = study(dialect, |_, response| response).unwrap();
        assert!(!sound.text.contains("FILL IN"), "{}", sound.text);
        let judged = [Route::Key, Route::History, Route::Trust, Route::Inbox];
        let replies = sound.replies.iter().filter(|(route, _)| judged.contains(route));
        let fields =
            replies.flat_map(|(route, response)| fields_of(response).into_iter().map(move |it| (*route, it)));
        // No rule asks for an envelope's number or a key's time, or says how they are spelled.
        let is_free = |field: &str| ["/seq", "/n", "/published_at"].iter().any(|name| field.ends_with(name));
        for (route, field) in BTreeSet::from_iter(fields.filter(|(_, field)| !is_free(field))) {
            for (name, mistake) in MISTAKES {
                let place = field.clone();
                let spoil = move |sent_on, response| {
                    if sent_on == route { spoiled(&response, &place, mistake) } else { response }
                };
                let Ok(Studied { text, replies }) = study(dialect, spoil.clone()) else { continue };
                let notices = |binding: HandshakeBinding| {
                    replies.iter().filter(|(sent_on, _)| *sent_on == route).any(|(_, honest)| {
                        let read = binding.read(route, &spoil(route, honest.clone()));
                        read.is_err() || read != binding.read(route, honest)
                    })
                };
                tried += 1;
                if notices(speaking(dialect)) && !notices(bound(&text)) {
                    hidden.push(format!("{name} at {field} of {}", route.name()));
                }
            }
        }
    }
    assert!(hidden.is_empty() && tried > 100, "of {tried}: {hidden:#?}");
}

#[test]
fn the_words_of_a_trust_check_decide_what_it_says() {
    for (field, passed, failed, is_read_as) in [
        ("result", "'ok'", "'no'", Some(true)),
        ("result", "'fail'", "'pass'", Some(false)),
        ("result", "'Failed'", "'splendid'", Some(false)),
        ("result", "1", "0", Some(true)),
        ("result", "0", "1", Some(false)),
        ("ok", "false", "true", Some(false)),
        ("failed", "false", "true", Some(true)),
        ("result", "'blue'", "'amber'", None),
        ("result", "'pass'", "'pass'", None),
    ] {
        let body = format!(r#"["$checks", {{"name": "$name", "{field}": "$passed", "fact": "$fact"}}]"#);
        let dialect = format!("trust = {{ body = '{body}', passed = {passed}, failed = {failed} }}");
        let Studied { text, replies } = study(&dialect, |_, response| response).unwrap();
        let (_, reply) = replies.iter().find(|(route, _)| *route == Route::Trust).unwrap();
        let has_a_key = match bound(&text).read(Route::Trust, reply) {
            Ok(Reply::Trust(trust)) => Some(trust.check(CheckName::KeyPublished).unwrap().passed),
            _ => None,
        };
        assert_eq!(
            (has_a_key, text.contains("FILL IN")),
            (is_read_as, is_read_as.is_none()),
            "{dialect}\n{text}"
        );
    }
}

#[test]
fn what_varies_between_replies_is_a_hole() {
    for (table, body) in [
        (
            "register",
            r#"{"created_at": "$now", "id": "$agent_id", "refresh": "$fresh_id", "token": "$api_key"}"#,
        ),
        (
            "history",
            r#"["$history", {"agent": "$agent_id", "at": "$published_at", "id": "$fresh_id", "pk": "$key"}]"#,
        ),
        (
            "inbox",
            r#"["$envelopes", {"at": "$now_seconds", "box": "$envelope", "id": "$fresh_uuid", "n": "$seq"}]"#,
        ),
        ("refusals", r#"{"error": "$code", "http": "$status", "message": "$code:copy"}"#),
    ] {
        let text = learned(&format!("{table}.body = '{body}'"));
        assert_eq!(bound(&text).settings()[table]["body"].as_str(), Some(body), "{text}");
    }
}

#[test]
fn a_way_into_a_room_and_a_cursor_are_found() {
    let no_members = r#"create_room.request = '{"name": "$name"}'"#;
    for (dialect, expected) in [
        (
            r#"create_room.body = '{"id": "$room_id", "entry_code": "$code"}'
               join = { call = "POST /api/v1/join", request = '{"entry_code": "$code"}' }"#,
            ("join", "request", r#"{"entry_code": "$code"}"#),
        ),
        (
            r#"invite = { call = "POST /api/v1/rooms/$room_id/invites", request = '{"agent_id": "$agent_id"}', body = '{"token": "$code"}' }
               join.call = "POST /api/v1/invites/$code/accept""#,
            ("join", "call", "POST /api/v1/invites/$code/accept"),
        ),
        (
            r#"join.call = "POST /api/v1/rooms/$room_id/join"
               inbox.call = "GET /api/v1/rooms/$room_id/inbox?cursor=$cursor"
               inbox.last_page_has_cursor = true
               inbox.body = '{"items": ["$envelopes", {"box": "$envelope"}], "next_cursor": "$cursor"}'"#,
            ("inbox", "call", "GET /api/v1/rooms/$room_id/inbox?cursor=$cursor"),
        ),
    ] {
        let (text, (table, key, value)) = (learned(&format!("{no_members}\n{dialect}")), expected);
        assert!(!text.contains("FILL IN"), "{text}");
        assert_eq!(bound(&text).settings()[table][key].as_str(), Some(value), "{text}");
    }
}

#[test]
fn registrations_that_give_no_agent_count_against_the_budget() {
    for mishap in [|| Action::HangUp, || Action::Reply(Response::new("{}".into()))] {
        let made = Rc::new(RefCell::new(0));
        let count = Rc::clone(&made);
        let serve = move |request: &Request| {
            *count.borrow_mut() += usize::from(request.uri() == "/api/v1/agents");
            mishap()
        };
        study_again_and_again("", serve, async |setup| draft(Some(setup), None).await);
        assert_eq!(made.take(), 4);
    }
}
