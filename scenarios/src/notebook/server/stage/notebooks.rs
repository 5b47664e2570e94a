//! Where a case gets its notebooks: new ones, or a turn on those that cases share.

use sealcheck_harness::{Checked, Kind, Stop, Under};
use sealcheck_protocol::notebook::credentials::Credentials;
use sealcheck_protocol::notebook::entry::Head;

use super::calls::Stage;
use super::exchange::Exchange;
use super::notebook::Notebook;
use crate::notebook::server::requirements::{NS_01, NS_12};

/// The notes that a case may count on in a shared notebook. The plan sets the appends for them aside.
pub const SEED_NOTES: usize = 2;

impl Stage {
    /// The case's notebook, in the state that its needs ask for.
    pub async fn notebook(&self) -> Checked<Notebook> {
        let appends = self.needs.cost.map(|cost| cost.appends);
        if let Some([slot, _]) = self.turn() {
            return Ok(self.shared(slot).await?.allowing(appends));
        }
        let mut notebook = self.create().await?;
        notebook.grow(self.needs.notes).await?;
        notebook.verify().await?;
        if self.needs.restarted {
            self.restart_beside(&notebook).await?;
        }
        Ok(notebook.allowing(appends))
    }

    /// A second notebook that has notes, and whose capabilities the server has seen at work.
    pub async fn neighbour(&self) -> Checked<Notebook> {
        let appends = self.needs.cost.map(|cost| cost.neighbour_appends.unwrap_or(0));
        if let Some([_, slot]) = self.turn() {
            return Ok(self.shared(slot).await?.allowing(appends));
        }
        let mut neighbour = self.create().await?;
        neighbour.add().await?;
        neighbour.verify().await?;
        Ok(neighbour.allowing(appends))
    }

    /// A new, empty notebook.
    pub async fn create(&self) -> Checked<Notebook> {
        self.create_with(self.new_credentials()).await.under(NS_01)
    }

    pub async fn create_with(&self, credentials: Credentials) -> Checked<Notebook> {
        let created = self.register(&credentials).await?;
        self.must_have_created(&created)?;
        Ok(Notebook { created: Some(created), ..Notebook::empty(self, credentials) })
    }

    /// Requires a well-formed create to have been accepted. A quota need not say that it is one.
    pub fn must_have_created(&self, created: &Exchange) -> Checked {
        let memory = &self.server().memory;
        if created.is_turned_away() && self.target.has_spent_its_creates(memory) {
            return Err(self.target.quota_met(memory, created.route, &created.response));
        }
        created.demanded("a well-formed create").map(drop)
    }

    /// Restarts the server, and shows that it keeps notes at all. Reading the case's own notebook for that could warm
    /// a cache and hide what the restart has lost, so another is read where one can be spared.
    async fn restart_beside(&self, notebook: &Notebook) -> Checked {
        let mut witness = None;
        if self.target.servers.starts_empty() {
            witness.insert(self.create().await?).add().await?;
        }
        self.restart().await?;
        witness.as_ref().unwrap_or(notebook).must_be_intact("a kill and a restart").await.under(NS_12)
    }

    fn turn(&self) -> Option<[usize; 2]> {
        self.needs.turn.get().filter(|_| !self.target.servers.starts_empty())
    }

    /// The shared notebook in `slot` as it now stands. If only the first could be had, it stands in for any other
    /// in a case that needs no second.
    async fn shared(&self, slot: usize) -> Checked<Notebook> {
        let cost = self.needs.cost.unwrap_or_default();
        let in_slot = |slot: usize| {
            let missing = || Err(Stop::inconclusive("The walk could not get this case's notebook ready."));
            self.target.shared.borrow().get(slot).cloned().unwrap_or_else(missing)
        };
        let shared = match in_slot(slot) {
            Err(stop) if stop.kind == Kind::Skip && cost.neighbour_appends.is_none() => in_slot(0)?,
            shared => shared?,
        };
        self.guard(&shared.credentials);
        let mut notebook = Notebook::resume(self, shared.credentials.clone(), shared.start).await?;
        if notebook.as_ref().is_some_and(|it| it.notes.is_empty() && it.start != Head::initial()) {
            notebook = Notebook::resume(self, shared.credentials, Head::initial()).await?;
        }
        let spoiled =
            || Stop::inconclusive("The shared notebook no longer holds a chain. The next run replaces it.");
        let mut notebook = Notebook { created: shared.created, ..notebook.ok_or_else(spoiled)? };
        if !cost.unwritten {
            notebook.grow(SEED_NOTES.saturating_sub(notebook.notes.len())).await?;
        }
        Ok(notebook)
    }
}
