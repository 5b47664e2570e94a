//! Servers under test: ones that we launch, ones that something else owns, and ones that are only a URL.

mod clock;
mod control;
mod disk;
mod instance;
mod launched;
mod port;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use sealcheck_reports::Role;
use tokio::sync::OnceCell;

use self::clock::{Clock, no_clock};
pub use self::disk::Disk;
pub use self::instance::Server;
pub use self::launched::Launched;
use crate::http::{Caller, Endpoint};
use crate::{Checked, Context, Controls, Kind, Lease, Options, Pool, Target};

/// The copies of one server, each lent to one case at a time. `T` is what the role remembers about a copy.
pub struct Servers<T> {
    target: Target,
    controls: Controls,
    is_disposable: bool,
    base_path: String,
    endpoint: Endpoint,
    pool: Pool<Server<T>>,
    shares_state: Cell<bool>,
    shared_clock: RefCell<Option<Rc<Clock>>>,
    clock_proof: OnceCell<Checked>,
    /// How many copies have been made.
    copies: Cell<usize>,
}

impl<T: Default> Servers<T> {
    /// Starts nothing and contacts nothing. `base_path` is a launched server's.
    ///
    /// A GET of `probe` is an honest request that changes nothing. Any answer to it shows that the server is ready,
    /// and that no limiter stands in the way.
    pub fn new(role: Role, target: &Target, options: &Arc<Options>, base_path: &str, probe: &str) -> Self {
        let controls = options.controls.get(&role).cloned().unwrap_or_default();
        let base_path = if target.url().is_some() { "" } else { base_path };
        Self {
            target: target.clone(),
            shares_state: (target.url().is_some() || controls.reset.is_some()).into(),
            is_disposable: options.disposable || controls.reset.is_some(),
            controls,
            base_path: base_path.to_owned(),
            endpoint: Endpoint::probed_at(format!("{base_path}{probe}")),
            pool: Pool::default(),
            shared_clock: RefCell::default(),
            clock_proof: OnceCell::new(),
            copies: Cell::new(0),
        }
    }

    pub fn is_launched(&self) -> bool {
        self.target.url().is_none()
    }

    /// Whether the server is somebody's running one, on which a run may spend only a little.
    pub fn has_budget(&self) -> bool {
        !self.is_launched() && !self.is_disposable
    }

    pub fn can_restart(&self) -> bool {
        self.is_launched() || self.controls.restart.is_some()
    }

    /// Whether a new copy holds nothing of what earlier cases and runs have done.
    pub fn starts_empty(&self) -> bool {
        !self.shares_state() || self.controls.reset.is_some()
    }

    /// Whether all copies are views of one state, so that cases which count on it must take turns.
    pub fn shares_state(&self) -> bool {
        self.shares_state.get()
    }

    /// For the walk, when it finds that launched copies keep their data in one place outside `{dir}`.
    pub fn found_shared_state(&self) {
        self.shares_state.set(true);
        self.pool.retain(|_| false);
    }

    pub fn has_clock(&self) -> bool {
        match &self.target {
            Target::Command(command) => command.has_clock(),
            Target::Url(_) => self.controls.clock.is_some(),
        }
    }

    /// Lets a case go on only with a clock that `proof` has shown to move. The proof runs once, unless it is
    /// disturbed, and accuses nobody.
    pub async fn require_clock(&self, proof: impl AsyncFnOnce() -> Checked) -> Checked {
        if !self.has_clock() {
            return Err(no_clock());
        }
        let prove = async || match proof().await {
            Err(stop) if matches!(stop.kind, Kind::Disturbed | Kind::Hang) => Err(stop),
            Err(stop) if stop.kind == Kind::Accusation => Ok(Err(stop.as_kind(Kind::Inconclusive))),
            shown => Ok(shown),
        };
        self.clock_proof.get_or_try_init(prove).await?.clone()
    }

    /// Lends a sound copy that `fits`, or else a new one. Where there is a reset command, a new one has been emptied.
    pub async fn lease(&self, cx: &Context, fits: impl Fn(&T) -> bool) -> Checked<Lease<Server<T>>> {
        let is_the_only_one = !self.is_launched() && self.controls.reset.is_none();
        let is_current = |server: &Server<T>| !self.shares_state() || server.number == self.copies.get();
        self.pool.retain(|server| is_the_only_one || (server.is_sound() && is_current(server)));
        self.pool.lease(|server| is_the_only_one || fits(&server.memory), async || self.make(cx).await).await
    }

    async fn make(&self, cx: &Context) -> Checked<Server<T>> {
        if self.shares_state() {
            self.pool.retain(|_| false);
        }
        let (clock, endpoint) = (self.clock()?, self.endpoint.sibling());
        if let Some(reset) = &self.controls.reset {
            control::run(cx, "reset", reset).await?;
        }
        let (caller, process) = match &self.target {
            Target::Command(command) => {
                let process = Launched::launch_at(cx, command, endpoint, Rc::clone(&clock)).await?;
                (process.caller(cx, &self.base_path)?, Some(process))
            }
            Target::Url(url) => (Caller::new(cx.options(), &Rc::new(endpoint.at(url)), "")?, None),
        };
        if process.is_none() && self.controls.reset.is_some() {
            caller.until_ready(cx, || true).await?;
        }
        self.copies.update(|copies| copies + 1);
        let (restart, clock) = (self.controls.restart.clone(), self.has_clock().then_some(clock));
        Ok(Server::new(self.copies.get(), caller, process, restart, clock))
    }

    /// Time must not run backwards for one state, so copies that share it share a clock.
    fn clock(&self) -> Checked<Rc<Clock>> {
        if let Some(clock) = self.shared_clock.borrow().clone().filter(|_| self.shares_state()) {
            return Ok(clock);
        }
        let clock = Rc::new(match &self.controls.clock {
            Some(path) => Clock::at(path)?,
            None => Clock::new()?,
        });
        self.shared_clock.replace(Some(Rc::clone(&clock)));
        Ok(clock)
    }
}
