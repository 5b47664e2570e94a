//! `sealcheck audit`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow, ensure};
use sealcheck_audit::{Audit, File, Keys};
use sealcheck_harness::Options;
use sealcheck_harness::recording::MAX_BYTES;
use sealcheck_reports::text::log_line;
use sealcheck_reports::{Report, Role};

use crate::gate;
use crate::output::{Output, OutputArgs};
use crate::targets::{chosen_binding, quoted, read_text};

const KEY_VARIABLE: &str = "SEALCHECK_KEY";

/// Each file is compared with every other.
const MOST_FILES: usize = 100;

const EXAMPLES: &str = "\
A key is read from --key-file or from SEALCHECK_KEY, and never from an argument. It is a notebook's key or an agent's
private key, in base64 or hex, or an invitation in JSON.

Exit status: 0 when nothing failed, 1 when something did, 2 when the files could not be judged.

Examples:
  sealcheck audit capture.har --out report
  sealcheck audit capture.har --binding binding.toml --key-file invitation.json
  sealcheck audit my-notes.json their-notes.json --notebook-id 0f3c…";

/// Judge recorded traffic or saved pages of a notebook, and send nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// HAR files, or saved pages of notes; several are also compared with each other
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// How the recorded parties spell what the protocols leave open; `sealcheck init --from` writes one
    #[arg(long, value_name = "FILE")]
    binding: Option<PathBuf>,
    /// Open notes and boxes with the keys in this file; may be repeated
    #[arg(long, value_name = "FILE")]
    key_file: Vec<PathBuf>,
    /// The notebook that saved pages are of, if they do not say; may be repeated
    #[arg(long, value_name = "ID")]
    notebook_id: Vec<String>,
    /// Exit with 1 when a hardening is missing, too
    #[arg(long, help_heading = "Results")]
    strict: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let started = Instant::now();
    let (keys, (binding, binding_used)) = (args.keys()?, chosen_binding(args.binding.as_deref())?);
    let output = Output::prepare(&args.output, &Role::ALL, &[])?;
    args.must_be_within_limits()?;
    let read = |(path, name): (&PathBuf, String)| {
        File::read(path, name, &binding.notebook).with_context(|| format!("cannot audit {}", path.display()))
    };
    let files = args.files.iter().zip(args.names()).map(read).collect::<anyhow::Result<Vec<_>>>()?;

    let options = Arc::new(Options { secrets: gate::secrets(), ..Options::default() });
    let audit = Audit {
        files: &files,
        binding: &binding,
        keys: &keys,
        notebook_ids: &args.notebook_id,
        options: &options,
    };
    let mut report = Report { strict: args.strict, ..Report::empty(0, binding_used, started.elapsed()) };
    let foreign = audit.fill(&mut report);
    ensure!(
        foreign.is_empty() && !report.targets.is_empty(),
        "nothing of either protocol can be judged in {}. A recording needs the bodies of requests and replies, and \
         HTTPS must be decrypted in it; another dialect needs `--binding`",
        if foreign.is_empty() { args.names() } else { foreign }.join(", ")
    );
    report.milliseconds = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    let again = args.command();
    report.cases.iter_mut().for_each(|case| case.rerun.clone_from(&again));
    output.deliver(report)
}

impl Args {
    fn keys(&self) -> anyhow::Result<Keys> {
        let mut keys = Keys::default();
        for path in &self.key_file {
            // Whoever puts the key itself after the flag must not see it again in a log.
            let text = read_text(path)
                .map_err(|error| anyhow!("cannot read a --key-file: {}", error.root_cause()))?;
            keys.add(&text).map_err(|problem| anyhow!("cannot use {}: {problem}", path.display()))?;
        }
        if let Some(text) = std::env::var(KEY_VARIABLE).ok().filter(|text| !text.is_empty()) {
            keys.add(&text).map_err(|problem| anyhow!("cannot use {KEY_VARIABLE}: {problem}"))?;
        }
        Ok(keys)
    }

    /// All the files are in memory at once, so they share one limit.
    fn must_be_within_limits(&self) -> anyhow::Result<()> {
        ensure!(self.files.len() <= MOST_FILES, "at most {MOST_FILES} files can be audited together");
        let bytes: u64 = self.files.iter().filter_map(|path| Some(path.metadata().ok()?.len())).sum();
        ensure!(
            bytes <= MAX_BYTES as u64,
            "an audit reads at most {} MiB in all. Record less, or filter the recording by host",
            MAX_BYTES >> 20
        );
        Ok(())
    }

    /// Each file's name without its folders, and with its position if another has the same.
    fn names(&self) -> Vec<String> {
        let name = |(index, path): (usize, &PathBuf)| {
            let name = log_line(&path.file_name().unwrap_or_default().to_string_lossy());
            let namesakes = self.files.iter().filter(|other| other.file_name() == path.file_name()).count();
            if namesakes > 1 { format!("{name} (file {})", index + 1) } else { name }
        };
        self.files.iter().enumerate().map(name).collect()
    }

    fn command(&self) -> String {
        let path = |path: &PathBuf| path.display().to_string();
        let mut words = vec!["sealcheck".to_owned(), "audit".to_owned()];
        words.extend(self.files.iter().map(path));
        words.extend(self.binding.iter().flat_map(|file| ["--binding".into(), path(file)]));
        words.extend(self.key_file.iter().flat_map(|file| ["--key-file".into(), path(file)]));
        words.extend(self.notebook_id.iter().flat_map(|_| ["--notebook-id".into(), "ID".into()]));
        words.extend(self.strict.then(|| "--strict".into()));
        quoted(&words)
    }
}
