//! What the host does to a handshake client's calls.

use std::rc::Rc;

use sealcheck_protocol::handshake::call::Route;
use sealcheck_scenarios::handshake::client::stage::{Incoming, Shown, Stage, Swap};

use super::agents::Peer;
use crate::mistake::{Played, choose};
use crate::vocabulary::functions;
use crate::words::faults::{Attack, Fault, Hold, schedule};

fn route_named(name: &str) -> Played<Route> {
    let routes = [Route::Publish, Route::Key, Route::History, Route::Trust, Route::Post, Route::Inbox];
    choose(name, "a call of a handshake client", &routes, Route::name)
}

functions! {
    pub fn functions(stage: Stage, play);

    /// Attacks: the fault meets the next call of any client on `route`, or `times` calls, once `after` have passed. The
    /// routes are `"publish"`, `"key"`, `"history"`, `"trust"`, `"post"` and `"inbox"`.
    fn intercept(route: String, fault: Rc<Fault>, times: Option<usize>, after: Option<usize>) -> Attack {
        let (route, mut is_due) = (route_named(&route)?, schedule(times, after));
        let about = fault.about(route.name());
        let interceptor = move |incoming: &mut Incoming| {
            (incoming.route() == route && is_due()).then(|| fault.apply(|| incoming.honest_response()))?
        };
        Ok(stage.host.attack(&about, interceptor).into())
    }

    /// Keeps the next call on `route` waiting, while the script goes on, until it is released.
    fn hold(route: String) -> Hold {
        let (route, binding) = (route_named(&route)?, stage.binding().clone());
        let is_wanted = move |request: &_| binding.parse(request).is_ok_and(|call| call.action.route() == route);
        Ok(Hold(stage.host.hold(route.name(), is_wanted)))
    }

    /// Attacks: once a client has fetched its peer's key, and `after` more look-ups, the host shows this peer's key in
    /// its place, as the current one and at the end of the history.
    fn swap_in(peer: Rc<Peer>, after: Option<usize>) -> Attack {
        let swap = Swap { shown: Shown::Openly, spared: after.unwrap_or(0) }.to(peer.inner.pair.public);
        Ok(stage.host.attack("swaps the peer's key in the middle of the handshake", swap).into())
    }
}
