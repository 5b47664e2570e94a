//! A limiter is waited out, and a quota is believed.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use sealcheck_harness::http::{Action, Listener, Request};
use sealcheck_harness::{Checked, Kind, Options, block_on};

use super::{caller, context, post};

/// A server that answers each request with the status that `status` gives it.
async fn server(status: impl Fn(&Request) -> u16 + 'static) -> Listener {
    let answer = move |request: &Request| http::Response::builder().status(status(request)).body("".into());
    Listener::start(async move |request, _| Action::Reply(answer(&request).unwrap())).await.unwrap()
}

/// Lets one request through in each `period`, and saves none up.
fn limiter(period: Duration) -> impl Fn() -> bool {
    let last = Cell::new(None::<Instant>);
    move || {
        let is_due = last.get().is_none_or(|last| last.elapsed() >= period);
        last.update(|last| if is_due { Some(Instant::now()) } else { last });
        is_due
    }
}

async fn statuses(server: &Listener, paths: &[&str]) -> Checked<Vec<u16>> {
    let mut options = Options::default();
    options.deadlines.request = Duration::from_secs(2);
    let (caller, mut statuses) = (caller(&server.origin(), &options), Vec::new());
    for path in paths {
        statuses.push(caller.send(&context(), post(path, "")).await?.status().as_u16());
    }
    Ok(statuses)
}

#[test]
fn the_caller_slows_down_to_what_a_limiter_takes() {
    for refusal in [429, 502, 503] {
        block_on(async {
            let (passes, refused) = (limiter(Duration::from_millis(20)), Rc::new(Cell::new(0)));
            let count = Rc::clone(&refused);
            let server =
                server(move |_| if passes() { 200 } else { (refusal, count.update(|n| n + 1)).0 }).await;
            assert_eq!(statuses(&server, &["/"; 40]).await.unwrap(), [200; 40]);
            assert!(refused.get() < 20, "{} requests were refused", refused.get());
        });
    }
}

#[test]
fn a_limiter_on_writes_alone_is_not_taken_for_a_quota() {
    block_on(async {
        let passes = limiter(Duration::from_secs(1));
        let server =
            server(move |request| if request.method() == "GET" || passes() { 200 } else { 429 }).await;
        assert_eq!(statuses(&server, &["/"; 3]).await.unwrap(), [200; 3]);
    });
}

#[test]
fn a_quota_behind_a_limiter_is_the_servers_own_answer() {
    block_on(async {
        let passes = limiter(Duration::from_millis(20));
        let server =
            server(move |request| if !passes() || request.uri() == "/spent" { 429 } else { 200 }).await;
        assert_eq!(
            statuses(&server, &["/", "/", "/", "/spent", "/"]).await.unwrap(),
            [200, 200, 200, 429, 200]
        );
    });
}

#[test]
fn throttling_that_never_ends_is_no_answer() {
    block_on(async {
        assert_eq!(statuses(&server(|_| 429).await, &["/"]).await.unwrap_err().kind, Kind::Throttled);
    });
}

#[test]
fn a_race_of_which_a_limiter_lets_one_through_is_no_race() {
    block_on(async {
        let passes = limiter(Duration::from_millis(500));
        let server = server(move |_| if passes() { 200 } else { 429 }).await;
        let caller = caller(&server.origin(), &Options::default());
        let raced = caller.race(&context(), vec![post("/", "a"), post("/", "b")]).await;
        assert_eq!(raced.unwrap_err().kind, Kind::Disturbed);
    });
}
