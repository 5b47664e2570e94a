//! The flags that say what to test and how to reach it.

use std::io::Read;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use sealcheck_harness::{CommandLine, Deadlines, Jobs, Options, Target};
use sealcheck_protocol::binding::Binding;
use sealcheck_protocol::encoding::sha256_hex;
use sealcheck_reports::{BindingUsed, Role};
use sealcheck_scenarios::Setup;

use crate::controls::ControlArgs;
use crate::gate::{self, credentials};

/// The most bytes of a config file, a binding or a bundle of certificates.
const FILE_BYTES: u64 = 1 << 20;

/// The longest deadline or search that may be asked for.
const LONGEST: Duration = Duration::from_secs(30 * 24 * 3600);

/// The longest search that a finding or a report can ask for.
pub const LONGEST_SAVED_SEARCH: Duration = Duration::from_secs(3600);

/// Where the reference notebook server has its copy of the document.
pub const REFERENCE_DOCUMENT: &str = "/notebooks.json";

/// Everything that `run`, `doctor` and `replay` share.
#[derive(clap::Args, Clone, Default)]
pub struct TargetArgs {
    #[command(flatten)]
    pub roles: RoleArgs,
    /// How the targets spell what the protocols leave open; `sealcheck init` writes one
    #[arg(long, value_name = "FILE", help_heading = "Targets")]
    pub binding: Option<PathBuf>,
    /// The source of every random choice [default: a new one, which is printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub connection: ConnectionArgs,
    #[command(flatten)]
    pub controls: ControlArgs,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Targets")]
pub struct RoleArgs {
    /// A running server's base URL, or a command that may use {port}, {dir} and {clock}
    #[arg(long, value_name = "URL|CMD")]
    pub notebook_server: Option<String>,
    /// The command of an adapter for a notebook client
    #[arg(long, value_name = "CMD")]
    pub notebook_client: Option<String>,
    /// A running server's base URL, or a command that may use {port}, {dir} and {clock}
    #[arg(long, value_name = "URL|CMD")]
    pub handshake_server: Option<String>,
    /// The command of an adapter for a handshake client
    #[arg(long, value_name = "CMD")]
    pub handshake_client: Option<String>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reaching the targets")]
pub struct ConnectionArgs {
    /// Read flags from this file [default: sealcheck.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Ignore sealcheck.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
    /// Lift the budget for a running server that you can throw away
    #[arg(long)]
    disposable: bool,
    /// Allow a URL on this host, which is not loopback; may be repeated
    #[arg(long, value_name = "HOST")]
    allow_remote: Vec<String>,
    /// Verify HTTPS against the authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// Where to remember what was made on running servers [default: ~/.local/state/sealcheck]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// How long a server or an adapter may take to start [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    start_deadline: Option<Duration>,
    /// How long a server may take over a request [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    request_deadline: Option<Duration>,
    /// How long an adapter may take over an op, beyond its timeout_ms [default: 15s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    op_deadline: Option<Duration>,
    /// Run at most this many cases at once [default: as many as the targets keep up with]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroU16>,
}

pub fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if !duration.is_zero() && duration <= LONGEST => Ok(duration),
        _ => {
            Err("give a time with its unit, such as 500ms, 30s or 5m, above zero and of at most 30 days"
                .into())
        }
    }
}

/// A small file that the user wrote.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let read = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= FILE_BYTES, "it is larger than {} MiB", FILE_BYTES >> 20);
        String::from_utf8(bytes).map_err(|_| anyhow!("it is not saved as UTF-8"))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The text of a TOML file. From now on, no output shows the credentials in it.
pub fn read_settings(path: &Path) -> anyhow::Result<String> {
    let text = read_text(path)?;
    if let Ok(settings) = toml::from_str(&text) {
        gate::conceal(credentials::in_setting("", &settings));
    }
    Ok(text)
}

/// The binding in a file, with the file's text. From now on, no output shows the credentials in it.
pub fn read_binding(path: &Path) -> anyhow::Result<(Binding, String)> {
    let text = read_settings(path)?;
    let binding = Binding::parse(&path.display().to_string(), &text)?;
    binding.handshake.secrets().into_iter().for_each(|secret| gate::secrets().add(secret));
    Ok((binding, text))
}

/// The binding at `path`, or else the default, and how a report names it.
pub fn chosen_binding(path: Option<&Path>) -> anyhow::Result<(Arc<Binding>, BindingUsed)> {
    let name = path.map_or("default".to_owned(), |path| path.display().to_string());
    let (binding, text) = path.map(read_binding).transpose()?.unwrap_or_default();
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    Ok((Arc::new(binding), BindingUsed { name, sha256: sha256_hex(lines.join("\n")) }))
}

/// The command that makes this program play `role`.
pub fn reference(role: Role, flags: &str) -> anyhow::Result<Target> {
    let placeholders = if role.is_server() { " --port {port} --dir {dir} --clock {clock}" } else { "" };
    let command: CommandLine =
        format!("sealcheck reference {role}{placeholders}{flags}").parse().map_err(anyhow::Error::msg)?;
    Ok(Target::Command(command.run_by(std::env::current_exe()?.display().to_string())))
}

