use super::*;
use crate::binding::Binding;
use crate::encoding::to_base64;
use crate::handshake::call::{Action, Call, CheckName, Envelope, Inbox, Reply};
use crate::handshake::host::Host;
use crate::{Request, Response};

const ODD: &str = r#"
[handshake]
base_path = "/mesh/"
credential = "X-Agent: id=$agent_id; key=$api_key"
agent_ids = "number"
room_ids = "number"
history = { body = '{"now?": "$key", "before": ["$history", ["$key", "$published_at"]]}', order = "newest-first", lists_current_key = false, times = "milliseconds" }
trust = { body = '{"$checks.name": {"state": "$passed", "why": "$fact"}}', passed = "yes", failed = "no", names = { clean_month = "clean" } }
create_room = { request = '{"title": "$name"}', body = '{"id": "$room_id", "code": "$code"}' }
join = { call = "PUT /join/$code" }
[handshake.inbox]
call = "POST /mail/$caller"
request = '{"since?": "$cursor"}'
body = '{"next": "$cursor", "items": ["$envelopes", {"box": "$envelope", "by": "$from", "in": "$room_id"}]}'
order = "newest-first"
"#;

fn binding(text: &str) -> HandshakeBinding {
    Binding::parse("test.toml", text).unwrap().handshake
}

fn inbox_with(settings: &str) -> HandshakeBinding {
    binding(&format!("[handshake.inbox]\n{settings}"))
}

fn response(status: u16, body: &str) -> Response {
    http::Response::builder().status(status).body(body.to_owned().into()).unwrap()
}

/// Takes a call through all four directions of a binding.
fn exchange(binding: &HandshakeBinding, host: &mut Host, call: &Call) -> Reply {
    let mut request: Request = binding.request(call);
    *request.uri_mut() = format!("{}{}", binding.base_path(), request.uri()).parse().unwrap();
    let reply = host.handle(&binding.parse(&request).unwrap(), 1_800_000_000);
    binding.read(call.action.route(), &binding.render(&request, &reply)).unwrap()
}

#[test]
fn every_dialect_tells_the_same_story() {
    let dialects = [
        binding(""),
        binding(ODD),
        binding(
            "[handshake]\ncredential = ['Authorization: Basic $basic']\nhistory.lists_current_key = false",
        ),
        inbox_with("call = 'GET /in/$room_id'\nemptied_by_reading = true"),
        inbox_with("call = 'GET /in?room=$room_id&page=$page'\norder = 'newest-first'"),
        inbox_with("call = 'GET /in/$room_id?skip=$offset&limit=50'"),
    ];
    for binding in dialects {
        let mut host = Host::new([1; 32], binding.habits());
        let (alice, bob) = (host.add_agent(), host.add_agent());
        let mut ask = |who: &Credentials, action| exchange(&binding, &mut host, &who.call(action));

        let keys = [1, 2, 3].map(|byte| to_base64([byte; 32]));
        for key in keys.clone() {
            assert!(matches!(ask(&alice, Action::Publish { key }), Reply::Published(_)));
        }
        let agent = alice.agent_id.clone();
        let Reply::History(history) = ask(&bob, Action::History { agent: agent.clone() }) else { panic!() };
        assert_eq!(history.keys(Some(&keys[2])), keys);
        assert_eq!(history.changes[0].published_at, Some(1_800_000_000));
        let Reply::Trust(trust) = ask(&bob, Action::Trust { agent }) else { panic!() };
        assert_eq!(CheckName::ALL.map(|name| trust.check(name).unwrap().passed), [true, false, false, true]);

        let create = Action::CreateRoom { name: "ours".into(), members: vec![bob.agent_id.clone()] };
        let Reply::RoomCreated { room_id, code } = ask(&alice, create) else { panic!() };
        if binding.has(Route::Join) {
            assert_eq!(ask(&bob, Action::Join { room: None, code }), Reply::Joined);
        }
        let mut reader = binding.inbox_reader(&room_id);
        for batch in [&["AAAA", "BBBB"][..], &[], &["CCCC"]] {
            for sealed in batch {
                ask(&alice, Action::post(&room_id, &bob.agent_id, *sealed));
            }
            while matches!(ask(&bob, reader.action()), Reply::Inbox(page) if reader.take(page.clone())) {}
        }
        let received: Vec<String> = reader.envelopes().into_iter().map(|envelope| envelope.sealed).collect();
        assert_eq!(received, ["AAAA", "BBBB", "CCCC"]);
    }
}

