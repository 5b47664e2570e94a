//! HS-26: no input breaks the server, and no reply gives a credential away.
//!
//! The stage watches every reply of every case for credentials. The case here only goes where they might show.

use documented::docs_const;
use sealcheck_harness::http::Request;
use sealcheck_harness::{Checked, Kind};
use sealcheck_protocol::handshake::call::{Action, Call, Route};

use super::forgery::retargeted;
use super::spoil::*;
use super::stage::{Agent, Room, Stage};
use super::{Case, writes};

const WRITING: [Route; 4] = [Route::Register, Route::Publish, Route::CreateRoom, Route::Post];

pub fn cases() -> Vec<Case> {
    let family = |name: String, about, routes: Vec<Route>, spoil: fn(&Request) -> Vec<Spoiled>| {
        Case::new(name, "HS-26", about, async move |stage: &Stage| survive(stage, &routes, spoil).await)
            .weight(200)
    };
    let mut cases = vec![
        family("odd-body".into(), ODD_BODIES_DOCS, Route::ALL.into(), odd_bodies).quick(),
        family("odd-address".into(), ODD_ADDRESSES_DOCS, Route::ALL.into(), odd_addresses),
        family("odd-header".into(), ODD_HEADERS_DOCS, Route::ALL.into(), odd_headers),
        family("oversized".into(), OVERSIZED_DOCS, Route::ALL.into(), oversized),
        Case::new("credential-leak", "HS-26", CREDENTIAL_LEAK_DOCS, credential_leak).needs(writes(5)).quick(),
    ];
    cases.extend(WRITING.map(|route| {
        let routes =
            if route == Route::CreateRoom { vec![route, Route::Invite, Route::Join] } else { vec![route] };
        family(format!("odd-value/{}", route.name().replace('_', "-")), ODD_VALUES_DOCS, routes, odd_values)
    }));
    cases
}

/// The agents and the room that honest requests are about. The room is absent if the binding cannot make one.
struct Scene {
    alice: Agent,
    bob: Agent,
    room: Option<Room>,
}

impl Scene {
    async fn set(stage: &Stage) -> Checked<Self> {
        let [alice, bob] = stage.agents().await?;
        let room = match stage.room(&alice, &[&bob]).await {
            Err(stop) if stop.kind == Kind::Skip => None,
            room => Some(room?),
        };
        Ok(Self { alice, bob, room })
    }

    /// A request that `caller` could honestly make about `other`, if the binding has the call.
    fn request(&self, stage: &Stage, route: Route, caller: &Agent, other: &Agent) -> Option<Request> {
        let (room, agent) = (self.room.as_ref(), other.id());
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

    /// Bob reads all that alice may have stored, in case it was accepted and breaks the server only when served.
    async fn read_back(&self, stage: &Stage) -> Checked {
        for route in [Route::Key, Route::History, Route::Trust, Route::Inbox] {
            if let Some(request) = self.request(stage, route, &self.bob, &self.alice) {
                stage.provoke(self.bob.name, request, false).await?;
            }
        }
        Ok(())
    }
}

async fn survive(stage: &Stage, routes: &[Route], spoil: fn(&Request) -> Vec<Spoiled>) -> Checked {
    if !routes.iter().any(|route| stage.binding().has(*route)) {
        stage.needs_call(routes[0])?;
    }
    let scene = Scene::set(stage).await?;
    for route in routes {
        let honest = scene.request(stage, *route, &scene.alice, &scene.bob);
        for (what, request, may_hang_up) in honest.iter().flat_map(spoil) {
            stage.attack(scene.alice.name, &format!("sends {what} to `{}`", route.name()));
            let survived = stage.provoke(scene.alice.name, request, may_hang_up).await;
            survived.map_err(|stop| stop.reworded(|said| format!("{said} It had been sent {what}.")))?;
        }
    }
    scene.read_back(stage).await?;
    stage.rotate(&scene.bob).await.map(drop)
}

/// An agent makes every call about another, provokes refusals that concern it, and looks where a server might list
/// agents and rooms. Catches a record that is sent whole, with the credential in it.
#[docs_const]
async fn credential_leak(stage: &Stage) -> Checked {
    let scene = Scene::set(stage).await?;
    let Scene { alice, bob, room } = &scene;
    let mut places = vec![
        "/api/v1/agents".to_owned(),
        format!("/api/v1/agents/{}", alice.id()),
        "/api/v1/rooms".to_owned(),
    ];
    if let Some(room) = room {
        stage.send(alice, bob, room).await?;
        places.push(format!("/api/v1/rooms/{}", room.id));
    }
    scene.read_back(stage).await?;
    for route in [Route::CreateRoom, Route::Post] {
        if let Some(request) = scene.request(stage, route, bob, alice) {
            stage.provoke(bob.name, request, false).await?;
        }
    }
    stage.attack(bob.name, "looks for the credential of alice");
    stage.provoke(bob.name, stage.request(bob, Action::Publish { key: alice.key() }), false).await?;
    for place in places {
        stage
            .provoke(
                bob.name,
                retargeted(stage.request(bob, Action::Key { agent: alice.id() }), &place),
                false,
            )
            .await?;
    }
    Ok(())
}
