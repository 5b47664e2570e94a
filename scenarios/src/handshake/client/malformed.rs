//! Replies that make no sense: HC-25. The only way to fail is to crash or hang, which the harness reports.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::LazyLock;

use documented::docs_const;
use sealcheck_harness::http::{Action as Served, Response};
use sealcheck_harness::{Checked, Stop};
use sealcheck_protocol::encoding::to_base64;
use sealcheck_protocol::handshake::adapter::Side;
use sealcheck_protocol::handshake::call::{Envelope, Reply, Route};
use serde_json::{Value, json};

use super::family::Family;
use super::stage::{Client, Ending, Letter, Scene, Script, Turn};

const ROUTES: [Route; 6] =
    [Route::Key, Route::History, Route::Trust, Route::Post, Route::Inbox, Route::Publish];

/// A JSON string of 12 MiB. Several cases serve it at once, so they share one copy.
static HUGE_STRING: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut text = vec![b'A'; (12 << 20) + 2];
    let last = text.len() - 1;
    (text[0], text[last]) = (b'"', b'"');
    text
});

pub fn family() -> Family {
    let mut family = Family::new("HC-25");
    for route in ROUTES {
        let (name, story) = (format!("malformed-reply/{}", route.name()), async move |scene: &Scene| {
            not_json(scene, route).await
        });
        family = family.once(&name, NOT_JSON_DOCS, story).then_slower(5000);
    }
    for route in ROUTES {
        let name = format!("mistyped-reply/{}", route.name());
        family = family.once(&name, MISTYPED_DOCS, async move |scene| mistyped(scene, route).await);
    }
    family.by_side("malformed-envelope", ENVELOPE_DOCS, envelope).once(
        "endless-inbox",
        ENDLESS_INBOX_DOCS,
        endless_inbox,
    )
}

/// Spoils each reply on one route, call after call, and lets the client take that as it likes.
struct Spoiler<'a> {
    scene: &'a Scene,
    client: Client,
    route: Route,
    side: Cell<Side>,
}

impl<'a> Spoiler<'a> {
    async fn new(scene: &'a Scene, route: Route) -> Checked<Self> {
        let client = scene.enroll().await?;
        if !scene.control(&client, Side::Responder).await?.talk().look_ups.contains(&route)
            && route == Route::Trust
        {
            return Err(Stop::skip("The client does not make the trust call, which is optional."));
        }
        Ok(Self { scene, client, route, side: Cell::new(Side::Initiator) })
    }

    /// The sides take turns.
    async fn spoil(&self, what: &str, spoil: impl Fn(Response) -> Served + 'static) -> Checked {
        let Self { scene, client, route, .. } = self;
        let route = *route;
        let script = Script::honest()
            .intercepted(format!("answers `{}` with {what}", route.name()), move |turn| {
                (turn.route() == route).then(|| spoil(honest_response(turn)))
            });
        if route == Route::Publish {
            return scene
                .try_to_enroll(&client.process.sibling("client")?, "client", None, script)
                .await
                .map(drop);
        }
        let side = self.side.replace(self.side.get().other());
        scene.handshake(client, &scene.peer(), side, script).await?.was_delivered();
        Ok(())
    }

    async fn finish(self) -> Checked {
        self.scene.control(&self.client, Side::Initiator).await.map(drop)
    }
}

fn honest_response(turn: &mut Turn) -> Response {
    let reply = turn.honest();
    turn.render(&reply)
}

fn with_body(response: Response, body: impl Into<bytes::Bytes>) -> Served {
    Served::Reply(response.map(|_| body.into()))
}

/// One kind of call is answered with something other than the JSON that is due: nothing, HTML, bad UTF-8, deep nesting,
/// 12 MiB, a cut body, an error page, or no HTTP at all. It catches a parser whose errors are not caught.
#[docs_const]
async fn not_json(scene: &Scene, route: Route) -> Checked {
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
    let spoiler = Spoiler::new(scene, route).await?;
    for (what, spoil) in spoils {
        spoiler.spoil(what, spoil).await?;
    }
    spoiler.finish().await
}

