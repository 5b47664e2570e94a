//! Running the selected cases of every role, side by side.

mod judge;
mod player;
mod select;

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Instant;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use sealcheck_reports::{CaseResult, Obstacle, Requirement, Role, TargetUsed};

pub use player::Player;
pub use select::select;

use crate::context::Secrets;
use crate::{CaseInfo, Context, Kind, Options, Stop, Target};

/// A role halts after this many hangs on honest input, since each costs a whole deadline.
const HANGS_TO_HALT: usize = 5;

/// One role's part in a run.
pub struct Part {
    pub player: Box<dyn Player>,
    pub target: Target,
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

    fn context(&self, secrets: &Secrets, options: &Rc<Options>, id: &str) -> Context {
        Context::sharing(Rc::clone(secrets), options, id, self.target.url().is_some())
    }

    /// Walks the honest path, and returns the steps that worked and the first problem.
    pub async fn doctor(&self, options: &Rc<Options>) -> (Vec<String>, Option<Obstacle>) {
        let role = self.player.role();
        let cx = self.context(&Secrets::default(), options, role.name());
        self.player.plan(&[]);
        let problem = self.player.walk(&cx, true).await.err();
        let milestones = cx.take_milestones().iter().map(|milestone| cx.presentable(milestone)).collect();
        (milestones, problem.map(|stop| judge::obstacle(&cx, role, &stop)))
    }
}

/// What a run found.
#[derive(Default)]
pub struct Outcome {
    pub targets: Vec<TargetUsed>,
    pub obstacles: Vec<Obstacle>,
    pub cases: Vec<CaseResult>,
    /// The texts to mask in every output.
    pub secrets: Vec<String>,
    pub complete: bool,
}

/// Runs every part until all cases have ended, `on_result` breaks or `interrupt` comes.
///
/// `on_result` may also fill in what the harness cannot know: the command that runs the case again.
pub async fn run(
    parts: &[Part],
    options: &Rc<Options>,
    on_result: &dyn Fn(&mut CaseResult) -> ControlFlow<()>,
    interrupt: impl Future,
) -> Outcome {
    let run = Run { options, on_result, secrets: Secrets::default(), outcome: RefCell::default() };
    tokio::select! {
        _ = try_join_all(parts.iter().map(|part| run.play(part))) => {}
        _ = interrupt => {}
    }
    let mut outcome = run.outcome.take();
    let order: Vec<&str> = parts.iter().flat_map(|part| &part.cases).map(|case| case.id.as_str()).collect();
    outcome.complete = outcome.cases.len() == order.len();
    outcome.cases.sort_by_cached_key(|case| order.iter().position(|id| *id == case.id));
    outcome.obstacles.sort_by_key(|obstacle| obstacle.role);
    outcome.secrets = run.secrets.take().into_iter().collect();
    for part in parts {
        judge::require_a_delivery(&part.player.cases(), &mut outcome.cases);
        let hello = part.player.hello();
        outcome.targets.push(TargetUsed {
            role: part.player.role(),
            target: part.target.to_string(),
            name: hello.map(|hello| hello.name.chars().take(200).collect()),
            dialect: hello.and_then(|hello| hello.dialect.clone()),
        });
    }
    outcome
}

struct Run<'a> {
    options: &'a Rc<Options>,
    on_result: &'a dyn Fn(&mut CaseResult) -> ControlFlow<()>,
    secrets: Secrets,
    outcome: RefCell<Outcome>,
}

/// The caller asked for the run to end.
struct Ended;

impl Run<'_> {
    async fn play(&self, part: &Part) -> Result<(), Ended> {
        if part.cases.is_empty() {
            return Ok(());
        }
        let role = part.player.role();
        part.plan();
        let cx = part.context(&self.secrets, self.options, role.name());
        if let Err(stop) = part.player.walk(&cx, false).await
            && !matches!(stop.kind, Kind::Accusation | Kind::Skip)
        {
            self.halt(&cx, role, &stop);
        }

        let hangs = Cell::new(0);
        let cases = stream::iter(part.schedule()).map(|case| self.run_case(part, case, &hangs));
        let mut results = cases.buffer_unordered(part.player.width());
        while let Some(mut result) = results.next().await {
            let flow = (self.on_result)(&mut result);
            self.outcome.borrow_mut().cases.push(result);
            if flow.is_break() {
                return Err(Ended);
            }
        }
        Ok(())
    }

    async fn run_case(&self, part: &Part, case: &CaseInfo, hangs: &Cell<usize>) -> CaseResult {
        let role = part.player.role();
        if let Some(obstacle) = self.outcome.borrow().obstacles.iter().find(|obstacle| obstacle.role == role)
        {
            return judge::blocked(case, obstacle);
        }
        let cx = part.context(&self.secrets, self.options, &case.id);
        let started = Instant::now();
        let stop = part.player.run(&cx, &case.id).await.err();
        let mut result = judge::result(&cx, part, case, stop.clone());
        result.milliseconds = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);

        if let Some(stop) = stop.filter(|_| !result.verdict.is_judged()) {
            hangs.update(|count| count + usize::from(stop.kind == Kind::Hang));
            if stop.kind == Kind::Wiring || (stop.kind == Kind::Hang && hangs.get() >= HANGS_TO_HALT) {
                self.halt(&cx, role, &stop);
                result.blocked = true;
            }
        }
        result
    }

    fn halt(&self, cx: &Context, role: Role, stop: &Stop) {
        let obstacles = &mut self.outcome.borrow_mut().obstacles;
        if obstacles.iter().all(|obstacle| obstacle.role != role) {
            obstacles.push(judge::obstacle(cx, role, stop));
        }
    }
}