#[test]
fn pages_that_run_backwards_are_put_in_order_and_endless_ones_end() {
    let page = |number: u64| {
        let envelope =
            Envelope { seq: Some(number), room: None, from: None, to: None, sealed: String::new() };
        Inbox { envelopes: vec![envelope], cursor: None }
    };
    let mut reader =
        inbox_with("call = 'GET /in/$room_id?page=$page'\norder = 'newest-first'").inbox_reader("r");
    assert!(reader.take(page(2)) && reader.take(page(1)) && !reader.take(Inbox::default()));
    assert_eq!(
        reader.envelopes().iter().map(|envelope| envelope.seq).collect::<Vec<_>>(),
        [Some(1), Some(2)]
    );

    let mut reader = binding("").inbox_reader("r");
    assert_eq!((1..).find(|number| !reader.take(page(*number))), Some(1000));
}

#[test]
fn a_check_or_fact_under_another_name_is_a_mismatch_and_an_absent_one_is_not() {
    let read = |names: &[&str], more: &str| {
        let checks: Vec<String> =
            names.iter().map(|name| format!(r#"{{"name":"{name}","passed":true{more}}}"#)).collect();
        binding("").read(
            Route::Trust,
            &response(200, &format!(r#"{{"agent_id":"a","checks":[{}]}}"#, checks.join(","))),
        )
    };
    let names = CheckName::ALL.map(CheckName::name);
    assert!(read(&names, "").is_ok());
    assert!(read(&names[..3], r#","fact":"so""#).is_ok());
    assert!(read(&names, r#","reason":"so""#).is_err());
    assert!(read(&[names[0], names[1], names[2], "tidy"], r#","fact":"so""#).is_err());
}

#[test]
fn a_refusal_may_travel_in_a_success() {
    let binding = binding("[handshake.refusals]\nforbidden.status = 200");
    let read = |body| binding.read(Route::Post, &response(200, body));
    assert_eq!(read(r#"{"error": "no"}"#), Ok(Reply::Refused(Refusal::Forbidden)));
    assert_eq!(read(r#"{"stored": 1}"#), Ok(Reply::Stored { count: Some(1) }));
}

#[test]
fn agents_made_beforehand_replace_registration_and_are_secret() {
    let binding = binding("[handshake]\nagents = [{ agent_id = 'a', api_key = 'hush' }]");
    assert!(!binding.has(Route::Register));
    assert!(binding.secrets().contains(&"hush".to_owned()));
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (setting, complaint) in [
        ("key.call = 'GET /keys/$agent_id'", "the protocol publishes"),
        ("credential = 'X-Key: $token'", "$api_key"),
        ("inbox.call = 'GET /rooms/{id}'", "a hole is a whole segment"),
        ("inbox.call = 'GET /inbox'", "needs `$room_id`"),
        ("inbox.call = 'GET /in/$room_id?c=$cursor'", "needs `$cursor`"),
        ("create_room.request = '{}'", "needs `$members`"),
        ("post.status = 302", "from 200 to 299"),
    ] {
        let error = Binding::parse("test.toml", &format!("[handshake]\n{setting}")).unwrap_err().to_string();
        assert!(error.starts_with("test.toml:2:") && error.contains(complaint), "{error}");
    }
}
