//! The few notebooks that cases take turns on, when the server is a running one.
//!
//! Such a server allows 5 new notebooks a day from one address and 60 appends an hour to each, and deletes nothing.
//! So the shelf is kept from run to run, and three runs in a row fit in one hour's quota.

mod plan;
mod saved;

use std::cell::RefCell;

use sealcheck_harness::{Case, Checked, Stop};
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_reports::text::counted;
use tokio::sync::OnceCell;
use url::Url;

pub use self::saved::SavedNotebooks;
use super::stage::{Control, Credentials, Notebook, Stage};
use super::{NotebookServer, walk};

/// The most notebooks in use on a running server.
pub const SHELF_NOTEBOOKS: usize = 2;
/// The most appends that one run sends to each, refused ones included.
pub const SHELF_APPENDS: usize = 18;

/// On a disposable server the shelf only has to keep within the server's own quotas.
const DISPOSABLE_NOTEBOOKS: usize = 4;
const DISPOSABLE_APPENDS: usize = 58;

/// The notes that a case may count on. The appends for them are set aside, since any notebook may have to be replaced.
const SEED_NOTES: usize = 2;
/// How many of an earlier run's notes the cases work with.
const RECENT_NOTES: usize = 10;

/// A notebook that is ready for cases, and the head from which they look at it.
type Slot = (Credentials, Head);

pub struct Shelf {
    url: Url,
    disposable: bool,
    saved: OnceCell<SavedNotebooks>,
    slots: Vec<OnceCell<Checked<Slot>>>,
    planned: RefCell<Vec<usize>>,
}

impl Shelf {
    pub fn new(url: Url, disposable: bool) -> Self {
        let slots = vec![OnceCell::new(); if disposable { DISPOSABLE_NOTEBOOKS } else { SHELF_NOTEBOOKS }];
        Self { url, disposable, saved: OnceCell::new(), slots, planned: RefCell::default() }
    }

    /// Gives cases their turns, and says what the run would spend.
    pub fn plan(&self, cases: &[&Case<NotebookServer>]) -> Vec<String> {
        let room = if self.disposable { DISPOSABLE_APPENDS } else { SHELF_APPENDS } - SEED_NOTES;
        let mut planned = plan::assign_turns(cases, self.slots.len(), room);
        planned.entry(0).or_default();
        self.planned.replace(planned.keys().copied().collect());

        let count =
            |wanted: fn(&Case<NotebookServer>) -> bool| cases.iter().filter(|case| wanted(case)).count();
        let on_shelf = count(|case| case.needs.turn.get().is_some());
        let need_a_command = count(|case| case.needs.control > Control::Requests);
        let others = counted(cases.len() - on_shelf - need_a_command, "case");
        let notebooks = counted(planned.len(), "notebook");
        let appends: Vec<_> = planned.values().map(|appends| (appends + SEED_NOTES).to_string()).collect();
        let (origin, fate) = if self.disposable {
            ("new", "will make notebooks of their own, for as long as the server's quotas allow")
        } else {
            (
                "saved by an earlier run, or else new and saved for the next",
                "will be skipped; `--disposable` runs them",
            )
        };
        vec![
            format!("{} will take turns on {notebooks}: {origin}", counted(on_shelf, "case")),
            format!("at most {} appends will go to them, refused ones included", appends.join(" and ")),
            format!("{others} {fate}"),
            format!(
                "{} will be skipped; they need a command that starts the server",
                counted(need_a_command, "case")
            ),
        ]
    }

    /// Gets every notebook of the plan ready, before any other case can use up the server's quota.
    pub async fn open(&self, stage: &Stage) -> Checked {
        let planned = self.planned.borrow().clone();
        for slot in planned {
            self.slot(stage, slot).await?;
        }
        Ok(())
    }

    /// The notebook in `slot` as it now stands, for a case that will send it this many appends.
    pub async fn lend<'s>(&self, stage: &'s Stage, slot: usize, appends: usize) -> Checked<Notebook<'s>> {
        let (credentials, start) = self.slot(stage, slot).await?;
        let spoiled =
            || Stop::inconclusive("The shared notebook no longer holds a chain. The next run replaces it.");
        let notebook = Notebook::resume(stage, credentials, start).await?.ok_or_else(spoiled)?;
        Ok(notebook.allowing(Some(appends)))
    }

    async fn slot(&self, stage: &Stage, slot: usize) -> Checked<Slot> {
        self.slots[slot].get_or_init(|| self.prepare(stage, slot)).await.clone()
    }

    async fn prepare(&self, stage: &Stage, slot: usize) -> Checked<Slot> {
        let saved = match self.disposable {
            true => None,
            false => {
                Some(self.saved.get_or_try_init(async || SavedNotebooks::open(&stage.cx, &self.url)).await?)
            }
        };
        let earlier = saved.and_then(|saved| saved.get(slot));
        let earlier = earlier.inspect(|credentials| credentials.conceal(&stage.cx, stage.binding()));
        let keep = |credentials: &Credentials| saved.map_or(Ok(()), |saved| saved.put(slot, credentials));

        let mut notebook = walk::first_steps(stage, earlier, keep).await?;
        notebook.grow(SEED_NOTES.saturating_sub(notebook.notes.len())).await?;
        let start = notebook.earlier_heads().into_iter().rev().take(RECENT_NOTES).next_back();
        Ok((notebook.credentials, start.unwrap_or_else(Head::initial)))
    }
}
