//! The server under test: its copies, what the walk has found out about it, and which needs it can meet.

use std::cell::{Cell, OnceCell, RefCell};
use std::net::{Ipv4Addr, UdpSocket};

use sealcheck_harness::http::{Response, describe};
use sealcheck_harness::server::{Server, Servers};
use sealcheck_harness::{Budget, Checked, Context, Kind, Lease, Stop};
use sealcheck_protocol::notebook::budget::quota_advice;
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_protocol::notebook::limits::NOTEBOOKS_PER_ADDRESS_PER_DAY;
use sealcheck_protocol::notebook::reply::Route;
use sealcheck_reports::Role;

use super::exchange::Exchange;
use super::needs::Needs;
use crate::Setup;

/// The most creates that one pooled copy is sent, which keeps it clear of its daily quota.
const POOLED_CREATES: usize = 45;

/// Asking for a notebook that nobody has changes nothing, and any server answers it.
const PROBE: &str = "/v1/notebooks/00000000000000000000000000000000";

const WITH_A_RESET: &str =
    "Keep all of its data in `{dir}`, or give `--notebook-reset` a command that empties it.";

/// What one copy of the server has been sent.
#[derive(Default)]
pub struct Memory {
    pub creates: Cell<usize>,
    /// Those since its clock last moved far enough to free the daily quotas.
    pub creates_today: Cell<usize>,
    pub addresses_used: Cell<usize>,
}

/// A notebook that cases take turns on.
#[derive(Clone)]
pub struct Shared {
    pub credentials: Credentials,
    /// The head from which cases look at it.
    pub start: Head,
    /// The reply to its create, if this run made it.
    pub created: Option<Exchange>,
}

pub struct Target {
    pub setup: Setup,
    pub servers: Servers<Memory>,
    /// Whether calls may come from loopback addresses other than the first.
    pub has_addresses: bool,
    /// Whether the quota on one address counts each of those apart.
    pub tells_addresses_apart: Cell<bool>,
    /// Whether a quota has been seen to free up when the clock moved.
    pub clock_is_proven: Cell<bool>,
    pub budget: OnceCell<Budget<Credentials>>,
    /// The notebooks of the plan, or why one is missing. There are none where the server starts empty.
    pub shared: RefCell<Vec<Checked<Shared>>>,
}

impl Target {
    pub fn new(setup: Setup) -> Self {
        let base_path = setup.binding.notebook.base_path();
        let servers = Servers::new(Role::NotebookServer, &setup.target, &setup.options, base_path, PROBE);
        // A running server's limit on one address is not ours to get round, unless its owner says so.
        let may_use_addresses = setup.target.url().is_none_or(|url| {
            !servers.has_budget() && matches!(url.host(), Some(url::Host::Ipv4(host)) if host.is_loopback())
        });
        let has_addresses = may_use_addresses && UdpSocket::bind((Ipv4Addr::new(127, 0, 0, 2), 0)).is_ok();
        Self {
            setup,
            servers,
            has_addresses,
            tells_addresses_apart: has_addresses.into(),
            clock_is_proven: Cell::default(),
            budget: OnceCell::new(),
            shared: RefCell::default(),
        }
    }

    /// Whether the shared notebooks are saved for the next run.
    pub fn keeps_notebooks(&self) -> bool {
        !self.servers.starts_empty() && !self.setup.options.disposable
    }

    /// Whether a run needs more notebooks than a day's quotas allow, however they are shared out.
    pub fn is_crowded(&self) -> bool {
        !self.tells_addresses_apart.get() || !self.servers.starts_empty()
    }

    /// Says why a case with these needs cannot apply to this target, if it cannot.
    pub fn require(&self, needs: &Needs) -> Checked {
        self.can_meet(needs)?;
        if self.servers.has_budget() && needs.turn.get().is_none() {
            return Err(Stop::skip(
                "This does not fit the budget for a running server. If the server can be thrown away, pass \
                 `--disposable`.",
            ));
        }
        Ok(())
    }