impl RoleArgs {
    pub fn given(&self) -> impl Iterator<Item = (Role, &String)> {
        let texts =
            [&self.notebook_server, &self.notebook_client, &self.handshake_server, &self.handshake_client];
        Role::ALL.into_iter().zip(texts).filter_map(|(role, text)| Some((role, text.as_ref()?)))
    }
}

impl ConnectionArgs {
    /// The options that these flags decide, with the rest left at their defaults.
    pub fn options(&self) -> anyhow::Result<Options> {
        let usual = Deadlines::default();
        let ca_cert = self.ca_cert.as_deref().map(read_text).transpose()?;
        ensure!(
            ca_cert.as_ref().is_none_or(|pem| pem.contains("-----BEGIN CERTIFICATE-----")),
            "the file given to --ca-cert holds no certificate in PEM"
        );
        Ok(Options {
            deadlines: Deadlines {
                start: self.start_deadline.unwrap_or(usual.start),
                request: self.request_deadline.unwrap_or(usual.request),
                op: self.op_deadline.unwrap_or(usual.op),
            },
            jobs: self.jobs.map(Jobs::at_most).unwrap_or_default(),
            disposable: self.disposable,
            ca_cert: ca_cert.map(|pem| pem.trim_start_matches('\u{feff}').into()),
            state_dir: self.state_dir.clone(),
            secrets: gate::secrets(),
            ..Options::default()
        })
    }

    /// These flags as words again.
    pub fn words(&self) -> Vec<String> {
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let time = |time: Option<Duration>| time.map(|time| humantime::format_duration(time).to_string());
        let switches = [("--no-config", self.no_config), ("--disposable", self.disposable)];
        let valued = [
            ("--ca-cert", path(&self.ca_cert)),
            ("--state-dir", path(&self.state_dir)),
            ("--start-deadline", time(self.start_deadline)),
            ("--request-deadline", time(self.request_deadline)),
            ("--op-deadline", time(self.op_deadline)),
            ("--jobs", self.jobs.map(|jobs| jobs.to_string())),
        ];
        let hosts = self.allow_remote.iter().map(|host| ("--allow-remote", Some(host.clone())));
        let pairs =
            valued.into_iter().chain(hosts).filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
        switches
            .into_iter()
            .filter(|(_, on)| *on)
            .map(|(flag, _)| flag.to_owned())
            .chain(pairs.flatten())
            .collect()
    }
}

/// What each role that was given is tested with.
pub fn setups(
    roles: &RoleArgs,
    connection: &ConnectionArgs,
    binding: &Arc<Binding>,
    options: &Arc<Options>,
) -> anyhow::Result<Vec<(Role, Setup)>> {
    let setup = |(role, text): (Role, &String)| {
        let refusal = |reason| anyhow!("--{role}: {reason}");
        let target: Target = text.parse().map_err(refusal)?;
        ensure!(
            role.is_server() || target.url().is_none(),
            "--{role} takes the command of an adapter, not a URL"
        );
        target.permit(&connection.allow_remote).map_err(refusal)?;
        Ok((role, Setup { target, binding: Arc::clone(binding), options: Arc::clone(options) }))
    };
    roles.given().map(setup).collect()
}

impl TargetArgs {
    /// The options that these flags decide, with a new seed if none was given.
    pub fn options(&self) -> anyhow::Result<Options> {
        Ok(Options {
            seed: self.seed.unwrap_or_else(|| rand::random::<u32>().into()),
            controls: self.controls.for_servers(&self.roles)?,
            notebook_document: match self.roles.given().next() {
                Some(_) => self.controls.document(&self.connection.allow_remote)?,
                None => Some(REFERENCE_DOCUMENT.into()),
            },
            ..self.connection.options()?
        })
    }

    /// The roles that will be played.
    pub fn played(&self) -> Vec<Role> {
        let given: Vec<_> = self.roles.given().map(|(role, _)| role).collect();
        if given.is_empty() { Role::ALL.into() } else { given }
    }

    /// The roles that were given or, with none, the reference in all four.
    pub fn setups(
        &self,
        binding: &Arc<Binding>,
        options: &Arc<Options>,
    ) -> anyhow::Result<Vec<(Role, Setup)>> {
        if self.roles.given().next().is_some() {
            return setups(&self.roles, &self.connection, binding, options);
        }
        let flags =
            self.binding.iter().map(|path| format!(" --binding {}", quoted(&[path.display().to_string()])));
        let flags: String = flags.collect();
        let setup = |role| {
            let target = reference(role, &flags)?;
            Ok((role, Setup { target, binding: Arc::clone(binding), options: Arc::clone(options) }))
        };
        Role::ALL.into_iter().map(setup).collect()
    }

    /// The flags that reach `role` again.
    pub fn words(&self, role: Role) -> Vec<String> {
        let target = self.roles.given().filter(|(given, _)| *given == role);
        let target = target.map(|(_, text)| [format!("--{role}"), text.clone()]);
        let binding = self.binding.iter().map(|path| ["--binding".to_owned(), path.display().to_string()]);
        target
            .chain(binding)
            .flatten()
            .chain(self.controls.words(role))
            .chain(self.connection.words())
            .collect()
    }
}

/// `words` as a shell would need them typed.
pub fn quoted(words: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
}
