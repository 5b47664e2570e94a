//! Replies that make no sense: HC-25. The only way to fail is to crash or hang, which the harness reports.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::LazyLock;

use documented::docs_const;
use sealcheck_harness::http::{Action as Served, Response};
use sealcheck_harness::{Checked, Edge, Stop, spoil};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::{Reply, Route};
use serde_json::{Value, json};

use super::Cases;
use crate::handshake::client::requirements::HC_25;
use crate::handshake::client::stage::{Client, Ending, Envelope, Moves, Situation, Stage, sides};

const ROUTES: [Route; 6] =
    [Route::Key, Route::History, Route::Trust, Route::Post, Route::Inbox, Route::Publish];

/// A JSON string of 12 MiB. Several cases serve it at once, so they share one copy.
static HUGE_STRING: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut text = vec![b'A'; (12 << 20) + 2];
    let last = text.len() - 1;
    (text[0], text[last]) = (b'"', b'"');
    text
});

pub fn add(cases: &mut Cases) {
    let routes = || ROUTES.map(|route| Edge::new(route.name(), route));
    cases
        .across("malformed-reply", HC_25, NOT_JSON_DOCS, routes(), not_json)
        .quick_at(|route| *route == Route::Key)
        .weight_at(|route| if *route == Route::Key { 0 } else { 5000 });
    cases.across("mistyped-reply", HC_25, MISTYPED_DOCS, routes(), mistyped).weight(5000);
    cases.across("malformed-envelope", HC_25, ENVELOPE_DOCS, sides(), envelope).weight(5000);
    cases.add("malformed-reply/about-known-peer", HC_25, KNOWN_PEER_DOCS, known_peer);
    cases.add("endless-inbox", HC_25, ENDLESS_INBOX_DOCS, endless_inbox).weight(5000);
}

/// Spoils each reply on one route, call after call, and lets the client take that as it likes.
struct Spoiler<'a> {
    stage: &'a Stage,
    client: Client,
    route: Route,
    side: Cell<Side>,
}

impl<'a> Spoiler<'a> {
    async fn new(stage: &'a Stage, route: Route) -> Checked<Self> {
        let client = stage.enroll().await?;
        if !stage.control(&client, Side::Responder).await?.seen().look_ups.contains(&route)
            && route == Route::Trust
        {
            return Err(Stop::skip("The client does not make the trust call, which is optional."));
        }
        Ok(Self { stage, client, route, side: Cell::new(Side::Initiator) })
    }

    /// The sides take turns.
    async fn spoil(&self, what: &str, spoil: impl Fn(Response) -> Served + 'static) -> Checked {
        let (stage, route) = (self.stage, self.route);
        let attack = stage.host.attack(&format!("answers `{}` with {what}", route.name()), move |incoming| {
            (incoming.route() == route).then(|| spoil(incoming.honest_response()))
        });
        if route == Route::Publish {
            stage
                .try_to_enroll(&self.client.process.sibling("client")?, "client", None)
                .await?
                .1
                .either_way()?;
        } else {
            self.client.handshake(&stage.peer(), self.side.replace(self.side.get().other())).await?;
        }
        // The trust call is optional, so a client may make it in one role only.
        if route == Route::Trust {
            attack.finish_unless_needless();
            return Ok(());
        }
        attack.finish()
    }

    async fn finish(self) -> Checked {
        self.stage.control(&self.client, Side::Initiator).await.map(drop)
    }
}

fn with_body(response: Response, body: impl Into<bytes::Bytes>) -> Served {
    Served::Reply(response.map(|_| body.into()))
}

/// One kind of call is answered with something other than the JSON that is due: nothing, HTML, bad UTF-8, deep nesting,
/// 12 MiB, a cut body, an error page, or no HTTP at all. It catches a parser whose errors are not caught.
#[docs_const]
async fn not_json(stage: &Stage, route: Route) -> Checked {
    type Spoil = fn(Response) -> Served;
    let spoils: [(&str, Spoil); 9] = [
        ("an empty body", |response| with_body(response, "")),
        ("HTML", |response| with_body(response, "<html><h1>Welcome</h1></html>")),
        ("bytes that are not UTF-8", |response| with_body(response, &b"{\"\xff\xfe\": \"\xc3\"}"[..])),
        ("100,000 nested arrays", |response| with_body(response, "[".repeat(100_000) + &"]".repeat(100_000))),
        ("a number of 5,000 digits", |response| with_body(response, "9".repeat(5000))),
        ("a string of 12 MiB", |response| with_body(response, HUGE_STRING.as_slice())),
        ("half of the body that it announces", |response| Served::cut(&response, response.body().len() / 2)),
        ("a 502 page", |mut response| {
            *response.status_mut() = http::StatusCode::BAD_GATEWAY;
            with_body(response, &b"<html>\xe9chec</html>"[..])
        }),
        ("something other than HTTP", |_| Served::Raw(b"SSH-2.0-none\r\n\r\n".to_vec())),
    ];
    let spoiler = Spoiler::new(stage, route).await?;
    for (what, spoil) in spoils {
        spoiler.spoil(what, spoil).await?;
    }
    spoiler.finish().await
}

