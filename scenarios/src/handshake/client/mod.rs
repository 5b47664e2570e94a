//! Testing a handshake client.

mod answers;
mod boxes;
mod challenges;
mod family;
mod generated;
mod histories;
mod identity;
mod key_changes;
mod key_swaps;
mod look_ups;
mod malformed;
mod mutuality;
mod privacy;
mod replays;
mod replies;
pub mod requirements;
mod stage;
mod vectors;
mod weaknesses;

use std::sync::Arc;

use sealcheck_harness::adapter::{Adapters, Hello};
use sealcheck_harness::{Case, Checked, Context, RequirementId, Stop, Suite};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::adapter::{REQUIRED_OPS, Side};
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::dialect::Dialect;
use sealcheck_reports::Role;

use self::stage::{Scene, Script, Stage};
use crate::Setup;

pub struct HandshakeClient {
    adapters: Adapters,
    binding: Arc<Binding>,
}

impl HandshakeClient {
    pub fn new(setup: Setup) -> Checked<Self> {
        Ok(Self { adapters: Adapters::new(setup.adapter_command()?), binding: setup.binding })
    }
}

impl Suite for HandshakeClient {
    const ROLE: Role = Role::HandshakeClient;
    const REQUIREMENTS: &'static str = include_str!("requirements.toml");
    const BREAKDOWN: RequirementId = requirements::HC_25;
    type Stage = Stage;
    type Needs = ();

    fn cases() -> Vec<Case<Self>> {
        let families = [
            identity::own_key(),
            look_ups::family(),
            key_changes::family(),
            key_swaps::family(),
            challenges::family(),
            boxes::libsodium(),
            boxes::low_order(),
            answers::same_bytes(),
            replies::exact(),
            mutuality::family(),
            identity::peer_with_own_key(),
            answers::choosy(),
            replays::family(),
            histories::family(),
            privacy::family(),
            malformed::family(),
            boxes::top_bit(),
        ];
        let stories = families.into_iter().chain(weaknesses::families()).flatten();
        stories.chain(generated::cases()).chain(vectors::cases()).collect()
    }

    /// Cases mostly wait for a client that is polling.
    fn width(&self) -> usize {
        16
    }

    /// A client whose boxes are wrong must reach the cases that say so, so no handshake has to succeed here.
    async fn walk(&self, cx: &Context) -> Checked {
        self.adapters.greet(cx, &REQUIRED_OPS).await?;
        let story = async |scene: &Scene| {
            let client = scene.enroll().await?;
            cx.reached("`enroll` publishes a key.");
            let handshake =
                async |side| scene.handshake(&client, &scene.peer(), side, Script::honest()).await;
            let first = handshake(Side::Initiator).await?;
            let is_mute = first.talk().posted.is_empty();
            if is_mute && handshake(Side::Responder).await?.talk().posted.is_empty() {
                return first.given(scene).map(drop);
            }
            cx.reached("`handshake` looks the peer up and posts an envelope.");
            Ok(())
        };
        self.stage(cx, &()).await?.play(story).await
    }

    async fn examine(&self, cx: &Context) -> Checked {
        let story = async |scene: &Scene| {
            let client = scene.enroll().await?;
            for side in Side::BOTH {
                scene.control(&client, side).await.map_err(|stop| scene.findings().pop().unwrap_or(stop))?;
                cx.reached(format!("It completes a handshake as {side}."));
            }
            client.process.restart().await;
            scene.control(&client, Side::Responder).await?;
            cx.reached("It does so again after a restart.");
            Ok(())
        };
        self.stage(cx, &()).await?.play(story).await
    }

    async fn stage(&self, cx: &Context, (): &()) -> Checked<Stage> {
        if !self.binding.handshake.has(Route::Inbox) {
            return Err(Stop::skip(
                "The binding has no call that reads an inbox. Add one to `handshake.inbox`.",
            ));
        }
        let dialect = match self.hello().and_then(|hello| hello.dialect.as_deref()) {
            None => Dialect::V1,
            Some(name) => serde_json::from_value(name.into()).map_err(|_| {
                let stop = Stop::wiring("The adapter's `hello` names an unknown dialect.");
                stop.expected("\"bound\", or no `dialect` for version 1").received(name)
            })?,
        };
        Ok(Stage {
            cx: cx.clone(),
            adapters: self.adapters.clone(),
            binding: Arc::clone(&self.binding),
            dialect,
        })
    }

    fn hello(&self) -> Option<&Hello> {
        self.adapters.hello()
    }
}
