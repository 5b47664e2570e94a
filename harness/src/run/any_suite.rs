//! A [`Suite`] with its types erased, so that one runner serves every role.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use sealcheck_reports::Role;

use crate::adapter::Hello;
use crate::{Case, CaseInfo, Checked, Context, RequirementId, Stop, Suite};

pub trait AnySuite {
    fn role(&self) -> Role;
    fn breakdown(&self) -> RequirementId;
    fn outlives_the_run(&self) -> bool;
    fn has_budget(&self) -> bool;
    /// Every case of the role, selected or not.
    fn cases(&self) -> Vec<&CaseInfo>;
    fn width(&self) -> usize;
    fn plan(&self, cases: &[&CaseInfo]) -> Vec<String>;
    fn walk<'a>(&'a self, cx: &'a Context, and_examine: bool) -> LocalBoxFuture<'a, Checked>;
    fn run<'a>(&'a self, cx: &'a Context, id: &str) -> LocalBoxFuture<'a, Checked>;
    fn hello(&self) -> Option<&Hello>;
}

impl dyn AnySuite {
    pub fn of<S: Suite>(suite: S) -> Box<Self> {
        Self::with(suite, Vec::new())
    }

    /// With `own` cases after the role's.
    pub fn with<S: Suite>(suite: S, own: Vec<Case<S>>) -> Box<Self> {
        Box::new(WithCases { suite, cases: S::cases().into_iter().chain(own).collect() })
    }
}

struct WithCases<S: Suite> {
    suite: S,
    cases: Vec<Case<S>>,
}

impl<S: Suite> WithCases<S> {
    fn case(&self, id: &str) -> &Case<S> {
        self.cases.iter().find(|case| case.info.id == id).expect("cases are selected from the suite's own")
    }
}

impl<S: Suite> AnySuite for WithCases<S> {
    fn role(&self) -> Role {
        S::ROLE
    }

    fn breakdown(&self) -> RequirementId {
        S::BREAKDOWN
    }

    fn outlives_the_run(&self) -> bool {
        self.suite.outlives_the_run()
    }

    fn has_budget(&self) -> bool {
        self.suite.has_budget()
    }

    fn cases(&self) -> Vec<&CaseInfo> {
        self.cases.iter().map(|case| &case.info).collect()
    }

    fn width(&self) -> usize {
        self.suite.width()
    }

    fn plan(&self, cases: &[&CaseInfo]) -> Vec<String> {
        self.suite.plan(&cases.iter().map(|case| self.case(&case.id)).collect::<Vec<_>>())
    }

    fn walk<'a>(&'a self, cx: &'a Context, and_examine: bool) -> LocalBoxFuture<'a, Checked> {
        contained(async move {
            self.suite.walk(cx).await?;
            if and_examine { self.suite.examine(cx).await } else { Ok(()) }
        })
    }

    fn run<'a>(&'a self, cx: &'a Context, id: &str) -> LocalBoxFuture<'a, Checked> {
        let case = self.case(id);
        contained(async move {
            let stage = self.suite.stage(cx, &case.needs).await?;
            let outcome = (case.story)(&stage).await;
            self.suite.review(&stage, &outcome).await;
            outcome
        })
    }

    fn hello(&self) -> Option<&Hello> {
        self.suite.hello()
    }
}

/// A bug of ours costs one case, and is never blamed on the target.
fn contained<'a>(script: impl Future<Output = Checked> + 'a) -> LocalBoxFuture<'a, Checked> {
    let bug = || Stop::inconclusive("sealcheck itself panicked here. Please report it, with the seed.");
    Box::pin(AssertUnwindSafe(script).catch_unwind().map(move |caught| caught.unwrap_or_else(|_| Err(bug()))))
}
