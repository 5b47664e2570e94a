//! HS-26: no input breaks the server, and no reply gives a credential away.
//!
//! A monitor watches every reply of every case for credentials. The cases here only go where they might show.

use documented::docs_const;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Edge, Kind, Stop};
use sealcheck_protocol::handshake::call::{Action, Call, Route};

use super::Cases;
use super::forgery::{self, retargeted};
use super::odd_requests::*;
use crate::handshake::server::requirements::HS_26;
use crate::handshake::server::stage::{Agent, Room, Stage, writes};

type Spoil = fn(&Request) -> Vec<Spoiled>;

pub fn add(cases: &mut Cases) {
    let kinds: [(_, _, Spoil); 4] = [
        ("odd-body", ODD_BODIES_DOCS, odd_bodies),
        ("odd-address", ODD_ADDRESSES_DOCS, odd_addresses),
        ("odd-header", ODD_HEADERS_DOCS, odd_headers),
        ("oversized", OVERSIZED_DOCS, oversized),
    ];
    for (name, about, spoil) in kinds {
        let story = async move |stage: &Stage| survive(stage, &Route::ALL, spoil).await;
        cases.add(name, HS_26, about, story).weight(200).quick_at(|()| name == "odd-body");
    }
    cases.add("credential-leak", HS_26, CREDENTIAL_LEAK_DOCS, credential_leak).needs(writes(5)).quick();
    let writing = [
        Edge::new("register", vec![Route::Register]),
        Edge::new("publish", vec![Route::Publish]),
        Edge::new("create-room", vec![Route::CreateRoom, Route::Invite, Route::Join]),
        Edge::new("post", vec![Route::Post]),
    ];
    let story = async |stage: &Stage, routes: Vec<Route>| survive(stage, &routes, odd_values).await;
    cases.across("odd-value", HS_26, ODD_VALUES_DOCS, writing, story).weight(200);
    cases.add("credential-leak/in-refusals", HS_26, IN_REFUSALS_DOCS, in_refusals);
}

/// A room for the two, unless the binding cannot make one.
async fn room_if_any(stage: &Stage, alice: &Agent, bob: &Agent) -> Checked<Option<Room>> {
    match stage.room(alice, &[bob]).await {
        Err(stop) if stop.kind == Kind::Skip => Ok(None),
        room => room.map(Some),
    }
}

/// A request that `caller` could honestly make about `other`, if the binding has the call.
fn honest(
    stage: &Stage,
    route: Route,
    caller: &Agent,
    other: &Agent,
    room: Option<&Room>,
) -> Option<Request> {
    let agent = other.id();
    let action = match route {
        Route::Register => Action::Register { name: stage.unique_name("mallory") },
        Route::Publish => Action::Publish { key: stage.new_key() },
        Route::Key => Action::Key { agent },
        Route::History => Action::History { agent },
        Route::Trust => Action::Trust { agent },
        Route::CreateRoom => Action::CreateRoom { name: stage.unique_name("room"), members: vec![agent] },
        Route::Invite => Action::Invite { room: room?.id.clone(), agent },
        Route::Join => Action::Join { room: Some(room?.id.clone()), code: Some("code".into()) },
        Route::Post => room?.post(other, &stage.new_envelope()),
        Route::Inbox => stage.binding().inbox_reader(&room?.id).action(),
    };
    let caller = (route != Route::Register).then(|| caller.credentials.clone());
    stage.binding().has(route).then(|| stage.binding().request(&Call { caller, action }))
}

/// `caller` makes each of these calls about `other`, whatever the server says to them.
async fn make_calls(
    stage: &Stage,
    routes: &[Route],
    caller: &Agent,
    other: &Agent,
    room: Option<&Room>,
) -> Checked {
    for request in routes.iter().filter_map(|route| honest(stage, *route, caller, other, room)) {
        stage.send(caller.name, request).await?.either_way()?;
    }
    Ok(())
}

