//! Where a client is tested: a scripted peer behind an honest host and its interceptors.
//!
//! The peer only ever reacts, so a client that polls an empty inbox has been sent all that it will get. That is how
//! the stage ends a wait early, and how it knows that a refusal was not just a slow machine's.

mod checks;
mod client;
mod enrolled;
mod enrolment;
mod envelope;
mod handshake;
mod host;
mod incoming;
mod moves;
mod outcome;
mod pace;
mod peer;
mod peers;
mod posted;
mod room;
mod situation;
mod swap;
mod traffic;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use sealcheck_harness::adapter::Adapters;
use sealcheck_harness::{Checked, Context, Stop};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::handshake::binding::HandshakeBinding;
use sealcheck_protocol::handshake::call::Route;
use sealcheck_protocol::handshake::dialect::Dialect;

pub use self::checks::best_of_two;
pub use self::client::Client;
pub use self::envelope::{Envelope, Sent};
pub use self::handshake::Handshake;
use self::host::Host;
pub use self::incoming::{Incoming, Interceptor};
pub use self::moves::{Ending, Moves};
pub use self::outcome::Outcome;
pub use self::pace::Pace;
pub use self::peer::Peer;
pub use self::posted::{Meaning, Posted};
pub use self::room::Room;
pub use self::situation::{Situation, sides};
pub use self::swap::{Shown, Swap};

pub struct Stage {
    pub cx: Context,
    pub host: Host,
    pub adapters: Adapters,
    pub dialect: Dialect,
    binding: Arc<Binding>,
    pace: Rc<Cell<Pace>>,
}

impl Stage {
    pub async fn open(
        cx: &Context,
        adapters: &Adapters,
        binding: &Arc<Binding>,
        pace: Pace,
    ) -> Checked<Self> {
        let dialect = match adapters.hello().and_then(|hello| hello.dialect.as_deref()) {
            None => Dialect::V1,
            Some(name) => serde_json::from_value(name.into()).map_err(|_| {
                let stop = Stop::wiring("The adapter's `hello` names an unknown dialect.");
                stop.expected("\"bound\", or no `dialect` for version 1").received(name)
            })?,
        };
        Ok(Self {
            cx: cx.clone(),
            host: Host::start(cx, binding, adapters.needs_https()).await?,
            adapters: adapters.clone(),
            dialect,
            binding: Arc::clone(binding),
            pace: Rc::new(pace.into()),
        })
    }

    /// Another stage for the same case, whose host knows nobody.
    pub async fn afresh(&self) -> Checked<Self> {
        Self::open(&self.cx, &self.adapters, &self.binding, self.pace()).await
    }

    /// As [`Self::afresh`], with a host that speaks HTTPS.
    pub async fn over_https(&self) -> Checked<Self> {
        Ok(Self { host: Host::start(&self.cx, &self.binding, true).await?, ..self.afresh().await? })
    }

    pub fn binding(&self) -> &HandshakeBinding {
        &self.binding.handshake
    }

    pub fn pace(&self) -> Pace {
        self.pace.get()
    }

    pub fn needs_version_1(&self) -> Checked {
        let reason = "This is about the messages of version 1, and the client speaks the `bound` dialect.";
        if self.dialect == Dialect::V1 { Ok(()) } else { Err(Stop::skip(reason)) }
    }

    pub fn needs_in_binding(&self, route: Route, hole: &str) -> Checked {
        let reason = format!(
            "The binding has no `${hole}` in `handshake.{}`. Place it to have this judged.",
            route.name()
        );
        if self.binding().carries(route, hole) { Ok(()) } else { Err(Stop::skip(reason)) }
    }
}
