//! A case, and the implementation that it is run against.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use sealcheck_reports::Role;

use crate::adapter::Hello;
use crate::{Checked, Context};

/// One role's implementation under test.
#[expect(async_fn_in_trait, reason = "every future here stays on one thread")]
pub trait Subject: Sized + 'static {
    const ROLE: Role;
    /// The hardening under which a crash, hang or server error after hostile input is reported.
    const BREAKDOWN: &'static str;

    /// What a case acts on.
    type Stage;
    /// What a case declares that it needs or spends.
    type Needs: Default;

    fn cases() -> Vec<Case<Self>>;

    /// How many cases may run at once.
    fn width(&self) -> usize;

    /// Learns which cases will run, in their order, and says what they would spend. It contacts nothing.
    fn plan(&self, _cases: &[&Case<Self>]) -> Vec<String> {
        Vec::new()
    }

    /// Walks the start of the honest path once, before any case, and tells each step to [`Context::reached`].
    ///
    /// Any stop but an accusation or a skip halts the role, so the walk asks only whether the target can be talked to.
    async fn walk(&self, cx: &Context) -> Checked;

    /// What `doctor` goes on to try after the walk.
    async fn examine(&self, _cx: &Context) -> Checked {
        Ok(())
    }

    async fn stage(&self, cx: &Context, needs: &Self::Needs) -> Checked<Self::Stage>;

    /// Runs after each case, however it ended. Monitors report to [`Context::observe`].
    async fn review(&self, _stage: &Self::Stage, _outcome: &Checked) {}

    /// How a client's adapter introduced itself during the walk.
    fn hello(&self) -> Option<&Hello> {
        None
    }
}

/// What is known about a case without running it.
#[derive(Clone, Debug)]
pub struct CaseInfo {
    pub id: String,
    pub requirement: String,
    /// What the case does, and which mistake it catches.
    pub about: String,
    /// Roughly how many milliseconds it takes. Heavy cases start first.
    pub weight: u32,
    pub quick: bool,
    pub unstable: bool,
}

type Script<Stage> = Box<dyn for<'a> Fn(&'a Stage) -> LocalBoxFuture<'a, Checked>>;

/// A scripted scenario, a row of a vector file or a generated run.
pub struct Case<S: Subject> {
    pub info: CaseInfo,
    pub needs: S::Needs,
    pub(crate) script: Script<S::Stage>,
}

impl<S: Subject> Case<S> {
    /// `name` is the id without its `<protocol>/<role>/`. `about` is usually the script's own doc comment.
    pub fn new(
        name: impl AsRef<str>,
        requirement: &str,
        about: &str,
        script: impl AsyncFn(&S::Stage) -> Checked + 'static,
    ) -> Self {
        let script = Rc::new(script);
        Self {
            info: CaseInfo {
                id: S::ROLE.case_prefix() + name.as_ref(),
                requirement: requirement.to_owned(),
                about: about.split_whitespace().collect::<Vec<_>>().join(" "),
                weight: 0,
                quick: false,
                unstable: false,
            },
            needs: S::Needs::default(),
            script: Box::new(move |stage| {
                let script = Rc::clone(&script);
                Box::pin(async move { script(stage).await })
            }),
        }
    }

    pub fn needs(mut self, needs: S::Needs) -> Self {
        self.needs = needs;
        self
    }

    pub fn weight(mut self, milliseconds: u32) -> Self {
        self.info.weight = milliseconds;
        self
    }

    /// Makes the case part of `--quick`.
    pub fn quick(self) -> Self {
        self.quick_if(true)
    }

    pub fn quick_if(mut self, quick: bool) -> Self {
        self.info.quick = quick;
        self
    }

    /// Marks a generated or racing case, whose verdict on a faulty target may vary between runs.
    pub fn unstable(mut self) -> Self {
        self.info.unstable = true;
        self
    }
}
