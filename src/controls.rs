//! The flags for a server that something else owns, such as Compose or systemd.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use sealcheck_harness::{CommandLine, Controls, Target};
use sealcheck_reports::Role;

use crate::targets::RoleArgs;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Servers that something else owns")]
pub struct ControlArgs {
    /// A command that kills the notebook server at the URL, and starts it again on the same data
    #[arg(long, value_name = "CMD")]
    notebook_restart: Option<CommandLine>,
    /// A command that removes ALL of the notebook server's data; it lifts the budget
    #[arg(long, value_name = "CMD")]
    notebook_reset: Option<CommandLine>,
    /// The file that the notebook server at the URL reads as a launched one reads {clock}
    #[arg(long, value_name = "FILE")]
    notebook_clock: Option<PathBuf>,
    /// Where the notebook server serves its own copy of the document: a URL, or a path on the server itself
    #[arg(long, value_name = "URL|PATH", help_heading = "Targets")]
    notebook_document: Option<String>,
    /// As --notebook-restart, for the handshake server
    #[arg(long, value_name = "CMD")]
    handshake_restart: Option<CommandLine>,
    /// As --notebook-reset, for the handshake server
    #[arg(long, value_name = "CMD")]
    handshake_reset: Option<CommandLine>,
    /// As --notebook-clock, for the handshake server
    #[arg(long, value_name = "FILE")]
    handshake_clock: Option<PathBuf>,
}

/// The names of a server's flags, which are keys of the config file too.
pub fn keys_of(role: Role) -> [String; 4] {
    ["restart", "reset", "clock", "document"].map(|control| role.name().replace("server", control))
}

impl ControlArgs {
    fn by_role(&self) -> BTreeMap<Role, Controls> {
        let it = self.clone();
        let notebook =
            Controls { restart: it.notebook_restart, reset: it.notebook_reset, clock: it.notebook_clock };
        let handshake =
            Controls { restart: it.handshake_restart, reset: it.handshake_reset, clock: it.handshake_clock };
        [(Role::NotebookServer, notebook), (Role::HandshakeServer, handshake)].into()
    }

    /// The controls of each server. Refuses those that the server in `roles` has no use for.
    pub fn for_servers(&self, roles: &RoleArgs) -> anyhow::Result<BTreeMap<Role, Controls>> {
        let by_role = self.by_role();
        for (&role, Controls { restart, clock, .. }) in &by_role {
            let Some(flag) = self.words(role).into_iter().next() else { continue };
            let Some((_, target)) = roles.given().find(|(given, _)| *given == role) else {
                bail!("{flag} needs the server that it controls: add --{role}");
            };
            let [restart_key, _, clock_key, _] = keys_of(role);
            ensure!(
                !matches!(target.parse(), Ok(Target::Command(_))) || (restart.is_none() && clock.is_none()),
                "--{restart_key} and --{clock_key} are for a URL. sealcheck itself restarts a server that it \
                 launches, and gives it {{clock}}"
            );
        }
        Ok(by_role)
    }

    /// The place of the document. A URL is held to `--allow-remote` as a target is.
    pub fn document(&self, allowed: &[String]) -> anyhow::Result<Option<String>> {
        let Some(place) = &self.notebook_document else { return Ok(None) };
        // A second slash, in either direction, would make a host of what follows it.
        let is_path = place.starts_with('/') && !place[1..].trim_start().starts_with(['/', '\\']);
        match place.parse() {
            Ok(url @ Target::Url(_)) => url.permit(allowed).map_err(anyhow::Error::msg)?,
            _ => ensure!(is_path, "--notebook-document takes a URL, or a path that starts with one slash"),
        }
        Ok(Some(place.clone()))
    }

    /// The flags about `role` as words again.
    pub fn words(&self, role: Role) -> Vec<String> {
        let Controls { restart, reset, clock } = self.by_role().remove(&role).unwrap_or_default();
        let command = |command: Option<CommandLine>| command.map(|command| command.to_string());
        let document = self.notebook_document.clone().filter(|_| role == Role::NotebookServer);
        let values =
            [command(restart), command(reset), clock.map(|path| path.display().to_string()), document];
        let given = keys_of(role).into_iter().zip(values);
        given.filter_map(|(key, value)| Some([format!("--{key}"), value?])).flatten().collect()
    }
}