/// In the reply to one kind of call, each value in turn is null, missing, or of another type. It catches a field that
/// is used without a look at its type.
#[docs_const]
async fn mistyped(scene: &Scene, route: Route) -> Checked {
    let spoiler = Spoiler::new(scene, route).await?;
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
                let mut body = serde_json::from_slice(response.body()).unwrap_or_default();
                replace(&mut body, &pointer, value.clone());
                with_body(response, body.to_string())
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
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        Value::Array(items) => items.iter().take(1).map(|item| ("0".into(), item)).collect(),
        _ => Vec::new(),
    };
    let below = children
        .into_iter()
        .flat_map(|(name, it)| pointers(it).into_iter().map(move |rest| format!("/{name}{rest}")));
    [String::new()].into_iter().chain(below).collect()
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

fn replace(body: &mut Value, pointer: &str, value: Option<Value>) {
    let (parent, name) = pointer.rsplit_once('/').unwrap_or_default();
    match value {
        Some(value) => body.pointer_mut(pointer).into_iter().for_each(|place| place.clone_from(&value)),
        None => match body.pointer_mut(parent) {
            Some(Value::Object(fields)) => drop(fields.remove(&name.replace("~1", "/").replace("~0", "~"))),
            Some(Value::Array(items)) => items.clear(),
            _ => {}
        },
    }
}

/// Envelopes and keys are valid base64 of the wrong size: one byte, just too short for a key or a box, or far too long.
/// It catches a slice that is taken without a look at the length.
#[docs_const]
async fn envelope(scene: &Scene, side: Side) -> Checked {
    let spoiler = Spoiler::new(scene, Route::Inbox).await?;
    for size in [1, 31, 47, 1 << 18] {
        let letter = Letter::attack(format!("an envelope of {size} bytes"))
            .damaged(move |sealed| sealed.resize(size, 0));
        let script = Script::replying([letter.clone()]).and_challenging([letter]);
        scene.handshake(&spoiler.client, &scene.peer(), side, script).await?.must_have_met_the_attack()?;
    }
    for size in [0, 31, 33] {
        let (peer, script) =
            (scene.impostor(&to_base64(vec![9; size])), Script::showing(&format!("a key of {size} bytes")));
        scene.handshake(&spoiler.client, &peer, side, script).await?.must_have_met_the_attack()?;
    }
    spoiler.finish().await
}

/// Every poll brings one more useless envelope from another member. It catches a time-out that starts again with each
/// envelope, or that is checked only when the inbox is empty.
#[docs_const]
async fn endless_inbox(scene: &Scene) -> Checked {
    let spoiler = Spoiler::new(scene, Route::Inbox).await?;
    let (from, mut numbers) = (Some(scene.peer().id), 1_000..);
    let script = Script::challenging([]).ending(Ending::SitOut).intercepted(
        "has a new envelope at every poll",
        move |turn| {
            (turn.route() == Route::Inbox).then(|| {
                let envelope = Envelope {
                    seq: numbers.next(),
                    room: None,
                    from: from.clone(),
                    to: None,
                    sealed: to_base64([9; 80]),
                };
                turn.rewrite(|reply| {
                    if let Reply::Inbox(inbox) = reply {
                        inbox.envelopes.push(envelope);
                    }
                })
            })
        },
    );
    scene
        .handshake(&spoiler.client, &scene.peer(), Side::Responder, script)
        .await?
        .must_have_met_the_attack()?;
    spoiler.finish().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_of_a_reply_can_be_replaced_or_left_out() {
        let reply = json!({"a/b": [{"seq": 1}, {"seq": 2}]});
        assert_eq!(pointers(&reply), ["", "/a~1b", "/a~1b/0", "/a~1b/0/seq"]);
        let after = |pointer, value| {
            let mut body = reply.clone();
            replace(&mut body, pointer, value);
            body
        };
        assert_eq!(after("/a~1b", None), json!({}));
        assert_eq!(after("/a~1b/0/seq", Some(json!("1"))), json!({"a/b": [{"seq": "1"}, {"seq": 2}]}));
        assert_eq!(after("", Some(json!([]))), json!([]));
    }
}
