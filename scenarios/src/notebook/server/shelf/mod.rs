//! The few notebooks that cases take turns on, when the server is a running one.
//!
//! Such a server allows 5 new notebooks a day from one address and 60 appends an hour to each, and deletes nothing.
//! So the shelf is kept from run to run, and three runs in a row fit in one hour's quota.

mod plan;

use std::cell::{Cell, RefCell};

use sealcheck_harness::{Budget, Case, Checked, Kind, Stop};
use sealcheck_protocol::notebook::budget;
use sealcheck_protocol::notebook::entry::Head;
use sealcheck_reports::Role;
use sealcheck_reports::text::counted;
use tokio::sync::OnceCell;
use url::Url;

use super::stage::{Control, Credentials, Notebook, Stage};
use super::{NotebookServer, walk};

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
    budget: OnceCell<Budget<Credentials>>,
    /// How many of the budget's notebooks have been looked at.
    taken: Cell<usize>,
    slots: Vec<OnceCell<Checked<Slot>>>,
    planned: RefCell<Vec<usize>>,
}

impl Shelf {
    pub fn new(url: Url, disposable: bool) -> Self {
        let slots = vec![OnceCell::new(); if disposable { DISPOSABLE_NOTEBOOKS } else { budget::NOTEBOOKS }];
        Self {
            url,
            disposable,
            budget: OnceCell::new(),
            taken: Cell::new(0),
            slots,
            planned: RefCell::default(),
        }
    }

    /// Gives cases their turns, and says what the run would spend.
    pub fn plan(&self, cases: &[&Case<NotebookServer>]) -> Vec<String> {
        let room = if self.disposable { DISPOSABLE_APPENDS } else { budget::APPENDS } - SEED_NOTES;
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
            match self.slot(stage, slot).await {
                Err(stop) if stop.kind == Kind::Skip && slot > 0 => {}
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    /// The notebook in `slot` as it now stands, for a case that will send it this many appends. If the budget has only
    /// one notebook that opens, it stands in for the other in each case that `is_alone` with its notebook.
    pub async fn lend<'s>(
        &self,
        stage: &'s Stage,
        slot: usize,
        appends: usize,
        is_alone: bool,
    ) -> Checked<Notebook<'s>> {
        let (credentials, start) = match self.slot(stage, slot).await {
            Err(stop) if stop.kind == Kind::Skip && is_alone => self.slot(stage, 0).await?,
            outcome => outcome?,
        };
        let spoiled =
            || Stop::inconclusive("The shared notebook no longer holds a chain. The next run replaces it.");
        let notebook = Notebook::resume(stage, credentials, start).await?.ok_or_else(spoiled)?;
        Ok(notebook.allowing(Some(appends)))
    }

    async fn slot(&self, stage: &Stage, slot: usize) -> Checked<Slot> {
        self.slots[slot].get_or_init(|| self.prepare(stage, slot)).await.clone()
    }

    async fn prepare(&self, stage: &Stage, slot: usize) -> Checked<Slot> {
        let mut notebook = match self.disposable {
            true => walk::first_steps(stage).await?,
            false => self.next_in_budget(stage).await?.ok_or_else(|| budget_spent(slot))?,
        };
        notebook.grow(SEED_NOTES.saturating_sub(notebook.notes.len())).await?;
        let start = notebook.earlier_heads().into_iter().rev().take(RECENT_NOTES).next_back();
        Ok((notebook.credentials, start.unwrap_or_else(Head::initial)))
    }

    async fn next_in_budget<'s>(&self, stage: &'s Stage) -> Checked<Option<Notebook<'s>>> {
        let open =
            async || Budget::open(stage.cx.options(), Role::NotebookServer, &self.url, budget::NOTEBOOKS);
        let budget = self.budget.get_or_try_init(open).await?;
        for slot in budget.slots().skip(self.taken.get()) {
            self.taken.set(slot + 1);
            if let Some(notebook) = walk::first_steps_in(stage, budget, slot).await? {
                return Ok(Some(notebook));
            }
        }
        Ok(None)
    }
}

/// A notebook that was made under the wrong `capability_hash` never opens, and counts all the same.
fn budget_spent(slot: usize) -> Stop {
    let remedy =
        "To spend more, give a new `--state-dir`, or pass `--disposable` if the server can be thrown away.";
    match slot {
        0 => Stop::wiring("The budget is spent on notebooks that do not open.").diagnosis(remedy),
        _ => Stop::skip(format!("This needs two notebooks, and one of the budget's does not open. {remedy}")),
    }
}
