//! Long runs of ordinary appends, which are most of what a server is sent.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use sealcheck_harness::Checked;
use sealcheck_harness::http::Caller;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::reply::Route;

use super::{Answer, Attribution, Notebook, Stage};

/// On a kept connection, a server that writes its reply in two pieces waits about 40 ms for a delayed ACK.
const STALL: Duration = Duration::from_millis(35);
const STALLS_IN_A_ROW: usize = 12;

/// Sends appends over kept connections, which halves their cost to some servers, and goes back to a connection for
/// each as soon as that works badly. Only speed depends on it.
///
/// A server that handles one connection at a time answers nobody else while this lives, so send it nothing else.
pub struct Bulk<'s> {
    stage: &'s Stage,
    kept: RefCell<Option<Caller>>,
    stalls: Cell<usize>,
}

impl<'s> Bulk<'s> {
    pub fn new(stage: &'s Stage) -> Checked<Self> {
        // A request may have to be sent twice, which the budget for a running server does not allow for.
        let kept = stage.is_launched().then(|| stage.caller().reusing_connections()).transpose()?;
        Ok(Self { stage, kept: kept.into(), stalls: Cell::new(0) })
    }

    /// As [`Notebook::add`].
    pub async fn add(&self, notebook: &mut Notebook<'_>) -> Checked {
        let entry = notebook.next_entry();
        let answer = self.offer(notebook, &entry).await?;
        notebook.expect_stored(entry, &answer).under("NS-06")
    }

    /// As [`Notebook::try_add`].
    pub async fn try_add(&self, notebook: &mut Notebook<'_>) -> Checked<bool> {
        let entry = notebook.next_entry();
        let answer = self.offer(notebook, &entry).await?;
        notebook.record_if_stored(entry, &answer)
    }

    async fn offer(&self, notebook: &Notebook<'_>, entry: &Entry) -> Checked<Answer> {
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
