//! What the host of either protocol can do to a client's call.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::StatusCode;
use http::header::{CONTENT_TYPE, HeaderValue};
use sealcheck_harness::http::{self as kit, Action, Response};
use sealcheck_harness::{Checked, Stop};
use serde_json::{Value as Json, json};

use crate::convert::{Body, Bytes, Thing};
use crate::mistake::mistake;
use crate::play::Play;
use crate::vocabulary::functions;

pub enum Fault {
    /// The honest host never sees the call.
    InPlace(Action),
    LoseReply,
    Alter(String, Json),
    Substitute(String, String),
}

impl Thing for Fault {
    const KIND: &'static str = "fault";
}

impl Fault {
    /// Completes "The host ...".
    pub fn about(&self, route: &str) -> String {
        match self {
            Self::InPlace(Action::Reply(response)) => {
                format!("answers `{route}` with a {} of its own", response.status().as_u16())
            }
            Self::InPlace(Action::HangUp) => format!("hangs up on `{route}`"),
            Self::InPlace(Action::Stall(_)) => format!("never answers `{route}`"),
            Self::InPlace(_) => format!("answers `{route}` with raw bytes"),
            Self::LoseReply => format!("carries out `{route}`, and hangs up"),
            Self::Alter(pointer, _) => format!("alters `{pointer}` in its reply to `{route}`"),
            Self::Substitute(old, new) => format!("puts {new} for {old} in its reply to `{route}`"),
        }
    }

    /// What the client gets, or nothing if the fault would leave the reply as it is. `honest` carries the call out.
    pub fn apply(&self, honest: impl FnOnce() -> Response) -> Option<Action> {
        let edited = |response: Response, edit: &dyn Fn(&mut Json)| {
            let before: Json = serde_json::from_slice(response.body()).ok()?;
            let mut after = before.clone();
            edit(&mut after);
            (after != before).then(|| Action::Reply(response.map(|_| after.to_string().into())))
        };
        match self {
            Self::InPlace(action) => Some(action.clone()),
            Self::LoseReply => {
                honest();
                Some(Action::HangUp)
            }
            Self::Alter(pointer, value) => edited(honest(), &|json| {
                json.pointer_mut(pointer).into_iter().for_each(|it| it.clone_from(value))
            }),
            Self::Substitute(old, new) => edited(honest(), &|json| substitute(json, old, new)),
        }
    }
}

fn substitute(json: &mut Json, old: &str, new: &str) {
    match json {
        Json::String(text) if text == old => *text = new.into(),
        Json::Array(items) => items.iter_mut().for_each(|item| substitute(item, old, new)),
        Json::Object(members) => members.values_mut().for_each(|member| substitute(member, old, new)),
        _ => {}
    }
}

/// Says of each call in turn whether it is one of the `times` that follow the first `after`.
pub fn schedule(times: Option<usize>, after: Option<usize>) -> impl FnMut() -> bool {
    let (first, mut calls) = (after.unwrap_or(0), 0..);
    let due = first..first.saturating_add(times.unwrap_or(1));
    move || calls.next().is_some_and(|call| due.contains(&call))
}

/// It is under way until it is finished, or the script ends.
pub struct Attack {
    under_way: RefCell<Option<sealcheck_harness::Attack>>,
    had_arrived: Cell<bool>,
}

impl Thing for Attack {
    const KIND: &'static str = "attack";
}

impl From<sealcheck_harness::Attack> for Attack {
    fn from(attack: sealcheck_harness::Attack) -> Self {
        Self { under_way: Some(attack).into(), had_arrived: Cell::default() }
    }
}

impl Attack {
    fn has_arrived(&self) -> bool {
        self.under_way.borrow().as_ref().map_or(self.had_arrived.get(), |attack| attack.was_delivered())
    }
}

pub struct Hold(pub kit::Hold);

impl Thing for Hold {
    const KIND: &'static str = "hold";
}

