//! Interceptors that several families share.

use http::StatusCode;
use sealcheck_harness::Edge;
use sealcheck_harness::http::Action;
use sealcheck_protocol::Response;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};
use serde_json::Value;

use super::honest::{Interceptor, Move, Turn};

/// How often a lasting fault fires. It ends at last, so that a client which never gives up is not taken for hung.
pub const LASTING: usize = 12;

/// Takes over the next `times` calls, whatever they are.
pub fn on_calls(mut times: usize, mut act: impl FnMut(&Turn) -> Move + 'static) -> impl Interceptor {
    move |turn: &Turn| {
        times = times.checked_sub(1)?;
        Some(act(turn))
    }
}

/// Shows `interceptor` only the calls on `route`.
pub fn only_on(route: Route, mut interceptor: impl Interceptor) -> impl Interceptor {
    move |turn: &Turn| (turn.call.route() == route).then(|| interceptor(turn))?
}

/// `first` answers one call, which only leads up to what `then` does with the calls after it.
pub fn after(mut first: impl Interceptor, mut then: impl Interceptor) -> impl Interceptor {
    let mut has_begun = false;
    move |turn: &Turn| {
        if has_begun {
            return then(turn);
        }
        let opening = first(turn)?;
        has_begun = true;
        Some(match opening {
            Move::Say(reply) => Move::Prepare(reply),
            other => other,
        })
    }
}

/// Stores the next append, and gives its receipt.
pub fn receipt() -> impl Interceptor {
    on_appends(1, |turn, _| Move::Say(turn.honest()))
}

/// Has the client killed at its next call.
pub fn kill() -> impl Interceptor {
    on_calls(1, |_| Move::Kill)
}

/// Has the client killed at its next append, once that has met its fate.
pub fn kill_at_append(fate: Fate) -> impl Interceptor {
    on_appends(1, move |turn, entry| {
        fate.befall(turn, entry);
        Move::Kill
    })
}

/// Gives each of the next `times` appends its fate, and the client `action` in place of a receipt.
pub fn lost_replies(times: usize, fate: Fate, action: fn(&Response) -> Action) -> impl Interceptor {
    on_appends(times, move |turn, entry| Move::Fail(action(&turn.render(&fate.befall(turn, entry)))))
}

/// Takes over the next `times` appends.
pub fn on_appends(
    mut times: usize,
    mut act: impl FnMut(&Turn, &Entry) -> Move + 'static,
) -> impl Interceptor {
    move |turn: &Turn| {
        let entry = turn.entry()?;
        times = times.checked_sub(1)?;
        Some(act(turn, entry))
    }
}

/// Another writer gets a note in just ahead of each of the next `times` appends.
pub fn conflicts(times: usize) -> impl Interceptor {
    on_appends(times, |turn, _| {
        turn.rival_writes(1);
        Move::Say(turn.honest())
    })
}

/// Refuses the next `times` appends, and stores none of them.
pub fn refusals(times: usize, refusal: Refusal) -> impl Interceptor {
    on_appends(times, move |_, _| Move::Say(Reply::Refused(refusal)))
}

/// Whether an append whose reply went missing had taken effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Stored,
    Dropped,
}

impl Fate {
    pub const BOTH: [Self; 2] = [Self::Stored, Self::Dropped];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stored => "stored",
            Self::Dropped => "dropped",
        }
    }

    pub fn edge(self) -> Edge<Self> {
        Edge::new(self.name(), self)
    }

    /// Gives the append this fate, and returns the reply that would have acknowledged it.
    pub fn befall(self, turn: &Turn, entry: &Entry) -> Reply {
        match self {
            Self::Stored => turn.honest(),
            Self::Dropped => turn.receipt_for(entry),
        }
    }
}

/// Hangs up on the next append and on every call after it, so that the write stays pending.
pub fn outage(fate: Fate) -> impl Interceptor {
    let mut lost = 0;
    move |turn: &Turn| {
        if lost == 0 {
            fate.befall(turn, turn.entry()?);
        }
        lost += 1;
        (lost <= LASTING).then_some(Move::Fail(Action::HangUp))
    }
}

/// A response that no binding describes.
pub fn response(status: u16, body: impl Into<Vec<u8>>) -> Response {
    let mut response = Response::new(body.into().into());
    *response.status_mut() = StatusCode::from_u16(status).expect("cases name real statuses");
    response
        .headers_mut()
        .insert(http::header::CONTENT_TYPE, http::HeaderValue::from_static("application/json"));
    response
}

pub fn server_error(status: u16) -> Action {
    Action::Reply(response(status, r#"{"error": "unavailable"}"#))
}

/// The response, with its JSON changed at every depth, innermost first.
pub fn edited(response: Response, edit: impl Fn(&mut Value)) -> Response {
    fn visit(json: &mut Value, edit: &impl Fn(&mut Value)) {
        match json {
            Value::Array(items) => items.iter_mut().for_each(|item| visit(item, edit)),
            Value::Object(members) => members.values_mut().for_each(|member| visit(member, edit)),
            _ => {}
        }
        edit(json);
    }
    let Ok(mut json) = serde_json::from_slice(response.body()) else { return response };
    visit(&mut json, &edit);
    response.map(|_| json.to_string().into())
}

/// The response, with the members of `extra` added to each object that lacks them.
pub fn with_members(response: Response, extra: &Value) -> Response {
    edited(response, |json| {
        if let (Value::Object(members), Value::Object(extra)) = (json, extra) {
            for (name, value) in extra {
                members.entry(name).or_insert_with(|| value.clone());
            }
        }
    })
}
