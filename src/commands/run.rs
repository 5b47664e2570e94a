//! `sealcheck run`.

use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sealcheck_harness::Options;
use sealcheck_harness::run::{Part, select};
use sealcheck_reports::{
    BindingUsed, CaseResult, REPORT_FORMAT, Report, Role, RunResult, Selection, Shard, Verdict,
};
use sealcheck_scenarios::{Setup, suite};

use super::{interruption, print};
use crate::output::{Output, OutputArgs};
use crate::targets::{TargetArgs, duration, quoted};

const EXAMPLES: &str = "\
With no target, the built-in reference plays all four roles.

Exit status: 0 when nothing failed, 1 when something did, 2 when the run could not be judged.

Examples:
  sealcheck run --notebook-server './serve --port {port} --dir {dir} --clock {clock}'
  sealcheck run --notebook-server http://127.0.0.1:8000/stray-agents --dry-run
  sealcheck run --handshake-client 'python3 adapter.py' --only 'HC-0*' --seed 7
  sealcheck run --notebook-client 'node adapter.mjs' --out report --baseline known.toml";

/// Test servers and clients, and report a verdict for each requirement
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub targets: TargetArgs,
    /// Run only the cases whose id or requirement matches; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Cases")]
    only: Vec<String>,
    /// Run only the cheap cases
    #[arg(long, help_heading = "Cases")]
    quick: bool,
    /// Run part K of the cases, split N ways; give every part the same --seed
    #[arg(long, value_name = "K/N", value_parser = shard, help_heading = "Cases")]
    shard: Option<Shard>,
    /// Let the generated cases search for this long, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = duration, help_heading = "Cases")]
    fuzz: Option<Duration>,
    /// Stop at the first failure
    #[arg(long, help_heading = "Cases")]
    fail_fast: bool,
    /// Say what would run and what it would spend, and contact nothing
    #[arg(long, help_heading = "Cases")]
    dry_run: bool,
    /// Exit with 1 when a hardening is missing, too
    #[arg(long, help_heading = "Results")]
    strict: bool,
    #[command(flatten)]
    output: OutputArgs,
}

fn shard(text: &str) -> Result<Shard, String> {
    match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
        Some((Ok(index @ 1..), Ok(count))) if index <= count => Ok(Shard { index, count }),
        _ => Err("give K/N with K from 1 to N, such as 2/3".into()),
    }
}

impl Args {
    pub fn request(&self) -> Request {
        let selection = Selection { only: self.only.clone(), quick: self.quick, shard: self.shard };
        Request { selection, strict: self.strict, fuzz: self.fuzz }
    }
}

/// What to run, apart from the targets.
#[derive(Clone, Default)]
pub struct Request {
    pub selection: Selection,
    pub strict: bool,
    pub fuzz: Option<Duration>,
}

impl Request {
    pub fn fails_on(&self, verdict: Verdict) -> bool {
        verdict == Verdict::Fail || (self.strict && verdict == Verdict::Warn)
    }
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let request = args.request();
    if args.dry_run {
        for part in Prepared::new(&args.targets, &request)?.parts {
            print(&format!("{}: {} cases against {}\n", part.player.role(), part.cases.len(), part.target));
            part.plan().iter().for_each(|line| print(&format!("  {line}\n")));
        }
        return Ok(0);
    }
    let output = Output::prepare(&args.output)?;
    let ends_run =
        |case: &CaseResult| args.fail_fast && request.fails_on(case.verdict) && !output.excuses(case);
    let report = judge(&args.targets, &request, &ends_run)?;
    output.deliver(report)
}

