//! Where cases are staged: on pooled servers that we launch, or on one that is already running.

use std::cell::Cell;
use std::net::{Ipv4Addr, UdpSocket};
use std::rc::Rc;

use sealcheck_harness::http::Caller;
use sealcheck_harness::{Checked, CommandLine, Context, Kind, Lease, Pool, Server, Stop, Target};
use sealcheck_protocol::notebook::limits::NOTEBOOKS_PER_ADDRESS_PER_DAY;
use tokio::sync::OnceCell;

use super::needs::Control;
use super::{Needs, Quota, Spender, Stage};
use crate::Setup;
use crate::notebook::server::shelf::Shelf;

/// The most creates that one pooled server is sent, which keeps it clear of its daily quota.
const POOLED_CREATES: usize = 45;

/// One server, and what it has been sent.
pub struct Site {
    /// Present for a server that we launched.
    pub server: Option<Server>,
    pub caller: Caller,
    pub creates: Cell<usize>,
    pub addresses_used: Cell<usize>,
    pub broke_down: Cell<bool>,
}

impl Site {
    fn new(server: Option<Server>, caller: Caller) -> Self {
        Self {
            server,
            caller,
            creates: Cell::new(0),
            addresses_used: Cell::new(0),
            broke_down: Cell::new(false),
        }
    }

    fn is_sound(&self) -> bool {
        !self.broke_down.get() && self.server.as_ref().is_none_or(Server::is_running)
    }
}

/// A case's sole use of a site. A site that is spent or broken is not lent again.
pub struct Booking {
    pub site: Lease<Site>,
    capacity: usize,
}

impl Drop for Booking {
    fn drop(&mut self) {
        let is_spent = self.site.creates.get() + Needs::default().creates > self.capacity;
        if self.site.server.is_some() && (is_spent || !self.site.is_sound()) {
            self.site.discard();
        }
    }
}

pub struct Venue {
    pub setup: Setup,
    /// Whether calls may come from loopback addresses other than the first.
    pub has_addresses: bool,
    pool: Pool<Site>,
    shelf: Option<Shelf>,
    clock_moves: OnceCell<Checked<bool>>,
}

impl Venue {
    pub fn new(setup: Setup) -> Self {
        // A running server's limit on one address is not ours to get round, unless its owner says so.
        let may_use_addresses = setup.target.url().is_none_or(|url| {
            setup.options.disposable
                && matches!(url.host(), Some(url::Host::Ipv4(host)) if host.is_loopback())
        });
        Self {
            has_addresses: may_use_addresses && UdpSocket::bind((Ipv4Addr::new(127, 0, 0, 2), 0)).is_ok(),
            pool: Pool::default(),
            shelf: setup.target.url().map(|url| Shelf::new(url.clone(), setup.options.disposable)),
            clock_moves: OnceCell::new(),
            setup,
        }
    }

    /// Present for a running server.
    pub fn shelf(&self) -> Option<&Shelf> {
        self.shelf.as_ref()
    }

    pub fn has_clock(&self) -> bool {
        matches!(&self.setup.target, Target::Command(command) if command.has_clock())
    }

    /// A stage that meets `needs`, or the reason why this target has none.
    pub async fn stage(self: &Rc<Self>, cx: &Context, needs: &Needs) -> Checked<Stage> {
        if self.shelf.is_some() && needs.control > Control::Requests {
            return Err(Stop::skip(
                "This has to kill the server, move its clock or count its quotas from zero, which even \
                 `--disposable` cannot do. Give a command that starts the server, in place of its URL.",
            ));
        }
        if self.shelf.is_some() && needs.turn.get().is_none() && !self.setup.options.disposable {
            return Err(Stop::skip(
                "This does not fit the budget for a running server. If the server can be thrown away, pass \
                 `--disposable`.",
            ));
        }
        if needs.control == Control::ProcessAndClock {
            if !self.has_clock() {
                return Err(Stop::skip(
                    "This needs to move the server's clock. Add `{clock}` to its command.",
                ));
            }
            self.show_clock_moves().await?;
        }
        self.bare_stage(cx, needs).await
    }

    /// A stage for the suite's own look at the server, which no budget or clock stands in the way of.
    pub async fn bare_stage(self: &Rc<Self>, cx: &Context, needs: &Needs) -> Checked<Stage> {
        let capacity = if self.has_addresses { POOLED_CREATES } else { NOTEBOOKS_PER_ADDRESS_PER_DAY };
        let site = match &self.setup.target {
            Target::Url(url) => {
                let connect = async || Ok(Site::new(None, Caller::for_url(cx.options(), url)?));
                self.pool.lease(|_| true, connect).await?
            }
            Target::Command(_) if needs.creates > capacity => {
                return Err(Stop::skip("This needs more loopback addresses. Add 127.0.0.2 to 127.0.0.251."));
            }
            Target::Command(command) => {
                let has_room = |site: &Site| site.creates.get() + needs.creates <= capacity;
                let fits = |site: &Site| !needs.unused_server && has_room(site) && site.is_sound();
                self.pool.lease(fits, async || self.launch(cx, command).await).await?
            }
        };
        if needs.unused_server {
            site.discard();
        }
        Ok(Stage::new(cx, self, Booking { site, capacity }, needs))
    }

    async fn launch(&self, cx: &Context, command: &CommandLine) -> Checked<Site> {
        let server = Server::launch(cx, command).await?;
        let caller = server.caller(cx, self.setup.binding.notebook.base_path())?;
        Ok(Site::new(Some(server), caller))
    }

    /// Shows, once for the whole run, that the server heeds `{clock}`. `false` means that it cannot be shown,
    /// because no quota ever holds a call back.
    pub async fn show_clock_moves(self: &Rc<Self>) -> Checked<bool> {
        let show = async || {
            let cx = Context::new(&self.setup.options, "clock", false);
            let stage = self.bare_stage(&cx, &Needs::notes(0)).await?;
            a_quota_frees_up(&stage).await.map_err(|stop| match stop.kind {
                Kind::Accusation => stop.as_kind(Kind::Inconclusive),
                _ => stop,
            })
        };
        self.clock_moves.get_or_init(show).await.clone()
    }
}

/// A notebook server shows its time only through its quotas. Two are tried, so that one which never frees up is
/// not mistaken for a clock that stands still.
async fn a_quota_frees_up(stage: &Stage) -> Checked<bool> {
    let mut held_back = false;
    for quota in [Quota::HourlyAppends, Quota::AddressNotebooks] {
        if quota == Quota::AddressNotebooks && !stage.venue.has_addresses {
            continue;
        }
        // The day's creates may be nearly spent on a pooled server.
        stage.pass(Quota::DailyNotebooks.clearance())?;
        let mut spender = Spender::new(stage, quota).await?;
        if spender.exhaust().await? {
            stage.pass(quota.clearance())?;
            if spender.up_to(1).await? == 1 {
                return Ok(true);
            }
            held_back = true;
        }
    }
    if !held_back {
        return Ok(false);
    }
    Err(Stop::inconclusive("The server's clock does not seem to move: no quota freed up when `{clock}` went forward.")
        .diagnosis(
            "At each request, read the file named by `{clock}` and add that many seconds to the time. If the server \
             does so, its quotas never free up. Without `{clock}` in the command, these cases are skipped.",
        ))
}
