//! The budget for a running notebook server, counted from the server's side.

mod common;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};

use common::{Finished, Sandbox, with_verdict};
use sealcheck_harness::http::{Action, serve};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::notebook::entry::Entry;
use sealcheck_protocol::notebook::host::{Call, Caller, Event, Host, Quotas, Rule};
use sealcheck_protocol::notebook::reply::Reply;
use sealcheck_reports::{Report, Role, Verdict};

const ALWAYS_JUDGED: [&str; 13] = [
    "NS-02", "NS-03", "NS-04", "NS-05", "NS-06", "NS-07", "NS-08", "NS-09", "NS-10", "NS-11", "NS-13",
    "NS-14", "NS-16",
];

/// What the server was sent, whatever it answered.
#[derive(Debug, Default)]
struct Spent {
    requests: usize,
    creates: usize,
    /// The creates that made a notebook.
    notebooks: usize,
    appends: BTreeMap<String, usize>,
    /// While this is set, a create that makes a notebook is answered with a server error.
    loses_replies: bool,
}

/// The honest host with its published quotas, at a time that stands still, and a user who tests it.
struct Deployment {
    state: Arc<Mutex<(Host, Spent)>>,
    url: String,
    user: Sandbox,
}

impl Deployment {
    fn new() -> Self {
        let host = Host::new(Binding::default().notebook, Quotas::PUBLISHED);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}{}", listener.local_addr().unwrap(), host.binding.base_path());
        let state = Arc::new(Mutex::new((host, Spent::default())));
        let shared = Arc::clone(&state);
        std::thread::spawn(|| sealcheck_harness::block_on(count_and_serve(listener, shared)));
        Self { state, url, user: Sandbox::new() }
    }

    fn server(&self) -> MutexGuard<'_, (Host, Spent)> {
        self.state.lock().unwrap()
    }

    fn spent(&self) -> Spent {
        std::mem::take(&mut self.server().1)
    }

    fn run(&self, flags: &[&str]) -> (Finished, Report) {
        self.user.run(Role::NotebookServer, &self.url, &[&["--seed", "1"], flags].concat())
    }

    /// One run that passes within the budget, and what it spent.
    fn passing_run(&self) -> Spent {
        let (finished, report) = self.run(&[]);
        assert_eq!(finished.status, Some(0), "{}", finished.stdout);
        for rule in ALWAYS_JUDGED {
            assert!(
                with_verdict(&report, &[Verdict::Pass]).iter().any(|case| case.requirement == rule),
                "{rule}"
            );
        }
        for skipped in with_verdict(&report, &[Verdict::Skip]) {
            assert!(skipped.message.contains("`--"), "{}: {}", skipped.id, skipped.message);
        }
        let spent = self.spent();
        assert!(spent.creates <= spent.notebooks + 1, "{spent:?}");
        assert!(
            spent.appends.len() <= 2 && spent.appends.values().all(|appends| *appends <= 18),
            "{spent:?}"
        );
        spent
    }
}

async fn count_and_serve(listener: TcpListener, state: Arc<Mutex<(Host, Spent)>>) {
    serve(listener.try_into().unwrap(), async move |request, address| {
        let (host, spent) = &mut *state.lock().unwrap();
        spent.requests += 1;
        if request.method() == "POST" {
            match request.uri().path().strip_suffix("/notes") {
                Some(notebook) => *spent.appends.entry(notebook.to_owned()).or_default() += 1,
                None => spent.creates += 1,
            }
        }
        let call = Call::parse(&request, host.binding.base_path());
        let reply = call.map_or_else(Reply::Refused, |call| host.handle(&call, Caller { address, now: 0 }));
        spent.notebooks += usize::from(matches!(reply, Reply::Created { repeat: false, .. }));
        let mut response = host.binding.render(&request, &reply);
        if spent.loses_replies && matches!(reply, Reply::Created { repeat: false, .. }) {
            *response.status_mut() = 500.try_into().unwrap();
        }
        Action::Reply(response)
    })
    .await;
}

#[test]
fn three_runs_on_one_seed_share_two_notebooks() {
    let deployment = Deployment::new();
    assert_eq!([(); 3].map(|()| deployment.passing_run().notebooks), [2, 0, 0]);
}

#[test]
fn a_dry_run_sends_nothing_and_promises_no_less_than_a_run_spends() {
    let deployment = Deployment::new();
    let dry = deployment.user.sealcheck(&["run", "--notebook-server", &deployment.url, "--dry-run"]);
    assert_eq!((dry.status, deployment.spent().requests), (Some(0), 0), "{}", dry.stderr);

    let promise = dry.stdout.lines().find(|line| line.contains("appends")).unwrap();
    let promised: usize = promise.split(' ').filter_map(|word| word.parse::<usize>().ok()).sum();
    let spent: usize = deployment.passing_run().appends.values().sum();
    assert!(spent <= promised && promised <= 36, "{spent} were spent: {promise}");
}

#[test]
fn doctor_and_run_share_the_notebooks() {
    let deployment = Deployment::new();
    let doctor = deployment.user.sealcheck(&["doctor", "--notebook-server", &deployment.url]);
    assert_eq!((doctor.status, deployment.spent().notebooks), (Some(0), 1), "{}", doctor.stdout);
    assert_eq!(deployment.passing_run().notebooks, 1);
}

