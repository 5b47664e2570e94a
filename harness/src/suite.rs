//! What a role brings to the kit.

use sealcheck_reports::Role;

use crate::adapter::Hello;
use crate::{Case, Checked, Context, RequirementId};

/// One role's requirements and cases, bound to the implementation under test.
#[expect(async_fn_in_trait, reason = "every future here stays on one thread")]
pub trait Suite: Sized + 'static {
    const ROLE: Role;
    /// The role's requirements, as TOML.
    const REQUIREMENTS: &'static str;
    /// The hardening under which a crash, hang or server error after hostile input is reported.
    const BREAKDOWN: RequirementId;

    /// What a case acts on.
    type Stage;
    /// What a case declares that it needs or spends.
    type Needs: Default + Clone;

    fn cases() -> Vec<Case<Self>>;

    /// The most cases that may run at once. It is asked again after the walk, and after each case.
    fn width(&self) -> usize;

    /// Whether what a case makes on the target is still there for the next run. Its keys and ids then do not
    /// follow the seed.
    fn outlives_the_run(&self) -> bool {
        false
    }

    /// Whether cases spend a budget, and so may not be played a second time.
    fn has_budget(&self) -> bool {
        false
    }

    /// Learns which cases will run, in their order, and says what they would spend. It contacts nothing.
    fn plan(&self, _cases: &[&Case<Self>]) -> Vec<String> {
        Vec::new()
    }

    /// Walks the start of the honest path once, before any case. It tells each step to [`Context::reached`], and
    /// what kind of target it met to [`Context::found`].
    ///
    /// Any stop but an accusation or a skip halts the role, so the walk asks only whether the target can be talked to.
    async fn walk(&self, cx: &Context) -> Checked;

    /// What `doctor` goes on to try after the walk.
    async fn examine(&self, _cx: &Context) -> Checked {
        Ok(())
    }

    async fn stage(&self, cx: &Context, needs: &Self::Needs) -> Checked<Self::Stage>;

    /// Runs after each case, however it ended. Monitors report to [`Context::monitor`].
    async fn review(&self, _stage: &Self::Stage, _outcome: &Checked) {}

    /// How a client's adapter introduced itself during the walk.
    fn hello(&self) -> Option<&Hello> {
        None
    }
}