    /// As [`Self::require`], but for the budget.
    pub fn can_meet(&self, needs: &Needs) -> Checked {
        if needs.document && self.setup.options.notebook_document.is_none() {
            return Err(Stop::skip(
                "This needs the server's own copy of the document: give `--notebook-document`.",
            ));
        }
        if needs.restarts && !self.servers.can_restart() {
            return Err(Stop::skip(
                "This has to restart the server, which even `--disposable` cannot do. Give a command that starts \
                 it in place of its URL, or give `--notebook-restart`.",
            ));
        }
        if needs.known_usage && !self.servers.starts_empty() {
            return Err(Stop::skip(format!(
                "This counts a quota from zero, which even `--disposable` cannot do on a server that keeps what \
                 earlier runs made. {WITH_A_RESET}"
            )));
        }
        if needs.addresses && !self.tells_addresses_apart.get() {
            return Err(Stop::skip(match self.has_addresses {
                true => {
                    "This needs callers at several addresses, and the server sees them all at one. Test it \
                         without the proxy or port forwarder in front of it."
                }
                false => {
                    "This needs callers at several addresses. Reach the server at 127.0.0.1, on a system \
                          that has 127.0.0.2 to 127.0.0.251 too."
                }
            }));
        }
        if needs.clock { self.require_clock() } else { Ok(()) }
    }

    pub fn require_clock(&self) -> Checked {
        if !self.servers.has_clock() {
            return Err(Stop::skip(match self.servers.is_launched() {
                true => "This needs to move the server's clock. Add `{clock}` to its command.",
                false => {
                    "This has to move the server's clock, which even `--disposable` cannot do. Give a command \
                          that starts it in place of its URL, or give `--notebook-clock`."
                }
            }));
        }
        if self.keeps_notebooks() {
            return Err(Stop::skip(format!(
                "This moves the server's clock, which would leave dates from the future in data that outlives the \
                 run. {WITH_A_RESET} `--disposable` moves it all the same."
            )));
        }
        Ok(())
    }

    /// A copy whose quotas have room for the case.
    pub(super) async fn lease(&self, cx: &Context, needs: &Needs) -> Checked<Lease<Server<Memory>>> {
        if !self.servers.starts_empty() {
            return self.servers.lease(cx, |_| true).await;
        }
        let capacity = self.capacity();
        // A case that counts a quota sends more creates than fit on purpose.
        if needs.creates > capacity && !needs.known_usage {
            return Err(Stop::skip(format!(
                "This needs more than {capacity} new notebooks, and all callers count as one address. Give the \
                 server a clock that sealcheck can move."
            )));
        }
        let fits = |memory: &Memory| match needs.unused_server {
            true => memory.creates.get() == 0,
            false => memory.creates.get() + needs.creates <= capacity,
        };
        let server = self.servers.lease(cx, fits).await?;
        if needs.unused_server {
            server.retire();
        }
        Ok(server)
    }

    /// Counts creates, and keeps a copy that has little room left from later cases.
    pub(super) fn count_creates(&self, server: &Server<Memory>, creates: usize) {
        server.memory.creates.update(|sent| sent + creates);
        server.memory.creates_today.update(|sent| sent + creates);
        if self.servers.starts_empty()
            && server.memory.creates.get() + Needs::default().creates > self.capacity()
        {
            server.retire();
        }
    }

    fn capacity(&self) -> usize {
        match self.tells_addresses_apart.get() || self.clock_is_proven.get() {
            true => POOLED_CREATES,
            false => NOTEBOOKS_PER_ADDRESS_PER_DAY,
        }
    }

    /// The end of a case that met a quota which it did not set out to test.
    pub(super) fn quota_met(&self, memory: &Memory, route: Route, response: &Response) -> Stop {
        let advice = quota_advice(route, response);
        let stop = if self.servers.starts_empty() {
            Stop::new(
                Kind::Throttled,
                "A quota refused the case, though it kept within the published limits.",
            )
            .diagnosis("See what NS-15 says about this server's quotas.")
        } else if route == Route::Create && self.has_spent_its_creates(memory) {
            return Stop::skip(format!(
                "This needs a new notebook, and the server's published quotas allow no more. {WITH_A_RESET}"
            ));
        } else {
            // On a budget, the next case would only meet the same quota.
            let kind = if self.servers.has_budget() { Kind::Wiring } else { Kind::Throttled };
            Stop::new(kind, "The server's quota is used up, which is no fault.").diagnosis(advice)
        };
        stop.received(describe(response))
    }

    /// Whether our own creates, in this run or in earlier ones, explain why the next is refused.
    pub(super) fn has_spent_its_creates(&self, memory: &Memory) -> bool {
        let is_under_way = self.shared.borrow().first().is_some_and(Result::is_ok);
        is_under_way && (self.keeps_notebooks() || memory.creates.get() > NOTEBOOKS_PER_ADDRESS_PER_DAY)
    }
}
