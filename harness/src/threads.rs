//! Threads that each run an event loop, and end together.

use std::sync::{Arc, Mutex, PoisonError, mpsc};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// Runs `future` to its end. Every task that it spawned is dropped on return, and every process with it.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("the operating system provides an event queue");
    let output = tokio::task::LocalSet::new().block_on(&runtime, future);
    // A name look-up or a read of standard input cannot be cancelled, and must not delay the exit.
    runtime.shutdown_background();
    output
}

/// Ends at Ctrl-C, SIGTERM or SIGHUP. From this call on, those no longer kill us before we have cleaned up.
pub fn interruption() -> impl Future<Output = ()> {
    let [mut interrupt, mut terminate, mut hang_up] =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()]
            .map(|kind| signal(kind).expect("a program may handle these signals"));
    async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    }
}

/// The word, from any thread to all, that the work is to end early.
#[derive(Default)]
pub struct Ending(watch::Sender<bool>);

impl Ending {
    pub fn announce(&self) {
        self.0.send_replace(true);
    }

    pub fn has_come(&self) -> bool {
        *self.0.borrow()
    }

    /// Runs `work`, unless the ending is announced first. That drops it, with its processes and folders.
    pub async fn or<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut announcement = self.0.subscribe();
        tokio::select! {
            biased;
            _ = announcement.wait_for(|&has_come| has_come) => None,
            output = work => Some(output),
        }
    }
}

/// Does `work` for every job, on up to `threads` threads, and hands the outputs to `deliver` in the order of the jobs.
///
/// An [`interruption`] announces the ending. The remaining jobs still get their turn, to say that they did nothing.
pub fn side_by_side<Job: Sync, Output: Send>(
    jobs: &[Job],
    threads: usize,
    work: impl AsyncFn(&Job, &Ending) -> Output + Sync,
    deliver: impl FnMut(Output),
) {
    let (senders, outputs): (Vec<_>, Vec<_>) = jobs.iter().map(|_| mpsc::channel()).unzip();
    let (work, ending) = (&work, &Ending::default());
    // Only the threads own the queue, so that no output is waited for if they all panic.
    let queue = Arc::new(Mutex::new(jobs.iter().zip(senders)));
    std::thread::scope(|scope| {
        for queue in std::iter::repeat_n(queue, threads.min(jobs.len())) {
            let next = move || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let take_jobs = async move || {
                let interrupted = interruption();
                let listen = async {
                    interrupted.await;
                    ending.announce();
                    std::future::pending().await
                };
                let work_through = async {
                    while let Some((job, sender)) = next() {
                        let _ = sender.send(work(job, ending).await);
                    }
                };
                tokio::select! { () = listen => {}, () = work_through => {} }
            };
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, move || block_on(take_jobs())).expect("a thread can be started");
        }
        outputs.into_iter().flat_map(|output| output.recv()).for_each(deliver);
    });
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn jobs_overlap_and_are_delivered_in_order() {
        // The first job cannot end before the last has begun, which the other thread must reach alone.
        let (meeting, mut delivered) = (Barrier::new(2), Vec::new());
        let work = async |&job: &u8, _: &Ending| {
            if job == 1 || job == 4 {
                meeting.wait();
            }
            job
        };
        side_by_side(&[1, 2, 3, 4], 2, work, |job| delivered.push(job));
        assert_eq!(delivered, [1, 2, 3, 4]);
    }

    #[test]
    fn an_ending_reaches_running_jobs_and_waiting_ones() {
        let mut delivered = Vec::new();
        let work = async |&job: &&str, ending: &Ending| match job {
            "endless" => ending.or(std::future::pending()).await,
            _ => ending.or(async { ending.announce() }).await,
        };
        side_by_side(&["endless", "announces", "late"], 2, work, |output| delivered.push(output));
        assert_eq!(delivered, [None, Some(()), None]);
    }
}