/// Waits for `event`, unless a call is held, since a client may then get no further until the script lets it.
pub async fn unless_held(play: &Play, event: impl Future<Output = ()>) {
    let holds = play.all::<Hold>();
    let mut holding: FuturesUnordered<_> = holds.iter().map(|hold| hold.0.until_holding()).collect();
    tokio::select! {
        () = event => {}
        () = async { if holding.next().await.is_none() { pending().await } } => {}
    }
}

async fn arrival(play: &Play, hold: &Hold) -> Checked<kit::Request> {
    if hold.0.request().is_none() {
        tokio::select! { () = hold.0.until_holding() => {}, () = play.until_no_task_runs() => {} }
    }
    hold.0.request().ok_or_else(|| Stop::inconclusive("No op of a client made the call that was to be held."))
}

functions! {
    pub fn functions<Stage>(stage: Stage, play);

    /// The host drops the call, and closes the connection.
    fn hang_up() -> Fault {
        Ok(Fault::InPlace(Action::HangUp))
    }

    /// The host carries the call out, and closes the connection without a reply.
    fn lose_reply() -> Fault {
        Ok(Fault::LoseReply)
    }

    /// The host drops the call, and stays silent until the client leaves.
    fn stall() -> Fault {
        Ok(Fault::InPlace(Action::Stall(Vec::new())))
    }

    /// The host drops the call, and gives this reply. A map or a list is sent as JSON.
    fn respond(status: usize, body: Body) -> Fault {
        let Some(status) = u16::try_from(status).ok().filter(|it| (200..600).contains(it)) else {
            return mistake("a status is from 200 to 599");
        };
        let mut response = Response::new(body.0.into());
        *response.status_mut() = StatusCode::from_u16(status).expect("it has three digits");
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(Fault::InPlace(Action::Reply(response)))
    }

    /// The host carries the call out, and changes the value at a JSON pointer of its reply, such as `/head/sequence`.
    /// The pointer depends on the binding.
    fn alter(pointer: String, value: Json) -> Fault {
        Ok(Fault::Alter(pointer, value))
    }

    /// The host carries the call out, and puts `to` for each JSON string in its reply that equals `from`. It works
    /// under any binding.
    fn substitute(from: String, to: String) -> Fault {
        Ok(Fault::Substitute(from, to))
    }

    /// The host drops the call, writes these bytes, which need not be HTTP, and closes the connection.
    fn raw(bytes: Bytes) -> Fault {
        // Such bytes could spell a redirect, and so send the client to a host of the script's choosing.
        let lower = String::from_utf8_lossy(&bytes.0).to_lowercase();
        if ["location", "alt-svc", "refresh"].iter().any(|header| lower.contains(header)) {
            return mistake("raw bytes may not hold `Location`, `Alt-Svc` or `Refresh`, which lead to another host");
        }
        Ok(Fault::InPlace(Action::Raw(bytes.0)))
    }

    /// Ends the attack, so that the host is honest again. The case is inconclusive unless it has arrived.
    fn finish(attack: Rc<Attack>) -> () {
        attack.had_arrived.set(attack.has_arrived());
        Ok(attack.under_way.take().map_or(Ok(()), |attack| attack.finish())?)
    }

    /// Says that a correct client may never ask for it. If then no attack at all arrives, the case is skipped.
    fn optional(attack: Rc<Attack>) -> Rc<Attack> {
        attack.under_way.replace(attack.under_way.take().map(|attack| attack.optional()));
        Ok(attack)
    }

    /// Whether a client has met it.
    fn arrived(attack: Rc<Attack>) -> bool {
        Ok(attack.has_arrived())
    }

    /// Waits until a client makes the call, and gives its `method`, `path` and JSON `body`.
    fn wait(hold: Rc<Hold>) -> Json {
        let request = arrival(play, &hold).await?;
        let body = serde_json::from_slice::<Json>(request.body()).ok();
        Ok(json!({"method": request.method().as_str(), "path": request.uri().to_string(), "body": body}))
    }

    /// Waits for the call too, and lets the host answer it, under whatever attack has begun meanwhile.
    fn release(hold: Rc<Hold>) -> () {
        arrival(play, &hold).await?;
        hold.0.release().await;
        Ok(())
    }
}