/// Runs what `request` asks for, until a result for which `ends_run` holds. The report is already masked.
pub fn judge(
    targets: &TargetArgs,
    request: &Request,
    ends_run: &dyn Fn(&CaseResult) -> bool,
) -> anyhow::Result<Report> {
    let prepared = Prepared::new(targets, request)?;
    let seed = prepared.options.seed;
    let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {wide_msg}")?;
    let progress = ProgressBar::new(prepared.parts.iter().map(|part| part.cases.len() as u64).sum());
    let progress =
        progress.with_style(style).with_prefix(format!("seed {seed}")).with_finish(ProgressFinish::AndClear);
    progress.tick();
    let on_result = |case: &mut CaseResult| {
        case.rerun = rerun(targets, request, seed, &case.id);
        progress.set_message(format!("{} {}", case.verdict, case.id));
        progress.inc(1);
        if ends_run(case) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    sealcheck_harness::block_on(async { Ok(prepared.run(request, &on_result, interruption()?).await) })
}

fn rerun(targets: &TargetArgs, request: &Request, seed: u64, id: &str) -> String {
    let program = std::env::args_os().next().map(|program| program.to_string_lossy().into_owned());
    let program =
        program.filter(|program| program.ends_with("/sealcheck")).unwrap_or_else(|| "sealcheck".into());
    let mut words = vec![program, "run".into()];
    words.extend(Role::of_case(id).into_iter().flat_map(|role| targets.words(role)));
    words.extend(request.strict.then(|| "--strict".into()));
    words.extend(request.selection.quick.then(|| "--quick".into()));
    words.extend(
        request.fuzz.iter().flat_map(|fuzz| ["--fuzz".into(), humantime::format_duration(*fuzz).to_string()]),
    );
    words.extend(["--seed".into(), seed.to_string(), "--only".into(), id.into()]);
    quoted(&words)
}

/// A run that has been checked for bad usage, and has started nothing yet.
pub struct Prepared {
    pub parts: Vec<Part>,
    pub options: Rc<Options>,
    binding: BindingUsed,
}

impl Prepared {
    pub fn new(targets: &TargetArgs, request: &Request) -> anyhow::Result<Self> {
        let (binding, binding_used) = targets.read_binding()?;
        let options = Rc::new(Options {
            seed: targets.seed.unwrap_or_else(|| rand::random::<u32>().into()),
            fuzz: request.fuzz,
            credentials: binding.handshake.secrets(),
            quick: request.selection.quick,
            ..targets.connection.options()?
        });
        let parts = parts(targets.setups(&binding, &options)?, &request.selection)?;
        Ok(Self { parts, options, binding: binding_used })
    }

    pub async fn run(
        self,
        request: &Request,
        on_result: &dyn Fn(&mut CaseResult) -> ControlFlow<()>,
        interrupt: impl Future,
    ) -> Report {
        let started = Instant::now();
        let outcome = sealcheck_harness::run::run(&self.parts, &self.options, on_result, interrupt).await;
        let mut report = Report {
            format: REPORT_FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            seed: self.options.seed.to_string(),
            result: RunResult::Inconclusive,
            complete: outcome.complete,
            strict: request.strict,
            selection: request.selection.clone(),
            fuzz_milliseconds: request.fuzz.map(|search| search.as_millis() as u64),
            targets: outcome.targets,
            binding: self.binding,
            baseline: None,
            milliseconds: started.elapsed().as_millis().try_into().unwrap_or(u64::MAX),
            obstacles: outcome.obstacles,
            requirements: self.parts.into_iter().flat_map(|part| part.requirements).collect(),
            cases: outcome.cases,
        };
        report.mask(&outcome.secrets);
        report.conclude();
        report
    }
}

/// Each role bound to its target, with its share of the selected cases.
pub fn parts(setups: Vec<(Role, Setup)>, selection: &Selection) -> anyhow::Result<Vec<Part>> {
    let cases = setups.iter().flat_map(|(role, _)| suite(*role).cases()).collect();
    let selected = select(cases, selection).map_err(|glob| {
        anyhow!(
            "`--only {glob}` matches no case and no requirement of these targets; `sealcheck list` shows them"
        )
    })?;
    ensure!(!selected.is_empty(), "no case is left once --only, --quick and --shard are applied");
    let part = |(role, setup): (Role, Setup)| {
        Ok(Part {
            target: setup.target.clone(),
            player: suite(role).open(setup).map_err(|stop| {
                anyhow!("--{role}: {} {}", stop.message, stop.diagnosis.as_deref().unwrap_or_default())
            })?,
            requirements: suite(role).requirements(),
            cases: selected.iter().filter(|case| Role::of_case(&case.id) == Some(role)).cloned().collect(),
        })
    };
    setups.into_iter().map(part).collect()
}
