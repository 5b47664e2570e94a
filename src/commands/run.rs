//! `sealcheck run`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sealcheck_harness::{Ending, Options, side_by_side};
use sealcheck_reports::{Baseline, BindingUsed, CaseResult, Report, Role, Selection, Shard, Verdict};

use super::print;
use crate::output::{Output, OutputArgs};
use crate::progress::Progress;
use crate::role_plan::RolePlan;
use crate::targets::{TargetArgs, chosen_binding, duration, quoted};

const EXAMPLES: &str = "\
With no target and no sealcheck.toml, the built-in reference plays all four roles.

Exit status: 0 when nothing failed, 1 when something did, 2 when the run could not be judged.

Examples:
  sealcheck run --notebook-server './serve --port {port} --dir {dir} --clock {clock}'
  sealcheck run --notebook-server http://127.0.0.1:8000/stray-agents --dry-run
  sealcheck run --handshake-client 'python3 adapter.py' --only 'HC-0*' --seed 7
  sealcheck run --notebook-client 'node adapter.mjs' --out report --baseline known.toml
  sealcheck run --notebook-client 'node adapter.mjs' --rerun report";

/// Test servers and clients, and report a verdict for each requirement
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    pub targets: TargetArgs,
    /// Run only the cases whose id or requirement matches; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Cases")]
    only: Vec<String>,
    /// Add this script, or each *.rhai in this folder, as a case; may be repeated
    #[arg(long, value_name = "PATH", help_heading = "Cases")]
    scenario: Vec<PathBuf>,
    /// Run only what failed or was not judged in this saved run, with its seed
    #[arg(long, value_name = "DIR", help_heading = "Cases")]
    rerun: Option<PathBuf>,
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
    pub fn request(&self) -> anyhow::Result<Request> {
        let selection = Selection { only: self.only.clone(), quick: self.quick, shard: self.shard };
        let (script_paths, scripts): (_, Vec<_>) =
            sealcheck_scripting::load(&self.scenario)?.into_iter().unzip();
        let played = self.targets.played();
        let idle = scripts.iter().filter(|script| !played.contains(&script.role)).count();
        anyhow::ensure!(
            scripts.is_empty() || idle < scripts.len(),
            "no script is for these targets; {} tests a {}",
            scripts[0].file_name(),
            scripts[0].role
        );
        Ok(Request {
            selection,
            strict: self.strict,
            fuzz: self.fuzz,
            scripts,
            script_paths,
            ..Request::default()
        })
    }
}

/// What to run, apart from the targets.
#[derive(Clone, Default)]
pub struct Request {
    pub selection: Selection,
    pub strict: bool,
    pub fuzz: Option<Duration>,
    pub scripts: Vec<sealcheck_scripting::Script>,
    /// The file of each script, where it came from one.
    pub script_paths: Vec<PathBuf>,
    /// The failures that are no news.
    pub baseline: Baseline,
}

impl Request {
    pub fn fails_on(&self, verdict: Verdict) -> bool {
        verdict == Verdict::Fail || (self.strict && verdict == Verdict::Warn)
    }

    fn is_failed_by(&self, case: &CaseResult) -> bool {
        self.fails_on(case.verdict) && !self.baseline.excuses(case)
    }
}

pub fn run(mut args: Args) -> anyhow::Result<u8> {
    let mut request = args.request()?;
    if let Some(path) = &args.rerun {
        let earlier = Report::load(&super::report::file_of(path))?;
        if !crate::rerun::narrow(&earlier, &mut args.targets, &mut request)? {
            print(&format!("Nothing ran, as no case in {} failed or went unjudged.\n", path.display()));
            return Ok(earlier.result.exit_status());
        }
    }
    if args.dry_run {
        for plan in Prepared::new(&args.targets, &request)?.plans {
            let part = plan.open()?;
            print(&format!("{}: {} cases against {}\n", part.suite.role(), part.cases.len(), part.target));
            part.plan().iter().for_each(|line| print(&format!("  {line}\n")));
        }
        return Ok(0);
    }
    let output = Output::prepare(&args.output, &args.targets.played(), &request.scripts)?;
    request.baseline = output.baseline();
    let report = judge(&args.targets, &request, &|case| args.fail_fast && request.is_failed_by(case))?;
    let status = output.deliver(report)?;
    if args.targets.roles.given().next().is_none() {
        print(
            "This run tested sealcheck's own reference. To test your code, name a target: see `sealcheck run --help`.\n",
        );
    }
    Ok(status)
}

