//! `sealcheck init`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use clap::{ArgMatches, FromArgMatches};
use sealcheck_harness::Stop;
use sealcheck_harness::recording::Recording;
use sealcheck_learn::{Draft, Recorded, Setup, handshake, notebook};
use sealcheck_protocol::binding::{Binding, FORMAT};
use sealcheck_reports::text::log_line;
use sealcheck_reports::{Obstacle, Role, terminal};

use super::interruptible;
use crate::gate::{self, print};
use crate::targets::{self, ConnectionArgs, RoleArgs, quoted, read_binding, read_settings, read_text};

const EXAMPLES: &str = "\
With no target, those of sealcheck.toml are studied, and its binding is written.

Exit status: 0 when the file is written, 2 when it is not.

Examples:
  sealcheck init --notebook-server './serve {port} {dir}' --out binding.toml
  sealcheck init --notebook-server http://127.0.0.1:8080/stray-agents --notebook-client 'python3 adapter.py'
  sealcheck init --handshake-server './serve {port} {dir}' --out handshake.toml
  sealcheck init --from capture.har";

const TITLE: &str = "# A sealcheck binding: how one implementation spells what the protocols leave open.";

/// Work out how an implementation spells its replies, and write that down as a binding
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The binding file to write
    #[arg(long, value_name = "FILE", default_value = "binding.toml")]
    out: PathBuf,
    /// Update that file if it exists, keeping its other tables, comments and credentials
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    roles: RoleArgs,
    /// A HAR recording to learn from, which sends nothing. A target beside it settles what it does not show
    #[arg(long, value_name = "FILE", help_heading = "Targets")]
    from: Option<PathBuf>,
    /// A binding to take first guesses from, such as a base path or an id form
    #[arg(long, value_name = "FILE", help_heading = "Targets")]
    binding: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// A command line that says what to study takes no target from the config file.
pub fn names_a_target(given: &ArgMatches) -> bool {
    given.contains_id("from")
        || RoleArgs::from_arg_matches(given).is_ok_and(|roles| roles.given().next().is_some())
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let out = args.out.display().to_string();
    ensure!(
        args.from.is_some() || args.roles.given().next().is_some(),
        "name what to study, such as `--notebook-server URL|CMD` or `--from FILE`"
    );
    ensure!(!args.out.is_dir(), "{out} is a folder; `--out` takes a file");
    ensure!(
        args.force || !args.out.exists(),
        "{out} exists; pass `--force` to update it, or another `--out`"
    );
    // Before anything is spent on a server.
    gate::probe(&args.out)?;
    let mut guess = first_guess(&args)?;
    let mut drafts = Vec::new();
    if let Some(path) = &args.from {
        drafts =
            from_recording(path, &guess).with_context(|| format!("cannot learn from {}", path.display()))?;
        drafts
            .iter()
            .try_for_each(|draft| draft.apply_to(&mut guess))
            .map_err(|stop| anyhow!("{}", stop.message))?;
    }

    if args.roles.given().next().is_some() {
        let options = Arc::new(args.connection.options()?);
        let setups = targets::setups(&args.roles, &args.connection, &Arc::new(guess), &options)?;
        let to_study = |(role, setup): (Role, sealcheck_scenarios::Setup)| {
            (role, Setup { target: setup.target, binding: setup.binding, options: setup.options })
        };
        let setups: Vec<_> = setups.into_iter().map(to_study).collect();
        match interruptible(async { Ok(study(&setups).await) })? {
            Ok(studied) => {
                drafts.retain(|draft| studied.iter().all(|later| later.protocol() != draft.protocol()));
                drafts.extend(studied);
            }
            Err(obstacle) => {
                print(&terminal::obstacle(&obstacle));
                return Ok(2);
            }
        }
    }

    // Read once more, since its user may have edited it meanwhile.
    let mut text = file_so_far(&args)?;
    for draft in &mut drafts {
        let updated = draft.write_into(&text, &gate::mask);
        text = updated.map_err(|error| anyhow!("cannot update {out}: {}", error.message()))?;
    }
    Binding::parse("the binding that was found", &text)?;
    gate::write_back(&args.out, &text)?;
    print(&summary(&args, &drafts));
    Ok(0)
}

