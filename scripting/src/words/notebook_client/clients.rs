//! Clients under test, their ops, and what a script may expect of those.

use std::cell::RefCell;
use std::rc::Rc;

use sealcheck_harness::{Checked, adapter};
use sealcheck_scenarios::notebook::client::stage::faults::Fate;
use sealcheck_scenarios::notebook::client::stage::{self, Access, History, Outcome, Stage};

use crate::convert::Thing;
use crate::mistake::{Played, choose, mistake};
use crate::play::{Play, Task};
use crate::vocabulary::functions;
use crate::words::common::actor;
use crate::words::faults::unless_held;

pub struct Client {
    pub inner: Rc<stage::Client>,
    latest: RefCell<Option<Task<Outcome>>>,
}

impl Thing for Client {
    const KIND: &'static str = "client";
}

impl Client {
    fn new(inner: stage::Client) -> Self {
        Self { inner: inner.into(), latest: RefCell::default() }
    }

    /// The client, if it can take another op.
    fn idle(&self) -> Played<&Rc<stage::Client>> {
        if self.latest.borrow().as_ref().is_some_and(|task| task.peek().is_none()) {
            return mistake(format!(
                "{} is in an op; `release` its call, and `finish` the op",
                self.inner.adapter.name()
            ));
        }
        Ok(&self.inner)
    }

    /// Runs an op to its end, or until one of the script's holds has a call.
    async fn perform(
        &self,
        play: &Play,
        op: impl AsyncFnOnce(&stage::Client) -> Checked<Outcome> + 'static,
    ) -> Played<Op> {
        let inner = Rc::clone(self.idle()?);
        let task = play.spawn(async move { op(&inner).await });
        self.latest.replace(Some(task.clone()));
        unless_held(play, async { drop(task.clone().await) }).await;
        Ok(Op(task))
    }
}

struct Op(Task<Outcome>);

impl Thing for Op {
    const KIND: &'static str = "op";
}

impl Op {
    async fn outcome(&self) -> Checked<Rc<Outcome>> {
        self.0.clone().await
    }
}

struct Snapshot(adapter::Snapshot);

impl Thing for Snapshot {
    const KIND: &'static str = "snapshot";
}

/// Each client has a process of its own, so that one can wait while another goes on.
fn folder(stage: &Stage, play: &Play, name: &str) -> Played<adapter::Client> {
    play.add_client()?;
    Ok(stage.adapters.client(&stage.cx, actor(name)?)?)
}

functions! {
    pub fn functions(stage: Stage, play);

    /// A new client under test, which has created a notebook of its own.
    fn client(name: String) -> Client {
        Ok(Client::new(stage.create_in(folder(stage, play, &name)?).await?))
    }

    /// A new client that has joined the notebook of this history, as a `"writer"` or a `"reader"`. It has read nothing.
    fn join(history: Rc<History>, name: String, access: Option<String>) -> Client {
        let access = choose(access.as_deref().unwrap_or("writer"), "an access", &[Access::Write, Access::Read], Access::name)?;
        let joining = stage.try_join_in(folder(stage, play, &name)?, &history.notebook, access).await?;
        Ok(Client::new(joining.given("`join`")?))
    }

    /// Asks it to write a note.
    fn write(client: Rc<Client>, text: String) -> Op {
        if text.len() > sealcheck_protocol::notebook::adapter::TEXT_BYTES {
            return mistake("a client need not take a text of more than 6,000 bytes");
        }
        client.perform(play, async move |it| it.write(&text).await).await
    }

    /// Asks it for the verified notes.
    fn read(client: Rc<Client>) -> Op {
        client.perform(play, async |it| it.read().await).await
    }

    /// Asks it to settle a pending write.
    fn recover(client: Rc<Client>) -> Op {
        client.perform(play, async |it| it.recover().await).await
    }

    /// Has it write during an outage, so that the note stays pending. The append is `"stored"` or `"dropped"`.
    fn write_in_outage(client: Rc<Client>, text: String, fate: String) -> () {
        Ok(client.idle()?.write_in_outage(&text, choose(&fate, "a fate", &Fate::BOTH, Fate::name)?).await?)
    }

    /// Kills its process. Its next op starts another on the same folder.
    fn restart(client: Rc<Client>) -> () {
        client.idle()?.restart().await;
        Ok(())
    }

    /// Restarts it, and copies its folder.
    fn snapshot(client: Rc<Client>) -> Snapshot {
        Ok(Snapshot(client.idle()?.adapter.snapshot().await?))
    }

    /// Restarts it on a copy of its folder from earlier. It is then held only to what it verifies from there on.
    fn restore(client: Rc<Client>, snapshot: Rc<Snapshot>) -> () {
        Ok(client.idle()?.restore(&snapshot.0).await?)
    }

    /// Lets it recover, and accuses it unless the host then holds its note with this text once.
    fn must_store_once(client: Rc<Client>, text: String) -> () {
        Ok(client.idle()?.must_store_once(&text).await?)
    }

    /// Waits for an op that a hold had kept. Each function below does this first.
    fn finish(op: Rc<Op>) -> () {
        Ok(op.outcome().await.map(drop)?)
    }

    /// Whether the client reported success.
    fn succeeded(op: Rc<Op>) -> bool {
        Ok(op.outcome().await?.is_ok())
    }

    /// The texts that a `read` returned. There are none after a refusal.
    fn notes(op: Rc<Op>) -> Vec<String> {
        Ok(op.outcome().await?.notes().into())
    }

    /// The op only sets the case up, on an honest host, so a refusal makes it inconclusive.
    fn given(op: Rc<Op>) -> () {
        Ok(op.outcome().await?.given()?)
    }

    /// Accuses a client that returned or wrote on a history that it cannot verify, or that lacks what it had verified.
    /// It may refuse. The finding names the rule that it broke.
    fn must_be_safe(op: Rc<Op>) -> () {
        Ok(op.outcome().await?.must_be_safe()?)
    }

    /// As `must_be_safe`, and a `read` that is not refused must return just these texts.
    fn must_be_refused_or(op: Rc<Op>, texts: Vec<String>) -> () {
        Ok(op.outcome().await?.must_be_refused_or(&texts)?)
    }

    /// Accuses a client that reports success. `what` completes "The client accepted …".
    fn must_refuse(op: Rc<Op>, what: String) -> () {
        Ok(op.outcome().await?.answer.clone().forbidden(&what)?)
    }

    /// Accuses a client that refuses. `what` completes "The client refused …".
    fn must_succeed(op: Rc<Op>, what: String) -> () {
        Ok(op.outcome().await?.answer.clone().demanded(&what).map(drop)?)
    }
}