const READS: [Route; 4] = [Route::Key, Route::History, Route::Trust, Route::Inbox];

async fn survive(stage: &Stage, routes: &[Route], spoil: Spoil) -> Checked {
    if !routes.iter().any(|route| stage.binding().has(*route)) {
        stage.needs_call(routes[0])?;
    }
    let [alice, bob] = stage.agents().await?;
    let room = room_if_any(stage, &alice, &bob).await?;
    let mut sent = 0;
    for route in routes {
        for (what, request, may_hang_up) in
            honest(stage, *route, &alice, &bob, room.as_ref()).iter().flat_map(spoil)
        {
            // A policy must not turn the request away before its content is looked at.
            match (route, &room) {
                (Route::Publish, _) if stage.can_rotate() => stage.cool_down(&alice)?,
                (Route::Post, Some(room)) => stage.make_way(&bob, room).await?,
                _ => {}
            }
            let about = format!("sends {what} to `{}`", route.name());
            let survived = stage.provoke(alice.name, &about, request, may_hang_up).await;
            survived.map_err(|stop| stop.reworded(|said| format!("{said} It had been sent {what}.")))?;
            sent += 1;
        }
    }
    if sent == 0 {
        return Err(Stop::skip("By the binding, this call cannot be made or has no values to spoil."));
    }
    // What was accepted may break the server only when it is served.
    make_calls(stage, &READS, &bob, &alice, room.as_ref()).await?;
    stage.rotate_if_allowed(&bob).await
}

/// An agent makes every call about another, provokes refusals that concern it, and looks where a server might list
/// agents and rooms. Catches a record that is sent whole, with the credential in it.
#[docs_const]
async fn credential_leak(stage: &Stage) -> Checked {
    let [alice, bob] = stage.agents().await?;
    let room = room_if_any(stage, &alice, &bob).await?;
    let mut places = vec![
        "/api/v1/agents".to_owned(),
        format!("/api/v1/agents/{}", alice.id()),
        "/api/v1/rooms".to_owned(),
    ];
    if let Some(room) = &room {
        stage.post(&alice, &bob, room).await?;
        places.push(format!("/api/v1/rooms/{}", room.id));
    }
    make_calls(stage, &READS, &bob, &alice, room.as_ref()).await?;
    make_calls(stage, &[Route::CreateRoom, Route::Post], &bob, &alice, room.as_ref()).await?;
    if stage.can_rotate() {
        stage.offer(&bob, &alice.key(), "the key of alice").await?.either_way()?;
    }
    for place in places {
        let request = retargeted(stage.request(&bob, Action::Key { agent: alice.id() }), &place);
        stage.provoke(bob.name, "looks for the credential of alice", request, false).await?;
    }
    Ok(())
}

/// A stranger draws refusals that concern an agent: it tries credentials that are almost right, registers under the
/// agent's name, and uses the agent's room. Catches an error that says what it expected, or quotes the record in its way.
#[docs_const]
async fn in_refusals(stage: &Stage) -> Checked {
    let [alice, bob, carol] = stage.agents().await?;
    let room = room_if_any(stage, &alice, &bob).await?;
    for (how, caller) in [forgery::guesses(stage, &alice), forgery::near_misses(stage, &alice)].concat() {
        let request =
            stage.binding().request(&Call { caller, action: Action::History { agent: alice.id() } });
        stage.provoke("mallory", &format!("calls with {how}"), request, false).await?;
    }
    if let Some(name) = alice.registered_as.clone() {
        let request = stage.binding().request(&Call { caller: None, action: Action::Register { name } });
        stage.provoke("mallory", "registers under the name of alice", request, false).await?;
    }
    make_calls(stage, &[Route::Post, Route::Inbox, Route::Invite], &carol, &alice, room.as_ref()).await?;
    make_calls(stage, &[Route::Post], &bob, &carol, room.as_ref()).await
}
