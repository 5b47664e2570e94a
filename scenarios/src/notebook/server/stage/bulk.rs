//! Long runs of ordinary appends, which are most of what a server is sent.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use sealcheck_harness::http::Caller;
use sealcheck_harness::{Checked, Under};
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::limits::HOUR_SECONDS;
use sealcheck_protocol::notebook::reply::Route;

use super::calls::Stage;
use super::exchange::Exchange;
use super::notebook::Notebook;
use crate::notebook::server::requirements::NS_06;

/// How many notes a notebook is given in one hour of the server's clock, which keeps clear of the hourly quota.
const NOTES_PER_HOUR: usize = 50;

/// On a kept connection, a server that writes its reply in two pieces waits about 40 ms for a delayed ACK.
const STALL: Duration = Duration::from_millis(35);
const STALLS_IN_A_ROW: usize = 12;

/// Sends appends over kept connections, which halves their cost to some servers, and goes back to a connection for
/// each as soon as that works badly. Only speed depends on it.
///
/// A server that handles one connection at a time answers nobody else while this lives, so send it nothing else.
pub struct Bulk {
    stage: Stage,
    kept: RefCell<Option<Caller>>,
    stalls: Cell<usize>,
}

impl Bulk {
    pub fn new(stage: &Stage) -> Checked<Self> {
        // A request may have to be sent twice, which the budget for a running server does not allow for.
        let kept =
            stage.target.servers.starts_empty().then(|| stage.caller().reusing_connections()).transpose()?;
        Ok(Self { stage: stage.clone(), kept: kept.into(), stalls: Cell::new(0) })
    }

    /// As [`Notebook::add`].
    pub async fn add(&self, notebook: &mut Notebook) -> Checked {
        let entry = notebook.next_entry();
        let answer = self.offer(notebook, &entry).await?;
        notebook.expect_stored(entry, &answer).under(NS_06)
    }

    /// As [`Notebook::try_add`].
    pub async fn try_add(&self, notebook: &mut Notebook) -> Checked<bool> {
        let entry = notebook.next_entry();
        let answer = self.offer(notebook, &entry).await?;
        notebook.record_if_stored(entry, &answer)
    }

    async fn offer(&self, notebook: &Notebook, entry: &Entry) -> Checked<Exchange> {
        let Some(kept) = self.kept.borrow().clone() else { return notebook.offer(entry).await };
        let started = Instant::now();
        let outcome = kept.try_send(&self.stage.cx, notebook.request(entry)?).await;
        drop(kept);
        self.stalls.update(|stalls| if started.elapsed() < STALL { 0 } else { stalls + 1 });
        if outcome.is_err() || self.stalls.get() >= STALLS_IN_A_ROW {
            self.kept.take();
        }
        match outcome {
            Ok(response) => self.stage.settle(Route::Append, Ok(response)),
            Err(_) => notebook.offer(entry).await,
        }
    }
}

impl Notebook {
    /// Appends ordinary notes. For many, it moves the clock as it goes, and leaves the hourly quota unspent.
    pub async fn grow(&mut self, notes: usize) -> Checked {
        let bulk = Bulk::new(&self.stage)?;
        for added in 1..=notes {
            bulk.add(self).await?;
            if added % NOTES_PER_HOUR == 0 || (added == notes && notes > NOTES_PER_HOUR) {
                self.stage.advance_clock(2 * HOUR_SECONDS + 60)?;
            }
        }
        Ok(())
    }
}
