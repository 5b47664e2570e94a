//! Running the selected cases of one role, side by side.

mod any_suite;
mod judge;
mod results;
mod select;
mod width;

use std::cell::{Cell, OnceCell};
use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use sealcheck_reports::{CaseResult, Obstacle, Requirement, TargetUsed, Verdict};

pub use any_suite::AnySuite;
pub use results::{Rules, result};
pub use select::select;
use width::Width;

use crate::{CaseInfo, Context, Ending, Kind, Options, Stop, Target};

/// A role halts after this many cases have been lost to a hang or to throttling, since each costs a long wait.
const WAITS_TO_HALT: usize = 5;

/// How often a case is played at most.
const TAKES: u32 = 3;

/// One role's part in a run.
pub struct RoleRun {
    pub suite: Box<dyn AnySuite>,
    pub target: Target,
    pub options: Arc<Options>,
    pub requirements: Vec<Requirement>,
    /// The cases to run, in the order of the report.
    pub cases: Vec<CaseInfo>,
}

impl RoleRun {
    /// The order in which cases start: heavy ones first, so that they overlap with the rest.
    fn schedule(&self) -> Vec<&CaseInfo> {
        let mut cases: Vec<_> = self.cases.iter().collect();
        cases.sort_by_key(|case| Reverse(case.weight));
        cases
    }

    /// Tells the suite what will run, and returns what that would spend.
    pub fn plan(&self) -> Vec<String> {
        self.suite.plan(&self.schedule())
    }

    fn rules(&self) -> Rules<'_> {
        Rules { role: self.suite.role(), breakdown: self.suite.breakdown(), requirements: &self.requirements }
    }

    fn context(&self, id: &str, take: u32) -> Context {
        Context::for_take(
            &self.options,
            id,
            self.target.url().is_some() || self.suite.outlives_the_run(),
            take,
        )
    }

    /// Until the walk has looked, any server may hold what an earlier run with the same seed made.
    fn walk_context(&self, take: u32) -> Context {
        let role = self.suite.role();
        Context::for_take(&self.options, role.name(), role.is_server(), take)
    }

    /// Walks the honest path, and returns the steps that worked and the first problem.
    pub async fn doctor(&self) -> (Vec<String>, Option<Obstacle>) {
        let role = self.suite.role();
        let cx = self.walk_context(0);
        self.suite.plan(&[]);
        let problem = self.suite.walk(&cx, true).await.err();
        let milestones = cx.take_milestones().iter().map(|milestone| cx.presentable(milestone)).collect();
        (milestones, problem.map(|stop| results::obstacle(&cx, role, &stop)))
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
pub async fn run(part: &RoleRun, on_result: &dyn Fn(&mut CaseResult), ending: &Ending) -> Outcome {
    let run = Run { part, obstacle: OnceCell::new(), waits: Cell::new(0), width: Width::default() };
    let mut cases = Vec::new();
    let traits = if part.cases.is_empty() { None } else { ending.or(run.walk()).await };
    if traits.is_some() {
        let (mut waiting, mut running) = (part.schedule().into_iter(), FuturesUnordered::new());
        loop {
            let room = run.width.within(part.suite.width()).saturating_sub(running.len());
            running.extend(waiting.by_ref().take(room).map(|case| run.case(case)));
            let Some(Some(mut result)) = ending.or(running.next()).await else { break };
            on_result(&mut result);
            cases.push(result);
        }
    }

    cases.sort_by_cached_key(|result| part.cases.iter().position(|case| case.id == result.id));
    results::require_a_delivery(&part.suite.cases(), &mut cases);
    let hello = part.suite.hello();
    let target = TargetUsed {
        role: part.suite.role(),
        target: part.target.to_string(),
        name: hello.map(|hello| hello.name.chars().take(200).collect()),
        dialect: hello.and_then(|hello| hello.dialect.clone()),
        traits: traits.unwrap_or_default(),
        recorded: false,
    };
    Outcome { target, obstacle: run.obstacle.into_inner(), complete: cases.len() == part.cases.len(), cases }
}

struct Run<'a> {
    part: &'a RoleRun,
    /// What halted the role.
    obstacle: OnceCell<Obstacle>,
    waits: Cell<usize>,
    width: Width,
}

impl Run<'_> {
    /// Returns what the walk found out about the target.
    async fn walk(&self) -> Vec<String> {
        self.part.plan();
        let mut take = 0;
        let (cx, stop) = loop {
            let cx = self.part.walk_context(take);
            let stop = self.part.suite.walk(&cx, false).await.err();
            take += 1;
            if !stop.as_ref().is_some_and(|stop| stop.kind == Kind::Disturbed && self.may_play(take)) {
                break (cx, stop);
            }
        };
        self.width.calibrate(cx.timing().strain());
        if let Some(stop) = stop.filter(|stop| !matches!(stop.kind, Kind::Accusation | Kind::Skip)) {
            self.halt(&cx, &stop);
        }
        cx.traits()
    }

    /// Plays the case, and again if timing may have decided it. After a missed deadline it is played alone.
    async fn case(&self, case: &CaseInfo) -> CaseResult {
        let (mut take, mut is_alone) = (0, false);
        loop {
            let _turn = self.part.options.jobs.turn(is_alone).await;
            if let Some(obstacle) = self.obstacle.get() {
                return results::blocked(case, obstacle);
            }
            let (cx, started) = (self.part.context(&case.id, take), Instant::now());
            cx.timing().has_company.set(!is_alone && self.may_play(take + 1));
            let mut stop = self.part.suite.run(&cx, &case.id).await.err();
            let kind = stop.as_ref().map(|stop| stop.kind);
            let is_unconfirmed_hang = kind == Some(Kind::Hang) && !is_alone;
            if is_unconfirmed_hang {
                stop = stop.map(|hang| hang.as_kind(Kind::Disturbed));
            }
            let mut result = results::result(&cx, &self.part.rules(), case, stop.clone());
            result.milliseconds = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);

            let is_disturbed = is_unconfirmed_hang || kind == Some(Kind::Disturbed);
            let needs_quiet = cx.timing().needs_quiet.get();
            self.width.adapt(self.part.suite.width(), cx.timing().strain(), is_disturbed && !needs_quiet);
            (take, is_alone) = (take + 1, is_alone || is_unconfirmed_hang || needs_quiet);
            if is_disturbed && result.verdict != Verdict::Fail && self.may_play(take) {
                continue;
            }
            if let Some(stop) = stop.filter(|_| !result.verdict.is_judged()) {
                let has_waited = kind == Some(Kind::Hang) || cx.timing().outwaited.get();
                self.waits.update(|count| count + usize::from(has_waited));
                if stop.kind == Kind::Wiring || (has_waited && self.waits.get() >= WAITS_TO_HALT) {
                    self.halt(&cx, &stop);
                    result.blocked = true;
                }
            }
            return result;
        }
    }

    fn may_play(&self, take: u32) -> bool {
        take < TAKES && !self.part.suite.has_budget()
    }

    fn halt(&self, cx: &Context, stop: &Stop) {
        self.obstacle.get_or_init(|| results::obstacle(cx, self.part.suite.role(), stop));
    }
}