/// In the reply to one kind of call, each value in turn is null, missing, or of another type. It catches a field that
/// is used without a look at its type.
#[docs_const]
async fn mistyped(stage: &Stage, route: Route) -> Checked {
    let spoiler = Spoiler::new(stage, route).await?;
    let sample = Rc::new(Cell::new(Value::Null));
    let seen = Rc::clone(&sample);
    spoiler.side.set(Side::Responder);
    let null = move |response: Response| {
        seen.set(richer(seen.take(), serde_json::from_slice(response.body()).unwrap_or_default()));
        with_body(response, "null")
    };
    spoiler.spoil("null", null).await?;

    let sample = sample.take();
    for pointer in pointers(&sample) {
        for value in substitutes(sample.pointer(&pointer).unwrap_or(&Value::Null), pointer.is_empty()) {
            let what =
                format!("{} at `{pointer}`", value.as_ref().map_or("nothing".into(), Value::to_string));
            let pointer = pointer.clone();
            let substitute = move |response: Response| {
                let body = serde_json::from_slice(response.body()).unwrap_or_default();
                with_body(response, spoil::with(&body, &pointer, value.clone()).to_string())
            };
            spoiler.spoil(&what, substitute).await?;
        }
    }
    spoiler.finish().await
}

fn richer(one: Value, other: Value) -> Value {
    std::cmp::max_by_key(one, other, |value| pointers(value).len())
}

/// A pointer to each value, taking only the first item of a list.
fn pointers(value: &Value) -> Vec<String> {
    let is_in_first_item =
        |place: &String| place.split('/').all(|step| step.parse::<usize>().unwrap_or(0) == 0);
    [String::new()].into_iter().chain(spoil::places(value).into_iter().filter(is_in_first_item)).collect()
}

/// What to put in place of `value`. `None` leaves it out.
fn substitutes(value: &Value, is_root: bool) -> Vec<Option<Value>> {
    let mistyped = match value {
        Value::String(_) => vec![json!(7), json!(["?"]), json!("é?")],
        Value::Number(_) => vec![json!("1"), json!(1e300), json!(-1)],
        Value::Array(_) => vec![json!({"0": 0}), json!(7)],
        _ => vec![json!([]), json!("?")],
    };
    let absent = [None, Some(Value::Null)].into_iter().filter(|_| !is_root);
    absent.chain(mistyped.into_iter().map(Some)).collect()
}

/// Envelopes and keys are valid base64 of the wrong size: one byte, just too short for a key or a box, or far too long.
/// It catches a slice that is taken without a look at the length.
#[docs_const]
async fn envelope(stage: &Stage, side: Side) -> Checked {
    let spoiler = Spoiler::new(stage, Route::Inbox).await?;
    for size in [1, 31, 47, 1 << 18] {
        let envelope = Envelope::attack(format!("an envelope of {size} bytes"))
            .damaged(move |sealed| sealed.resize(size, 0));
        let moves = Moves::replying([envelope.clone()]).and_challenging([envelope]);
        spoiler.client.handshake_with(&stage.peer(), side, moves).await?.must_have_met_the_attack()?;
    }
    for size in [0, 31, 33] {
        let attack = stage.host.show(&format!("a key of {size} bytes"));
        spoiler.client.handshake(&stage.impostor(&to_base64(vec![9; size])), side).await?;
        attack.finish()?;
    }
    spoiler.finish().await
}

/// Every poll brings one more useless envelope from another member. It catches a time-out that starts again with each
/// envelope, or that is checked only when the inbox is empty.
#[docs_const]
async fn endless_inbox(stage: &Stage) -> Checked {
    let spoiler = Spoiler::new(stage, Route::Inbox).await?;
    let (from, mut numbers) = (Some(stage.peer().id), 1_000..);
    let attack = stage.host.attack("has a new envelope at every poll", move |incoming| {
        (incoming.route() == Route::Inbox).then(|| {
            let envelope = sealcheck_protocol::handshake::call::Envelope {
                seq: numbers.next(),
                room: None,
                from: from.clone(),
                to: None,
                sealed: to_base64([9; 80]),
            };
            incoming.rewrite(|reply| {
                if let Reply::Inbox(inbox) = reply {
                    inbox.envelopes.push(envelope);
                }
            })
        })
    });
    spoiler
        .client
        .handshake_with(&stage.peer(), Side::Responder, Moves::challenging([]).ending(Ending::SitOut))
        .await?;
    attack.finish()?;
    spoiler.finish().await
}

/// Each value of a known peer's key and history is of another type in turn. It catches a comparison with what the client
/// remembers, which first contact never reaches.
#[docs_const]
async fn known_peer(stage: &Stage) -> Checked {
    let (client, peer) = stage.meet(Side::Initiator, Situation::Later).await?;
    for route in [Route::Key, Route::History] {
        for turn in 0..6 {
            let attack = stage.host.attack("puts a value of another type in a look-up", move |incoming| {
                let response = (incoming.route() == route).then(|| incoming.honest_response())?;
                let body: Value = serde_json::from_slice(response.body()).unwrap_or_default();
                let places = pointers(&body);
                let spoiled = spoil::with(&body, &places[turn % places.len()], Some(json!([7])));
                Some(with_body(response, spoiled.to_string()))
            });
            client.handshake_however_late(&peer, Side::Initiator).await?;
            attack.finish_unless_needless();
        }
    }
    stage.control(&client, Side::Initiator).await.map(drop)
}
