//! What one run of a script has made, and what it has left running.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use futures_util::future::{LocalBoxFuture, Shared};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use sealcheck_harness::{Checked, Context, Stop};

use crate::limits;
use crate::mistake::{Played, mistake};
use crate::script::Uses;

/// Something that goes on while the script does, such as a client's op.
pub type Task<T> = Shared<LocalBoxFuture<'static, Checked<Rc<T>>>>;

pub struct Play {
    pub cx: Context,
    pub uses: Uses,
    /// What the script's handles stand for.
    things: RefCell<Vec<Rc<dyn Any>>>,
    tasks: RefCell<FuturesUnordered<LocalBoxFuture<'static, Checked>>>,
    bytes: Cell<usize>,
    clients: Cell<usize>,
    writes: Cell<usize>,
}

impl Play {
    pub fn new(cx: &Context, uses: Uses) -> Self {
        let (things, tasks, bytes, clients, writes) = Default::default();
        Self { cx: cx.clone(), uses, things, tasks, bytes, clients, writes }
    }

    /// Keeps `thing` until the script ends, and gives its index.
    pub fn keep(&self, thing: Rc<dyn Any>) -> usize {
        self.things.borrow_mut().push(thing);
        self.things.borrow().len() - 1
    }

    pub fn get<T: Any>(&self, index: usize) -> Option<Rc<T>> {
        Rc::clone(self.things.borrow().get(index)?).downcast().ok()
    }

    /// All that is kept of one type, oldest first.
    pub fn all<T: Any>(&self) -> Vec<Rc<T>> {
        self.things.borrow().iter().filter_map(|thing| Rc::clone(thing).downcast().ok()).collect()
    }

    /// Counts memory that the stage takes up because the script asked for it.
    pub fn spend(&self, bytes: usize) -> Played {
        self.bytes.update(|spent| spent.saturating_add(bytes));
        if self.bytes.get() > limits::STAGE_BYTES {
            return mistake(format!("it had the stage make more than {} MiB", limits::STAGE_BYTES >> 20));
        }
        Ok(())
    }

    /// Counts a client, each of which has a process.
    pub fn add_client(&self) -> Played {
        self.clients.update(|count| count + 1);
        if self.clients.get() > limits::CLIENTS {
            return mistake(format!("it asked for more than {} clients", limits::CLIENTS));
        }
        Ok(())
    }

    /// Counts a write against what the header declares. A script that declares none never meets a budget.
    pub fn count_write(&self) -> Played {
        self.writes.update(|count| count + 1);
        if self.uses.writes.is_some_and(|most| self.writes.get() > most) {
            return mistake("it makes more writes than the `writes` in its header");
        }
        Ok(())
    }

    /// Refuses what the header does not list, since the case was not given a server that can do it.
    pub fn must_use(&self, means: &str, is_listed: bool) -> Played {
        if is_listed { Ok(()) } else { mistake(format!("add `//! uses = [\"{means}\"]` to the header")) }
    }

    pub fn spawn<T: 'static>(&self, work: impl Future<Output = Checked<T>> + 'static) -> Task<T> {
        let task = work.map(|outcome| outcome.map(Rc::new)).boxed_local().shared();
        self.tasks.borrow().push(task.clone().map(|outcome| outcome.map(drop)).boxed_local());
        task
    }

    /// Keeps the tasks going until one of them stops the case. It must be polled after whatever may spawn one.
    pub async fn run_tasks(&self) -> Stop {
        poll_fn(|context| match self.tasks.borrow_mut().poll_next_unpin(context) {
            Poll::Ready(Some(Err(stop))) => Poll::Ready(stop),
            Poll::Ready(Some(Ok(()))) => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
            Poll::Ready(None) | Poll::Pending => Poll::Pending,
        })
        .await
    }

    /// [`Self::run_tasks`] wakes this whenever a task ends.
    pub async fn until_no_task_runs(&self) {
        poll_fn(|_| if self.tasks.borrow().is_empty() { Poll::Ready(()) } else { Poll::Pending }).await;
    }
}