#[test]
fn a_create_whose_reply_is_lost_is_not_made_twice() {
    for command in [&["doctor"][..], &["init", "--force"]] {
        let deployment = Deployment::new();
        deployment.server().1.loses_replies = true;
        let attempt =
            || deployment.user.sealcheck(&[command, &["--notebook-server", &deployment.url]].concat()).status;
        assert_eq!([(); 3].map(|()| attempt()), [Some(2), Some(0), Some(0)], "{command:?}");
        assert_eq!(deployment.server().0.notebooks.len(), 1, "{command:?}");
    }
}

#[test]
fn init_makes_no_third_notebook_whatever_goes_wrong() {
    let deployment = Deployment::new();
    deployment.server().0.quotas.appends_per_notebook.count = 0;
    let init = || deployment.user.sealcheck(&["init", "--force", "--notebook-server", &deployment.url]);
    deployment.user.write("wrong.toml", "[notebook]\ncapability_hash = 'bytes'\n");
    deployment.run(&["--binding", "wrong.toml"]);
    assert_eq!([(); 3].map(|()| init().status), [Some(2); 3]);
    deployment.server().0.quotas = Quotas::PUBLISHED;
    let finished = init();
    assert_eq!(finished.status, Some(0), "{}", finished.stdout);
    assert_eq!(deployment.run(&["--binding", "binding.toml"]).0.status, Some(0));
    assert_eq!(deployment.server().0.notebooks.len(), 2);
}

#[test]
fn lost_notebooks_are_made_again() {
    let deployment = Deployment::new();
    deployment.passing_run();
    deployment.server().0.notebooks.clear();
    assert_eq!([(); 2].map(|()| deployment.passing_run().notebooks), [2, 0]);
}

#[test]
fn a_long_notebook_is_used_until_a_run_would_not_fit() {
    let deployment = Deployment::new();
    deployment.passing_run();
    let ids = Vec::from_iter(deployment.server().0.notebooks.keys().cloned());
    for (notebook_id, notes) in ids.iter().zip([982, 983]) {
        let host = &mut deployment.server().0;
        while let head = host.head(notebook_id)
            && head.sequence < notes
        {
            let entry =
                Entry::seal(notebook_id, &[1; 32], &head, format!("{:032x}", head.sequence), &[2; 12], b"");
            host.apply(Event::Appended {
                notebook_id: notebook_id.clone(),
                entry,
                caller: Caller::default(),
            });
        }
        host.usage = Default::default();
    }
    let spent = deployment.passing_run();
    let used = |id: &String| spent.appends.keys().any(|path| path.ends_with(id));
    assert_eq!((spent.notebooks, used(&ids[0]), used(&ids[1])), (1, true, false));
}

#[test]
fn a_quota_is_never_a_failure_and_says_when_to_try_again() {
    type Tighten = fn(&mut Quotas);
    let tightenings: [(Tighten, &str); 3] = [
        (|quotas| quotas.notebooks_per_address.count = 0, "Try again in 24 hours"),
        (|quotas| quotas.appends_per_notebook.count = 0, "Try again in an hour"),
        (|quotas| quotas.appends_per_notebook.count = 4, "Try again in an hour"),
    ];
    for (tighten, advice) in tightenings {
        let deployment = Deployment::new();
        tighten(&mut deployment.server().0.quotas);
        let (finished, report) = deployment.run(&[]);
        assert_eq!(finished.status, Some(2), "{}", finished.stdout);
        assert!(with_verdict(&report, &[Verdict::Fail, Verdict::Warn]).is_empty(), "{}", finished.stdout);
        assert!(
            matches!(&report.obstacles[..], [only] if only.advice.as_ref().unwrap().contains(advice)),
            "{advice}"
        );
    }
}

#[test]
fn a_wrong_binding_costs_one_notebook_however_often_it_is_tried() {
    let deployment = Deployment::new();
    deployment.user.write("wrong.toml", "format = 1\n[notebook]\ncapability_hash = \"bytes\"\n");
    for _ in 0..3 {
        assert_eq!(deployment.run(&["--binding", "wrong.toml"]).0.status, Some(2));
    }
    assert_eq!(deployment.server().0.notebooks.len(), 1);
}

#[test]
fn a_faulty_server_fails_within_the_budget_and_no_capability_is_shown() {
    let deployment = Deployment::new();
    deployment.server().0.rules.remove(Rule::ReadOnlyCapability);
    let (finished, report) = deployment.run(&[]);
    assert_eq!(finished.status, Some(1));
    assert!(with_verdict(&report, &[Verdict::Fail]).iter().all(|case| case.requirement == "NS-04"));
    assert!(deployment.spent().appends.values().all(|appends| *appends <= 18));

    let files = std::fs::read_dir(deployment.user.path("state/sealcheck")).unwrap();
    let state: String = files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let capabilities = Vec::from_iter(state.split('"').filter(|word| word.len() == 64));
    let shown = finished.stdout + &serde_json::to_string(&report).unwrap();
    assert_eq!(capabilities.len(), 4);
    assert!(shown.contains("Bearer ") && capabilities.iter().all(|capability| !shown.contains(capability)));
}

#[test]
fn disposable_lifts_the_budget_and_saves_nothing() {
    let deployment = Deployment::new();
    let (finished, report) = deployment.run(&["--disposable"]);
    assert_eq!(finished.status, Some(0), "{}", finished.stdout);
    for requirement in ALWAYS_JUDGED.into_iter().chain(["NS-01", "NS-20", "NS-21", "NS-25"]) {
        let passed = with_verdict(&report, &[Verdict::Pass]);
        assert!(passed.iter().any(|case| case.requirement == requirement), "{requirement}");
    }
    assert!(!deployment.user.path("state").exists());
}