fn file_so_far(args: &Args) -> anyhow::Result<String> {
    if args.out.exists() { read_text(&args.out) } else { Ok(format!("{TITLE}\nformat = {FORMAT}\n")) }
}

/// `--binding`, laid over the file that is to be updated.
fn first_guess(args: &Args) -> anyhow::Result<Binding> {
    let out = args.out.display().to_string();
    let (of_the_file, so_far) = (args.out.exists().then(|| read_binding(&args.out)).transpose())
        .with_context(|| format!("{out} cannot be updated; mend it, or pass another `--out`"))?
        .unwrap_or_default();
    let Some(path) = &args.binding else { return Ok(of_the_file) };
    Ok(Binding::parse_over((&path.display().to_string(), &read_settings(path)?), (&out, &so_far))?)
}

/// A draft for each protocol that was recorded.
fn from_recording(path: &Path, guess: &Binding) -> anyhow::Result<Vec<Draft>> {
    let (recording, secrets) = (Recording::read(path)?, gate::secrets());
    let recorded =
        Recorded { exchanges: &recording.exchanges, conceal: &|secret| secrets.add(secret.to_owned()) };
    let drafts = [
        notebook::from_recording(&recorded, &guess.notebook),
        handshake::from_recording(&recorded, &guess.handshake),
    ];
    let drafts = drafts.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>();
    let drafts = drafts.map_err(|stop| anyhow!("{}", stop.message))?;
    ensure!(
        !drafts.is_empty(),
        "it shows neither protocol. A recording needs the bodies of requests and replies, and HTTPS must be decrypted in it"
    );
    Ok(drafts)
}

/// A draft for each protocol that has a target.
async fn study(setups: &[(Role, Setup)]) -> Result<Vec<Draft>, Box<Obstacle>> {
    let of = |wanted| setups.iter().find(|(role, _)| *role == wanted).map(|(_, setup)| setup);
    let mut drafts = Vec::new();
    for roles in
        [[Role::NotebookServer, Role::NotebookClient], [Role::HandshakeServer, Role::HandshakeClient]]
    {
        let Some(role) = roles.into_iter().find(|role| of(*role).is_some()) else { continue };
        let [server, client] = roles.map(of);
        let draft = match roles {
            [Role::NotebookServer, _] => notebook::draft(server, client).await,
            _ => handshake::draft(server, client).await,
        };
        drafts.push(draft.map_err(|stop| obstacle(role, &stop))?);
    }
    Ok(drafts)
}

fn obstacle(role: Role, stop: &Stop) -> Obstacle {
    Obstacle {
        role,
        message: stop.message.clone(),
        expected: stop.expected.clone(),
        received: stop.received.clone(),
        advice: stop.diagnosis.clone(),
        stderr: stop.stderr.clone(),
    }
}

fn summary(args: &Args, drafts: &[Draft]) -> String {
    let out = args.out.display().to_string();
    let remarks: String =
        drafts.iter().flat_map(Draft::remarks).map(|remark| format!("  {remark}\n")).collect();
    let given = args.roles.given().flat_map(|(role, target)| [format!("--{role}"), target.clone()]);
    let given = Vec::from_iter(given);
    let recording = args.from.as_ref().filter(|_| given.is_empty()).map(|path| path.display().to_string());
    let given = given.into_iter().chain(recording.clone());
    let words = given.chain(["--binding".into(), out.clone()]).chain(args.connection.words());
    let next = if recording.is_some() {
        "Next:\n  sealcheck audit"
    } else if drafts.iter().any(Draft::has_gaps) {
        "Fill in what is marked, and check it with:\n  sealcheck doctor"
    } else {
        "Next:\n  sealcheck run"
    };
    format!("Wrote {}.\n\n{remarks}\n{next} {}\n", log_line(&out), quoted(&Vec::from_iter(words)))
}
