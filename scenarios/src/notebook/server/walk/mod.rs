//! First contact with a server: can the suite talk to it under this binding, and what kind of server is it?

mod clock;
mod first_steps;
mod shared;
mod traits;

use std::rc::Rc;

use sealcheck_harness::{Checked, Context, Kind};

pub use self::clock::prove_clock;
use super::stage::{Needs, Stage, Target};

/// `notebooks` is how many the cases will share, if the server's data outlives the run.
pub async fn walk(cx: &Context, target: &Rc<Target>, notebooks: usize) -> Checked {
    let mut outcome = Ok(());
    if target.servers.starts_empty() {
        outcome = explore(cx, target).await;
    }
    if !target.servers.starts_empty() {
        outcome = shared::prepare(&Stage::new(cx, target, &Needs::default()).await?, notebooks).await;
    }
    let goes_on = outcome.as_ref().err().is_none_or(|stop| stop.kind == Kind::Accusation);
    if goes_on && target.is_crowded() && target.require_clock().is_ok() {
        // Moving the clock is what makes room for more notebooks. The cases that need it report a failed proof.
        let _ = prove_clock(target).await;
    }
    outcome
}

/// Tries out a server that should start empty. If it turns out not to, nothing more is spent here.
async fn explore(cx: &Context, target: &Rc<Target>) -> Checked {
    let stage = Stage::new(cx, target, &Needs::default()).await?;
    let credentials = stage.new_credentials();
    let created = stage.register(&credentials).await?;
    let may_share = !target.servers.shares_state();
    if may_share && created.is_over_quota() {
        traits::found_shared_state(&stage, "A new copy of the server has no quota left");
        return Ok(());
    }
    let mut notebook = first_steps::take_up(&stage, credentials, created).await?;
    let outcome = first_steps::try_out(&mut notebook).await;
    if outcome.as_ref().is_err_and(|stop| stop.kind != Kind::Accusation) {
        return outcome;
    }
    if may_share && traits::copies_share_state(&notebook).await? {
        return Ok(());
    }
    traits::find_addresses(&stage).await?;
    if outcome.is_ok() {
        traits::find_policies(&mut notebook).await;
    }
    outcome
}
