//! `sealcheck init`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use sealcheck_harness::{Checked, Stop};
use sealcheck_learn::{Setup, handshake, notebook};
use sealcheck_protocol::binding::{Binding, FORMAT};
use sealcheck_reports::text::log_line;
use sealcheck_reports::{Obstacle, Role, terminal};
use tempfile::NamedTempFile;

use super::{interruptible, print};
use crate::targets::{self, ConnectionArgs, RoleArgs, quoted, read_text};

const EXAMPLES: &str = "\
Exit status: 0 when the file is written, 2 when it is not.

Examples:
  sealcheck init --notebook-server './serve {port} {dir}' --out binding.toml
  sealcheck init --notebook-server http://127.0.0.1:8080/stray-agents --notebook-client 'python3 adapter.py'
  sealcheck init --handshake-server './serve {port} {dir}' --out handshake.toml";

/// The comments of a draft that its user should not miss.
const REMARKS: [&str; 4] = ["Guessed:", "Unknown:", "Seen:", FILL_IN];
const FILL_IN: &str = "FILL IN:";

/// Work out how an implementation spells its replies, and write that down as a binding
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The binding file to write
    #[arg(long, value_name = "FILE", default_value = "binding.toml")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    roles: RoleArgs,
    /// A binding to take first guesses from, such as a base path or an id form
    #[arg(long, value_name = "FILE", help_heading = "Targets")]
    binding: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub fn run(args: Args) -> anyhow::Result<u8> {
    let out = args.out.display();
    ensure!(args.roles.given().next().is_some(), "name what to study, such as `--notebook-server URL|CMD`");
    ensure!(
        args.force || !args.out.exists(),
        "{out} exists; pass `--force` to replace it, or another `--out`"
    );
    ensure!(!args.out.is_dir(), "{out} is a folder; `--out` takes a file");
    // Made before anything is spent on a server, and put in place only when it is whole.
    let mut file = draft_file(&args.out).with_context(|| format!("cannot write {out}"))?;

    let guess = match &args.binding {
        Some(path) => Binding::parse(&path.display().to_string(), &read_text(path)?)?,
        None => Binding::default(),
    };
    let options = Arc::new(args.connection.options()?);
    let setups = targets::setups(&args.roles, &args.connection, &Arc::new(guess), &options)?;
    let to_study = |(role, setup): (Role, sealcheck_scenarios::Setup)| {
        (role, Setup { target: setup.target, binding: setup.binding, options: setup.options })
    };
    let setups: Vec<_> = setups.into_iter().map(to_study).collect();
    let text = match interruptible(async { Ok(draft(&setups).await) })? {
        Ok(text) => text,
        Err(obstacle) => {
            print(&terminal::obstacle(&obstacle));
            return Ok(2);
        }
    };
    Binding::parse("the binding that was found", &text)?;
    file.write_all(text.as_bytes())?;
    if args.force { file.persist(&args.out) } else { file.persist_noclobber(&args.out) }
        .with_context(|| format!("cannot write {out}"))?;
    print(&summary(&args, &text));
    Ok(0)
}

fn draft_file(out: &Path) -> std::io::Result<NamedTempFile> {
    let shareable = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    tempfile::Builder::new().permissions(shareable).tempfile_in(out.parent().unwrap_or(out))
}

async fn draft(setups: &[(Role, Setup)]) -> Result<String, Box<Obstacle>> {
    let of = |wanted| setups.iter().find(|(role, _)| *role == wanted).map(|(_, setup)| setup);
    let mut text = format!(
        "# A sealcheck binding: how one implementation spells what the protocols leave open.\nformat = {FORMAT}\n"
    );
    for roles in
        [[Role::NotebookServer, Role::NotebookClient], [Role::HandshakeServer, Role::HandshakeClient]]
    {
        let Some(role) = roles.into_iter().find(|role| of(*role).is_some()) else { continue };
        let [server, client] = roles.map(of);
        let part: Checked<String> = match roles {
            [Role::NotebookServer, _] => notebook::draft(server, client).await,
            _ => handshake::draft(server, client).await,
        };
        text += &part.map_err(|stop| obstacle(role, &stop))?;
    }
    Ok(text)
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

fn summary(args: &Args, text: &str) -> String {
    let out = args.out.display().to_string();
    let mut summary = format!("Wrote {}.\n\n", log_line(&out));
    let mut table = "";
    for line in text.lines() {
        if line.starts_with("[notebook") || line.starts_with("[handshake") {
            table = line;
        } else if let Some(remark) =
            line.strip_prefix("# ").filter(|line| REMARKS.iter().any(|label| line.starts_with(label)))
        {
            summary += &format!("  {table} {}\n", log_line(remark));
        }
    }
    let given = args.roles.given().flat_map(|(role, target)| [format!("--{role}"), target.clone()]);
    let words: Vec<String> = given.chain(["--binding".into(), out]).chain(args.connection.words()).collect();
    let next = if text.contains(FILL_IN) {
        "Fill in what is marked, and check it with:\n  sealcheck doctor"
    } else {
        "Next:\n  sealcheck run"
    };
    format!("{summary}\n{next} {}\n", quoted(&words))
}
