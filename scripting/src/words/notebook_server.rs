//! The functions of a script that tests a notebook server.

use std::rc::Rc;

use sealcheck_harness::Context;
use sealcheck_harness::http as kit;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_scenarios::notebook::server::NotebookServer;
use sealcheck_scenarios::notebook::server::stage::{self, Exchange, Needs, Stage};
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;

use super::common::clock_step;
use super::requests::{Reply, Request, all_ready, off_budget};
use crate::convert::Thing;
use crate::mistake::{Halt, Played};
use crate::roles::Scriptable;
use crate::script::Uses;
use crate::vocabulary::{Function, functions};

/// How many notebooks a script may count on making.
const NOTEBOOKS: usize = 5;

impl Scriptable for NotebookServer {
    fn context(stage: &Stage) -> &Context {
        &stage.cx
    }

    fn own_functions() -> Vec<Function<Stage>> {
        functions()
    }

    fn needs(uses: Uses) -> Needs {
        let cost = uses.writes.and_then(|writes| Needs::any_head(writes).cost);
        Needs { cost, clock: uses.clock, restarts: uses.restart, ..Needs::notes(2).creating(NOTEBOOKS) }
    }
}

struct Notebook(Mutex<stage::Notebook>);

impl Thing for Notebook {
    const KIND: &'static str = "notebook";
}

fn has_budget(stage: &Stage) -> bool {
    stage.target.keeps_notebooks()
}

fn typed(call: &Call) -> Played<Request> {
    let request =
        call.to_request("").map_err(|_| Halt::Mistake("HTTP cannot carry that capability".into()))?;
    Ok(Request::typed(request))
}

/// The route by which a quota's refusal is told from any other.
fn route_of(request: &kit::Request) -> Route {
    match (request.method() == http::Method::POST, request.uri().path().ends_with("/notes")) {
        (true, true) => Route::Append,
        (true, false) => Route::Create,
        (false, true) => Route::Read,
        (false, false) => Route::Metadata,
    }
}

fn reply(stage: &Stage, exchange: Option<Exchange>) -> Reply {
    Reply::of(&stage.cx, exchange.map(|exchange| (exchange.response.clone(), exchange.is_refused())))
}

fn entry_in(fields: Json) -> Played<Entry> {
    serde_json::from_value(fields).map_err(|error| {
        Halt::Mistake(format!("that is not an entry ({error}); use `with_field` for a malformed one"))
    })
}

functions! {
    fn functions(stage: Stage, play);

    /// A notebook with two notes or more. Under a budget there is only one, which other cases have written to.
    fn notebook() -> Notebook {
        let is_first = play.all::<Notebook>().is_empty();
        if has_budget(stage) && !is_first {
            return Err(off_budget().into());
        }
        let mut notebook = if is_first { stage.notebook().await? } else { stage.create().await? };
        notebook.grow(2_usize.saturating_sub(notebook.notes.len())).await?;
        Ok(Notebook(notebook.allowing(None).into()))
    }

    /// Its id.
    fn id(notebook: Rc<Notebook>) -> String {
        Ok(notebook.0.lock().await.id().into())
    }

    /// Its `"read"` or its `"write"` capability, to hand to a request.
    fn capability(notebook: Rc<Notebook>, access: String) -> Capability {
        let own = &notebook.0.lock().await.credentials;
        let is_write = crate::mistake::choose(&access, "an access", &[false, true], |it| if it { "write" } else { "read" })?;
        Ok(Capability(if is_write { own.write.clone() } else { own.read.clone() }))
    }

    /// A new, valid entry that follows the acknowledged head: a map of the six fields.
    fn next_entry(notebook: Rc<Notebook>) -> Json {
        Ok(json!(notebook.0.lock().await.next_entry()))
    }

    /// Appends this entry or a new one, which the server must accept, and gives it.
    fn add(notebook: Rc<Notebook>, entry: Option<Json>) -> Json {
        play.count_write()?;
        let mut notebook = notebook.0.lock().await;
        match entry {
            Some(entry) => notebook.append(entry_in(entry)?).await?,
            None => notebook.add().await?,
        };
        Ok(json!(notebook.last()?.entry))
    }

    /// The request that appends an entry, under the write capability or another.
    fn append_request(notebook: Rc<Notebook>, entry: Json, capability: Option<Rc<Capability>>) -> Request {
        let own = &notebook.0.lock().await.credentials;
        typed(&own.append(Some(capability.as_ref().map_or(&own.write, |it| &it.0)), &entry_in(entry)?))
    }

    /// The request for the page after a sequence, under the read capability or another.
    fn read_request(notebook: Rc<Notebook>, after: usize, capability: Option<Rc<Capability>>) -> Request {
        let own = &notebook.0.lock().await.credentials;
        typed(&own.page(Some(capability.as_ref().map_or(&own.read, |it| &it.0)), after as u64, 100))
    }

    /// The entries that the server serves now, under any binding.
    fn entries(notebook: Rc<Notebook>) -> Vec<Json> {
        Ok(notebook.0.lock().await.read_all().await?.iter().map(|note| json!(note.entry)).collect())
    }

    /// Accuses a server that serves anything but the entries of `add`. `after` completes "After …".
    fn must_be_intact(notebook: Rc<Notebook>, after: String) -> () {
        Ok(notebook.0.lock().await.must_be_intact(&after).await?)
    }

    /// Sends a request that an honest client might.
    fn send(request: Rc<Request>) -> Reply {
        let request = request.ready(play, has_budget(stage))?;
        Ok(reply(stage, Some(stage.send(route_of(&request), request).await?)))
    }

    /// Attacks: sends a request. `about` says what the attacker does, as in "appends with a stranger's capability".
    fn attack(request: Rc<Request>, about: String) -> Reply {
        let request = request.ready(play, has_budget(stage))?;
        Ok(reply(stage, Some(stage.attack(&about, stage.send(route_of(&request), request)).await?)))
    }

    /// Attacks: releases the requests together, and gives their replies in the same order.
    fn race(requests: Vec<Rc<Request>>) -> Vec<Reply> {
        let requests = all_ready(&requests, play, has_budget(stage))?;
        let exchanges = stage.race(&stage.caller(), route_of(&requests[0]), requests).await?;
        Ok(exchanges.into_iter().map(|exchange| reply(stage, exchange)).collect())
    }

    /// Kills the server, and starts it again on the same data.
    fn restart() -> () {
        play.must_use("restart", play.uses.restart)?;
        Ok(stage.restart().await?)
    }

    /// Moves the server's clock, which has been shown to move.
    fn advance_clock(seconds: usize) -> () {
        let seconds = clock_step(play, seconds)?;
        stage.must_have_a_proven_clock()?;
        Ok(stage.advance_clock(seconds)?)
    }
}

/// It stays on the stage, since that of a running server's notebook outlives the run.
struct Capability(String);

impl Thing for Capability {
    const KIND: &'static str = "capability";
}