/// Runs what `request` asks for, until a result for which `ends_run` holds.
pub fn judge(
    targets: &TargetArgs,
    request: &Request,
    ends_run: &(dyn Fn(&CaseResult) -> bool + Sync),
) -> anyhow::Result<Report> {
    let prepared = Prepared::new(targets, request)?;
    let seed = prepared.options.seed;
    let cases = prepared.plans.iter().map(|role| role.cases.len()).sum();
    Progress::of(cases, seed, |progress| {
        prepared.run(request, |case, ending| {
            case.rerun = rerun(targets, request, seed, &case.id);
            let script =
                request.scripts.iter().find(|script| case.verdict.is_breach() && script.id() == case.id);
            case.script = script.map(|script| script.source.clone());
            progress.add(case, request.is_failed_by(case));
            if ends_run(case) {
                ending.announce();
            }
        })
    })
}

fn rerun(targets: &TargetArgs, request: &Request, seed: u64, id: &str) -> String {
    let program = std::env::args_os().next().map(|program| program.to_string_lossy().into_owned());
    let program =
        program.filter(|program| program.ends_with("/sealcheck")).unwrap_or_else(|| "sealcheck".into());
    let mut words = vec![program, "run".into()];
    words.extend(Role::of_case(id).into_iter().flat_map(|role| targets.words(role)));
    let script = request.scripts.iter().zip(&request.script_paths).filter(|(script, _)| script.id() == id);
    words.extend(script.flat_map(|(_, path)| ["--scenario".into(), path.display().to_string()]));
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
    pub plans: Vec<RolePlan>,
    options: Arc<Options>,
    binding: BindingUsed,
}

impl Prepared {
    pub fn new(targets: &TargetArgs, request: &Request) -> anyhow::Result<Self> {
        let (binding, binding_used) = chosen_binding(targets.binding.as_deref())?;
        let options =
            Arc::new(Options { fuzz: request.fuzz, quick: request.selection.quick, ..targets.options()? });
        let plans =
            RolePlan::share_out(targets.setups(&binding, &options)?, &request.selection, &request.scripts)?;
        Ok(Self { plans, options, binding: binding_used })
    }

    /// Each role gets a thread, since one thread cannot keep four targets busy.
    fn run(
        self,
        request: &Request,
        on_result: impl Fn(&mut CaseResult, &Ending) + Sync,
    ) -> anyhow::Result<Report> {
        let started = Instant::now();
        let play = async |plan: &RolePlan, ending: &Ending| {
            let part = plan.open().inspect_err(|_| ending.announce())?;
            let outcome = sealcheck_harness::run::run(&part, &|case| on_result(case, ending), ending).await;
            anyhow::Ok((part.requirements, outcome))
        };
        let mut played = Vec::new();
        side_by_side(&self.plans, Role::ALL.len(), play, |role| played.push(role));

        let mut report = Report {
            strict: request.strict,
            selection: request.selection.clone(),
            fuzz_milliseconds: request.fuzz.map(|search| search.as_millis() as u64),
            ..Report::empty(self.options.seed, self.binding, started.elapsed())
        };
        for role in played {
            let (requirements, outcome) = role?;
            report.complete &= outcome.complete;
            report.targets.push(outcome.target);
            report.obstacles.extend(outcome.obstacle);
            report.requirements.extend(requirements);
            report.cases.extend(outcome.cases);
        }
        report.conclude();
        Ok(report)
    }
}
