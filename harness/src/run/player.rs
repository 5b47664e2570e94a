//! A [`Subject`] with its types erased, so that one runner serves every role.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use sealcheck_reports::Role;

use crate::adapter::Hello;
use crate::{Case, CaseInfo, Checked, Context, Stop, Subject};

pub trait Player {
    fn role(&self) -> Role;
    fn breakdown(&self) -> &'static str;
    /// Every case of the role, selected or not.
    fn cases(&self) -> Vec<&CaseInfo>;
    fn width(&self) -> usize;
    fn plan(&self, cases: &[&CaseInfo]) -> Vec<String>;
    fn walk<'a>(&'a self, cx: &'a Context, and_examine: bool) -> LocalBoxFuture<'a, Checked>;
    fn run<'a>(&'a self, cx: &'a Context, id: &str) -> LocalBoxFuture<'a, Checked>;
    fn hello(&self) -> Option<&Hello>;
}

impl dyn Player {
    pub fn of<S: Subject>(subject: S) -> Box<Self> {
        Box::new(Cast { subject, cases: S::cases() })
    }
}

struct Cast<S: Subject> {
    subject: S,
    cases: Vec<Case<S>>,
}

impl<S: Subject> Cast<S> {
    fn case(&self, id: &str) -> &Case<S> {
        self.cases.iter().find(|case| case.info.id == id).expect("cases are selected from the subject's own")
    }
}

impl<S: Subject> Player for Cast<S> {
    fn role(&self) -> Role {
        S::ROLE
    }

    fn breakdown(&self) -> &'static str {
        S::BREAKDOWN
    }

    fn cases(&self) -> Vec<&CaseInfo> {
        self.cases.iter().map(|case| &case.info).collect()
    }

    fn width(&self) -> usize {
        self.subject.width()
    }

    fn plan(&self, cases: &[&CaseInfo]) -> Vec<String> {
        self.subject.plan(&cases.iter().map(|case| self.case(&case.id)).collect::<Vec<_>>())
    }

    fn walk<'a>(&'a self, cx: &'a Context, and_examine: bool) -> LocalBoxFuture<'a, Checked> {
        contained(async move {
            self.subject.walk(cx).await?;
            if and_examine { self.subject.examine(cx).await } else { Ok(()) }
        })
    }

    fn run<'a>(&'a self, cx: &'a Context, id: &str) -> LocalBoxFuture<'a, Checked> {
        let case = self.case(id);
        contained(async move {
            let stage = self.subject.stage(cx, &case.needs).await?;
            let outcome = (case.script)(&stage).await;
            self.subject.review(&stage, &outcome).await;
            outcome
        })
    }

    fn hello(&self) -> Option<&Hello> {
        self.subject.hello()
    }
}

/// A bug of ours costs one case, and is never blamed on the target.
fn contained<'a>(script: impl Future<Output = Checked> + 'a) -> LocalBoxFuture<'a, Checked> {
    let bug = || Stop::inconclusive("sealcheck itself panicked here. Please report it, with the seed.");
    Box::pin(AssertUnwindSafe(script).catch_unwind().map(move |caught| caught.unwrap_or_else(|_| Err(bug()))))
}
