//! The functions of a script that tests a handshake server.

use std::rc::Rc;

use sealcheck_harness::http::Response;
use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::handshake::call::{Action, Refusal};
use sealcheck_scenarios::handshake::server::HandshakeServer;
use sealcheck_scenarios::handshake::server::stage::{Agent, Needs, Room, Stage};
use serde_json::{Value as Json, json};

use super::common::{clock_step, lasting};
use super::requests::{Reply, Request, all_ready, off_budget};
use crate::convert::Thing;
use crate::roles::Scriptable;
use crate::script::Uses;
use crate::vocabulary::{Function, functions};

impl Scriptable for HandshakeServer {
    fn context(stage: &Stage) -> &Context {
        &stage.cx
    }

    fn own_functions() -> Vec<Function<Stage>> {
        functions()
    }

    fn needs(uses: Uses) -> Needs {
        Needs { writes: uses.writes, fresh_server: uses.restart }
    }

    async fn prepare(stage: &Stage, uses: Uses) -> Checked {
        if uses.clock { stage.require_clock().await } else { Ok(()) }
    }
}

impl Thing for Agent {
    const KIND: &'static str = "agent";
}

impl Thing for Room {
    const KIND: &'static str = "room";
}

fn has_budget(stage: &Stage) -> bool {
    stage.deployment.servers.has_budget()
}

fn reply(stage: &Stage, response: Option<Response>) -> Reply {
    let judge = |response: Response| {
        let is_refused = match stage.binding().refusal_in(&response) {
            Some(Refusal::RateLimited) => Err(Stop::inconclusive("A rate limit answered.")),
            refusal => Ok(refusal.is_some() || !response.status().is_success()),
        };
        (response, is_refused)
    };
    Reply::of(&stage.cx, response.map(judge))
}

functions! {
    fn functions(stage: Stage, play);

    /// Three agents, each with a published key. Call it once.
    fn agents() -> Vec<Agent> {
        Ok(stage.agents::<3>().await?.into())
    }

    /// One more agent, with no key.
    fn newcomer(name: String) -> Agent {
        if has_budget(stage) {
            return Err(off_budget().into());
        }
        play.add_client()?;
        Ok(stage.newcomer(lasting(&name)?).await?)
    }

    /// Its id.
    fn id(agent: Rc<Agent>) -> String {
        Ok(agent.id())
    }

    /// A new public key, in base64.
    fn new_key() -> String {
        Ok(stage.new_key())
    }

    /// Publishes a new key, which the server must accept, and gives it.
    fn rotate(agent: Rc<Agent>) -> String {
        Ok(stage.rotate(&agent).await?)
    }

    /// The key that the server shows the reader as the owner's, if any.
    fn key_of(reader: Rc<Agent>, owner: Rc<Agent>) -> Option<String> {
        Ok(stage.fetch_key(&reader, &owner).await?.either_way()?.map(|shown| shown.key))
    }

    /// The keys in the owner's history, oldest first, with the current one last.
    fn history_of(reader: Rc<Agent>, owner: Rc<Agent>) -> Vec<String> {
        Ok(stage.state_of(&reader, &owner).await?.history)
    }

    /// The owner's trust checks: a map from a name, such as `key_kept_30_days`, to whether it passes.
    fn trust_of(reader: Rc<Agent>, owner: Rc<Agent>) -> Json {
        let trust = stage.fetch_trust(&reader, &owner).await?.given("the trust checks")?;
        Ok(trust.checks.iter().map(|check| (check.name.name(), check.passed)).collect())
    }

    /// A new room of the creator and the others.
    fn room(creator: Rc<Agent>, others: Vec<Rc<Agent>>) -> Room {
        Ok(stage.room(&creator, &Vec::from_iter(others.iter().map(|agent| &**agent))).await?)
    }

    /// A new envelope of the size of a challenge, in base64.
    fn new_envelope() -> String {
        Ok(stage.new_envelope())
    }

    /// What the agent can read in the room: maps with `envelope` and, if the binding has it, `from`.
    fn inbox(reader: Rc<Agent>, room: Rc<Room>) -> Vec<Json> {
        let envelopes = stage.read_afresh(&reader, &room).await?;
        Ok(envelopes.iter().map(|it| json!({"envelope": it.sealed, "from": it.from})).collect())
    }

    /// The request by which the agent publishes any text as its key.
    fn publish_request(agent: Rc<Agent>, key: String) -> Request {
        stage.cool_down(&agent)?;
        Ok(Request::typed(stage.request(&agent, Action::Publish { key })))
    }

    /// The request by which the agent posts an envelope for another.
    fn post_request(agent: Rc<Agent>, room: Rc<Room>, to: Rc<Agent>, envelope: String) -> Request {
        Ok(Request::typed(stage.request(&agent, room.post(&to, &envelope))))
    }

    /// Sends a request that an honest client might.
    fn send(request: Rc<Request>) -> Reply {
        Ok(reply(stage, Some(stage.respond_to("script", request.ready(play, has_budget(stage))?).await?)))
    }

    /// Attacks: sends a request. `about` says what the attacker does, as in "posts to a stranger's room".
    fn attack(request: Rc<Request>, about: String) -> Reply {
        let sending = stage.respond_to("attacker", request.ready(play, has_budget(stage))?);
        Ok(reply(stage, Some(stage.attack_with("attacker", &about, sending).await?)))
    }

    /// Attacks: releases the requests together, and gives their replies in the same order.
    fn race(requests: Vec<Rc<Request>>) -> Vec<Reply> {
        let responses = stage.race(all_ready(&requests, play, has_budget(stage))?).await?;
        Ok(responses.into_iter().map(|response| reply(stage, response)).collect())
    }

    /// Kills the server, and starts it again on the same data.
    fn restart() -> () {
        play.must_use("restart", play.uses.restart)?;
        Ok(stage.restart().await?)
    }

    /// Moves the server's clock, which has been shown to move.
    fn advance_clock(seconds: usize) -> () {
        Ok(stage.advance_clock(clock_step(play, seconds)?)?)
    }
}
