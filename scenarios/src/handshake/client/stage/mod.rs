//! Where a client is tested: a scripted peer behind an honest host and an interceptor.
//!
//! The peer only ever reacts, so a client that polls an empty inbox has been sent all that it will get. That is how
//! the stage ends a wait early, and how it knows that a refusal was not just a slow machine's.

mod envelope;
mod honest;
mod monitors;
mod outcome;
mod patience;
mod scene;
mod script;
mod search;
mod situation;
mod talk;
mod world;

use std::sync::Arc;

use sealcheck_harness::adapter::Adapters;
use sealcheck_harness::{Checked, Context};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::dialect::Dialect;

pub use self::envelope::{Meaning, Sent};
pub use self::honest::best_of_two;
pub use self::outcome::Outcome;
use self::patience::Patience;
pub use self::scene::{Client, Live, Peer, Scene};
pub use self::script::{Ending, Letter, Script, Turn};
pub use self::search::secret_in;
pub use self::situation::Situation;

#[derive(Clone)]
pub struct Stage {
    pub cx: Context,
    pub adapters: Adapters,
    pub binding: Arc<Binding>,
    pub dialect: Dialect,
}

impl Stage {
    /// Plays `story` on a new host, with the monitors watching. If the clock may have decided a handshake, it plays
    /// it again from the start with longer time-outs.
    pub async fn play(&self, story: impl AsyncFn(&Scene) -> Checked) -> Checked {
        let mut outcome = Ok(());
        for patience in Patience::of_each_take() {
            let scene = Scene::new(self, patience).await?;
            outcome = story(&scene).await;
            scene.findings().into_iter().for_each(|finding| self.cx.observe(finding));
            if !scene.patience.was_too_short() {
                break;
            }
        }
        outcome
    }
}
