//! What the host does to a notebook client's calls.

use std::rc::Rc;

use sealcheck_harness::http::Action;
use sealcheck_protocol::notebook::host::Call;
use sealcheck_protocol::notebook::reply::{Refusal, Reply, Route};
use sealcheck_scenarios::notebook::client::stage::{History, Move, Serving, Stage, Turn, faults};

use super::clients::Client;
use crate::limits;
use crate::mistake::{Played, choose};
use crate::vocabulary::functions;
use crate::words::common::at_most;
use crate::words::faults::{Attack, Fault, Hold, schedule};

fn route_named(name: &str) -> Played<Route> {
    choose(name, "a call of a notebook client", &[Route::Metadata, Route::Read, Route::Append], Route::name)
}

/// A history that goes on past the stored one has arrived only once a page has reached the new notes.
fn serving(stage: &Stage, history: &History) -> Serving {
    let is_reachable = |flaw: &usize| history.head.sequence > *flaw as u64;
    let stored = stage.host.snapshot(&history.notebook);
    match history.first_note_not_in(&stored).filter(|flaw| is_reachable(flaw) && *flaw >= stored.length()) {
        Some(flaw) => Serving::flawed_at(flaw, history.clone()),
        None => history.clone().into(),
    }
}

/// Tells the stage's model what the client can have learned from `action`.
fn heard(turn: &Turn, action: Action) -> Move {
    match &action {
        Action::Reply(response) if !response.status().is_server_error() => {
            match turn.notebook.binding.read(turn.call.route(), response) {
                Ok(reply) => Move::Respell(reply, action),
                Err(_) => Move::Garble(action),
            }
        }
        _ => Move::Fail(action),
    }
}

functions! {
    pub fn functions(stage: Stage, play);

    /// Makes this history what the honest host holds, as if other writers had made it so.
    fn store(history: Rc<History>) -> () {
        stage.host.store(&history);
        Ok(())
    }

    /// Attacks: the host serves this history in place of the stored one, and takes appends on it.
    fn serve(history: Rc<History>, about: Option<String>) -> Attack {
        Ok(stage.host.serve(about.as_deref().unwrap_or("serves a false history"), serving(stage, &history)).into())
    }

    /// Attacks: the host is honest until the next append, answers that with `head_conflict`, and then serves this
    /// history. A client that never looks after a conflict does not meet it.
    fn serve_after_conflict(history: Rc<History>) -> Attack {
        let conflict = faults::on_appends(1, |_, _| Move::Say(Reply::Refused(Refusal::HeadConflict)));
        let interceptor = faults::after(conflict, serving(stage, &history).interceptor());
        Ok(stage.host.attack(&history.notebook, "serves a false history after a conflict", interceptor).into())
    }

    /// Another writer gets a note in just ahead of each of the next so many appends to the client's notebook.
    fn lose_races(client: Rc<Client>, times: usize) -> Attack {
        Ok(client.inner.lose_races(at_most(times, limits::NOTES, "races")?).into())
    }

    /// Attacks: the fault meets the next call about the client's notebook on `route`, or `times` calls, once `after` have
    /// passed. The routes are `"metadata"`, `"read"` and `"append"`.
    fn intercept(client: Rc<Client>, route: String, fault: Rc<Fault>, times: Option<usize>, after: Option<usize>) -> Attack {
        let (route, mut is_due) = (route_named(&route)?, schedule(times, after));
        let about = fault.about(route.name());
        let interceptor = move |turn: &Turn| {
            let action = is_due().then(|| fault.apply(|| turn.render(&turn.honest())))??;
            Some(heard(turn, action))
        };
        Ok(client.inner.attack_on(route, &about, interceptor).into())
    }

    /// Keeps the next call on `route` waiting, while the script goes on, until it is released.
    fn hold(route: String) -> Hold {
        let (route, base_path) = (route_named(&route)?, stage.binding.base_path().to_owned());
        let is_wanted = move |request: &_| Call::parse(request, &base_path).is_ok_and(|call| call.route() == route);
        Ok(Hold(stage.host.hold(route.name(), is_wanted)))
    }
}
