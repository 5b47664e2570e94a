//! Running the selected cases of one role, side by side.

mod judge;
mod player;
mod select;

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use sealcheck_reports::{CaseResult, Obstacle, Requirement, TargetUsed};

pub use player::Player;
pub use select::select;

use crate::{CaseInfo, Context, Ending, Kind, Options, Stop, Target};

/// A role halts after this many hangs on honest input, since each costs a whole deadline.
const HANGS_TO_HALT: usize = 5;

/// One role's part in a run.
pub struct Part {
    pub player: Box<dyn Player>,
    pub target: Target,
    pub options: Arc<Options>,
    pub requirements: Vec<Requirement>,
    /// The cases to run, in the order of the report.
    pub cases: Vec<CaseInfo>,
}

impl Part {
    /// The order in which cases start: heavy ones first, so that they overlap with the rest.
    fn schedule(&self) -> Vec<&CaseInfo> {
        let mut cases: Vec<_> = self.cases.iter().collect();
        cases.sort_by_key(|case| Reverse(case.weight));
        cases
    }

    /// Tells the subject what will run, and returns what that would spend.
    pub fn plan(&self) -> Vec<String> {
        self.player.plan(&self.schedule())
    }

    fn context(&self, id: &str) -> Context {
        Context::new(&self.options, id, self.target.url().is_some())
    }

    /// Walks the honest path, and returns the steps that worked and the first problem.
    pub async fn doctor(&self) -> (Vec<String>, Option<Obstacle>) {
        let role = self.player.role();
        let cx = self.context(role.name());
        self.player.plan(&[]);
        let problem = self.player.walk(&cx, true).await.err();
        let milestones = cx.take_milestones().iter().map(|milestone| cx.presentable(milestone)).collect();
        (milestones, problem.map(|stop| judge::obstacle(&cx, role, &stop)))
    }
}

/// What one role's cases found.
pub struct Outcome {
    pub target: TargetUsed,
    pub obstacle: Option<Obstacle>,
    pub cases: Vec<CaseResult>,
    pub complete: bool,
}

/// Runs the part until all its cases have ended, or `ending` is announced.
///
/// `on_result` may also fill in what the harness cannot know: the command that runs the case again.
pub async fn run(part: &Part, on_result: &dyn Fn(&mut CaseResult), ending: &Ending) -> Outcome {
    let run = Run { part, obstacle: OnceCell::new(), hangs: Cell::new(0) };
    let mut cases = Vec::new();
    if !part.cases.is_empty() && ending.or(run.walk()).await.is_some() {
        let results = stream::iter(part.schedule()).map(|case| run.case(case));
        let mut results = results.buffer_unordered(part.player.width());
        while let Some(Some(mut result)) = ending.or(results.next()).await {
            on_result(&mut result);
            cases.push(result);
        }
    }

    cases.sort_by_cached_key(|result| part.cases.iter().position(|case| case.id == result.id));
    judge::require_a_delivery(&part.player.cases(), &mut cases);
    let hello = part.player.hello();
    let target = TargetUsed {
        role: part.player.role(),
        target: part.target.to_string(),
        name: hello.map(|hello| hello.name.chars().take(200).collect()),
        dialect: hello.and_then(|hello| hello.dialect.clone()),
    };
    Outcome { target, obstacle: run.obstacle.into_inner(), complete: cases.len() == part.cases.len(), cases }
}

struct Run<'a> {
    part: &'a Part,
    /// What halted the role.
    obstacle: OnceCell<Obstacle>,
    hangs: Cell<usize>,
}

impl Run<'_> {
    async fn walk(&self) {
        self.part.plan();
        let cx = self.part.context(self.part.player.role().name());
        if let Err(stop) = self.part.player.walk(&cx, false).await
            && !matches!(stop.kind, Kind::Accusation | Kind::Skip)
        {
            self.halt(&cx, &stop);
        }
    }

    async fn case(&self, case: &CaseInfo) -> CaseResult {
        if let Some(obstacle) = self.obstacle.get() {
            return judge::blocked(case, obstacle);
        }
        let cx = self.part.context(&case.id);
        let started = Instant::now();
        let stop = self.part.player.run(&cx, &case.id).await.err();
        let mut result = judge::result(&cx, self.part, case, stop.clone());
        result.milliseconds = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);

        if let Some(stop) = stop.filter(|_| !result.verdict.is_judged()) {
            self.hangs.update(|count| count + usize::from(stop.kind == Kind::Hang));
            if stop.kind == Kind::Wiring || (stop.kind == Kind::Hang && self.hangs.get() >= HANGS_TO_HALT) {
                self.halt(&cx, &stop);
                result.blocked = true;
            }
        }
        result
    }

    fn halt(&self, cx: &Context, stop: &Stop) {
        self.obstacle.get_or_init(|| judge::obstacle(cx, self.part.player.role(), stop));
    }
}
