//! The host that clients talk to.

use std::time::Duration;

use sealcheck_harness::http::{Action, Cut, Fault, HonestHost, Interceptors, MockHost, Request, Response};
use sealcheck_harness::{Kind, Options, block_on};

use super::{caller, context, post};

struct Echo;

impl HonestHost for Echo {
    type Interceptor = dyn FnMut(&Request) -> Option<Action>;

    fn caller(&self, _: &Request) -> String {
        "client".into()
    }

    fn answer(&self, request: &Request, _: usize, interceptors: &Interceptors<Self::Interceptor>) -> Action {
        let intercepted = interceptors.ask(|intercept| intercept(request), |_| true);
        intercepted.unwrap_or_else(|| Action::Reply(Response::new(request.body().clone())))
    }
}

#[test]
fn each_attack_knows_whether_it_arrived_and_ends_when_it_is_finished() {
    block_on(async {
        let host = MockHost::start(&context(), Echo, false).await.unwrap();
        let caller = caller(&host.origin(), &Options::default());
        let send = async |path| caller.send(&context(), post(path, "true")).await.unwrap().into_body();
        let lie_at = |path| {
            let lie = Action::Reply(Response::new("false".into()));
            host.attack("lies", Box::new(move |request| (request.uri() == path).then(|| lie.clone())))
        };
        let (met, avoided) = (lie_at("/a"), lie_at("/b"));
        assert_eq!(send("/a").await, "false");
        assert!(met.finish().is_ok() && avoided.finish().is_err());
        assert_eq!(send("/a").await, "true");
    });
}

#[test]
fn a_reply_that_trickles_is_whole_and_one_that_stalls_drips_or_breaks_off_is_not() {
    block_on(async {
        let host = MockHost::start(&context(), Echo, false).await.unwrap();
        let outcome = async |action: Action, deadline| {
            let mut options = Options::default();
            options.deadlines.request = Duration::from_millis(deadline);
            let _attack = host.attack("misbehaves", Box::new(move |_| Some(action.clone())));
            caller(&host.origin(), &options)
                .try_send(&context(), post("/", ""))
                .await
                .map(Response::into_body)
        };
        let reply = Response::new("whole".into());
        for cut in Cut::ALL {
            assert_eq!(
                outcome(Action::Trickle(reply.clone(), cut), 9000).await.unwrap().trim_ascii(),
                b"whole"
            );
            assert!(matches!(outcome(Action::broken_off(&reply, cut), 9000).await, Err(Fault::Closed(_))));
            assert!(matches!(outcome(Action::stalled(&reply, cut), 100).await, Err(Fault::Hang(_))));
        }
        assert!(matches!(outcome(Action::Drip(reply), 350).await, Err(Fault::Hang(_))));
    });
}

#[test]
fn a_client_that_waits_past_its_time_out_hangs_and_one_that_leaves_and_rests_does_not() {
    let waiting = async |deadline| {
        let host = MockHost::start(&context(), Echo, false).await.unwrap();
        let _attack = host.attack("drips", Box::new(|_| Some(Action::Drip(Response::default()))));
        let mut options = Options::default();
        options.deadlines.request = Duration::from_millis(deadline);
        let op = async {
            caller(&host.origin(), &options).try_send(&context(), post("/", "")).await.unwrap_err();
            tokio::time::sleep(Duration::from_secs(3)).await;
            Ok(())
        };
        host.within_timeout(Duration::from_millis(300), op).await.map_err(|stop| stop.kind)
    };
    let ends = block_on(async { tokio::join!(waiting(300), waiting(60_000)) });
    assert_eq!(ends, (Ok(()), Err(Kind::Hang)));
}
